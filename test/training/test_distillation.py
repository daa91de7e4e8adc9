import math
from dataclasses import replace

import pytest

from support.training import TINY_CONFIG, create_batch

torch = pytest.importorskip("torch")

from uw_debris_perception.networks.detector_network import HeadOutput
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.runtimes.weights import load_detector
from uw_debris_perception.training.classes import ClassList
from uw_debris_perception.training.distillation import DistillationLoss
from uw_debris_perception.training.initialization import WeightSource
from uw_debris_perception.training.inputs import EMPTY_CLASS_MASK
from uw_debris_perception.training.objective import Objective
from uw_debris_perception.training.teachers import select_teachers
from uw_debris_perception.training.trainer import Trainer

FULL_MASK = torch.ones(1, 2, 4, dtype=torch.bool)


def create_output(scores, box_bin=None, features=(-1.0, 1.0)):
    """Two anchors with equal `scores`. Each side's distribution is uniform, or is concentrated in `box_bin`."""
    box_logits = torch.zeros(1, 4, 16, 2)
    if box_bin is not None:
        box_logits[:, :, box_bin] = 50
    class_logits = torch.tensor(scores).logit()[None, :, None].expand(1, -1, 2)
    return HeadOutput(box_logits.flatten(1, 2), class_logits, [torch.tensor(features).view(1, 1, 1, 2)])


def compute_loss(student, teacher, mask=FULL_MASK, student_classes=None):
    return DistillationLoss(student_classes or ClassList(), ClassList(), [torch.nn.Identity()])(student, teacher, mask)


def test_each_distillation_term_has_its_analytic_value():
    scores = [0.1, 0.8, 0.1, 0.1]
    teacher = create_output(scores)
    assert compute_loss(teacher, teacher) == pytest.approx(0, abs=1e-6)
    divergence = 0.8 * math.log(0.8 / 0.5) + 0.2 * math.log(0.2 / 0.5)
    assert compute_loss(create_output([0.1, 0.5, 0.1, 0.1]), teacher) == pytest.approx(divergence / 0.8, abs=1e-5)
    assert compute_loss(teacher, create_output(scores, box_bin=3)) == pytest.approx(3 * math.log(16))
    assert compute_loss(create_output(scores, features=(0.0, 0.0)), teacher) == pytest.approx(3 * 1 / 2)


def test_masked_classes_are_not_distilled():
    student = create_output([0.1, 0.9, 0.1, 0.1], features=(0.0, 0.0))
    mask = torch.tensor([True, False, True, True]).expand(1, 2, 4)
    assert compute_loss(student, create_output([0.1] * 4), mask) == pytest.approx(0, abs=1e-6)


def test_own_classes_are_compared_by_the_highest_score_of_their_label():
    classes = ClassList(("non_biodegradable",) * 2, ("bag", "can"))
    teacher = create_output([0.9, 0.8, 0.9, 0.9])
    assert compute_loss(create_output([0.1, 0.8]), teacher, student_classes=classes) == pytest.approx(0, abs=1e-6)
    assert compute_loss(create_output([0.1, 0.5]), teacher, student_classes=classes) > 0.2


def create_objective(model, datasets, config):
    initial = WeightSource(str(model.directory)).load(config, datasets, model.directory)
    return Objective(initial, select_teachers(config, model), config, datasets, torch.device("cpu")), initial


def test_the_teacher_sees_the_clean_view_and_the_student_the_degraded_one(small_model, datasets):
    config = TINY_CONFIG.replace(teacher=str(small_model.directory), turbid_share=1)
    objective, initial = create_objective(small_model, datasets, config)
    objective.dtype = torch.float32
    batch = create_batch(datasets, config)
    outputs = []
    objective.auxiliary["distillation"].register_forward_hook(lambda _, inputs, __: outputs.extend(inputs[:2]))
    objective(batch)
    expected = [initial.detector.forward_raw(normalize_images(each)) for each in (batch.images, batch.clean_images)]
    assert not torch.allclose(expected[0].box_logits, expected[1].box_logits, atol=0.05)
    for output, expected_output in zip(outputs, expected, strict=True):
        assert torch.allclose(output.box_logits, expected_output.box_logits, atol=0.02)


def test_a_student_learns_the_teachers_scores_from_unlabeled_images(small_model, datasets, tmp_path):
    from uw_debris_perception.runtimes.weights import save_weights

    teacher_network = load_detector(small_model).requires_grad_(False)
    for branch in teacher_network.model[-1].cv3:
        branch[-1].bias[2] = 2.0  # It finds life everywhere.
    teacher = replace(small_model, directory=tmp_path)
    teacher.save()
    save_weights(teacher_network, teacher.get_weights_path("detector"))
    images = [replace(image, boxes=image.boxes[:0], classes=image.classes[:0]) for image in datasets[0].images]
    unlabeled = [replace(datasets[0], images=images, class_mask=EMPTY_CLASS_MASK)]
    config = TINY_CONFIG.replace(images=24, rate=0.05, teacher=str(tmp_path))
    trainer = Trainer(unlabeled, config, WeightSource(architecture="yolov8n"), tmp_path / "student")
    list(trainer.run())
    student = load_detector(trainer.directory.model).train()
    scores = student.forward_raw(normalize_images(create_batch(datasets).images)).class_logits.sigmoid().mean((0, 2))
    assert scores[2] > 10 * scores[[0, 1, 3]].max()


def test_retention_limits_the_drift_on_unlabeled_images(small_model, datasets, tmp_path):
    images = [replace(image, boxes=image.boxes[:0], classes=image.classes[:0]) for image in datasets[0].images[4:]]
    replay = [replace(datasets[0], images=images, class_mask=EMPTY_CLASS_MASK)]
    inputs = normalize_images(create_batch(replay, indices=range(100, 108)).images)
    original_output = load_detector(small_model).forward_raw(inputs)
    drifts = []
    for retention in (0, 1):
        config = TINY_CONFIG.replace(images=16, batch=4, rate=1e-5, retention=retention)
        source = WeightSource(str(small_model.directory))
        trainer = Trainer(datasets, config, source, tmp_path / str(retention), replay=replay)
        list(trainer.run())
        output = load_detector(trainer.directory.model).forward_raw(inputs)
        drifts.append((output.box_logits - original_output.box_logits).abs().mean())
    assert drifts[1] < 0.5 * drifts[0]


def test_changing_a_clear_image_costs_the_enhancer_its_mean_residual(small_model, datasets):
    config = TINY_CONFIG.replace(part="enhancer")
    objective, initial = create_objective(small_model, datasets, config)
    initial.enhancer.register_forward_hook(lambda _, inputs, __: inputs[0] + 0.02)
    batch = create_batch(datasets, config)
    losses = [objective(batch._replace(is_clear=torch.tensor([is_clear, False]))).item() for is_clear in (True, False)]
    assert losses[0] - losses[1] == pytest.approx(50 * 0.02 / 2, abs=1e-3)
