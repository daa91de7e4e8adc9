"""Draws litter and rocks as BGRA sprites."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from uw_debris_perception.core.frame import ImageArray

SPRITE_SIDE = 200
_CENTER = SPRITE_SIDE // 2

type Rng = np.random.Generator


def create_noise(rng: Rng, size: tuple[int, int], cell_counts: tuple[int, int]) -> ImageArray:
    """Return smooth zero-mean noise of `size`, interpolated from `cell_counts` columns and rows of samples."""
    return cv2.resize(rng.standard_normal(cell_counts[::-1], np.float32), size, interpolation=cv2.INTER_CUBIC)


def _fill_polygon(sprite: ImageArray | None, outline: ArrayLike, color: ArrayLike) -> ImageArray:
    """Fill a polygon, given relative to the center, on `sprite` or on a new one."""
    sprite = np.zeros((SPRITE_SIDE, SPRITE_SIDE, 4), np.uint8) if sprite is None else sprite
    points = (np.asarray(outline) + _CENTER).astype(np.int32)
    return cv2.fillPoly(sprite, [points], (*np.asarray(color).tolist(), 255))


def _create_rectangle(left: float, right: float, half_height: float) -> list[tuple[float, float]]:
    return [(left, -half_height), (right, -half_height), (right, half_height), (left, half_height)]


def _create_blob(rng: Rng, radius: float, roughness: float, vertex_count: int) -> ImageArray:
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radius * rng.uniform(1 - roughness, 1, (vertex_count, 1))


def _apply_brightness(sprite: ImageArray, brightness: ImageArray) -> ImageArray:
    sprite[..., :3] = (sprite[..., :3] * brightness[..., None]).clip(0, 255)
    return sprite


def _apply_texture(sprite: ImageArray, rng: Rng, cell_counts: tuple[int, int], amplitude: float) -> ImageArray:
    return _apply_brightness(sprite, 1 + amplitude * create_noise(rng, (SPRITE_SIDE, SPRITE_SIDE), cell_counts))


def _shade_cylinder(sprite: ImageArray, radius: float) -> ImageArray:
    """Shade the sprite as a horizontal cylinder with a specular highlight."""
    offsets = (np.arange(SPRITE_SIDE)[:, None] - _CENTER) / radius
    return _apply_brightness(sprite, 1.05 - 0.5 * offsets**2 + 0.5 * np.exp(-(((offsets + 0.3) / 0.15) ** 2)))


def _sample_bright_color(rng: Rng) -> ImageArray:
    return rng.permutation([rng.uniform(20, 60), rng.uniform(30, 200), rng.uniform(190, 240)])


def draw_bottle(rng: Rng) -> ImageArray:
    """Draw a plastic bottle with a label and a cap."""
    side = np.array([(-95, 20), (-88, 28), (35, 28), (55, 22), (74, 10), (86, 10)])
    body = rng.choice([(225, 215, 190), (90, 170, 60), (230, 180, 120)])
    sprite = _fill_polygon(None, np.concatenate([side, side[::-1] * (1, -1)]), body)
    _fill_polygon(sprite, _create_rectangle(-45, 10, 28), _sample_bright_color(rng))
    return _shade_cylinder(_fill_polygon(sprite, _create_rectangle(82, 96, 12), _sample_bright_color(rng)), 28)


def draw_can(rng: Rng) -> ImageArray:
    """Draw a beverage can."""
    sprite = _fill_polygon(
        _fill_polygon(None, _create_rectangle(-82, 82, 38), (205, 205, 205)),
        _create_rectangle(-72, 72, 43),
        _sample_bright_color(rng),
    )
    return _shade_cylinder(_fill_polygon(sprite, _create_blob(rng, 1, 0.3, 10) * (45, 22), (240, 240, 240)), 43)


def draw_bag(rng: Rng) -> ImageArray:
    """Draw a creased plastic bag with handles."""
    color = rng.choice([(240, 240, 235), (235, 190, 130), (215, 225, 230)])
    sprite = _fill_polygon(None, _create_blob(rng, 1, 0.25, 16) * (72, 66) - (18, 0), color)
    for y in (-28, 28):
        cv2.ellipse(sprite, (_CENTER + 48, _CENTER + y), (36, 15), y / 3, 0, 360, np.append(color, 255).tolist(), 9)
    for _ in range(14):
        crease = rng.uniform(-42, 42, 2) - (18, 0) + rng.normal(0, 9, (3, 2))
        _fill_polygon(sprite, crease, color * rng.uniform(0.6, 0.9))
    return _apply_texture(sprite, rng, (9, 14), 0.08)


def draw_tire(rng: Rng) -> ImageArray:
    """Draw a tire."""
    sprite = _fill_polygon(None, _create_blob(rng, 92, 0, 40), (38, 38, 38))
    cv2.circle(sprite, (_CENTER, _CENTER), 66, (70, 70, 70, 255), 9)
    return _apply_texture(cv2.circle(sprite, (_CENTER, _CENTER), 48, (0, 0, 0, 0), -1), rng, (30, 30), 0.15)


def draw_plank(rng: Rng) -> ImageArray:
    """Draw a wooden plank."""
    outline = np.array(_create_rectangle(-92, 92, 20)) + rng.uniform(-4, 4, (4, 2))
    return _apply_texture(
        _fill_polygon(None, outline, np.array([55, 105, 150]) * rng.uniform(0.6, 1.1)), rng, (4, 70), 0.2
    )


def draw_leaf(rng: Rng) -> ImageArray:
    """Draw a veined leaf."""
    fractions = np.linspace(0, 1, 16)
    edge = np.column_stack([fractions * 160 - 70, 48 * np.sin(np.pi * fractions**0.8)])
    color = rng.choice([(30, 150, 200), (30, 95, 175), (40, 160, 150)])
    sprite = _fill_polygon(None, np.concatenate([edge, edge[::-1] * (1, -1)]), color)
    _fill_polygon(sprite, _create_rectangle(-95, 80, 2), color * 0.5)
    for x in range(-55, 40, 22):
        _fill_polygon(sprite, [(x + 24, -30), (x, 0), (x + 24, 30), (x + 4, 0)], color * 0.55)
    return _apply_texture(sprite, rng, (12, 12), 0.08)


def draw_cardboard(rng: Rng) -> ImageArray:
    """Draw a flattened cardboard box."""
    color = np.array([95, 155, 205]) * rng.uniform(0.85, 1.1)
    sprite = _fill_polygon(
        _fill_polygon(None, _create_rectangle(-48, 48, 66), color * 0.8), _create_rectangle(-82, 82, 40), color * 0.9
    )
    _fill_polygon(sprite, _create_rectangle(-48, 48, 40), color)
    return _apply_texture(_fill_polygon(sprite, _create_rectangle(-48, 48, 1), color * 0.5), rng, (60, 3), 0.05)


def draw_rock(rng: Rng) -> ImageArray:
    """Draw a rock, which is not litter."""
    sprite = _fill_polygon(None, _create_blob(rng, 90, 0.3, 11), np.array([100, 108, 112]) * rng.uniform(0.7, 1.3))
    return _apply_texture(_apply_brightness(sprite, np.linspace(1.3, 0.65, SPRITE_SIDE)[:, None]), rng, (16, 16), 0.12)


class LitterKind(NamedTuple):
    """A sprite generator, with its label and its typical length in meters."""

    draw: Callable[[Rng], ImageArray]
    label: str
    length: float


LITTER_KINDS = [
    LitterKind(draw_bottle, "non_biodegradable", 0.42),
    LitterKind(draw_plank, "biodegradable", 0.7),
    LitterKind(draw_bag, "non_biodegradable", 0.55),
    LitterKind(draw_can, "non_biodegradable", 0.26),
    LitterKind(draw_leaf, "biodegradable", 0.36),
    LitterKind(draw_tire, "non_biodegradable", 0.62),
    LitterKind(draw_cardboard, "biodegradable", 0.55),
]
