"""Reads camera calibrations, and selects the camera model that matches an image."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text, read_yaml_mapping
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.camera_model import CameraModel, Size
from uw_debris_perception.geometry.errors import NoPositionError
from uw_debris_perception.geometry.settings import GeometrySettings, Rectification
from uw_debris_perception.io.messages import Message

# image_proc's `image_rect_color`, RealSense's `image_rect_raw`, ZED's `rect/image`, and the like.
_RECTIFIED_TOPIC = re.compile(r"(?<![a-z])(rect|rectified|undistorted)(?![a-z])", re.IGNORECASE)


class ImageMetadata(NamedTuple):
    """Describes the image that detections come from.

    Attributes:
        stamp_ns: The image's stamp, without `time_offset`.
        frame_id: The camera's optical frame.
        size: Width and height in pixels, or None if unknown.
        pixel_aspect_ratio: A pixel's width over its height.
        topic: The image topic, whose name tells whether the image is rectified.
    """

    stamp_ns: int
    frame_id: str
    size: Size | None = None
    pixel_aspect_ratio: float = 1.0
    topic: str = ""


@dataclass(frozen=True, eq=False)
class Calibration:
    """The fields of a sensor_msgs/CameraInfo. `roi` is x, y, width and height. A zero size means the full frame."""

    size: Size
    intrinsics: FloatArray
    distortion_model: str
    distortion: FloatArray
    rectification: FloatArray
    projection: FloatArray
    roi: tuple[int, int, int, int] = (0, 0, 0, 0)
    binning: tuple[int, int] = (1, 1)

    @classmethod
    def from_camera_info(cls, info: Message) -> Self:
        """Convert a deserialized CameraInfo."""
        return cls(
            (info.width, info.height),
            np.array(info.k, float).reshape(3, 3),
            info.distortion_model,
            np.array(info.d, float),
            np.array(info.r, float).reshape(3, 3),
            np.array(info.p, float).reshape(3, 4),
            (info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height),
            (info.binning_x or 1, info.binning_y or 1),
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Read a YAML file of ROS's camera_calibration.

        Raises:
            InputError: The file has another format, or holds no usable calibration.
        """
        if read_text(path).startswith("%YAML:"):
            raise InputError(f"{path} is in OpenCV's format. It must be in that of ROS's camera_calibration")
        content = {"rectification_matrix": {"data": [0] * 9}, "projection_matrix": {"data": [0] * 12}}
        content |= read_yaml_mapping(path)
        try:
            calibration = cls(
                (int(str(content["image_width"])), int(str(content["image_height"]))),
                np.array(content["camera_matrix"]["data"], float).reshape(3, 3),
                str(content.get("distortion_model", "plumb_bob")),
                np.array(content["distortion_coefficients"]["data"], float).ravel(),
                np.array(content["rectification_matrix"]["data"], float).reshape(3, 3),
                np.array(content["projection_matrix"]["data"], float).reshape(3, 4),
            )
            if not calibration.is_calibrated or min(calibration.size) <= 0:
                raise ValueError("its focal lengths and size must be positive")
            calibration.create_model(None, is_rectified=False).compute_rays(np.zeros((1, 2)))
        except KeyError as error:
            raise InputError(f"{path} is not a camera_calibration file: it lacks {error}") from error
        except (ValueError, TypeError, NoPositionError) as error:
            raise InputError(f"{path} is not a usable calibration: {error}") from error
        return calibration

    @property
    def is_calibrated(self) -> bool:
        """False for the all-zero CameraInfo of an uncalibrated camera, and for non-finite values."""
        return _is_camera_matrix(self.intrinsics) and bool(np.isfinite(self.distortion).all())

    def create_model(self, image_size: Size | None, is_rectified: bool, pixel_aspect_ratio: float = 1.0) -> CameraModel:
        """Create the model of an image of this camera: P and R if it is rectified, otherwise K and D.

        Args:
            image_size: Width and height in pixels. None means the size that the ROI and binning give.
            is_rectified: Whether the distortion has been removed from the image.
            pixel_aspect_ratio: The width of the image's pixels over their height.

        Raises:
            NoPositionError: The calibration does not fit the image.
        """
        full_size = self.size if min(self.size) > 0 else image_size
        if full_size is None:
            raise NoPositionError("CameraInfo has no width and height, and no image has arrived")
        model = CameraModel.from_matrix(self.intrinsics, full_size)
        if not is_rectified:
            model = replace(model, distortion_model=self.distortion_model, distortion=self.distortion)
        elif _is_camera_matrix(self.projection):
            rectification = self.rectification if np.linalg.det(self.rectification) > 0.5 else np.eye(3)
            model = replace(CameraModel.from_matrix(self.projection, full_size), rectification=rectification)
        offset_x, offset_y, width, height = self.roi
        if not (offset_x or offset_y):
            CameraModel.from_matrix(self.intrinsics, full_size).validate_principal_point()
        model = model.crop((offset_x, offset_y), (width or full_size[0], height or full_size[1]))
        model = model.scale(1 / np.array(self.binning))
        return model.resize(image_size or model.size, pixel_aspect_ratio)


class CameraRegistry:
    """Holds each camera's latest calibration and image size, by `frame_id`."""

    def __init__(self, calibration_path: str) -> None:
        """Read the file at `calibration_path`, unless that is empty. It takes precedence over CameraInfo."""
        self._file_calibration = (
            Calibration.from_file(Path(calibration_path).expanduser()) if calibration_path else None
        )
        self._calibrations: dict[str, Calibration] = {}
        self._image_sizes: dict[str, Size] = {}
        self._create_model = lru_cache(8)(Calibration.create_model)

    def add_camera_info(self, info: Message) -> None:
        """Store a CameraInfo. One with an empty `frame_id` serves every camera that has none of its own."""
        frame_id = info.header.frame_id.lstrip("/")
        calibration = Calibration.from_camera_info(info)
        previous = self._calibrations.get(frame_id, calibration)
        if (previous.size, previous.roi, previous.binning) != (calibration.size, calibration.roi, calibration.binning):
            self._image_sizes.pop(frame_id, None)
        if calibration.is_calibrated:
            self._calibrations[frame_id] = calibration
        else:
            self._calibrations.pop(frame_id, None)

    def get_model(self, image: ImageMetadata, settings: GeometrySettings) -> CameraModel:
        """Return the image's model, from the calibration file, else its CameraInfo, else `field_of_view`.

        Raises:
            NoPositionError: There is none, or it does not fit the image.
        """
        frame_id = image.frame_id.lstrip("/")
        if image.size:
            self._image_sizes[frame_id] = image.size
        size = self._image_sizes.get(frame_id)
        if calibration := self._file_calibration or self._find_calibration(frame_id):
            is_rectified = settings.rectification == Rectification.RECTIFIED or (
                settings.rectification == Rectification.AUTO and bool(_RECTIFIED_TOPIC.search(image.topic))
            )
            return self._create_model(calibration, size, is_rectified, image.pixel_aspect_ratio)
        if settings.field_of_view:
            if size is None:
                raise NoPositionError("no image has arrived, so field_of_view has no image size to apply to")
            return CameraModel.from_field_of_view(settings.field_of_view, size, image.pixel_aspect_ratio)
        if self._calibrations:
            raise NoPositionError(
                f"the CameraInfo has frame_id {', '.join(self._calibrations)}, but the image has {frame_id}"
            )
        raise NoPositionError("the camera has no CameraInfo, calibration file or field of view")

    def _find_calibration(self, frame_id: str) -> Calibration | None:
        if not frame_id and len(self._calibrations) == 1:
            return next(iter(self._calibrations.values()))
        return self._calibrations.get(frame_id) or self._calibrations.get("")


def _is_camera_matrix(matrix: FloatArray) -> bool:
    return bool(matrix[0, 0] > 0 and matrix[1, 1] > 0 and np.isfinite(matrix).all())
