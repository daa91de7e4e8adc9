import pytest

from uw_debris_perception.training.config import TrainingConfig

torch = pytest.importorskip("torch")

from uw_debris_perception.training.optimizer import Muon, compute_learning_rate


@pytest.mark.parametrize("shape", [(32, 8, 3, 3), (32, 8, 1, 1)])
def test_muon_in_float32_matches_torch(shape):
    torch.manual_seed(0)
    kernel = torch.randn(shape).contiguous(memory_format=torch.channels_last).requires_grad_()
    initial_matrix = kernel.detach().flatten(1).clone()
    matrix = initial_matrix.clone()
    optimizer = Muon([kernel], torch.float32)
    optimizer.param_groups[0]["lr"] = 0.1
    reference = torch.optim.Muon([matrix], lr=0.1, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        kernel.grad = torch.randn_like(kernel)
        matrix.grad = kernel.grad.flatten(1).clone()
        optimizer.step()
        reference.step()
    assert (kernel.flatten(1) - matrix).norm() < 0.05 * (matrix - initial_matrix).norm()


@pytest.mark.parametrize(
    ("decay", "expected"), [("cosine", [0.01, 1 / 3, 0.853553, 0.5, 0.01]), ("linear", [0.01, 1 / 3, 1, 5 / 7, 0.01])]
)
def test_learning_rate_schedule(decay, expected):
    config = TrainingConfig(images=100, rate=1, decay=decay)
    assert [compute_learning_rate(config, count) for count in (0, 1, 25, 50, 100)] == pytest.approx(expected)
