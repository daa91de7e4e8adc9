import cv2
import numpy as np


def write_yolo(
    directory, description="val: val/images\nnames: [paper, plastic]\n", labels="1 0.5 0.5 0.2 0.4\n", split="val"
):
    """Write a dataset with one 100×50 image."""
    for part in ("images", "labels"):
        (directory / split / part).mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(directory / split / "images/a.jpg"), np.zeros((50, 100, 3), np.uint8))
    if labels is not None:
        (directory / split / "labels/a.txt").write_bytes(labels.encode())
    (directory / "data.yaml").write_bytes(description.encode())
    return directory
