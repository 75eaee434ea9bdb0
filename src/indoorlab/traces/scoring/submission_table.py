"""A table of positions by `site_path_timestamp` ID, in columnar form."""

from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.geodesy import LocalProjection
from indoorlab.core.tables.completeness import (
    ErrorCollector,
    find_first_occurrences,
    validate_unique_rows,
)
from indoorlab.core.tables.tabular import stream_table
from indoorlab.traces.io.geojson import is_geojson, read_geojson
from indoorlab.traces.scoring.submission import (
    ID_COLUMN,
    parse_id,
)

MAX_TRACES = 1_000_000
_COORDINATE_COLUMNS = ("x", "y", "latitude", "longitude")


@dataclass(frozen=True)
class SubmissionTable:
    """A submission in columnar form."""

    path: StrPath
    site_paths: list[str]
    site_path_indices: np.ndarray  # (rows,): indices into `site_paths`
    time_ms: np.ndarray
    line_numbers: np.ndarray
    values: np.ndarray  # (rows, 5): the floor and `_COORDINATE_COLUMNS`; NaN for an absent column

    @property
    def has_degrees(self) -> bool:
        return not np.isnan(self.values[0, 3:]).any()

    def get_positions(
        self, rows: np.ndarray | slice, projection: LocalProjection | None
    ) -> np.ndarray:
        """Return the floor, x and y of `rows`, from their degrees if there is a `projection`."""
        values = self.values[rows]
        xy = projection.to_metres(values[:, 3:]) if projection else values[:, 1:3]
        if np.isnan(xy).any():
            unit, columns = (
                ("degrees", "latitude and longitude") if projection else ("metres", "x and y")
            )
            raise InputError(f"{self.path}: needs the columns {columns}, to be compared in {unit}")
        return np.column_stack([values[:, 0], xy])

    def format_id(self, row: int) -> str:
        return f"{self.site_paths[self.site_path_indices[row]]}_{self.time_ms[row]:013d}"

    def format_location(self, row: int) -> str:
        return f"{self.path}, row {self.line_numbers[row]}"

    def validate_unique_ids(self, trace_indices: np.ndarray) -> None:
        validate_unique_rows(
            self.path,
            self.line_numbers,
            find_first_occurrences(trace_indices, self.time_ms),
            self.format_id,
        )


def read_submission(path: StrPath, index_by_site_path: dict[str, int]) -> SubmissionTable:
    """Read a table, adding each new `site_path` to `index_by_site_path`, which tables can share."""
    integers, values, errors = array("q"), array("d"), ErrorCollector()
    column_sets = ((ID_COLUMN, "floor", *_COORDINATE_COLUMNS[i : i + 2]) for i in (0, 2))
    rows = read_geojson(Path(path)) if is_geojson(Path(path)) else stream_table(path, *column_sets)
    for row in rows:
        try:
            site_path, time_ms = parse_id(row)
            values.append(row.parse_number("floor"))
            for column in _COORDINATE_COLUMNS:
                values.append(row.parse_number(column) if column in row.cells else np.nan)
        except InputError as error:
            errors.add(error)
            continue
        site_path_index = index_by_site_path.setdefault(site_path, len(index_by_site_path))
        integers.extend((site_path_index, time_ms, row.line_number))
        if len(index_by_site_path) > MAX_TRACES:
            raise InputError(f"{path}: exceeds the limit of {MAX_TRACES:,} traces")
    errors.raise_errors()
    site_path_indices, times_ms, line_numbers = np.frombuffer(integers, np.int64).reshape(-1, 3).T
    return SubmissionTable(
        path,
        list(index_by_site_path),
        site_path_indices,
        times_ms,
        line_numbers,
        np.frombuffer(values).reshape(-1, 5),
    )
