"""Images with known content, in every form that a camera can send them."""

from functools import cache

import cv2
import numpy as np

from uw_debris_perception.core.detections import Detections, compute_iou_matrix
from uw_debris_perception.io import messages
from uw_debris_perception.io.messages import build_header, build_message
from uw_debris_perception.simulation.dive import Dive
from uw_debris_perception.simulation.settings import DiveSettings

CHART_COLORS = np.array(
    [(200, 40, 40), (40, 200, 40), (40, 40, 200), (30, 180, 220), (128, 128, 128), (220, 60, 180)], np.uint8
)


def create_color_chart(width=96, height=64):
    """Return three by two patches of `CHART_COLORS`."""
    return cv2.resize(CHART_COLORS.reshape(2, 3, 3), (width, height), interpolation=cv2.INTER_NEAREST)


def get_patch_colors(image):
    height, width = image.shape[:2]
    return np.array([image[height * y // 4, width * x // 6] for y in (1, 3) for x in (1, 3, 5)], int)


@cache
def create_scene(width=640, height=360):
    """Return the center of a simulated frame at any size, and the true box of the tire in it."""
    dive = Dive(DiveSettings(width=1280))
    tire_ids = [item_id for item_id in range(1, len(dive.items) + 1) if item_id % 7 == 6]
    views = [(seconds, dive.get_true_detections(seconds)) for seconds in np.arange(0, 30, 0.1)]
    seconds, box = min(
        ((seconds, box) for seconds, labels in views for box in labels.boxes[np.isin(labels.ids, tire_ids)]),
        key=lambda view: np.abs((view[1][:2] + view[1][2:]) / 2 - (640, 360)).sum(),
    )
    half_width = min(640, round(360 * width / height))
    image = cv2.resize(
        dive.render_image(seconds)[:, 640 - half_width : 640 + half_width],
        (width, height),
        interpolation=cv2.INTER_AREA,
    )
    return image, (box - [640 - half_width, 0, 640 - half_width, 0]) * ([width / (2 * half_width), height / 720] * 2)


def contains_box(detections: Detections, box, iou_threshold=0.7):
    return compute_iou_matrix(detections.boxes, np.array([box])).max(initial=0) > iou_threshold


def _convert_to_yuv(image):
    """Apply BT.601 in video range, sharing no code with the decoder."""
    blue, green, red = np.moveaxis(image.astype(float), 2, 0)
    y = 16 + 0.257 * red + 0.504 * green + 0.098 * blue
    u = 128 - 0.148 * red - 0.291 * green + 0.439 * blue
    v = 128 + 0.439 * red - 0.368 * green - 0.071 * blue
    return (plane.round().astype(np.uint8) for plane in (y, u, v))


def _encode_planes(image, encoding):
    height, width = image.shape[:2]
    y, u, v = _convert_to_yuv(image)
    if encoding in ("yuv422", "uyvy", "yuv422_yuy2", "yuyv"):
        chroma = np.dstack([u[:, ::2], v[:, ::2]]).reshape(height, width)
        return [np.dstack([chroma, y] if encoding in ("yuv422", "uyvy") else [y, chroma])]
    if encoding in ("nv12", "nv21"):
        return [y, np.dstack([u, v] if encoding == "nv12" else [v, u])[::2, ::2]]
    if encoding == "nv24":
        return [y, np.dstack([u, v])]
    family = {"8uc1": "mono", "8uc3": "bgr", "8uc4": "bgra"}.get(encoding.lower(), encoding.rstrip("0123456789"))
    if family == "mono":
        samples = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    elif family.startswith("bayer"):
        samples = np.zeros((height, width), np.uint8)
        for cell_index, letter in enumerate(family[-4:]):
            samples[cell_index // 2 :: 2, cell_index % 2 :: 2] = image[
                cell_index // 2 :: 2, cell_index % 2 :: 2, "bgr".index(letter)
            ]
    else:
        samples = np.dstack([image, np.full((height, width), 255, np.uint8)])[..., ["bgra".index(c) for c in family]]
    return [samples.astype(np.uint16) * 257 - (samples > 0) * np.uint16(100) if encoding.endswith("16") else samples]


def build_raw_message(image, encoding="bgr8", stamp_ns=0, padding=0, big_endian=False):
    rows = []
    for index, plane in enumerate(_encode_planes(image, encoding)):
        plane = np.ascontiguousarray(plane.byteswap() if big_endian else plane).reshape(len(plane), -1).view(np.uint8)
        rows.append(
            np.pad(plane, ((0, 0), (0, padding * (2 if index and encoding == "nv24" else 1))), constant_values=77)
        )
    fields = {"height": image.shape[0], "width": image.shape[1], "step": rows[0].shape[1], "is_bigendian": big_endian}
    data = np.concatenate([plane.ravel() for plane in rows])
    return build_message(
        messages.IMAGE, header=build_header(stamp_ns, "optical"), encoding=encoding, data=data, **fields
    )


def build_compressed_message(image, format="jpeg", suffix=".jpg", stamp_ns=0):
    data = cv2.imencode(suffix, image)[1].ravel()
    return build_message(messages.COMPRESSED_IMAGE, header=build_header(stamp_ns, "optical"), format=format, data=data)


def is_grayscale(encoding):
    return encoding.startswith("mono") or encoding.lower() == "8uc1"
