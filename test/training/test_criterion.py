import math

import pytest

from support.training import create_fileless_dataset

torch = pytest.importorskip("torch")

from uw_debris_perception.networks.detector_network import HeadOutput
from uw_debris_perception.runtimes.weights import load_detector
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.criterion import BalancedFocalLoss, DetectionLoss
from uw_debris_perception.training.loader import Batch


def test_the_focal_loss_matches_the_paper_and_is_zero_at_a_soft_target():
    loss = BalancedFocalLoss([create_fileless_dataset("a", [0, 1, 1, 1, 4])], ClassList())  # Class 4 is background.
    positive_loss = -(0.2**2) * math.log(0.8)
    negative_loss = -(0.8**2) * math.log(0.2)
    values = loss(torch.full((4,), 0.8).logit(), torch.tensor([1, 1, 0, 0.8]))
    assert values.tolist() == pytest.approx([4 * positive_loss, 4 / 3 * positive_loss, negative_loss, 0], abs=1e-6)


def compute_class_gradients(model, classes, class_mask, targets):
    """Return the gradient of each class logit at stride 8 for a 128×128 image, with shape (classes, 16, 16)."""
    features = [torch.zeros(1, 1, side, side) for side in (16, 8, 4)]
    output = HeadOutput(torch.zeros(1, 64, 336), torch.zeros(1, 4, 336, requires_grad=True), features)
    batch = Batch(torch.zeros(1), None, torch.tensor(targets).reshape(-1, 6), class_mask, None, None)
    DetectionLoss(load_detector(model), classes).compute_loss(output, batch).value.backward()
    return output.class_logits.grad[0, :, :256].reshape(4, 16, 16)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (ClassList(), [False, True, False, False]),
        (ClassList(("life", *["non_biodegradable"] * 3), ("fish", "bag", "can", "net")), [False, True, True, True]),
    ],
)
def test_an_unlabeled_class_is_not_background(small_model, classes, expected):
    class_mask = torch.ones(1, 8, 8, 4, dtype=torch.bool)
    class_mask[:, :, :3] = torch.tensor([False, True, False, False])
    has_gradient = compute_class_gradients(small_model, classes, class_mask, []) > 0
    assert has_gradient[:, :, 6:].all()
    assert torch.equal(has_gradient[:, :, :6], torch.tensor(expected)[:, None, None].expand(4, 16, 6))


def test_a_labeled_object_is_a_negative_for_the_unlabeled_classes(small_model):
    class_mask = torch.tensor([False, True, False, False]).expand(1, 8, 8, 4)
    gradients = compute_class_gradients(small_model, ClassList(), class_mask, [0, 1, 0.5, 0.5, 0.9, 0.9])
    is_positive = gradients[1] < gradients[1, 0, 0]
    assert is_positive.sum() == 10  # The assigner's top k.
    assert torch.equal(gradients[0] > 0, is_positive)
