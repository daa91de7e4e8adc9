"""GeoJSON, one file for each layer."""

import json
from pathlib import Path

from shapely.geometry import mapping

from uw_debris_perception.reporting.tables import SurveyTables, escape_formulas


def write_geojson(tables: SurveyTables, directory: Path) -> None:
    """Write `items.geojson`, and `track.geojson` and `searched_area.geojson` unless they would be empty."""
    for layer in tables.layers:
        if not layer.features and layer is not tables.item_layer:
            continue
        # Without a feature id, GDAL takes the `id` property for it, which repeats across dives.
        features = [
            {
                "type": "Feature",
                "id": feature_id,
                "geometry": mapping(geometry) if geometry else None,
                "properties": escape_formulas(properties),
            }
            for feature_id, (properties, geometry) in enumerate(layer.features, 1)
        ]
        lines = ",\n".join(map(json.dumps, features))
        (directory / f"{layer.name}.geojson").write_text(
            f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'
        )
