"""Measures where a frame's time goes, and how far the network is from the CPU's int8 limit, in one process."""

import argparse
import math
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import openvino as ov
from openvino import opset13

from benchmarks.footage import read_footage
from benchmarks.timing import time_interleaved
from uw_debris_perception.core.detections import Detections
from uw_debris_perception.core.frame import Frame
from uw_debris_perception.core.resizing import resize_image
from uw_debris_perception.io.detection_messages import build_detections_message
from uw_debris_perception.io.encodings import (
    ENCODINGS,
    build_image_message,
    build_jpeg_message,
    decode_compressed_image,
    decode_image,
)
from uw_debris_perception.io.messages import IMAGE, build_message, serialize_message
from uw_debris_perception.perception.drawing import draw_detections
from uw_debris_perception.perception.pipeline import OFFLINE_REQUEST_COUNT, Pipeline
from uw_debris_perception.perception.settings import DetectorSettings
from uw_debris_perception.perception.tracker import Tracker
from uw_debris_perception.runtimes.openvino_graphs import get_core

_ROUND_COUNT = 20
_STREAM_FRAME_COUNT = 30


def print_times(title: str, functions: dict[str, Callable[[], object]]) -> dict[str, float]:
    times_ms = time_interleaved(functions, 1, _ROUND_COUNT)
    print(f"{title}, ms: {', '.join(f'{name} {value:.3g}' for name, value in times_ms.items())}", flush=True)
    return times_ms


def count_multiply_adds(graph: ov.Model) -> int:
    convolutions = [operation for operation in graph.get_ops() if operation.get_type_name() == "Convolution"]
    return sum(
        math.prod(each.get_output_shape(0)) * math.prod(list(each.get_input_shape(1))[1:]) for each in convolutions
    )


def build_peak_graph() -> ov.Model:
    """Return eight wide int8 convolutions without activations, which run at the highest rate that the CPU reaches."""
    features = parameter = opset13.parameter([1, 256, 24, 24], np.float32)
    for seed in range(8):
        weights = np.random.default_rng(seed).integers(-64, 64, (256, 256, 3, 3), np.int8)
        weights = opset13.multiply(opset13.convert(opset13.constant(weights), "f32"), np.float32(1e-4))
        features = opset13.fake_quantize(features, *np.float32([0, 1, 0, 1]), levels=256)
        features = opset13.convolution(features, weights, [1, 1], [1, 1], [1, 1], [1, 1])
    return ov.Model([features], [parameter])


def measure_network(clip: Path, settings: DetectorSettings) -> None:
    detector = Pipeline(settings).detector
    shape = detector.model.compute_input_shape((1280, 720), detector.input_size)
    images = [frame.image for frame in read_footage(clip, shape, _ROUND_COUNT)]
    graph = get_core().read_model(detector.model.get_onnx_path("detector"))
    graph.reshape(list(detector.model.preprocess(images[0], shape).shape))
    peak_graph = build_peak_graph()
    config = {"INFERENCE_NUM_THREADS": settings.threads, "ENABLE_CPU_PINNING": False, "INFERENCE_PRECISION_HINT": "f32"}
    thresholds = {"every box": 0.0, "boxes above the threshold": detector.confidence, "no box": math.inf}
    functions = {
        name: partial(next, map(partial(detector.runtime, shape=shape, min_score=threshold), cycle(images)))
        for name, threshold in thresholds.items()
    }
    functions["peak graph"] = get_core().compile_model(peak_graph, "CPU", config).create_infer_request().infer
    times_ms = print_times(f"Network at {shape[0]}×{shape[1]}", functions)
    peak_rate = count_multiply_adds(peak_graph) / times_ms["peak graph"]
    limit_ms = count_multiply_adds(graph) / peak_rate
    print(
        f"{count_multiply_adds(graph) / 1e9:.2f} G multiply-adds take {limit_ms:.3g} ms at the peak of "
        f"{peak_rate / 1e6:.0f} G/s. The network with every box takes {times_ms['every box'] / limit_ms:.2f}× that."
    )


def measure_frame_sizes(clip: Path, settings: DetectorSettings) -> None:
    pipeline = Pipeline(settings)
    enhancing_pipeline = Pipeline(settings, enhance=True)
    for size in ((1280, 720), (1920, 1080), (3840, 2160)):
        (frame,) = read_footage(clip, size, 1)
        functions = {
            "JPEG decoding": partial(decode_compressed_image, build_jpeg_message(frame)),
            "resizing": partial(resize_image, frame.image, pipeline.compute_decode_size(size)),
            "detect": partial(pipeline.detect, frame),
            "detect with the enhancer": partial(enhancing_pipeline.detect, frame),
        }
        print_times(f"{size[1]}p", functions)


def measure_stream(clip: Path, settings: DetectorSettings) -> None:
    frames = list(read_footage(clip, (1280, 720), _STREAM_FRAME_COUNT))
    pipeline = Pipeline(settings)
    streaming_pipeline = Pipeline(settings, request_count=OFFLINE_REQUEST_COUNT)
    functions = {
        "track": lambda: list(map(pipeline.track, frames)),
        "track_stream": lambda: list(streaming_pipeline.track_stream(frames)),
    }
    rates = {name: 1000 * len(frames) / value for name, value in time_interleaved(functions, 1, 5).items()}
    print(f"720p, frames/s: {', '.join(f'{name} {rate:.3g}' for name, rate in rates.items())}")


def measure_outputs(clip: Path, box_count: int) -> None:
    (frame,) = read_footage(clip, (1920, 1080), 1)
    corners = np.random.default_rng(0).uniform(0, 1000, (box_count, 2))
    detections = Detections.from_arrays(np.hstack([corners, corners + 50]), np.ones(box_count), np.ones(box_count))
    functions = {
        "tracking": partial(Tracker(), frame, detections, 1.5),
        "message": lambda: serialize_message(build_detections_message(detections, frame)),
        "annotated image": lambda: serialize_message(
            build_image_message(Frame(draw_detections(frame.image, detections)))
        ),
    }
    print_times(f"1080p, {box_count} boxes", functions)


def measure_encodings() -> None:
    data = np.random.default_rng(0).integers(0, 256, 1920 * 1080 * 24, np.uint8)
    build_image = partial(build_message, IMAGE, width=1920, height=1080, step=1920 * 8, data=data)
    print_times("1080p to BGR", {name: partial(decode_image, build_image(encoding=name)) for name in ENCODINGS})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="real footage, which is scaled to each camera size")
    parser.add_argument("--model", default="")
    parser.add_argument("--input-size", type=int, default=0)
    options = parser.parse_args()
    settings = DetectorSettings(model=options.model, input_size=options.input_size, runtime="openvino")
    measure_network(options.clip, settings)
    measure_frame_sizes(options.clip, settings)
    measure_stream(options.clip, settings)
    for box_count in (5, 300):
        measure_outputs(options.clip, box_count)
    measure_encodings()


if __name__ == "__main__":
    main()
