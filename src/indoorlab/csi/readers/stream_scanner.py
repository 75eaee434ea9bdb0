"""Incremental scanning of an ESP32 log or a Nexmon pcap, whose bytes arrive in arbitrary chunks."""

import codecs
from types import ModuleType

from indoorlab.csi.readers import nexmon
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.readers.esp32 import reader as esp32
from indoorlab.csi.readers.records import CorruptRecordError, FormatError, ScanResult

_MAX_PENDING_BYTES = 2**20
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNKNOWN_FORMAT_MESSAGE = (
    "not an ESP32 log or a Nexmon pcap, the two formats that can be streamed; "
    "specify other captures as files"
)


def detect_stream_format(head: bytes) -> ModuleType | None:
    """Return the reader for a stream that starts with `head`, or None if none matches yet."""
    return next((module for module in (nexmon, esp32) if module.matches_format(head)), None)


class StreamScanner:
    """Buffers a stream's bytes, and scans each complete record once with its format's reader."""

    def __init__(self, options: ReadOptions, link_count: int) -> None:
        """Read with `options`. A Nexmon packet is complete once it has `link_count` frames."""
        self._options, self._link_count = options, link_count
        self._format_module: ModuleType | None = None
        self._preamble = self._pending = b""
        self._consumed_byte_count = 0

    def scan_bytes(self, data: bytes, *, is_last_chunk: bool = False) -> ScanResult:
        """Append `data` to the stream, and return the scan of the records that it completes.

        Raises:
            FormatError: The stream is corrupt, or in neither format.
        """
        self._pending += data
        self._format_module = self._format_module or detect_stream_format(self._pending)
        if self._format_module is None:
            if is_last_chunk or len(self._pending) > _MAX_PENDING_BYTES:
                raise FormatError(_UNKNOWN_FORMAT_MESSAGE)
            return ScanResult()
        try:
            scan = self._scan_pending(self._format_module, is_last_chunk)
        except CorruptRecordError as error:
            offset = self._consumed_byte_count + error.offset - len(self._preamble)
            raise FormatError(
                f"damaged at byte {offset:,}, where no {error.record_type} starts"
            ) from None
        if (byte_count := scan.end_offset - len(self._preamble)) > 0:
            self._preamble, self._pending = scan.preamble, self._pending[byte_count:]
            self._consumed_byte_count += byte_count
        if len(self._pending) > _MAX_PENDING_BYTES:
            raise FormatError(
                f"damaged at byte {self._consumed_byte_count:,}, where no record starts"
            )
        return scan

    def _scan_pending(self, format_module: ModuleType, is_last_chunk: bool) -> ScanResult:
        chunk = memoryview(self._preamble + self._pending)
        if bytes(chunk[:2]) in _UTF16_BOMS:
            chunk = chunk[: len(chunk) // 2 * 2]
        elif format_module is nexmon and self._link_count > 1 and not is_last_chunk:
            chunk = chunk[: nexmon.find_incomplete_packet(chunk, self._link_count)]
        scan: ScanResult = format_module.scan_chunk(chunk, self._options, is_last_chunk)
        return scan
