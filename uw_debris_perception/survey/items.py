"""One piece of litter: the sum of its observations."""

import math
from dataclasses import dataclass
from typing import Self

from uw_debris_perception.survey.location import GeoReference, GlobalPosition, Location


@dataclass
class Item:
    """One object, or a single observation of one.

    Attributes:
        first_ns: The navigation time of the first observation.
        last_ns: The navigation time of the last observation.
        observation_count: The number of boxes.
        label_scores: The summed scores for each label.
        class_scores: The summed scores for each of the model's own class names.
        score: The highest score.
        location: The position in the odometry frame, if it is known.
        missing_location_reason: Why `location` is None.
        geo_reference: A fix from when the item was in view.
        depth_m: The depth below the surface, if the navigation provides the vehicle's.
        id: Counts from 1 in each survey and never changes. It is 0 until the item is confirmed.
    """

    first_ns: int
    last_ns: int
    observation_count: int
    label_scores: dict[str, float]
    class_scores: dict[str, float]
    score: float
    location: Location | None = None
    missing_location_reason: str = ""
    geo_reference: GeoReference | None = None
    depth_m: float | None = None
    id: int = 0

    @property
    def label(self) -> str:
        """The label with the highest summed score."""
        return max(self.label_scores, key=self.label_scores.__getitem__)

    @property
    def class_name(self) -> str:
        """The model's own class name with the highest summed score."""
        return max(self.class_scores, key=self.class_scores.__getitem__)

    def merge(self, other: Self) -> None:
        """Add the observations of `other`, treating the object as static."""
        self.first_ns = min(self.first_ns, other.first_ns)
        self.last_ns = max(self.last_ns, other.last_ns)
        self.observation_count += other.observation_count
        self.score = max(self.score, other.score)
        for totals, scores in (self.label_scores, other.label_scores), (self.class_scores, other.class_scores):
            for name, score in scores.items():
                totals[name] = totals.get(name, 0.0) + score
        if other.location is None:
            if self.location is None:
                self.missing_location_reason = other.missing_location_reason
                self.geo_reference = self.geo_reference or other.geo_reference
        elif self.location and self.location.segment_id == other.location.segment_id:
            if self.depth_m is not None and other.depth_m is not None:
                fraction = other.location.weight / (self.location.weight + other.location.weight)
                self.depth_m += fraction * (other.depth_m - self.depth_m)
            self.location = self.location.merge(other.location)
            if not (self.geo_reference and self.geo_reference.segment_id == self.location.segment_id):
                self.geo_reference = other.geo_reference or self.geo_reference
            elif other.geo_reference and other.geo_reference.segment_id == self.location.segment_id:
                fraction = other.observation_count / self.observation_count
                self.geo_reference = self.geo_reference.merge(other.geo_reference, fraction)
        elif self.location is None or other.last_ns == self.last_ns:  # The vehicle can only use the current segment.
            self.location = other.location
            self.missing_location_reason = ""
            self.geo_reference = other.geo_reference or self.geo_reference
            self.depth_m = other.depth_m

    def compute_global_position(self, heading: float | None) -> GlobalPosition | None:
        """Return the item's latitude and longitude, else the vehicle's, else None.

        Args:
            heading: The `heading` of the item's segment.
        """
        reference = self.geo_reference
        if reference is None:
            return None
        if location := self.location:
            point = complex(*location.position[:2])
            if coordinates := reference.convert_to_geodetic(location.segment_id, point, heading):
                error_m = math.sqrt(location.horizontal_variance + 2 * (reference.variance or 0.0))
                return GlobalPosition(coordinates, is_of_item=True, error_m=error_m)
        return GlobalPosition((reference.latitude, reference.longitude), is_of_item=False, error_m=None)
