import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from uw_debris_perception.core.detections import LABELS, Detections
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.evaluation.comparison import ModelComparison
from uw_debris_perception.evaluation.evaluator import ModelVariant
from uw_debris_perception.evaluation.examples import DatasetExamples
from uw_debris_perception.evaluation.matching import (
    FrameResult,
    apply_class_mask,
    compute_confusion,
    match_class_names,
    match_detections,
)
from uw_debris_perception.evaluation.metrics import compute_metrics, find_best_confidence
from uw_debris_perception.perception.settings import DetectorSettings

BOX = (10, 10, 50, 50)
OTHER_BOX = (60, 60, 90, 90)


def compute_reference_ap(results, categories, use_classes=True):
    def build_annotations(side):
        return [
            {
                "image_id": number,
                "category_id": LABELS.index(label),
                "score": value,
                "bbox": [x, y, right - x, bottom - y],
            }
            for number, result in enumerate(results)
            for label, value, (x, y, right, bottom), *_ in getattr(result, side)
        ]

    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(results))],
        "categories": [{"id": 0}, {"id": 1}],
        "annotations": [
            row | {"id": n, "area": 1, "iscrowd": 0} for n, row in enumerate(build_annotations("truth"), 1)
        ],
    }
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes(build_annotations("detections")), "bbox")
    evaluator.params.catIds, evaluator.params.useCats = categories, use_classes
    evaluator.evaluate()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator.stats[:3].tolist()


def assert_equals_pycocotools(results, metrics):
    cases = {LABELS[0]: ([0], True), LABELS[1]: ([1], True), "mean": ([0, 1], True), "class_agnostic": ([0, 1], False)}
    for name, case in cases.items():
        actual = [metrics.classes[name][metric].value for metric in ("ap50_95", "ap50", "ap75")]
        assert [-1 if value is None else value for value in actual] == pytest.approx(
            compute_reference_ap(results, *case), abs=1e-9
        )


def create_random_results(videos=6):
    rng, results = np.random.default_rng(0), []
    for number in range(60):
        count = rng.integers(0, 4)
        corners = rng.uniform(0, 300, (count, 2))
        truth = Detections.from_arrays(np.hstack([corners, corners + 60]), np.ones(count), rng.integers(0, 2, count))
        boxes = np.vstack([truth.boxes, truth.boxes, [OTHER_BOX]]) + rng.normal(0, 6, (2 * count + 1, 4))
        detections = Detections.from_arrays(boxes, rng.random(len(boxes)).round(1), rng.integers(0, 2, len(boxes)))
        results.append(FrameResult("ab"[number % 2], f"video{number % videos}", truth, detections))
    return results


@pytest.mark.parametrize("dataset_name", [None, "a"])
def test_average_precision_equals_pycocotools(dataset_name):
    results = create_random_results()
    metrics = compute_metrics(results, match_detections(results), 0.5, dataset_name)
    assert_equals_pycocotools([each for each in results if dataset_name in (None, each.dataset_name)], metrics)


def test_average_precision_equals_pycocotools_on_real_images(shared_data):
    comparison = ModelComparison([ModelVariant.from_settings(DetectorSettings(), False)], "ocean", [0])
    datasets = [load_dataset(shared_data / name, "val", ClassTable()) for name in ("icra19", "land-sorted")]
    list(comparison.score_frames([DatasetExamples(dataset) for dataset in datasets]))
    (evaluator,) = comparison.evaluators
    assert len(evaluator.results) == 150
    assert_equals_pycocotools(evaluator.results, evaluator.metrics["all"])


def test_precision_recall_and_false_positives_match_a_worked_example():
    one, nothing = Detections.from_arrays([BOX], [1], [1]), Detections.from_arrays()
    results = [
        FrameResult("set", "a", one, Detections.from_arrays([BOX, OTHER_BOX], [0.9, 0.2], [1, 1])),
        FrameResult("set", "b", one, Detections.from_arrays([BOX], [0.3], [1])),
        FrameResult("set", "c", nothing, Detections.from_arrays([BOX, OTHER_BOX], [0.8, 0.7], [1, 1])),
        FrameResult("set", "d", nothing, nothing),
    ]
    metrics = compute_metrics(results, match_detections(results), 0.5, None)
    row = metrics.classes["non_biodegradable"]
    assert (row["precision"].value, row["recall"].value, metrics.false_positives_per_frame.value) == (1 / 3, 0.5, 1.0)
    assert metrics.classes["biodegradable"]["ap50"].value is None
    assert find_best_confidence(match_detections(results)) == (0.21, 2 / 3)


def test_more_frames_of_the_same_videos_do_not_narrow_the_interval():
    once, thrice = create_random_results(), create_random_results() * 3
    first, second = (
        compute_metrics(each, match_detections(each), 0.5, None).classes["mean"]["recall"] for each in (once, thrice)
    )
    assert first.interval == pytest.approx(second.interval)
    assert first.interval[0] < first.value < first.interval[1]
    assert (first - second).interval == pytest.approx([0, 0])


def test_one_video_has_no_interval():
    results = create_random_results(videos=1)
    assert compute_metrics(results, match_detections(results), 0.5, None).classes["mean"]["ap50"].interval is None


def test_confusion_counts_wrong_labels_false_negatives_and_false_positives():
    truth = Detections.from_arrays([BOX, (200, 200, 250, 250)], [1, 1], [0, 1])
    matrix, false_negatives, false_positives = compute_confusion(
        truth, Detections.from_arrays([BOX, OTHER_BOX], [0.9, 0.8], [1, 0]), 2
    )
    assert matrix.tolist() == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    assert (false_negatives.boxes[0, 0], false_positives.boxes[0, 0]) == (200, 60)


def test_a_masked_class_counts_only_where_it_covers_a_labeled_object():
    truth = Detections.from_arrays([BOX], [1], [1])
    detections = Detections.from_arrays([BOX, OTHER_BOX, OTHER_BOX], [0.9, 0.8, 0.7], [0, 0, 1])
    _, remaining = apply_class_mask(truth, detections, (False, True, False, False))
    assert remaining.scores.tolist() == [0.9, 0.7]


def test_label_accuracy_counts_only_detected_objects():
    truth = Detections.from_arrays([BOX, OTHER_BOX, (200, 200, 250, 250)], [1, 1, 1], [0, 1, 1])
    results = [FrameResult("set", "a", truth, Detections.from_arrays([BOX, OTHER_BOX], [0.9, 0.9], [1, 1]))]
    assert compute_metrics(results, match_detections(results), 0.5, None).label_accuracy.value == 0.5


def test_class_names_shared_by_model_and_dataset_get_rows_outside_the_mean():
    truth = Detections.from_arrays([BOX, OTHER_BOX], [1, 1], [1, 1], class_names=["Ghost Net", "can"])
    detections = Detections.from_arrays([BOX, OTHER_BOX], [0.9, 0.8], [1, 1], class_names=["ghost_net", "tyre"])
    results = [FrameResult("set", "a", truth, detections)]
    matches = match_detections(results) | match_class_names(results, ["ghost_net", "can", "tyre"])
    rows = compute_metrics(results, matches, 0.5, None).classes
    assert {name: row["ap50"].value for name, row in rows.items()} == {
        "biodegradable": None,
        "non_biodegradable": 1,
        "mean": 1,
        "class_agnostic": 1,
        "ghost_net": 1,
        "can": 0,
    }
