"""Estimates the white noise of a position sensor."""

from collections import deque
from statistics import median_low

_SAMPLE_COUNT = 31
_CHI_SQUARED_MEDIAN = 1.386  # With 2 degrees of freedom.


class JitterEstimator:
    """Estimates white noise from each sample's offset to the line between its neighbors. It ignores isolated jumps.

    Attributes:
        variance: Along one axis, in m².
    """

    def __init__(self) -> None:
        self.variance = 0.0
        self._samples: deque[tuple[int, complex]] = deque(maxlen=3)
        self._squared_residuals: deque[float] = deque(maxlen=_SAMPLE_COUNT)

    def add_position(self, stamp_ns: int, position: complex) -> None:
        """Add a sample that is later than all others."""
        self._samples.append((stamp_ns, position))
        if len(self._samples) == 3:
            (first_ns, first), (middle_ns, middle), _ = self._samples
            fraction = (middle_ns - first_ns) / (stamp_ns - first_ns)
            residual = middle - first - fraction * (position - first)
            self._squared_residuals.append(abs(residual) ** 2 / (1 + fraction**2 + (1 - fraction) ** 2))
            self.variance = median_low(self._squared_residuals) / _CHI_SQUARED_MEDIAN
