"""Conversion of a stream in any trace format to the competition's records."""

import re
from collections.abc import Iterator
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.traces.io.apps import READERS
from indoorlab.traces.io.formats import TraceFormat, detect_text_format
from indoorlab.traces.io.reader import find_device_model

_LOG_START_PATTERN = re.compile(rb"(?=% LogFile created by)")  # GetSensorData's first line


class StreamDecoder:
    """Detects a stream's format from its first recognisable lines, and converts all of them.

    Attributes:
        device: The phone's model, once a header has named it.
    """

    def __init__(self) -> None:
        self.device = ""
        self._format: TraceFormat | None = None
        self._converter: Any = None

    def decode_lines(self, data: bytes) -> Iterator[bytes | None]:
        """Yield the records of the complete lines in `data`, and None before each new log.

        Raises:
            InputError: If `data` starts a Sensor Logger export, which is not in time order.
        """
        if self._format is None:
            self._format = detect_text_format(data)
            if data.startswith(b"PK\x03\x04") or (
                self._format is TraceFormat.SENSOR_LOGGER and data.lstrip().startswith(b"[")
            ):
                raise InputError(
                    "a zip or JSON export cannot be streamed, since it lists one sensor after "
                    "another; give its path instead"
                )
            if self._format in READERS:
                self._converter = READERS[self._format].StreamConverter()
        is_splittable = self._format is TraceFormat.GET_SENSOR_DATA
        for index, part in enumerate(_LOG_START_PATTERN.split(data) if is_splittable else [data]):
            if index:
                yield None
                self._converter = READERS[TraceFormat.GET_SENSOR_DATA].StreamConverter()
            records = self._converter.convert_lines(part) if self._converter else part
            if b"Model:" in records:
                self.device = find_device_model(records) or self.device
            yield records
