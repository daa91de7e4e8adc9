"""Small Ultralytics models with seeded weights, and Ultralytics' own results for them."""

import re
from pathlib import Path

import numpy as np
import torch

from uw_debris_perception.networks.graphs import normalize_images

from support.scenes import create_scene

from ultralytics import YOLO  # isort: skip
from ultralytics.nn.tasks import DetectionModel, RTDETRDetectionModel, SegmentationModel, yaml_model_load  # isort: skip

INPUT_SIZE = 160


def create_network(architecture, class_count):
    if architecture == "rtdetr":  # Its decoder, narrow and shallow, on YOLOv8n's backbone.
        config = yaml_model_load("yolov8n-rtdetr.yaml")
        config["head"][-1][-1] = ["nc", 64, 100, 4, 4, 2, 64]
        return RTDETRDetectionModel(config, nc=class_count, verbose=False)
    network_type = SegmentationModel if architecture.endswith("-seg") else DetectionModel
    return network_type(f"{architecture}.yaml", nc=class_count, verbose=False)


def write_random_checkpoint(path, architecture, class_names):
    torch.manual_seed(0)
    network = create_network(architecture, len(class_names))
    network.names = dict(enumerate(class_names))
    for name, parameter in network.model[-1].named_parameters():
        if re.search(r"cv2\.\d\.2\.bias", name) and len(parameter) == 64:  # Boxes of a few strides.
            parameter.data.copy_(-torch.arange(16).repeat(4) / 2)
        elif re.search(r"cv3\.\d\.2\.bias", name):  # Scores around 0.3.
            parameter.data.fill_(-1)
        elif re.search(r"cv4\.\d\.2\.bias|proto\.cv3\.bn\.bias", name):  # `predict` drops boxes with empty masks.
            parameter.data.fill_(2)
    # Without batch statistics the signal vanishes.
    normalizations = [layer for layer in network.eval().modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in normalizations:
        layer.train().momentum = 1
        layer.weight.data.fill_(0.3)  # Larger gains amplify rounding errors from layer to layer.
    images = np.full((3, INPUT_SIZE, INPUT_SIZE, 3), 114, np.uint8)  # With and without letterbox padding.
    images[0] = create_scene(INPUT_SIZE, INPUT_SIZE)[0]
    images[1, 35:-35] = create_scene(INPUT_SIZE, INPUT_SIZE - 70)[0]
    images[2, :, 25:-25] = create_scene(INPUT_SIZE - 50, INPUT_SIZE)[0]
    with torch.no_grad():
        network(normalize_images(torch.tensor(images)))
    torch.save({"model": network.eval().half(), "train_args": {"imgsz": INPUT_SIZE}}, path)
    return path


def export_checkpoint(path, **options):
    return Path(YOLO(path).export(**{"format": "onnx", "imgsz": INPUT_SIZE, "simplify": False} | options))


def predict_with_ultralytics(path, image, imgsz=INPUT_SIZE, batch_size=1, task="detect"):
    """Return a threshold in the widest gap among the best scores, and the boxes, scores and class names above it."""
    model = YOLO(path, task=task)
    result = model.predict([image] * batch_size, imgsz=imgsz, conf=0.001, iou=0.5, agnostic_nms=True, max_det=40)[0]
    rows = result.boxes.data.numpy()
    rows[:, :4] = rows[:, :4].clip(0, image.shape[1::-1] * 2)  # RT-DETR's boxes are not clipped.
    rows = rows[(rows[:, 2:4] > rows[:, :2]).all(1)]  # Some lie in the padding.
    rows = rows[np.sort(np.unique(rows[:, :4], axis=0, return_index=True)[1])]  # Some repeat with another class.
    count = 3 + np.argmin(np.diff(rows[2:12, 4]))
    class_names = [result.names[int(index)] for index in rows[:count, 5]]
    return float(rows[count - 1 : count + 1, 4].mean()), rows[:count, :4], rows[:count, 4], class_names
