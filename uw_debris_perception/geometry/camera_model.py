"""Converts pixels to rays in the camera's optical frame."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.geometry.distortion import undistort_points
from uw_debris_perception.geometry.errors import NoPositionError

type Size = tuple[int, int]  # Width and height in pixels.

_ASPECT_RATIO_TOLERANCE = 0.02
# A principal point outside these fractions of the size, on both axes, belongs to another resolution.
_MIN_CENTER_FRACTION = 0.36
_MAX_CENTER_FRACTION = 0.7


@dataclass(frozen=True)
class CameraModel:
    """The projection of one image stream.

    Attributes:
        size: The image's width and height in pixels.
        focal_lengths: fx and fy in pixels.
        principal_point: cx and cy in pixels from the image's top left corner, as boxes are. OpenCV's are 0.5 lower.
        distortion_model: CameraInfo's `distortion_model`.
        distortion: CameraInfo's `d`.
        rectification: CameraInfo's `r` for a rectified stream: from the optical frame to the rectified one.
    """

    size: Size
    focal_lengths: FloatArray
    principal_point: FloatArray
    distortion_model: str = ""
    distortion: FloatArray = field(default_factory=lambda: np.zeros(0))
    rectification: FloatArray = field(default_factory=lambda: np.eye(3))

    @classmethod
    def from_field_of_view(cls, degrees: float, size: Size, pixel_aspect_ratio: float = 1.0) -> Self:
        """Create a pinhole model from the horizontal field of view. `pixel_aspect_ratio` is width over height."""
        focal_length = size[0] / 2 / math.tan(math.radians(degrees) / 2)
        return cls(size, focal_length * np.array([1, pixel_aspect_ratio]), np.array(size) / 2)

    @classmethod
    def from_matrix(cls, matrix: FloatArray, size: Size) -> Self:
        """Create a pinhole model from CameraInfo's 3×3 `k` or 3×4 `p`."""
        return cls(size, matrix.diagonal()[:2].copy(), matrix[:2, 2] + 0.5)

    def crop(self, offset: tuple[int, int], size: Size) -> Self:
        """Return the model of the region of interest whose top left corner is at `offset`."""
        return replace(self, size=size, principal_point=self.principal_point - offset)

    def scale(self, factors: FloatArray) -> Self:
        """Return the model of the image with its width and height multiplied by `factors`."""
        width, height = (factors * self.size + 1e-6).astype(int).tolist()
        return replace(
            self,
            size=(width, height),
            focal_lengths=self.focal_lengths * factors,
            principal_point=self.principal_point * factors,
        )

    def resize(self, size: Size, pixel_aspect_ratio: float = 1.0) -> Self:
        """Return the model of the same view, resampled to `size`.

        Args:
            size: The image's width and height in pixels.
            pixel_aspect_ratio: The width of the image's pixels over their height.

        Raises:
            NoPositionError: The image has another aspect ratio, so it is an unknown crop of the calibrated view.
        """
        if size == self.size:
            return self
        resized = self.scale(np.array(size) / self.size)
        stretch = (size[1] / self.size[1]) / (size[0] / self.size[0])
        implied_ratio = resized.focal_lengths[1] / resized.focal_lengths[0]
        deviations = stretch, stretch / pixel_aspect_ratio, implied_ratio / pixel_aspect_ratio
        if min(abs(deviation - 1) for deviation in deviations) > _ASPECT_RATIO_TOLERANCE:
            raise NoPositionError(
                f"the calibration is for {self.size[0]}×{self.size[1]} pixels, "
                f"but the image has another aspect ratio: {size[0]}×{size[1]}"
            )
        return resized

    def validate_principal_point(self) -> None:
        """Check a full-frame model.

        Raises:
            NoPositionError: The principal point shows that the matrix was not scaled along with the size.
        """
        fractions = self.principal_point / self.size
        if fractions.max() < _MIN_CENTER_FRACTION or fractions.min() > _MAX_CENTER_FRACTION:
            center_x, center_y = self.principal_point - 0.5
            raise NoPositionError(
                f"the calibration's principal point ({center_x:.0f}, {center_y:.0f}) belongs to "
                f"another resolution than its {self.size[0]}×{self.size[1]}"
            )

    def compute_rays(self, points: FloatArray) -> FloatArray:
        """Convert pixel coordinates of shape (N, 2) to unit rays of shape (N, 3) in the optical frame.

        A ray is NaN where the distortion model has no inverse.

        Raises:
            NoPositionError: The distortion model is not supported.
        """
        normalized = (points - self.principal_point) / self.focal_lengths
        return undistort_points(normalized, self.distortion_model, self.distortion) @ self.rectification
