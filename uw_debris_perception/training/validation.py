"""Scores the networks of a run in progress."""

from collections.abc import Sequence

import torch
from torch import nn

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.datasets.dataset import Dataset
from uw_debris_perception.evaluation.evaluator import MIN_SCORE
from uw_debris_perception.evaluation.examples import DatasetExamples
from uw_debris_perception.evaluation.matching import FrameResult, apply_class_mask, match_detections
from uw_debris_perception.evaluation.metrics import MEAN, compute_metrics
from uw_debris_perception.networks.detector_network import DetectorNetwork
from uw_debris_perception.networks.graphs import normalize_images
from uw_debris_perception.perception.detector import Detector
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.runtimes.interfaces import Outputs, Size
from uw_debris_perception.runtimes.model import Model


class _TorchRuntime:
    """A `Runtime` for networks that are not exported yet."""

    name = "torch"
    warning = ""

    def __init__(self, model: Model, detector: DetectorNetwork, enhancer: nn.Module) -> None:
        self._model = model
        self._detector = detector
        self._enhancer = enhancer

    @torch.no_grad()
    def __call__(self, image: ImageArray, shape: Size, min_score: float = 0.0) -> Outputs:
        images = torch.tensor(self._model.preprocess(image, shape), device=next(self._detector.parameters()).device)
        boxes, scores = self._detector.forward_decoded(self._enhancer(normalize_images(images)))
        return [boxes[0].cpu().numpy(), scores[0, :, : len(self._model.output_classes)].cpu().numpy()]


def compute_map50_95(model: Model, network: DetectorNetwork, enhancer: nn.Module, datasets: Sequence[Dataset]) -> float:
    """Return the mAP50-95 of `enhancer` followed by `network`, pooled over `datasets`.

    Raises:
        InputError: The datasets have no object of the model's classes.
    """
    settings = DetectorSettings(model=str(model.directory), confidence=MIN_SCORE)
    detector = Detector(settings, _TorchRuntime(model, network, enhancer))
    results = []
    for dataset in datasets:
        for example in DatasetExamples(dataset):
            truth = example.truth.filter_classes(model.classes)
            results.append(
                FrameResult("", "", *apply_class_mask(truth, detector(example.frame.image), dataset.class_mask))
            )
    metrics = compute_metrics(results, match_detections(results, model.classes), model.confidence, None)
    if (value := metrics.classes[MEAN]["ap50_95"].value) is None:
        raise InputError("--patience needs validation images that show debris")
    return value
