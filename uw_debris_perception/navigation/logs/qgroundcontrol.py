"""The telemetry CSV that QGroundControl's `Vehicle::_writeCsvLine` writes once a second."""

from collections.abc import Sequence

from uw_debris_perception.navigation.events import AUTOPILOT_FRAME, EARTH_FRAME
from uw_debris_perception.navigation.logs.columns import Column
from uw_debris_perception.navigation.logs.log import NavigationLog
from uw_debris_perception.navigation.logs.quantities import Quantity
from uw_debris_perception.navigation.logs.series import convert_series
from uw_debris_perception.navigation.logs.table import Table, TableParser

# The columns of each quantity in lower case, in order of preference.
_COLUMN_NAMES = {
    Quantity.TIME: ["timestamp"],
    Quantity.ROLL: ["roll"],
    Quantity.PITCH: ["pitch"],
    Quantity.HEADING: ["heading"],
    Quantity.DEPTH: ["altituderelative"],
    Quantity.LATITUDE: ["gps.lat"],
    Quantity.LONGITUDE: ["gps.lon"],
    Quantity.NORTH: ["localposition.x"],
    Quantity.EAST: ["localposition.y"],
    Quantity.RANGE: ["distancesensor.rotationpitch270", "apmsubinfo.rangefinderdistance"],
}
_NO_FIX_LOCKS = {"0", "1"}


def is_qgroundcontrol_header(header: Sequence[str]) -> bool:
    """Return whether a row is the header of such a file."""
    return {"timestamp", "gps.lat", "gps.lon"} <= {name.strip().lower() for name in header}


def convert_qgroundcontrol_table(table: Table) -> NavigationLog:
    """Convert the file's table. The autopilot's local position is preferred to the raw GPS, if it has one."""
    indices = {name.lower(): index for index, name in enumerate(table.header)}
    if (lock_index := indices.get("gps.lock")) is not None:
        for cells in table.rows.values():
            if cells[lock_index] in _NO_FIX_LOCKS:  # The coordinates are stale.
                cells[indices["gps.lat"]] = ""
    columns = {}
    for quantity, names in _COLUMN_NAMES.items():
        candidates = (indices[name] for name in names if name in indices)
        # Facts that the vehicle never sent stay at zero or at dashes.
        has_default = quantity in (Quantity.TIME, Quantity.ROLL, Quantity.PITCH, Quantity.HEADING)
        for index in candidates:
            if has_default or any(cell.strip("-–.,0") for cell in table.list_cells(index)):
                columns[quantity] = Column(index, table.header[index], "deg" * (quantity == Quantity.HEADING))
                break
    parser = TableParser(table, columns)
    series = parser.parse_series()
    series[Quantity.DEPTH] = {stamp_ns: -height_m for stamp_ns, height_m in series.get(Quantity.DEPTH, {}).items()}
    events, notes = convert_series(series, AUTOPILOT_FRAME if Quantity.EAST in columns else EARTH_FRAME)
    caveat = "QGroundControl records neither its time zone nor its display units: local time and meters are assumed"
    return NavigationLog(table.path, events, [*parser.describe_columns(), caveat, *notes])
