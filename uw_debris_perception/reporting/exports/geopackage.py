"""GeoPackage, for GIS programs."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from uw_debris_perception.reporting.tables import SurveyTables

_DTYPES: dict[type, type] = {str: object, int: np.int64, float: np.float64}


def write_geopackage(tables: SurveyTables, directory: Path) -> None:
    """Write `survey.gpkg` with the layers `items`, `track` and `searched_area`."""
    from pyogrio import raw  # GDAL is slow to import.

    for layer in tables.layers:
        columns: list[NDArray[np.generic]] = []
        null_masks = []
        for name, column_type in layer.columns.items():
            values = [feature.properties[name] for feature in layer.features]
            columns.append(
                np.array([column_type() if value is None else value for value in values], _DTYPES[column_type])
            )
            null_masks.append(np.array([value is None for value in values], bool))
        raw.write(
            str(directory / "survey.gpkg"),
            shapely.to_wkb(np.array([feature.geometry for feature in layer.features], object)),
            columns,
            list(layer.columns),
            field_mask=null_masks,
            layer=layer.name,
            geometry_type=layer.geometry_type,
            crs="EPSG:4326",
        )
