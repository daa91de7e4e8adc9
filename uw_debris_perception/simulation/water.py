"""The underwater image formation model: attenuation, backscatter and blur."""

import colorsys
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from uw_debris_perception.core.frame import ImageArray

type Color = tuple[float, float, float]


@dataclass(frozen=True)
class Water:
    """The direct signal decays as exp(-attenuation × distance), and backscatter replaces it.

    Attributes:
        attenuation: The coefficients per meter, in BGR order.
        veil: The veiling light: the BGR color of an infinite water column, from 0 to 1.
        blur: The forward scatter's standard deviation per meter, as a fraction of the image's longer side.
    """

    attenuation: Color
    veil: Color
    blur: float

    @classmethod
    def random_sea(cls, rng: np.random.Generator) -> Self:
        """Sample sea water from blue-green to blue. Training uses no other, so that the pond waters are held out."""
        red, green, blue = colorsys.hsv_to_rgb(rng.uniform(140, 230) / 360, rng.uniform(0, 0.8), rng.uniform(0.2, 0.75))
        veil = np.array([blue, green, red])
        attenuation = rng.uniform(0.35, 0.55) + rng.uniform(0, 0.5) * (1 - veil / veil.max())
        return cls(tuple(attenuation), (blue, green, red), rng.uniform(0.0003, 0.0015))

    def apply(self, image: ImageArray, turbidity: float, rng: np.random.Generator, distance: float = 2.0) -> ImageArray:
        """Return a BGR image as seen through `distance` meters of this water, with sensor noise.

        `turbidity` scales the path length: 1 is this water as defined, and 0 returns the image unchanged.
        """
        path_length = turbidity * distance
        if path_length == 0:
            return image
        transmission = np.exp(-np.array(self.attenuation) * path_length)
        color_matrix = np.column_stack([np.diag(transmission), 255 * np.array(self.veil) * (1 - transmission)])
        blurred = cv2.GaussianBlur(image, (0, 0), self.blur * path_length * max(image.shape))
        noise = rng.integers(-2, 3, image.shape, np.int16)
        return cv2.add(cv2.transform(blurred, color_matrix), noise, dtype=cv2.CV_8U)


WATERS = {
    "ocean": Water((0.30, 0.34, 0.75), (0.50, 0.38, 0.08), 0.0006),
    "green-pond": Water((0.80, 0.42, 0.60), (0.20, 0.46, 0.32), 0.0012),
    "brown-pond": Water((0.90, 0.60, 0.45), (0.20, 0.36, 0.46), 0.0012),
}
