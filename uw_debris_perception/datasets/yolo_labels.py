"""Parses YOLO label files."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from uw_debris_perception.core.errors import InputError
from uw_debris_perception.core.file_utils import read_text
from uw_debris_perception.datasets.class_table import ClassTable
from uw_debris_perception.datasets.dataset import Annotation

# Exporters let boxes extend a little beyond the image. Larger values are pixels or percentages.
_COORDINATE_MARGIN = 0.25
_LABEL_ROW = re.compile(r"\s*[\d.]+(\s+[-\d.,eE]+){4}")


@dataclass(frozen=True)
class LabelParser:
    """Parses the label files of one dataset.

    Attributes:
        class_names: The dataset's class names by index.
        table: Maps those names.
        has_keypoints: Whether a row is a box followed by keypoints. Otherwise a longer row is a polygon.
    """

    class_names: dict[int, str]
    table: ClassTable
    has_keypoints: bool = False

    @staticmethod
    def is_label_file(path: Path) -> bool:
        """Return whether a text file starts with a label row, unlike a README or a class list."""
        return _LABEL_ROW.match(path.read_text("utf-8-sig", errors="replace")) is not None

    def read(self, path: Path) -> list[Annotation]:
        """Return the file's objects with normalized boxes. A missing file has none.

        Raises:
            InputError: A row is invalid or ambiguous.
        """
        lines = read_text(path).splitlines() if path.is_file() else []
        return [self._parse_row(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()]

    def _parse_row(self, line: str, location: str) -> Annotation:
        try:
            index, *values = map(float, line.split())
        except ValueError as error:
            raise InputError(f"{location}: expected space-separated numbers with decimal points: {line!r}") from error
        if not (math.isfinite(index) and index.is_integer() and int(index) in self.class_names):
            raise InputError(f"{location}: class {index:g} is not among the dataset's {len(self.class_names)} names")
        if self.has_keypoints:
            values = values[:4]
        elif _has_visibility_flags(values):
            raise InputError(f"{location}: the row has pose keypoints. Add `kpt_shape` to data.yaml")
        if len(values) != 4 and (len(values) < 6 or len(values) % 2):
            raise InputError(f"{location}: {len(values)} values are neither a box (4) nor a polygon (6, 8, …)")
        if not all(-_COORDINATE_MARGIN <= value <= 1 + _COORDINATE_MARGIN for value in values):
            raise InputError(f"{location}: coordinates must be normalized to the image size, from 0 to 1")
        if len(values) == 4:
            x, y, width, height = values
            if width < 0 or height < 0:
                raise InputError(f"{location}: the box has a negative size")
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        xs = values[::2]
        ys = values[1::2]
        name = self.class_names[int(index)]
        return Annotation(name, self.table.get_class_index(name, location), (min(xs), min(ys), max(xs), max(ys)))


def _has_visibility_flags(values: list[float]) -> bool:
    """Return whether a box is followed by (x, y, visibility) triples. No polygon has a coordinate of 2."""
    flags = set(values[6::3])
    return len(values) % 3 == 1 and 2 in flags and flags <= {0, 1, 2}
