"""Distinguishing an RSSI table from a sheet, a CSI matrix and any other file."""

import re
import warnings
from collections import Counter
from os import PathLike
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.cell_reader import is_workbook
from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.rssi.tables import readings
from indoorlab.rssi.tables.headerless import is_headerless_dataset
from indoorlab.rssi.tables.headings import is_access_point_name
from indoorlab.rssi.tables.table import Table, TableSource, load_table, read_header

_SAMPLE_ROWS = 300
_HEAD_BYTES = 4096
_MAX_NUL_FRACTION = 0.01  # in a text file
_MIN_CSI_COLUMNS = 8  # numbered columns in a CSI matrix
_MIN_UNDETECTED_FRACTION = 0.02
# A table with one of these columns lists capture files, or holds CSI.
_CAPTURE_COLUMNS = {"file", "filename", "file_name", "path", "csi", "csi_data", "data"}
_CSI_PATTERN = re.compile(
    r"(?<![a-z])(csi|sc|sub|subcarrier|carrier|tone|bin|amp|ampl|amplitude|abs|mag|magnitude"
    r"|phase|real|imag|re|im|h)_?\d"
)


def is_rssi_table(source: TableSource, require_names: bool = False) -> bool:
    """Return True if `source` is an RSSI table.

    A header that names the signal decides. Otherwise the first rows do, unless `require_names`.
    """
    if isinstance(source, str | PathLike):
        if not require_names and is_headerless_dataset(Path(source)):
            return True
        if not _may_be_table(Path(source)):
            return False
    try:
        with warnings.catch_warnings(action="ignore"):
            header = read_header(source)
            names = list(map(normalise_column_name, header.headings))
            if sum(bool(_CSI_PATTERN.search(name)) for name in names) >= _MIN_CSI_COLUMNS:
                return False
            if _CAPTURE_COLUMNS.intersection(names) and not header.names_access_points:
                return False
            if header.is_long or header.names_access_points:
                return not _has_csi_series(names)
            return not require_names and _has_rssi_values(load_table(source, max_rows=_SAMPLE_ROWS))
    except InputError:
        return False


def _may_be_table(path: Path) -> bool:
    """Return False for a missing or binary file, without reading all of it."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        head = stream.read(_HEAD_BYTES)
    is_utf_16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return is_workbook(path) or is_utf_16 or head.count(0) <= _MAX_NUL_FRACTION * len(head)


def _has_csi_series(names: list[str]) -> bool:
    """Return True if a third of `names` are in numbered series that are not access points."""
    pattern_counts = Counter(
        re.sub(r"\d+", "#", name)
        for name in names
        if re.search(r"\d", name) and not is_access_point_name(name)
    )
    series_column_count = sum(
        count for count in pattern_counts.values() if count >= _MIN_CSI_COLUMNS
    )
    return series_column_count >= len(names) / 3


def _has_rssi_values(table: Table) -> bool:
    """Return True if `table`, whose headings do not name the signal, has columns in dBm.

    A numbered series may be CSI in decibels, so it also needs scattered undetected readings. A null
    subcarrier is a whole column of them, and a lost packet a whole row.
    """
    columns = readings.find_access_point_columns(table)
    if len(columns) < 2:
        return False
    if not _has_csi_series(list(map(normalise_column_name, table.header.headings))):
        return True
    if len(columns) < _MIN_CSI_COLUMNS:
        return False
    values = readings.parse_cells(table, columns)
    marker_mask = readings.compute_marker_mask(values)
    marker_mask |= values == readings.find_constant_marker(values)
    marker_mask = marker_mask[~marker_mask.all(axis=1)]
    detected_values = values[~readings.compute_marker_mask(values)]
    are_integers = bool((detected_values == np.round(detected_values)).all())
    has_rssi_markers = are_integers or bool((values == 100).any())
    return has_rssi_markers and bool(marker_mask.mean() >= _MIN_UNDETECTED_FRACTION)
