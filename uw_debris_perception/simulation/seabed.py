"""An ROV's site: it flies figures of eight 2 m above a planar, textured bed with litter on it."""

import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from uw_debris_perception.core.frame import ImageArray
from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.simulation.litter import LITTER_KINDS, SPRITE_SIDE, create_noise, draw_rock
from uw_debris_perception.simulation.settings import LAP_SECONDS, DiveSettings
from uw_debris_perception.simulation.site import CameraView, Item
from uw_debris_perception.simulation.water import WATERS

_PIXELS_PER_METER = 128
_HALF_EXTENT = np.array([9.0, 7.0])
_MIN_SPACING = 1.0
_ALTITUDE = 2.0
_CAMERA_POSITION = np.array([0.2, 0.0, 0.0])
# From meters to the texture's pixels, where north is up.
_TO_TEXTURE = np.array([[1, 0, _HALF_EXTENT[0]], [0, -1, _HALF_EXTENT[1]], [0, 0, 1 / _PIXELS_PER_METER]])


def _compute_route(seconds: float | FloatArray) -> FloatArray:
    phase = 2 * np.pi * np.asarray(seconds) / LAP_SECONDS
    return np.stack([4 * np.sin(phase), 2 * np.sin(2 * phase)], -1)


class Seabed:
    """A `Site` whose litter lies near the route, so that one lap sees every item."""

    def __init__(self, settings: DiveSettings) -> None:
        self._settings = settings
        self._tilt_phase, slope_direction = np.random.default_rng([settings.seed, 2]).uniform(0, 2 * np.pi, 2)
        self.gradient = math.tan(math.radians(settings.slope)) * np.array(
            [math.cos(slope_direction), math.sin(slope_direction)]
        )
        self._sprites: list[tuple[ImageArray, NDArray[np.int64]]] = []
        rng = np.random.default_rng([settings.seed, 0])
        for position in rng.uniform(-_HALF_EXTENT + 1, _HALF_EXTENT - 1, (70, 2)):
            self._add_sprite(draw_rock(rng), position, rng.uniform(0.08, 0.35), rng)
        rock_count = len(self._sprites)
        self.items: list[Item] = []
        route = _compute_route(np.linspace(0, LAP_SECONDS, 300))
        for position in rng.choice(route, 500) + rng.uniform(-0.6, 0.6, (500, 2)):
            if len(self.items) == settings.items + settings.replaced_items:
                break
            if all(math.dist(item.position, position) >= _MIN_SPACING for item in self.items):
                kind = LITTER_KINDS[len(self.items) % len(LITTER_KINDS)]
                outline = self._add_sprite(kind.draw(rng), position, kind.length * rng.uniform(0.85, 1.15), rng)
                self.items.append(Item(len(self.items) + 1, kind.label, self._project_to_bed(outline)))
        del self.items[: settings.replaced_items]
        del self._sprites[rock_count : rock_count + settings.replaced_items]
        point_count = max((len(item.outline) for item in self.items), default=1)
        outlines = [np.resize(item.outline, (point_count, 3)) for item in self.items]
        self._outlines = np.reshape(outlines, (-1, point_count, 3))

    def get_vehicle_pose(self, seconds: float) -> tuple[FloatArray, Rotation]:
        """Return the true position and attitude. Repeat dives start elsewhere, and odd ones fly in reverse."""
        direction = -1 if self._settings.visit % 2 else 1
        route_seconds = direction * seconds + 7.0 * self._settings.visit
        east, north = direction * (_compute_route(route_seconds + 0.01) - _compute_route(route_seconds - 0.01))
        angles = math.atan2(north, east), 0.03 * math.sin(0.9 * seconds), 0.04 * math.sin(1.3 * seconds)
        position = _compute_route(route_seconds)
        height = _ALTITUDE + 0.15 * math.sin(0.5 * seconds) + self.gradient @ position
        return np.append(position, height), Rotation.from_euler("ZYX", angles)

    def get_camera_mounting(self, seconds: float) -> tuple[FloatArray, float]:
        """Return the camera's position, and its tilt, which sweeps from 55° to 85°."""
        return _CAMERA_POSITION, 70 + 15 * math.sin(0.6 * seconds + self._tilt_phase)

    def get_item_positions(self, seconds: float) -> FloatArray:
        """Return the items' centers, which don't move."""
        return self._project_to_bed(np.reshape([item.position for item in self.items], (-1, 2)))

    def compute_boxes(self, view: CameraView) -> FloatArray:
        """Return the items' unclipped boxes."""
        return view.compute_boxes(self._outlines)

    def render_image(self, view: CameraView) -> ImageArray:
        """Return the bed as seen through ocean water."""
        homography = view.compute_homography(self.gradient)
        warp = homography @ np.linalg.inv(_TO_TEXTURE)
        image = cv2.warpPerspective(self._texture, warp, view.size, borderMode=cv2.BORDER_REFLECT)
        rng = np.random.default_rng([self._settings.seed, 3, round(view.seconds * 1000)])
        center_depth = 1 / np.linalg.solve(homography, view.intrinsics[:, 2])[2]
        return WATERS["ocean"].apply(image, self._settings.turbidity, rng, float(center_depth))

    @cached_property
    def _texture(self) -> ImageArray:
        rng = np.random.default_rng([self._settings.seed, 1])
        width, height = (2 * _HALF_EXTENT * _PIXELS_PER_METER).astype(int).tolist()
        octaves = {(12, 9): 0.08, (50, 40): 0.05, (30, 150): 0.035, (300, 240): 0.035, (1100, 860): 0.05}
        brightness = np.ones((height, width), np.float32)
        for cell_counts, amplitude in octaves.items():
            brightness += amplitude * create_noise(rng, (width, height), cell_counts)
        sand_color = np.array([125, 150, 165]) * rng.uniform(0.75, 1.1) * rng.uniform(0.92, 1.08, 3)
        texture = cv2.merge([cv2.convertScaleAbs(brightness, alpha=channel) for channel in sand_color])
        for sprite, (left, top) in self._sprites:
            patch = texture[top : top + len(sprite), left : left + len(sprite)]
            alpha = sprite[..., 3:] / 255
            shadow = np.roll(cv2.blur(alpha, (5, 5)), (3, 2), (0, 1))[..., None]
            # Resampling has premultiplied the sprite's colors by its alpha.
            patch[:] = (patch * (1 - 0.45 * shadow) * (1 - alpha) + sprite[..., :3]).clip(0, 255)
        return texture

    def _project_to_bed(self, points: FloatArray) -> FloatArray:
        return np.column_stack([points, points @ self.gradient])

    def _add_sprite(
        self, sprite: ImageArray, position: FloatArray, length: float, rng: np.random.Generator
    ) -> FloatArray:
        """Rotate and scale a sprite onto the bed, and return its convex outline as x and y in meters."""
        rotation = cv2.getRotationMatrix2D((SPRITE_SIDE / 2, SPRITE_SIDE / 2), rng.uniform(0, 360), 0.85)
        side = round(length * _PIXELS_PER_METER / 0.8)
        rotated = cv2.warpAffine(sprite, rotation, (SPRITE_SIDE, SPRITE_SIDE))
        scaled = cv2.resize(rotated, (side, side), interpolation=cv2.INTER_AREA)
        corner = ((position * (1, -1) + _HALF_EXTENT) * _PIXELS_PER_METER - side / 2).astype(np.int64)
        self._sprites.append((scaled, corner))
        hull = cv2.convexHull(np.argwhere(scaled[..., 3] > 100)[:, ::-1].astype(np.int32)).reshape(-1, 2)
        outline: FloatArray = ((hull + corner) / _PIXELS_PER_METER - _HALF_EXTENT) * (1, -1)
        return outline
