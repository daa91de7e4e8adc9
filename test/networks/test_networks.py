import numpy as np
import pytest

torch = pytest.importorskip("torch")

from uw_debris_perception.networks.attention import ChannelAttention, SpatialAttention
from uw_debris_perception.networks.factory import create_detector
from uw_debris_perception.networks.graphs import EnhancerGraph, normalize_images
from uw_debris_perception.networks.hyperace import HypergraphConvolution
from uw_debris_perception.networks.ifem import IFEM


def count_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("architecture", "added_count"),
    [
        ("uwad-net", 43_302),
        ("uwad-net-channel", 43_008),
        ("uwad-net-spatial", 294),
        ("uwad-net-p3", 2_146),
        ("yolov8s", 0),
    ],
)
def test_attention_is_all_that_is_added_to_yolov8s(architecture, added_count):
    network = create_detector(architecture, 80)
    assert count_parameters(network) == 11_166_560 + added_count


def test_cbam_follows_the_papers_equations():
    torch.manual_seed(0)
    channel = ChannelAttention(32)
    spatial = SpatialAttention()
    features = torch.randn(1, 32, 9, 9)
    first, second = (channel.mlp[index].weight.detach().numpy()[..., 0, 0] for index in (0, 2))
    values = features.numpy()[0]
    logits = sum(second @ np.maximum(first @ pooled, 0) for pooled in (values.mean((1, 2)), values.max((1, 2))))
    refined = values / (1 + np.exp(-logits))[:, None, None]
    window = np.stack([refined.mean(0), refined.max(0)])[:, 1:8, 1:8]
    center = refined[:, 4, 4] / (1 + np.exp(-(window * spatial.conv.weight.detach().numpy()[0]).sum()))
    assert np.allclose(spatial(channel(features))[0, :, 4, 4].detach(), center, atol=1e-5)


def test_attention_acts_before_the_neck_and_not_within_the_backbone():
    network = create_detector("uwad-net").eval()
    activations = {}
    for index in (4, 5, 14):
        network.model[index].register_forward_hook(
            lambda _, inputs, output, index=index: activations.update({index: (inputs[0], output)})
        )
    network.forward_pyramid(torch.rand(1, 3, 64, 64))
    assert activations[5][0] is activations[4][1]
    assert torch.equal(activations[14][0][1], network.attention["P3"](activations[4][1]))


@pytest.mark.parametrize(("class_count", "expected"), [(80, 2_494_151), (3, 2_460_496), (2, 2_460_301)])
def test_yolov13n_has_its_published_size(class_count, expected):
    create_detector("yolov8n")  # This changes what kind of head ultralytics builds next.
    assert count_parameters(create_detector("yolov13n", class_count)) == expected


def test_hyperace_learns_only_with_nonzero_gates():
    network = create_detector("yolov13n")
    body = network.model[0]
    for gate_value in (0.0, 0.1):
        network.zero_grad()
        body.gates.data.fill_(gate_value)
        sum(level.square().mean() for level in network.forward_pyramid(torch.rand(2, 3, 64, 96))).backward()
        assert body.gates.grad.all()
        assert body.hyperace.first.m[0].prototypes.grad.any() == bool(gate_value)


def test_the_hypergraph_convolution_is_four_heads_with_a_softmax_over_pixels():
    layer = HypergraphConvolution().eval()
    features = torch.randn(1, 64, 3, 5)
    pixels = features[0].flatten(1).T
    prototypes = layer.prototypes + layer.context(torch.cat([pixels.mean(0), pixels.amax(0)])).view(4, 64)
    heads = zip(layer.query(pixels).chunk(4, 1), prototypes.chunk(4, 1), strict=True)
    membership = (sum(query @ prototype.T / 4 for query, prototype in heads) / 4).softmax(0)
    expected = pixels + layer.scatter(membership @ layer.gather(membership.T @ pixels))
    assert torch.allclose(layer(features)[0].flatten(1).T, expected, atol=1e-5)


def test_ifem_has_its_size_and_starts_as_the_identity():
    ifem = IFEM()
    images = torch.rand(2, 3, 64, 96)
    assert count_parameters(ifem) == 101_012
    assert torch.equal(ifem(images), images)


def test_the_exported_enhancer_is_ifems_residual_as_bytes():
    torch.manual_seed(0)
    ifem = IFEM()
    pixels = torch.randint(0, 256, (1, 32, 64, 3), dtype=torch.uint8)
    for parameter in ifem.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    residual = (ifem(normalize_images(pixels)) - normalize_images(pixels)).flip(1).permute(0, 2, 3, 1) * 255
    assert residual.abs().mean() > 3
    assert (EnhancerGraph(ifem)(pixels) - (residual + 128).clamp(0, 255)).abs().max() < 0.51


def test_every_part_of_ifem_learns_from_the_second_step():
    torch.manual_seed(0)
    ifem = IFEM()
    images = torch.rand(2, 3, 64, 96) * 0.8
    optimizer = torch.optim.Adam(ifem.parameters(), 0.01)
    for _ in range(2):
        optimizer.zero_grad()
        (ifem(images) - images**2).square().sum().backward()
        optimizer.step()
    assert all(parameter.grad.any() for parameter in ifem.parameters())
