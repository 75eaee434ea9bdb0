"""Reading of Sensor Logger's containers into a table for each sensor."""

import csv
import io
import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import batched, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.cell_reader import SEPARATORS
from indoorlab.traces.io.formats import MAX_FILE_MB, normalise_encoding
from indoorlab.traces.io.records import parse_float

type Table = dict[str, Any]  # columns by lower-case name, each a list or an array
type Tables = dict[str, list[Table]]  # by lower-case sensor name; a long file gives several

_TEXT_COLUMNS = ("text", "id", "bssid", "device name", "platform", "standardisation")
_NUMERIC_COLUMNS = (
    *("time", "seconds_elapsed", "x", "y", "z", "pressure", "level", "rssi"),
    *("qx", "qy", "qz", "qw", "yaw", "pitch", "roll"),
)
_BATCH_ROWS = 50_000


def read_tables(path: Path, sensor_names: Collection[str]) -> tuple[Tables, int]:
    """Return the tables of `sensor_names` in the log at `path`, and a count of unreadable lines.

    Raises:
        InputError: If the log is damaged, or its tables exceed `MAX_FILE_MB`.
    """
    try:
        if path.is_dir() or zipfile.is_zipfile(path):
            tables = defaultdict(list)
            for name, data in _iter_csv_files(path, sensor_names):
                for table in _parse_csv(data):  # none if the sensor sent nothing
                    tables[name].append(table)
            return dict(tables), 0
        data = normalise_encoding(path.read_bytes())
        if data.startswith(b"PK"):
            raise zipfile.BadZipFile("the archive is incomplete")
        if not data.lstrip().startswith(b"["):
            return parse_messages(data, sensor_names)
        return _group_rows(json.loads(data.decode(errors="replace")), sensor_names), 0
    except (ValueError, RuntimeError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not a readable Sensor Logger export ({error})") from error


def parse_messages(data: bytes, sensor_names: Collection[str]) -> tuple[Tables, int]:
    """Parse one pushed message on each line of `data`. The results are as for `read_tables`."""
    rows, unreadable_count = [], 0
    for line in filter(bytes.strip, data.splitlines()):
        try:
            rows += [
                reading.get("values", {}) | {"sensor": reading["name"], "time": reading["time"]}
                for reading in json.loads(line.decode("utf_8_sig", errors="replace"))["payload"]
            ]
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            unreadable_count += 1
    return _group_rows(rows, sensor_names), unreadable_count


def parse_columns(table: Table, *names: str) -> np.ndarray:
    """Return the columns `names` of `table` as (columns, rows), with NaN for invalid cells."""
    row_count = len(next(iter(table.values()), ()))
    values = np.full((len(names), row_count), np.nan)
    for row, name in zip(values, names, strict=True):
        try:
            row[:] = np.asarray(table.get(name, np.nan), float)
        except ValueError, TypeError, OverflowError:
            row[:] = [parse_float(str(cell).encode(errors="replace")) for cell in table[name]]
    return values


def _normalise_sensor_name(name: str) -> str:
    """Return `name` in lower case, without the address that follows `bluetooth-`."""
    return name.lower().partition("-")[0]


def _iter_csv_files(path: Path, sensor_names: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the sensor name and the content of the files in the directory or archive `path`."""

    def select_files(sizes_by_name: dict[str, int]) -> dict[str, str]:
        sensors_by_name = {
            name: sensor
            for name in sizes_by_name
            if name.lower().endswith(".csv")
            and (sensor := _normalise_sensor_name(Path(name).stem)) in sensor_names
        }
        if sum(map(sizes_by_name.__getitem__, sensors_by_name)) > MAX_FILE_MB * 2**20:
            raise InputError(f"{path}: its tables exceed the limit of {MAX_FILE_MB} MB")
        if len({Path(name).parent for name in sensors_by_name}) > 1:
            raise InputError(f"{path}: holds several recordings; unpack it, and give the directory")
        return sensors_by_name

    if path.is_dir():
        sizes = {file.name: file.stat().st_size for file in path.iterdir() if file.is_file()}
        for name, sensor in select_files(sizes).items():
            yield sensor, (path / name).read_bytes()
        return
    with zipfile.ZipFile(path) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        for name, sensor in select_files(sizes).items():
            yield sensor, archive.read(name)


def _parse_csv(data: bytes) -> Iterator[Table]:
    """Yield the rows of the CSV file `data` in tables of `_BATCH_ROWS`, which bounds the memory."""
    data = normalise_encoding(data).lstrip()
    separator = max(SEPARATORS, key=data[:4096].decode(errors="replace").partition("\n")[0].count)
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace", newline="")
    rows = filter(any, csv.reader(lines, delimiter=separator, skipinitialspace=True))
    header = [name.strip().lower() for name in next(rows, [])]
    for batch in batched(rows, _BATCH_ROWS, strict=False):
        columns = dict(zip(header, zip_longest(*batch, fillvalue=""), strict=False))
        yield {
            name: cells if name in _TEXT_COLUMNS else parse_columns(columns, name)[0]
            for name, cells in columns.items()
            if name in _TEXT_COLUMNS or name in _NUMERIC_COLUMNS
        }


def _group_rows(rows: Iterable[Any], sensor_names: Collection[str]) -> Tables:
    """Group JSON objects by their `sensor`."""
    rows_by_sensor = defaultdict(list)
    for row in rows:
        name = _normalise_sensor_name(str(row.get("sensor"))) if isinstance(row, dict) else ""
        if name in sensor_names:
            rows_by_sensor[name].append(row)
    return {
        name: [{key.lower(): [row.get(key) for row in group] for key in set().union(*group)}]
        for name, group in rows_by_sensor.items()
    }
