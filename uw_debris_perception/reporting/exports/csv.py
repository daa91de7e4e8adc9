"""CSV, for spreadsheets."""

import csv
from pathlib import Path

from uw_debris_perception.reporting.tables import SurveyTables, escape_formulas


def write_csv(tables: SurveyTables, directory: Path) -> None:
    """Write `items.csv`."""
    # Excel needs the byte order mark to read UTF-8.
    with (directory / "items.csv").open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, tables.item_layer.columns)
        writer.writeheader()
        writer.writerows(escape_formulas(feature.properties) for feature in tables.item_layer.features)
