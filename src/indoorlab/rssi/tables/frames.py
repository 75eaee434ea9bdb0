"""Conversion of arrays to the DataFrames that the table reader takes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from indoorlab.core.errors import InputError
from indoorlab.rssi.tables.headerless import list_access_point_names
from indoorlab.rssi.tables.headings import is_sensor_name
from indoorlab.rssi.tables.table import read_header

_POSITION_COLUMNS = ("x_m", "y_m", "z", "building")


def build_scan_frame(rssi: Any, access_points: Sequence[str] = ()) -> pd.DataFrame:
    """Return `rssi` if it is a DataFrame with named columns, and otherwise name its columns.

    Args:
        rssi: Readings of shape (scans, access points). With `access_points`, one scan may be 1-D.
            A scan may also be a mapping from access point to reading, alone or in a list.
        access_points: The names of a model's columns. The default is WAP001, WAP002 and so on.
    """
    if isinstance(rssi, pd.Series):
        rssi = rssi.to_frame().T
    if isinstance(rssi, pd.DataFrame):
        if not rssi.columns.equals(pd.RangeIndex(rssi.shape[1])):
            return rssi
        rssi = rssi.to_numpy(na_value=np.nan, dtype=object)
    scans = [rssi] if isinstance(rssi, Mapping) else rssi
    if is_mapping_list(scans):
        return _build_long_frame(scans)
    values = convert_to_floats(rssi, "rssi")
    if access_points and values.ndim == 1:
        values = values[None]
    if values.ndim != 2 or (access_points and values.shape[1] != len(access_points)):
        raise InputError(
            f"rssi has shape {values.shape}; expected "
            f"(scans, {len(access_points) or 'access points'}). To match access points by name, "
            "pass a DataFrame"
        )
    names = access_points or list_access_point_names(values.shape[1])
    return pd.DataFrame(values, columns=list(names))


def is_mapping_list(data: Any) -> bool:
    """Return True if `data` is a list of scans, each a mapping from access point to reading."""
    is_list = isinstance(data, list | tuple) and len(data) > 0
    return is_list and all(isinstance(scan, Mapping) for scan in data)


def _build_long_frame(scans: Sequence[Any]) -> pd.DataFrame:
    """Return a row for each reading of `scans`, and an empty one for a scan without readings."""
    rows = [
        (number, name, reading)
        for number, scan in enumerate(scans, start=1)
        for name, reading in (scan or {None: None}).items()
    ]
    return pd.DataFrame(rows, columns=["scan", "bssid", "rssi"])


def build_position_frame(positions: Any) -> pd.DataFrame:
    """Return a DataFrame with coordinates unchanged, and name the columns of any other matrix.

    They are x and y in metres, and then optionally the floor or height, and the building.
    """
    if isinstance(positions, pd.DataFrame) and read_header(positions).has_coordinates:
        return positions.reset_index(drop=True)
    values = np.asarray(positions)
    if values.ndim != 2 or not 2 <= values.shape[1] <= len(_POSITION_COLUMNS):
        raise InputError(
            f"positions has shape {values.shape}; expected a row of x, y for each scan, "
            "optionally followed by the floor and the building"
        )
    return pd.DataFrame(values, columns=list(_POSITION_COLUMNS[: values.shape[1]]))


def build_survey_frame(rssi: Any, positions: Any) -> tuple[pd.DataFrame, list[str]]:
    """Join `rssi` and `positions` row by row, and return the headings known to be access points."""
    scan_frame = pd.DataFrame(list(rssi)) if is_mapping_list(rssi) else build_scan_frame(rssi)
    position_frame = build_position_frame(positions)
    if len(scan_frame) != len(position_frame):
        raise InputError(
            f"there are {len(scan_frame):,} scans, but {len(position_frame):,} positions"
        )
    header = read_header(scan_frame)
    headings = (
        []
        if header.names_access_points
        else [header.headings[column] for column in header.other_columns]
    )
    # `positions` replaces the columns of `rssi` that mean the same.
    position_roles = {
        "x",
        "y",
        "longitude",
        "latitude",
        *read_header(position_frame).columns_by_role,
    }
    replaced_columns = [
        column for role in position_roles for column in header.columns_by_role.get(role, [])
    ]
    scan_frame = scan_frame.drop(columns=scan_frame.columns[replaced_columns])
    frame = pd.concat([scan_frame.reset_index(drop=True), position_frame], axis=1)
    return frame, [heading for heading in headings if not is_sensor_name(heading)]


def convert_to_floats(values: Any, parameter_name: str) -> np.ndarray:
    """Return `values` as a float array, or raise `InputError` that names the parameter."""
    if hasattr(values, "toarray"):  # a sparse matrix
        values = values.toarray()
    try:
        if np.iscomplexobj(values):
            raise TypeError("it is complex")
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{parameter_name} is not an array of real numbers ({error})") from error
