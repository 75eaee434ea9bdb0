"""Reader for the Sensor Logger app: its CSV and JSON exports, and its pushed messages."""

import warnings
from pathlib import Path

from indoorlab.traces.io.apps.log import ConvertedLog, LogMarks, format_records
from indoorlab.traces.io.apps.sensor_logger.conversion import (
    SENSOR_TABLES,
    TableConverter,
    extract_marks,
)
from indoorlab.traces.io.apps.sensor_logger.tables import parse_messages, read_tables

_MARK_TABLES = ("metadata", "annotation", "gyroscope", "wifi", "bluetooth")  # and start time


def convert_log(path: Path) -> ConvertedLog:
    """Read the export or the file of pushed messages at `path`."""
    tables, unreadable_count = read_tables(path, (*SENSOR_TABLES, *_MARK_TABLES))
    log = TableConverter().convert_tables(tables)
    if "accelerometer" in tables and "ACCELEROMETER" not in log.samples:
        warnings.warn(
            f"{path}: its Accelerometer excludes gravity; record Gravity too", stacklevel=2
        )
    return log._replace(unreadable_count=log.unreadable_count + unreadable_count)


def read_marks(path: Path) -> LogMarks:
    """Return the annotations of the log at `path`."""
    return extract_marks(read_tables(path, _MARK_TABLES)[0])


class StreamConverter:
    """Converts the messages of HTTP Push or MQTT as they arrive, one JSON object on each line."""

    def __init__(self) -> None:
        self._converter = TableConverter()

    def convert_lines(self, data: bytes) -> bytes:
        """Return the competition's records for the complete lines in `data`."""
        tables, _ = parse_messages(data, SENSOR_TABLES)
        return format_records(self._converter.convert_tables(tables))
