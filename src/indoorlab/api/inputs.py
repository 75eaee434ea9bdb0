"""The signal of a function's input, and the conversion of in-memory CSI to sheet entries."""

from collections.abc import Generator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.csi.readers.capture import Capture, ReadOptions
from indoorlab.rssi.tables.detection import is_rssi_table
from indoorlab.rssi.tables.frames import convert_to_floats, is_mapping_list
from indoorlab.rssi.tables.positions import parse_coordinates
from indoorlab.rssi.tables.table import load_table, read_header

if TYPE_CHECKING:
    from indoorlab.csi.sheets.sheet import Entry

_PATH_COLUMNS = ("file", "filename", "file_name", "path", "positions")


def is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def is_recording_list(data: Any) -> bool:
    """Return True if `data` is a list of captures or of CSI arrays, not a list of rows."""
    return isinstance(data, list | tuple) and any(
        isinstance(item, Capture) or getattr(item, "ndim", 0) > 1 for item in data
    )


def is_rssi(data: Any, options: ReadOptions, has_positions: bool = False) -> bool:
    """Return True if `data` holds RSSI scans, and False if it may be CSI.

    Args:
        data: A path, a DataFrame, an array, or captures.
        options: Any of them marks `data` as CSI, except the unit dB with access points' headings.
        has_positions: Whether positions are passed separately, so that `data` needs none.
    """
    is_table = is_path(data) or isinstance(data, pd.DataFrame)
    if options.axes or options.chip or options.unit.strip().lower() not in ("", "db"):
        return False
    if is_table and is_rssi_table(data, require_names=bool(options.unit)):
        return True
    if options.unit or (is_table and not has_positions):
        return False
    if is_path(data) or isinstance(data, Capture) or is_recording_list(data):
        return False
    if is_mapping_list(data):
        return True
    values = data.select_dtypes("number") if isinstance(data, pd.DataFrame) else data
    if np.ndim(values) != 2 or np.iscomplexobj(values):
        return False
    # Amplitudes are never negative.
    return bool((convert_to_floats(values, "the array") < 0).any())


def convert_to_recording(data: Any) -> Capture | np.ndarray:
    """Return a capture unchanged, and any other `data` as an array."""
    try:
        return data if isinstance(data, Capture) else np.asarray(data)
    except ValueError as error:
        raise InputError(f"the CSI is not an array ({error})") from error


def build_csi_entries(data: Any, positions: Any, options: ReadOptions) -> list[Entry]:
    """Return the entries of a capture or an array, or of a list of them, at `positions`."""
    from indoorlab.csi.sheets.in_memory import build_survey_entries

    if options.axes:
        raise InputError("axes is for files; transpose an array to (packets, links, subcarriers)")
    if isinstance(positions, pd.DataFrame):
        has_names = read_header(positions).has_roles("x", "y")
        positions = (
            parse_coordinates(load_table(positions)).values if has_names else positions.to_numpy()
        )
    if not is_recording_list(data):
        array_positions = convert_to_floats(positions, "positions")
        return build_survey_entries(convert_to_recording(data), array_positions, "array", options)
    if len(positions) != len(data):
        raise InputError(f"there are {len(data):,} captures, but {len(positions):,} positions")
    return [
        entry
        for index, (item, item_positions) in enumerate(zip(data, positions, strict=True))
        for entry in build_survey_entries(
            convert_to_recording(item),
            convert_to_floats(item_positions, "positions"),
            f"capture {index}",
            options,
        )
    ]


@contextmanager
def write_frame(
    table: pd.DataFrame | StrPath, name: str, is_sheet: bool = False
) -> Generator[Path]:
    """Yield a path unchanged, or a temporary CSV file for a DataFrame, which errors call `name`.

    With `is_sheet`, the files that the DataFrame lists are relative to the working directory.
    """
    if not isinstance(table, pd.DataFrame):
        yield Path(table)
        return
    frame = table.copy(deep=False)
    for column in frame.columns if is_sheet else ():
        if normalise_column_name(str(column)) in _PATH_COLUMNS:
            frame[column] = frame[column].map(
                lambda cell: Path(cell).absolute().as_posix() if is_path(cell) and cell else cell
            )
    with TemporaryDirectory() as directory:
        frame.to_csv(path := Path(directory, f"{name}.csv"), index=False)
        try:
            yield path
        except InputError as error:
            raise InputError(
                *(message.replace(str(path), name) for message in error.args)
            ) from None
