"""The loop from a survey to a better model: survey, review, fine-tune, evaluate.

A dataset's labels replace the reviewer's corrections. Options that this script does not know go to `uw-debris train`.
"""

import argparse
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from uw_debris_perception.core.detections import CLASSES, LABELS
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Dataset, LabeledImage
from uw_debris_perception.datasets.discovery import load_dataset, load_validation_datasets
from uw_debris_perception.datasets.options import DatasetOptions
from uw_debris_perception.evaluation.evaluator import POOLED, Evaluator, ModelVariant
from uw_debris_perception.evaluation.examples import DatasetExamples
from uw_debris_perception.evaluation.metrics import MEAN
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.survey.repository import SurveyRepository

SETS_FILE = Path(__file__).with_name("sets.yaml")


def run_command(*arguments: object) -> float:
    """Run `uw-debris`, and return its CPU time in seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "uw_debris_perception.cli", *map(str, arguments)], check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def create_reviewed_survey(images: list[LabeledImage], model: str, directory: Path) -> None:
    """Survey `images` with `model`, then replace every box with the labels and mark each frame as complete."""
    photo_directory = directory.with_name("photos")
    photo_directory.mkdir(parents=True)
    for image in images:
        shutil.copy(image.path, photo_directory)
    # A survey stores only the frames in which it finds something, and a low threshold makes that nearly all.
    run_command("survey", photo_directory, "--model", model, "--confidence", 0.001, "--out", directory)
    images_by_name = {image.path.name: image for image in images}
    repository = SurveyRepository(directory)
    for key in repository.frame_keys:
        frame = repository.get_frame(key)
        image = images_by_name[Path(frame.source).name]
        for box, _ in repository.list_boxes(key):
            repository.set_box(key, box.box_index, None)
        for normalized_box, class_index in zip(image.boxes, image.classes, strict=True):
            repository.add_box(key, tuple(normalized_box * (frame.size * 2)), CLASSES[class_index])
        repository.set_frame_complete(key)
    print(f"{len(repository.frame_keys)} of {len(images)} frames are stored and reviewed")


def evaluate_datasets(model: str, datasets: list[Dataset]) -> Evaluator:
    """Run the int8 model on `datasets`."""
    evaluator = Evaluator(ModelVariant.from_settings(DetectorSettings(model=model), enhance=False))
    for dataset in datasets:
        for example in DatasetExamples(dataset):
            evaluator.add_example(dataset.name, example)
    return evaluator


def print_results(model: str, site: Dataset, other_datasets: list[Dataset]) -> None:
    """Print the errors at the new site, and the mAP50 everywhere."""
    evaluator = evaluate_datasets(model, [site])
    matrix = evaluator.confusion_matrix
    # An object with the wrong label is both a false negative and a false positive.
    true_positive_count = matrix.diagonal()[:-1].sum()
    false_negative_count = matrix[: len(LABELS)].sum() - true_positive_count
    false_positive_count = matrix[:, : len(LABELS)].sum() - true_positive_count
    print(f"{model}\n  {site.name}: {false_negative_count} false negatives, {false_positive_count} false positives")
    tables = {site.name: evaluator.metrics[POOLED]} | evaluate_datasets(model, other_datasets).metrics
    for name, table in tables.items():
        print(f"  {'others, pooled' if name == POOLED else name}: mAP50 {table.classes[MEAN]['ap50']}", flush=True)


def main() -> None:
    """Run the loop once, and score the model before and after it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, help="the dataset of the new site")
    parser.add_argument("--others", nargs="+", type=Path, required=True, help="datasets that must not be forgotten")
    parser.add_argument("--model", required=True, help="a model that was not trained on the site")
    parser.add_argument("--out", type=Path, required=True, help="a new directory for the survey and the model")
    parser.add_argument("--frames", type=int, default=50, help="the number of reviewed frames")
    options, train_options = parser.parse_known_args()
    table = ClassTable()
    dataset_options = DatasetOptions(SETS_FILE)
    images = load_dataset(options.site, "train", table).images
    indices = np.random.default_rng(0).permutation(len(images))[: options.frames]
    create_reviewed_survey([images[index] for index in indices], options.model, options.out / "survey")
    arguments = [options.out / "survey", "--model", options.model, "--out", options.out / "model", *train_options]
    print(f"train: {run_command('train', *arguments):.0f} s of CPU time")
    site = load_dataset(options.site, "val", table, dataset_options)
    other_datasets = load_validation_datasets(options.others, [], table, dataset_options)
    for model in (options.model, str(options.out / "model")):
        print_results(model, site, other_datasets)


if __name__ == "__main__":
    main()
