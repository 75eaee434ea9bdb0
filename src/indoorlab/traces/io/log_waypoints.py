"""The ground truth of an app's log: positions in the log itself, or in a table beside it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.tables.tabular import Row, parse_number, read_table
from indoorlab.traces.io.apps import READERS
from indoorlab.traces.io.apps.log import LogMarks, Mark
from indoorlab.traces.io.floor_levels import parse_floor_level
from indoorlab.traces.io.formats import get_trace_name, validate_trace

WAYPOINT_TABLE_SUFFIX, LANDMARK_TABLE_NAME = ".waypoints.csv", "landmarks.csv"
_METRE_COLUMNS, _DEGREE_COLUMNS = ("x", "y"), ("latitude", "longitude")
_ALIASES = {
    "x_m": "x",
    "y_m": "y",
    "lat": "latitude",
    "lon": "longitude",
    "lng": "longitude",
    "level": "floor",
    "storey": "floor",
    "floor_id": "floor",
    "time": "time_s",
    "seconds_elapsed": "time_s",
}
_MIN_EPOCH_S = 1e9


@dataclass(frozen=True)
class Waypoints:
    """A log's true positions, in time order."""

    times_ms: np.ndarray  # (waypoints,), on the log's clock
    coordinates: np.ndarray  # (waypoints, 2): x and y, or latitude and longitude
    levels: np.ndarray  # (waypoints,)
    is_geographic: bool

    @classmethod
    def from_rows(cls, rows: list[tuple[float, ...]], is_geographic: bool) -> Waypoints:
        """Sort `rows` of (time, two coordinates, level), and keep the first row of each time."""
        table = np.array(rows, float).reshape(-1, 4)
        table = table[np.unique(table[:, 0], return_index=True)[1]]
        return cls(table[:, 0], table[:, 1:3], table[:, 3].astype(int), is_geographic)

    @property
    def centre(self) -> np.ndarray:
        """The median of each coordinate."""
        return np.quantile(self.coordinates, 0.5, axis=0, method="nearest")


def choose_projection(degrees: np.ndarray) -> LocalProjection:
    """Return a projection with a round origin south-west of the (latitude, longitude) rows."""
    return LocalProjection(*(np.floor(1000 * degrees.min(axis=0)) / 1000).tolist())


def find_floor_runs(levels: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each run of two or more consecutive waypoints on one floor."""
    runs = np.split(np.arange(len(levels)), np.flatnonzero(np.diff(levels)) + 1)
    return [run for run in runs if len(run) > 1]


def find_waypoint_table(log_path: Path) -> Path | None:
    """Return the log's own table of waypoints, or else its directory's table of landmarks."""
    directory = log_path.parent if log_path.name not in ("", "..") else log_path / ".."
    paths_by_name = {path.name.lower(): path for path in directory.glob("*.[cC][sS][vV]")}
    table_name = get_trace_name(log_path).lower() + WAYPOINT_TABLE_SUFFIX
    return paths_by_name.get(table_name, paths_by_name.get(LANDMARK_TABLE_NAME))


def list_log_files(log_path: Path) -> list[Path]:
    """Return the files that make up the log at `log_path`, with its table of waypoints, if any."""
    paths = sorted(filter(Path.is_file, log_path.iterdir())) if log_path.is_dir() else [log_path]
    return [*paths, *filter(None, [find_waypoint_table(log_path)])]


def read_marks(log_path: Path) -> LogMarks:
    """Return the marks of the log at `log_path`, or raise `InputError` if it is unreadable."""
    return READERS[validate_trace(log_path)].read_marks(log_path)


def read_waypoints(log_path: Path, log_marks: LogMarks) -> Waypoints:
    """Return the waypoints of the log at `log_path`, of which there may be none.

    `NAME.waypoints.csv` takes precedence over positions in the log, and those over
    `landmarks.csv`.

    Raises:
        InputError: If a table is invalid or does not match the log's marks.
    """
    table_path = find_waypoint_table(log_path)
    rows: list[tuple[float, ...]] = [
        (mark.time_ms, *mark.degrees, mark.level or 0) for mark in log_marks.marks if mark.degrees
    ]
    is_landmark_table = table_path is not None and table_path.name.lower() == LANDMARK_TABLE_NAME
    if table_path is None or (is_landmark_table and (rows or not log_marks.marks)):
        waypoints, source_path = Waypoints.from_rows(rows, is_geographic=bool(rows)), log_path
    else:
        key_columns = ["name"] if is_landmark_table else []
        column_sets = ([*key_columns, *columns] for columns in (_METRE_COLUMNS, _DEGREE_COLUMNS))
        table = read_table(table_path, *column_sets, aliases=_ALIASES)
        timed_rows = (
            _match_landmarks(table, log_marks.marks)
            if is_landmark_table
            else _assign_times(table, log_path, log_marks)
        )
        is_geographic = set(_DEGREE_COLUMNS) <= table[0].cells.keys()
        columns = _DEGREE_COLUMNS if is_geographic else _METRE_COLUMNS
        rows = [
            (time_ms, *map(row.parse_number, columns), _parse_level(row))
            for time_ms, row in timed_rows
        ]
        waypoints, source_path = Waypoints.from_rows(rows, is_geographic), table_path
    if waypoints.is_geographic and (np.abs(waypoints.coordinates) > [90, 180]).any():
        raise InputError(
            f"{source_path}: a latitude is outside -90 to 90 degrees, or a longitude outside -180 "
            "to 180; for metres, use a table of waypoints with the columns x and y"
        )
    return waypoints


def _match_landmarks(table: list[Row], marks: list[Mark]) -> list[tuple[float, Row]]:
    """Return the time and row of each of `marks` whose label is a `name` in `table`."""
    rows_by_name: dict[str, Row] = {}
    for row in table:
        if rows_by_name.setdefault(row.get_text("name").casefold(), row) is not row:
            raise InputError(f"{row.location}: the name {row.get_text('name')!r} is repeated")
    return [
        (mark.time_ms, rows_by_name[label])
        for mark in marks
        if (label := mark.label.strip().casefold()) in rows_by_name
    ]


def _assign_times(table: list[Row], log_path: Path, log_marks: LogMarks) -> list[tuple[float, Row]]:
    """Return each row with its timestamp, from `time_s` or else from the log's marks in order."""
    if "time_s" in table[0].cells:
        if log_marks.start_ms is None:
            raise InputError(f"{log_path}: has no start time for the time_s of {table[0].path}")
        return [(_parse_time_ms(row, log_marks.start_ms), row) for row in table]
    if len(table) != len(log_marks.marks):
        raise InputError(
            f"{table[0].path}: has {len(table)} rows, but {log_path} has {len(log_marks.marks)} "
            "marks; give a row for each mark, or add a time_s column"
        )
    return list(zip(sorted(mark.time_ms for mark in log_marks.marks), table, strict=True))


def _parse_time_ms(row: Row, start_ms: float) -> float:
    """Parse `time_s`, in seconds from `start_ms` or as an epoch time in s, ms, us or ns."""
    time_s = row.parse_number("time_s")
    if time_s < _MIN_EPOCH_S:
        return round(start_ms + 1000 * time_s)
    while time_s >= 1000 * _MIN_EPOCH_S:
        time_s /= 1000
    return round(1000 * time_s)


def _parse_level(row: Row) -> int:
    """Parse the `floor` of `row`. Without that column, use the name of the table's directory."""
    if "floor" not in row.cells:
        try:
            return parse_floor_level(row.path.absolute().parent.name)
        except InputError:
            return 0
    if (level := parse_number(row.get_text("floor"))) is not None and level.is_integer():
        return int(level)
    try:
        return parse_floor_level(row.get_text("floor"))
    except InputError as error:
        raise InputError(
            f"{row.location}: floor is {row.get_text('floor')!r}, not an integer or a name such as "
            "F1 or B1"
        ) from error
