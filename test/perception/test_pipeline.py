from dataclasses import replace

import cv2
import numpy as np
import pytest

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.perception.enhancer import Enhancer
from uw_debris_perception.perception.pipeline import OFFLINE_REQUEST_COUNT, Pipeline, TrackedFrame
from uw_debris_perception.perception.settings import DetectorSettings

from support.references import assert_same_objects
from support.scenes import contains_box, create_scene

SETTINGS = DetectorSettings(input_size=288)


def create_frames(count):
    image = create_scene()[0]
    return [Frame(np.roll(image, 6 * index, 1), index * 10**8, index=index) for index in range(count)]


def test_a_stream_gives_the_results_of_single_calls_with_other_events_in_order():
    events = [event for frame in create_frames(7) for event in (frame, f"after {frame.index}")]
    reference = Pipeline(SETTINGS)
    results = list(Pipeline(SETTINGS, request_count=OFFLINE_REQUEST_COUNT).track_stream(events))
    assert results[1::2] == events[1::2]
    for frame, result in zip(events[::2], results[::2], strict=True):
        expected = reference.track(frame)
        assert result.frame is frame
        assert result.detections.ids.tolist() == expected.ids.tolist() != []
        assert result.detections.boxes == pytest.approx(expected.boxes, abs=0.01)


def test_a_stream_reads_a_bounded_number_of_frames_ahead_and_yields_them_before_an_input_error():
    read_indices = []

    def read_frames():
        for frame in create_frames(6):
            read_indices.append(frame.index)
            yield frame
        raise InputError("truncated")

    stream = Pipeline(SETTINGS, request_count=OFFLINE_REQUEST_COUNT).track_stream(read_frames())
    assert isinstance(next(stream), TrackedFrame)
    assert read_indices == [0, 1, 2, 3]
    assert [next(stream).frame.index for _ in range(5)] == [1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="truncated"):
        next(stream)


@pytest.mark.parametrize("enhance", [False, True])
def test_a_frame_that_the_decoder_scaled_down_has_boxes_in_full_size_pixels(enhance):
    pipeline = Pipeline(SETTINGS, enhance)
    frame = Frame(create_scene(1920, 1080)[0])
    assert pipeline.compute_decode_size(frame.size) == (288, 160)
    assert pipeline.compute_decode_size((200, 100)) == (200, 100)
    small_image = cv2.resize(frame.image, (288, 160), interpolation=cv2.INTER_AREA)
    assert_same_objects(
        pipeline.detect(replace(frame, image=small_image, full_size=frame.size)), pipeline.detect(frame)
    )


def test_cameras_share_the_runtime_but_not_the_tracks():
    first = Pipeline(SETTINGS)
    second = Pipeline(SETTINGS, track_ids=iter(range(100, 200)))
    assert first.detector.runtime is second.detector.runtime
    ids = [pipeline.track(frame).ids.min() for frame in create_frames(2) for pipeline in (first, second)]
    assert ids == [1, 100] * 2


def test_an_enhanced_frame_in_memory_gives_the_objects_of_the_full_size_image():
    image, tire_box = create_scene(1001, 563)
    enhanced = Enhancer(SETTINGS).enhance(Frame(image, stamp_ns=5))
    full_size_frame = enhanced.render_full_size()
    assert (enhanced.image.shape, full_size_frame.image.shape) == ((160, 288, 3), image.shape)
    assert full_size_frame.stamp_ns == 5
    change = cv2.resize(full_size_frame.image.astype(float) - image, (288, 160), interpolation=cv2.INTER_AREA)
    assert change.mean((0, 1)) == pytest.approx(enhanced.residual.mean((0, 1)) - 128, abs=0.3)
    pipeline = Pipeline(SETTINGS)
    assert contains_box(pipeline.detect(enhanced), tire_box)
    assert_same_objects(pipeline.detect(enhanced), pipeline.detect(full_size_frame))
