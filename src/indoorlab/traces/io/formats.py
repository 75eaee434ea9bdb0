"""Recognition of the trace formats by content, without importing NumPy."""

import codecs
import os
import re
import zipfile
from enum import StrEnum
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size

MAX_FILE_MB = 512
EXPECTED_FORMATS = (
    "expected a GetSensorData log, a Sensor Logger export (zip, directory or JSON), or "
    "tab-separated lines such as `TIME_MS TYPE_WIFI ...`"
)
_PREFIX_BYTES = 65536
# The files in a directory that are checked for a log. Backup copies, such as .bak, are not.
_LOG_SUFFIXES = (".txt", ".log", ".csv", ".dat", ".zip", ".json", ".jsonl", ".ndjson", "")
# An export has a CSV file for each sensor. One of these, with the app's time columns, marks it.
_EXPORT_NAMES = (
    "accelerometer.csv",
    "totalacceleration.csv",
    "gyroscope.csv",
    "wifi.csv",
    "bluetooth.csv",
)


class TraceFormat(StrEnum):
    COMPETITION = "Indoor Location Competition 2.0"
    GET_SENSOR_DATA = "GetSensorData"
    SENSOR_LOGGER = "Sensor Logger"


_PATTERNS = {
    TraceFormat.COMPETITION: re.compile(rb"\d\tTYPE_[A-Z]"),
    TraceFormat.GET_SENSOR_DATA: re.compile(
        rb"(?:^|[\r\n])(?:(?:ACCE|GYRO|MAGN|AHRS|PRES|WIFI|BLE4|POSI);\d|%.*GetSensorData)"
    ),
    TraceFormat.SENSOR_LOGGER: re.compile(
        rb'\A\s*(?:\[\s*\{(?=.*"sensor"\s*:)|\{(?=.*"(?:payload|sessionId)"\s*:))', re.DOTALL
    ),
}


def detect_text_format(prefix: bytes) -> TraceFormat | None:
    """Return the format of the text that starts with `prefix`, or None if it is not a trace."""
    prefix = prefix[:_PREFIX_BYTES].replace(b"\0", b"")  # without NUL bytes, UTF-16 also matches
    for byte_order_mark in (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        prefix = prefix.removeprefix(byte_order_mark)
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(prefix)), None)


def detect_format(path: Path) -> TraceFormat | None:
    """Return the format of the file or export directory at `path`, or None if it is no trace."""
    if path.is_dir():
        return TraceFormat.SENSOR_LOGGER if _is_export_directory(path) else None
    with path.open("rb") as stream:
        prefix = stream.read(_PREFIX_BYTES)
    if not prefix.startswith(b"PK\x03\x04"):
        return detect_text_format(prefix)
    try:
        with zipfile.ZipFile(path) as archive:
            is_export = any(map(_is_sensor_table_name, archive.namelist()))
    except zipfile.BadZipFile:  # a truncated export still starts with the name of a table
        is_export = b".csv" in prefix[:256]
    return TraceFormat.SENSOR_LOGGER if is_export else None


def is_trace(path: Path) -> bool:
    """Return True if `path` is a trace in any format. It need not exist."""
    return (path.is_file() or path.is_dir()) and detect_format(path) is not None


def validate_trace(path: Path) -> TraceFormat:
    """Return the format of the trace at `path`.

    Raises:
        InputError: If `path` is missing, empty, larger than `MAX_FILE_MB`, or not a trace.
    """
    if path.is_dir() and _is_export_directory(path):
        return TraceFormat.SENSOR_LOGGER
    validate_file_size(path, MAX_FILE_MB)
    if trace_format := detect_format(path):
        return trace_format
    with path.open("rb") as stream:  # a long header may precede the records
        while block := stream.read(_PREFIX_BYTES):
            if b"\tTYPE_" in block:
                return TraceFormat.COMPETITION
    raise InputError(f"{path}: not a trace: {EXPECTED_FORMATS}")


def _is_sensor_table_name(name: str) -> bool:
    return name.rpartition("/")[2].lower() in _EXPORT_NAMES


def _is_export_directory(directory: Path) -> bool:
    for path in directory.iterdir():
        if not _is_sensor_table_name(path.name):
            continue
        with path.open("rb") as stream:
            if b"seconds_elapsed" in stream.read(1024).replace(b"\0", b""):
                return True
    return False


def get_trace_name(path: Path) -> str:
    """Return the name of the trace at `path`: a file's stem, or a directory's whole name."""
    return Path(os.path.normpath(path.absolute())).name if path.is_dir() else path.stem


def find_logs(directory: Path) -> list[Path]:
    """Return the sorted paths of the GetSensorData and Sensor Logger logs at or below `directory`.

    Hidden files are ignored. Of the copies of a log in one directory, such as an archive and its
    unpacked content, only the first is returned.
    """
    if _is_export_directory(directory):
        return [directory]
    log_paths: dict[str, Path] = {}
    nested_paths = []
    for path in sorted(directory.iterdir()):
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir():
            is_cycle = directory.resolve().is_relative_to(path.resolve())
            paths = find_logs(path) if not is_cycle and os.access(path, os.R_OK) else []
            if paths == [path]:
                log_paths.setdefault(path.name, path)
            else:
                nested_paths += paths
        elif (
            path.suffix.lower() in _LOG_SUFFIXES
            and path.is_file()
            and detect_format(path) not in (None, TraceFormat.COMPETITION)
        ):
            log_paths.setdefault(path.stem, path)
    return sorted([*log_paths.values(), *nested_paths])


def normalise_encoding(data: bytes) -> bytes:
    """Convert UTF-16 to UTF-8, strip a byte order mark, and convert CR-only line endings.

    Other data is not decoded, because an SSID can be in any encoding.
    """
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    return data if b"\n" in data else data.replace(b"\r", b"\n")
