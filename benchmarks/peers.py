"""The baselines, which run the default model's weights.

A is Ultralytics' `predict` at its defaults, A-all is that on every core, and B is ONNX Runtime in float32.
"""

import os
from collections.abc import Callable
from pathlib import Path

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.runtimes.model import INPUT_NAME, Model

type Predict = Callable[[ImageArray], list[tuple[list[float], float, str]]]  # Each box, score and class.


def write_checkpoint(directory: Path) -> Path:
    """Write the default model's weights in Ultralytics' format."""
    from uw_debris_perception.runtimes.weights import load_detector

    import torch  # isort: skip

    torch.save({"model": load_detector(Model.open()), "train_args": {}}, directory / "model.pt")
    return directory / "model.pt"


def write_model_files(directory: Path) -> dict[str, Path]:
    """Write the default model's weights in each baseline's format."""
    from uw_debris_perception.training.export import export_float

    checkpoint_path = write_checkpoint(directory)
    export_float(Model.open(), directory / "model.onnx")
    return {"A": checkpoint_path, "A-all": checkpoint_path, "B": directory / "model.onnx"}


def create_ultralytics_predictor(path: str, input_size: int, use_all_cores: bool, **options: object) -> Predict:
    from ultralytics import YOLO

    import torch  # isort: skip

    model = YOLO(path, task="detect")
    options |= {"imgsz": input_size, "conf": Model.open().confidence, "iou": 0.5, "classes": [0, 1], "verbose": False}

    def predict(image: ImageArray) -> list[tuple[list[float], float, str]]:
        boxes = model.predict(image, **options)[0].boxes
        if use_all_cores:  # The first call sets its own thread count.
            torch.set_num_threads(os.cpu_count() or 1)
        return list(zip(boxes.xyxy.tolist(), boxes.conf.tolist(), map(str, boxes.cls.tolist()), strict=True))

    return predict


def create_onnxruntime_predictor(path: str, input_size: int) -> Predict:
    import cv2
    import onnxruntime

    from uw_debris_perception.perception.detector import Detector
    from uw_debris_perception.perception.settings import DetectorSettings

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def run_session(image: ImageArray, shape: tuple[int, int], min_score: float) -> list[ImageArray]:
        return [output[0] for output in session.run(None, {INPUT_NAME: cv2.resize(image, shape)[None]})]

    detector = Detector(DetectorSettings(input_size=input_size), run_session)  # type: ignore[arg-type]
    return lambda image: [(detection.box, detection.score, detection.label) for detection in detector(image)]
