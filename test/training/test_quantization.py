import numpy as np
import pytest

torch = pytest.importorskip("torch")
import onnx
import openvino as ov

from uw_debris_perception.training.quantization import quantize_detector

from support.scenes import create_scene


class Stem(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.convolution = torch.nn.Conv2d(3, 16, 3, stride=2).requires_grad_(False)

    def forward(self, pixels):
        return self.convolution(pixels.permute(0, 3, 1, 2).float())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("divisor", [1, 2], ids=["calibrated on the same image", "calibrated on a darker one"])
def test_the_stem_has_less_than_half_the_error_of_plain_rounding(tmp_path, divisor):
    stem = Stem()
    path = tmp_path / "stem.onnx"
    image = create_scene(256, 160)[0]
    batch = torch.tensor(image[None])
    expected = stem(batch).numpy()
    torch.onnx.export(stem, (batch,), path, input_names=["pixels"], opset_version=17, dynamo=False)
    onnx.save(quantize_detector(onnx.load(path), [image // divisor]), path)
    actual = ov.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(image[None])[0]

    scales = stem.convolution.weight.abs().amax((1, 2, 3), keepdim=True) / 64
    stem.convolution.weight.div_(scales).round_().mul_(scales)
    assert np.abs(actual - expected).mean() < np.abs(stem(batch).numpy() - expected).mean() / 2
