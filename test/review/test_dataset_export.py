import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.discovery import load_dataset
from uw_debris_perception.review.dataset_export import MASK_VALUE, ExportSummary, export_dataset
from uw_debris_perception.survey.decisions import ItemChanges
from uw_debris_perception.survey.repository import FrameKey, ItemKey, SurveyRepository

from support.stored_dives import FRAME_SIZE, ITEM_BOX, WATER_COLOR, write_dive

# As x and y: inside the item, in its context, inside the unconfirmed box, and far from both.
PROBES = (70, 90), (28, 90), (240, 40), (250, 200)
WHITE = (250,) * 3
GRAY = (MASK_VALUE,) * 3


@pytest.fixture
def repository(tmp_path):
    return SurveyRepository(write_dive(tmp_path / "reef 2.mp4"))


def decide(repository, item_id, **changes):
    repository.update_items([ItemKey("reef 2.mp4", item_id)], ItemChanges(**changes))


def export_and_load(repository):
    directory = repository.directory.parent / "dataset"
    summary = export_dataset(repository.directory, directory)
    return summary, load_dataset(directory, "train", ClassTable()).images


def assert_probes(image, expected_colors):
    pixels = cv2.imread(str(image.path))
    np.testing.assert_allclose([pixels[y, x] for x, y in PROBES], expected_colors, atol=8)


def test_reviewed_items_become_positives_and_negatives_of_one_video(repository):
    decide(repository, 1, status="accepted", label="biodegradable")
    decide(repository, 2, status="rejected", rejected_as="life")
    decide(repository, 3, status="rejected")
    summary, images = export_and_load(repository)
    assert summary == ExportSummary(frame_count=3, complete_frame_count=0, litter_count=1, negative_count=2)
    assert [image.class_names for image in images] == [("biodegradable",), ("life",), ()]
    assert {image.video for image in images} == {"reef 2.mp4"}
    np.testing.assert_allclose(images[0].boxes * (FRAME_SIZE * 2), [ITEM_BOX])
    for image in images:
        assert_probes(image, [WHITE, WATER_COLOR, GRAY, GRAY])


def test_a_complete_frame_hides_only_its_undecided_boxes(repository):
    decide(repository, 1, status="collected")
    for frame_id in 1, 2, 5:
        repository.set_frame_complete(FrameKey("reef 2.mp4", frame_id))
    _, (with_unconfirmed_box, with_unreviewed_item, without_boxes) = export_and_load(repository)
    assert_probes(with_unconfirmed_box, [WHITE, WATER_COLOR, GRAY, WATER_COLOR])
    assert_probes(with_unreviewed_item, [GRAY, WATER_COLOR, WHITE, WATER_COLOR])
    assert_probes(without_boxes, [WHITE, WATER_COLOR, WHITE, WATER_COLOR])
    assert (len(with_unreviewed_item.boxes), len(without_boxes.boxes)) == (0, 0)


def test_adjusted_and_drawn_boxes_are_exported(repository):
    frame = FrameKey("reef 2.mp4", 2)
    decide(repository, 2, status="accepted")
    repository.set_box(frame, 0, (30, 50, 110, 130))
    repository.add_box(frame, (200, 100, 300, 200), "biodegradable")
    _, (image,) = export_and_load(repository)
    assert image.class_names == ("non_biodegradable", "biodegradable")
    np.testing.assert_allclose(image.boxes * (FRAME_SIZE * 2), [(30, 50, 110, 130), (200, 100, 300, 200)])


def test_merged_parts_in_one_frame_become_one_box(repository):
    repository.decide_box(FrameKey("reef 2.mp4", 1), 1, ItemChanges(status="accepted"))
    repository.merge_items([ItemKey("reef 2.mp4", 1), ItemKey("reef 2.mp4", 1_000_001)])
    _, (image,) = export_and_load(repository)
    assert len(image.boxes) == 1


def test_errors_leave_the_destination_alone(repository, tmp_path):
    with pytest.raises(InputError, match="is reviewed"):
        export_dataset(repository.directory, tmp_path / "dataset")
    assert not (tmp_path / "dataset").exists()
    decide(repository, 1, status="accepted")
    with pytest.raises(InputError, match="exists already"):
        export_dataset(repository.directory, repository.directory)
