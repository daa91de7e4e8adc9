"""An ASV's site: it runs a winding transect through waves, among floating litter that drifts with a current."""

import math
from functools import cached_property

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.simulation.litter import LITTER_KINDS, create_noise
from uw_debris_perception.simulation.settings import DiveSettings
from uw_debris_perception.simulation.site import CameraView, Item

_SPEED = 1.0
_CAMERA_POSITION = np.array([0.4, 0.0, 0.6])
_CAMERA_TILT = 15.0
_MAX_VISIBLE_RANGE = 15.0
_MIN_SPACING = 1.5
_WAVELENGTHS = np.array([3.1, 5.3, 8.9])
_GRAVITY = 9.81
_TEXTURE_SIDE = 1024
_PIXELS_PER_METER = 48
_WATER_COLOR = np.array([120, 100, 55], np.float32)
_SKY_COLOR = np.array([235, 215, 190], np.float32)
# Points on the upper half of a unit sphere: the shape of an item above the water.
_DOME = np.array(
    [
        (math.cos(azimuth) * math.cos(elevation), math.sin(azimuth) * math.cos(elevation), math.sin(elevation))
        for azimuth in np.radians(range(0, 360, 30))
        for elevation in np.radians([0, 35, 70])
    ]
)


def _compute_route(seconds: float) -> FloatArray:
    return np.array([_SPEED * seconds, 1.5 * math.sin(0.2 * seconds)])


class SeaSurface:
    """A `Site` whose items each pass through the camera's view once. The mean water level is z = 0."""

    def __init__(self, settings: DiveSettings) -> None:
        self._seed = settings.seed
        self.gradient = np.zeros(2)
        rng = np.random.default_rng([settings.seed, 5])
        current_direction, wave_direction = rng.uniform(0, 2 * np.pi, 2)
        self._current = settings.current * np.array([math.cos(current_direction), math.sin(current_direction)])
        directions = wave_direction + rng.normal(0, 0.5, len(_WAVELENGTHS))
        wavenumbers = 2 * np.pi / _WAVELENGTHS
        self._wave_vectors = wavenumbers[:, None] * np.column_stack([np.cos(directions), np.sin(directions)])
        self._wave_frequencies = np.sqrt(_GRAVITY * wavenumbers)
        self._wave_phases = rng.uniform(0, 2 * np.pi, len(_WAVELENGTHS))
        # The significant wave height is four standard deviations of the elevation.
        self._wave_amplitude = settings.wave_height / 4 * math.sqrt(2 / len(_WAVELENGTHS))

        self.items: list[Item] = []
        self._sprites: list[ImageArray] = []
        velocities = []
        for encounter_seconds in rng.uniform(0, settings.seconds, 500):
            velocity = self._current * (1 + rng.normal(0, 0.1, 2))  # Windage differs between items.
            offset = np.array([4.0, rng.uniform(-1.5, 1.5)])
            position = _compute_route(encounter_seconds) + offset - velocity * encounter_seconds
            is_spaced = all(math.dist(item.position, position) >= _MIN_SPACING for item in self.items)
            if len(self.items) < settings.items and is_spaced:
                self._add_item(position, rng)
                velocities.append(velocity)
        self._velocities = np.reshape(velocities, (-1, 2))
        self._origins = np.reshape([item.position for item in self.items], (-1, 2))
        self._shapes = np.reshape([item.outline - (*item.position, 0) for item in self.items], (-1, *_DOME.shape))

    def get_vehicle_pose(self, seconds: float) -> tuple[FloatArray, Rotation]:
        """Return the true position and attitude. The hull follows the surface's elevation and slope."""
        position = _compute_route(seconds)
        east, north = _compute_route(seconds + 0.01) - position
        phases = self._compute_wave_phases(position, seconds)
        slope_x, slope_y = self._wave_amplitude * np.cos(phases) @ self._wave_vectors
        attitude = Rotation.from_euler("XYZ", [slope_y, -slope_x, math.atan2(north, east)])
        return np.append(position, self._wave_amplitude * np.sin(phases).sum()), attitude

    def get_camera_mounting(self, seconds: float) -> tuple[FloatArray, float]:
        """Return the fixed mounting, 0.6 m above the water."""
        return _CAMERA_POSITION, _CAMERA_TILT

    def get_item_positions(self, seconds: float) -> FloatArray:
        """Return the items' centers on the surface."""
        positions = self._origins + seconds * self._velocities
        elevations = self._wave_amplitude * np.sin(self._compute_wave_phases(positions, seconds)).sum(1)
        return np.column_stack([positions, elevations])

    def compute_boxes(self, view: CameraView) -> FloatArray:
        """Return the unclipped boxes of the items' parts above the water."""
        positions = self.get_item_positions(view.seconds)
        boxes = view.compute_boxes(positions[:, None] + self._shapes)
        boxes[np.linalg.norm(positions - view.position, axis=1) > _MAX_VISIBLE_RANGE] = np.nan
        return boxes

    def render_image(self, view: CameraView) -> ImageArray:
        """Return the sky, rippled water and the items. Waves move the camera and the items, but are not drawn."""
        from_texture = np.diag([1 / _PIXELS_PER_METER, 1 / _PIXELS_PER_METER, 1])
        from_texture[:2, 2] = self._current * view.seconds
        homography = view.compute_homography(self.gradient)
        ripples = cv2.warpPerspective(
            self._texture, homography @ from_texture, view.size, borderMode=cv2.BORDER_REFLECT
        )
        inverse_depths = view.compute_inverse_depths(self.gradient, view.size)
        # Distant ripples are finer than a pixel, and distant water reflects the sky.
        water = (1 + ripples * (4 * inverse_depths).clip(0, 1))[..., None] * _WATER_COLOR
        sky_fraction = np.where(inverse_depths > 0, 0.45 * np.exp(-6 * np.abs(inverse_depths)), 1)[..., None]
        image = water + sky_fraction * (_SKY_COLOR - water)
        boxes = self.compute_boxes(view)
        for index in np.argsort(boxes[:, 3])[: np.isfinite(boxes[:, 3]).sum()]:  # From far to near.
            _draw_sprite(image, self._sprites[index], boxes[index])
        return cv2.convertScaleAbs(image)

    @cached_property
    def _texture(self) -> ImageArray:
        rng = np.random.default_rng([self._seed, 1])
        size = _TEXTURE_SIDE, _TEXTURE_SIDE
        return 0.07 * create_noise(rng, size, (40, 24)) + 0.05 * create_noise(rng, size, (220, 120))

    def _compute_wave_phases(self, positions: FloatArray, seconds: float) -> FloatArray:
        phases: FloatArray = positions @ self._wave_vectors.T - self._wave_frequencies * seconds + self._wave_phases
        return phases

    def _add_item(self, position: FloatArray, rng: np.random.Generator) -> None:
        kind = LITTER_KINDS[len(self.items) % len(LITTER_KINDS)]
        radii = kind.length / 2, kind.length / 2, rng.uniform(0.03, 0.1)
        self.items.append(Item(len(self.items) + 1, kind.label, _DOME * radii + (*position, 0)))
        sprite = kind.draw(rng)
        left, top, width, height = cv2.boundingRect(sprite[..., 3].copy())
        self._sprites.append(sprite[top : top + height, left : left + width])


def _draw_sprite(image: ImageArray, sprite: ImageArray, box: FloatArray) -> None:
    """Blend a premultiplied BGRA sprite into the part of `box` that lies inside `image`."""
    image_size = image.shape[1], image.shape[0]
    left, top, right, bottom = box.round().astype(int).tolist()
    x_min, y_min, x_max, y_max = np.clip([left, top, right, bottom], 0, image_size * 2).tolist()
    if x_min < x_max and y_min < y_max:
        scaled = cv2.resize(sprite, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        scaled = scaled[y_min - top : y_max - top, x_min - left : x_max - left]
        patch = image[y_min:y_max, x_min:x_max]
        patch[:] = patch * (1 - scaled[..., 3:] / 255) + scaled[..., :3]
