"""The output formats of a survey. To add one, write a module with a function like these and register it below."""

from collections.abc import Callable
from pathlib import Path

from uw_debris_perception.reporting.exports.coco import write_coco
from uw_debris_perception.reporting.exports.csv import write_csv
from uw_debris_perception.reporting.exports.geojson import write_geojson
from uw_debris_perception.reporting.exports.geopackage import write_geopackage
from uw_debris_perception.reporting.exports.gpx import write_gpx
from uw_debris_perception.reporting.exports.kml import write_kml
from uw_debris_perception.reporting.exports.report import write_report
from uw_debris_perception.reporting.tables import SurveyTables

# By the name in `--export`. An exporter writes its files into an empty staging directory.
EXPORTERS: dict[str, Callable[[SurveyTables, Path], None]] = {
    "csv": write_csv,
    "geojson": write_geojson,
    "html": write_report,
    "coco": write_coco,
    "gpkg": write_geopackage,
    "gpx": write_gpx,
    "kml": write_kml,
}
DEFAULT_FORMATS = ("csv", "geojson", "html")
