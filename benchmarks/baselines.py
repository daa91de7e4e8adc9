"""RT-DETR and Faster R-CNN, trained from scratch by their own libraries and scored by this package's evaluator.

Run alone, this checks that one of them learns: it fits a few images, and prints the loss and the mAP50 on those.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import matplotlib
import numpy as np

import uw_debris_perception.networks  # noqa: F401  # Keeps Ultralytics offline.
from uw_debris_perception.core.detections import TRAINED_CLASSES, Detections
from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Dataset, get_images
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.datasets.writers import DatasetWriter
from uw_debris_perception.evaluation.evaluator import MIN_SCORE, POOLED, Evaluator, ModelVariant
from uw_debris_perception.evaluation.examples import DatasetExamples
from uw_debris_perception.evaluation.metrics import MEAN, MetricTable
from uw_debris_perception.io.images import encode_jpeg, read_image
from uw_debris_perception.training.config import TrainingConfig

CONFIDENCE = 0.25


class Baseline(Protocol):
    """A detector of `TRAINED_CLASSES`."""

    def train(self, datasets: Sequence[Dataset], config: TrainingConfig, directory: Path) -> list[float]:
        """Train for `config.images` images at `config.size`, and return the loss of each step."""

    def detect(self, image: ImageArray) -> Detections:
        """Return the detections in a BGR image, down to `MIN_SCORE`."""


class RtDetr:
    """RT-DETR-L, with Ultralytics' trainer and augmentation."""

    def train(self, datasets: Sequence[Dataset], config: TrainingConfig, directory: Path) -> list[float]:
        """See `Baseline`."""
        from ultralytics import RTDETR

        self._size = config.size
        self._model = RTDETR("rtdetr-l.yaml")
        losses = []
        self._model.add_callback("on_train_batch_end", lambda trainer: losses.append(trainer.loss.item()))
        self._model.train(
            data=write_ultralytics_dataset(datasets, directory / "dataset"),
            epochs=max(1, config.images // len(get_images(datasets))),
            imgsz=config.size,
            batch=config.batch,
            nbs=config.batch,
            optimizer="AdamW",
            lr0=0.0001,
            warmup_epochs=0,
            amp=False,  # Its self-test would download a model.
            val=False,
            save=False,
            plots=False,
            project=directory.resolve(),
        )
        return losses

    def detect(self, image: ImageArray) -> Detections:
        """See `Baseline`."""
        boxes = self._model.predict(image, imgsz=self._size, conf=MIN_SCORE, verbose=False)[0].boxes.cpu().numpy()
        return Detections.from_arrays(boxes.xyxy, boxes.conf, boxes.cls)


class FasterRcnn:
    """Faster R-CNN with a ResNet-50 FPN, with torchvision's losses and horizontal flips."""

    def train(self, datasets: Sequence[Dataset], config: TrainingConfig, directory: Path) -> list[float]:
        """See `Baseline`."""
        import torch
        from torchvision.models.detection import fasterrcnn_resnet50_fpn

        torch.manual_seed(config.seed)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = fasterrcnn_resnet50_fpn(
            weights_backbone=None,
            num_classes=1 + len(TRAINED_CLASSES),  # Class 0 is the background.
            min_size=config.size,
            max_size=config.size,
            box_score_thresh=MIN_SCORE,
            box_batch_size_per_image=128,  # This and the 300 proposals are the original paper's.
            rpn_post_nms_top_n_test=300,
        ).to(self._device)
        optimizer = torch.optim.AdamW(self._model.parameters(), 0.0001, fused=True)
        images = get_images(datasets)
        rng = np.random.default_rng(config.seed)
        losses = []
        for indices in rng.integers(len(images), size=(config.images // config.batch, config.batch)):
            inputs = []
            targets = []
            for source in (images[index] for index in indices):
                image = read_image(source.path)
                boxes = source.boxes
                if rng.random() < 0.5:
                    image = image[:, ::-1]
                    boxes = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)
                keep_mask = (source.classes < len(TRAINED_CLASSES)) & (boxes[:, 2:] > boxes[:, :2]).all(1)
                boxes = torch.tensor(boxes[keep_mask] * (image.shape[1::-1] * 2), device=self._device).float()
                inputs.append(self._convert_image(image))
                targets.append({"boxes": boxes, "labels": torch.tensor(source.classes[keep_mask] + 1).to(self._device)})
            loss = sum(self._model(inputs, targets).values())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        self._model.eval().requires_grad_(False)
        return losses

    def detect(self, image: ImageArray) -> Detections:
        """See `Baseline`."""
        (output,) = self._model([self._convert_image(image)])
        return Detections.from_arrays(
            output["boxes"].tolist(), output["scores"].tolist(), (output["labels"] - 1).tolist()
        )

    def _convert_image(self, image: ImageArray) -> object:
        from torchvision.transforms.functional import to_tensor

        return to_tensor(image[..., ::-1].copy()).to(self._device)


BASELINES: dict[str, type[Baseline]] = {"rt-detr": RtDetr, "faster-rcnn": FasterRcnn}


def write_ultralytics_dataset(datasets: Sequence[Dataset], directory: Path) -> Path:
    """Replace `directory` with one YOLO dataset of `TRAINED_CLASSES`, and return its `data.yaml`."""
    from ultralytics.utils import USER_CONFIG_DIR

    # Checking a dataset downloads this font if it is missing.
    shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), USER_CONFIG_DIR / "Arial.ttf")
    shutil.rmtree(directory, ignore_errors=True)
    writer = DatasetWriter(directory, ["yolo"], TRAINED_CLASSES, "A copy of the training splits.")
    for index, example in enumerate(example for dataset in datasets for example in DatasetExamples(dataset)):
        truth = example.truth.filter_classes(TRAINED_CLASSES)
        detections = Detections.from_arrays(truth.boxes, truth.scores, truth.classes)
        writer.add_image(str(index), encode_jpeg(example.frame.image, 95), example.frame.size, detections)
    writer.write_labels()
    return directory.resolve() / "data.yaml"


def evaluate_baseline(baseline: Baseline, datasets: Sequence[Dataset]) -> tuple[MetricTable, float]:
    """Return the pooled metrics, and the median time per image in milliseconds."""
    evaluator = Evaluator(ModelVariant("baseline", CONFIDENCE))
    durations = []
    for dataset in datasets:
        for example in DatasetExamples(dataset):
            start_time = time.perf_counter()
            detections = baseline.detect(example.frame.image)
            durations.append(time.perf_counter() - start_time)
            evaluator.add_example(POOLED, replace(example, recorded=detections))
    return evaluator.metrics[POOLED], 1000 * float(np.median(durations))


def main() -> None:
    """Fit the first images of a dataset."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=BASELINES)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--photos", type=int, default=4, help="the number of training images")
    parser.add_argument("--images", type=int, default=160, help="the length of the run")
    parser.add_argument("--size", type=int, default=128)
    options = parser.parse_args()
    dataset = load_dataset(options.dataset, "train", ClassTable())
    datasets = [replace(dataset, images=dataset.images[: options.photos])]
    baseline = BASELINES[options.name]()
    with tempfile.TemporaryDirectory() as directory:
        config = TrainingConfig(images=options.images, size=options.size, batch=min(4, options.photos))
        first_losses, *_, last_losses = np.array_split(baseline.train(datasets, config, Path(directory)), 5)
        metrics, milliseconds = evaluate_baseline(baseline, datasets)
    print(f"{options.name}: loss {first_losses.mean():.2f} in the first fifth, {last_losses.mean():.2f} in the last")
    print(f"mAP50 on the training images {metrics.classes[MEAN]['ap50']}, {milliseconds:.0f} ms per image")


if __name__ == "__main__":
    main()
