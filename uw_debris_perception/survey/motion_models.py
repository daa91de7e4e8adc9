"""How an item's position changes between observations."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from uw_debris_perception.geometry.arrays import FloatArray
from uw_debris_perception.io.messages import SECOND
from uw_debris_perception.survey.items import Item
from uw_debris_perception.survey.location import Location

# Over shorter times, two observations share most of the navigation's error.
_NAVIGATION_CORRELATION_S = 6.0


class Innovation(NamedTuple):
    """An observed minus a predicted x and y, in meters, with its 2×2 covariance."""

    offset: FloatArray
    covariance: FloatArray

    @property
    def distance_m(self) -> float:
        """The length of `offset`."""
        return math.hypot(*self.offset)

    def compute_log_density(self) -> float:
        """Return the natural logarithm of the Gaussian density at `offset`, in 1/m²."""
        covariance = self.covariance + 1e-4 * np.eye(2)
        squared_distance = self.offset @ np.linalg.solve(covariance, self.offset)
        return float(-(squared_distance + np.log(np.linalg.det(covariance))) / 2 - math.log(2 * math.pi))


class MotionModel(Protocol):
    """Predicts and updates items."""

    def compute_innovation(self, item: Item, observed: Item) -> Innovation | None:
        """Compare `observed` with the prediction for `item`. Return None unless both are located in one segment."""

    def merge_items(self, item: Item, observed: Item) -> None:
        """Add the later observations in `observed` to `item`."""


class StaticModel:
    """For litter on the bed: the position is the weighted mean of all observations."""

    def compute_innovation(self, item: Item, observed: Item) -> Innovation | None:
        """Compare `observed` with the prediction for `item`. Return None unless both are located in one segment."""
        if (locations := get_comparable_locations(item, observed)) is None:
            return None
        first, second = locations
        elapsed_s = abs(observed.last_ns - item.last_ns) / SECOND
        independent_fraction = 1 - math.exp(-(elapsed_s + 1) / _NAVIGATION_CORRELATION_S)
        covariance = np.add(first.covariance, second.covariance)[:2, :2] * independent_fraction
        return Innovation(np.subtract(second.position, first.position)[:2], covariance)

    def merge_items(self, item: Item, observed: Item) -> None:
        """Add the later observations in `observed` to `item`."""
        item.merge(observed)


def get_comparable_locations(first: Item, second: Item) -> tuple[Location, Location] | None:
    """Return both items' locations if they are in one odometry segment."""
    if first.location and second.location and first.location.segment_id == second.location.segment_id:
        return first.location, second.location
    return None
