"""The workflow step that writes a pinned dataset's sheet, so that it is read like user data."""

import os
from collections.abc import Iterable
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import wrap_plugin_errors
from indoorlab.core.tables.tabular import read_table, write_table
from indoorlab.datasets.dataset import Dataset
from indoorlab.datasets.manifest import get_data_directory, read_manifest
from indoorlab.datasets.registry import find_dataset

_DEFAULT_SHEET_NAME = "sheet.csv"
_PATH_COLUMNS = ("file", "positions")


def write_sheet(name: str, sheet_path: str) -> None:
    """Write the sheet of the pinned dataset `name` to `sheet_path`."""
    write_sheet_rows(
        find_dataset(name), get_data_directory(name), read_manifest(name), Path(sheet_path)
    )


def write_sheet_rows(
    dataset: Dataset, directory: Path, files: Iterable[str], sheet_path: Path
) -> None:
    """Write the sheet of `dataset` to `sheet_path`, with file paths relative to the sheet.

    Args:
        dataset: The definition, whose `sheet` function or sheet.csv provides the rows.
        directory: The directory that holds the dataset's files.
        files: The pinned paths, relative to `directory`. The sheet may name only these, since no
            other file is verified.
        sheet_path: The CSV file to write.
    """
    pinned_files = set(files)
    rows = _build_rows(dataset, directory, sorted(pinned_files))
    if not rows or not all(row.get("file") for row in rows):
        raise InputError(f"{dataset.defined_in}: its sheet needs rows, each with a `file`")
    # Resolve symbolic links: if results/ links to another disk, ".." is relative to its target.
    relative_directory = Path(os.path.relpath(directory, sheet_path.parent.resolve()))
    for row in rows:
        for column in filter(row.get, _PATH_COLUMNS):
            path = Path(str(row[column]).replace("\\", "/"))
            if path.as_posix() not in pinned_files and path.is_relative_to(directory):
                path = path.relative_to(directory)
            if path.as_posix() not in pinned_files:
                raise InputError(f"{dataset.defined_in}: its sheet names {path}, not a pinned file")
            row[column] = (relative_directory / path).as_posix()
    columns = dict.fromkeys(column for row in rows for column in row)
    write_table(sheet_path, [{column: row.get(column, "") for column in columns} for row in rows])


def _build_rows(
    dataset: Dataset, directory: Path, files: list[str]
) -> list[dict[str, str | float]]:
    if dataset.sheet:
        with wrap_plugin_errors(dataset.defined_in):
            return [dict(row) for row in dataset.sheet(directory, files)]
    if _DEFAULT_SHEET_NAME not in files:
        raise InputError(
            f"{dataset.defined_in}: the files include no {_DEFAULT_SHEET_NAME}, "
            "so the dataset needs a `sheet` function"
        )
    return [dict(row.cells) for row in read_table(directory / _DEFAULT_SHEET_NAME, ["file"])]
