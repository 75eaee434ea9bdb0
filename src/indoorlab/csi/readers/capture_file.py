"""Format detection and chunked scanning of a capture file, with bounded memory.

A record-based format is a module in `FORMATS` that defines `NAME`, `matches_format` and
`scan_chunk`. A scan groups a chunk's packets by signal, and defers decoding them.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import validate_file_size
from indoorlab.csi.readers import atheros, feitcsi, intel, nexmon
from indoorlab.csi.readers.arrays import csv_matrix
from indoorlab.csi.readers.arrays import reader as arrays
from indoorlab.csi.readers.capture import ReadOptions, Signal
from indoorlab.csi.readers.esp32 import reader as esp32
from indoorlab.csi.readers.picoscenes import reader as picoscenes
from indoorlab.csi.readers.records import (
    NULL_ADDRESS,
    CorruptRecordError,
    FormatError,
    ScanResult,
    is_zero_padding,
)
from indoorlab.csi.readers.signal_selection import SignalSelection, find_signal, select_signals

MAX_FILE_MB = 1024
CACHE_BYTES = 2**27  # A larger file is not cached, and is read again on demand.
CHUNK_BYTES = 2**24
# Formats are detected by content, because Intel and Atheros share a file extension, as do ESP32
# logs and text matrices.
FORMATS = (arrays, nexmon, picoscenes, feitcsi, atheros, intel, esp32, csv_matrix)
_HEAD_BYTES = 2**20
_MIN_ADDRESSED_FRACTION = 0.05  # of a file's packets; a rarer transmitter is probably incidental


def detect_format(head: bytes) -> ModuleType | None:
    """Return the first module in `FORMATS` that matches `head`, the start of a file, or None."""
    return next((module for module in FORMATS if module.matches_format(head)), None)


def read_head(path: Path) -> bytes:
    """Read the start of a file, as much as `detect_format` needs."""
    with path.open("rb") as stream:
        return stream.read(min(_HEAD_BYTES, path.stat().st_size))


@contextmanager
def wrap_read_errors(path: Path) -> Generator[None]:
    """Convert `FormatError` and `OSError` into an `InputError` that names `path`."""
    try:
        yield
    except FormatError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


class NoPacketsError(InputError):
    """A file has no usable packets, although it is not corrupt."""

    @classmethod
    def from_dropped(cls, path: Path, drop_counts: Counter[str]) -> NoPacketsError:
        """Build the error for `path`, listing the nonzero `drop_counts` by reason."""
        reasons = ", ".join(f"{count} {reason}" for reason, count in (+drop_counts).items())
        return cls(f"{path}: no usable CSI packets ({reasons or 'none in the file'})")


class ScannedFile(NamedTuple):
    """The scan of a complete file that was read as part of a batch."""

    format: str
    size: int
    scan: ScanResult


class CaptureFile:
    """An index of the signals in one capture file, with a function to scan each of its chunks.

    Args:
        path: The capture file.
        options: Properties that the file does not record.
        cache_bytes: The size up to which the file's scans stay in memory.
        array_slice: A loaded array and the row indices to use, instead of reading `path`.
        scanned_file: The file's scan from a batch, instead of reading `path`.

    Raises:
        NoPacketsError: The file is empty, or all of its records are dropped.
        InputError: The file is unreadable, corrupt, too large or in an unknown format.
    """

    def __init__(
        self,
        path: Path,
        options: ReadOptions,
        cache_bytes: int = CACHE_BYTES,
        array_slice: tuple[arrays.CsiArray, np.ndarray] | None = None,
        scanned_file: ScannedFile | None = None,
    ) -> None:
        self.path, self.options, self.format = path, options, arrays.NAME
        self.packet_counts: Counter[Signal] = Counter()
        self.subcarriers: dict[Signal, np.ndarray] = {}  # those valid in every chunk
        self.dropped: Counter[str] = Counter()
        self.chunk_scanners: list[Callable[[], ScanResult]] = []
        self.array_slice: tuple[arrays.CsiArray, np.ndarray | None] | None = None
        self._cache_bytes = cache_bytes
        self.size = 0  # approximate memory use, in bytes
        if scanned_file:
            self.format, self.size, scan = scanned_file
            self._add_scan(scan)
            self.chunk_scanners.append(partial(_get_cached_scan, scan))
        else:
            with wrap_read_errors(path):
                scans = self._iter_array_scans(*array_slice) if array_slice else self._iter_scans()
                for scan, rescan in scans:
                    self._add_scan(scan)
                    self.chunk_scanners.append(
                        partial(_get_cached_scan, scan) if self.size <= cache_bytes else rescan
                    )
        if not self.packet_counts:
            raise NoPacketsError.from_dropped(path, self.dropped)
        if len(self.packet_counts) > 1 and not options.second_release:
            self._drop_unaddressed_signals()

    def select_dominant_signal(self) -> Signal:
        """Return the file's most frequent signal, preferring one with `options.links` links."""
        if len(self.packet_counts) == 1:
            return next(iter(self.packet_counts))
        preferred_counts = {
            signal: count
            for signal, count in self.packet_counts.items()
            if signal.link_count == self.options.links
        }
        packet_counts = Counter(preferred_counts) or self.packet_counts
        selection = SignalSelection(signals=select_signals([packet_counts]))
        dominant_signal = find_signal(packet_counts, selection)
        assert dominant_signal
        return dominant_signal

    def _drop_unaddressed_signals(self) -> None:
        """Drop the packets without a transmitter address, unless nearly all packets lack one.

        Such packets, as of ACK and CTS frames, may come from any station.
        """
        signals = [signal for signal in self.packet_counts if signal.address in ("", NULL_ADDRESS)]
        unaddressed_count = sum(self.packet_counts[signal] for signal in signals)
        if 0 < unaddressed_count <= (1 - _MIN_ADDRESSED_FRACTION) * self.packet_counts.total():
            self.dropped["no transmitter address"] += unaddressed_count
            for signal in signals:
                del self.packet_counts[signal], self.subcarriers[signal]

    def _add_scan(self, scan: ScanResult) -> None:
        for reason, count in scan.dropped.items():
            self.dropped[reason] += count
        for signal, group in scan.groups.items():
            self.packet_counts[signal] += group.packet_count
            common_subcarriers = self.subcarriers.setdefault(signal, group.subcarriers)
            if common_subcarriers is not group.subcarriers:
                self.subcarriers[signal] = np.intersect1d(common_subcarriers, group.subcarriers)

    def _iter_scans(self) -> Iterator[tuple[ScanResult, Callable[[], ScanResult]]]:
        """Yield each chunk's scan, with a function that repeats it."""
        try:
            self.size = size = validate_file_size(self.path, MAX_FILE_MB)
        except InputError as error:
            is_empty = self.path.is_file() and not self.path.stat().st_size
            raise (NoPacketsError(*error.args) if is_empty else error) from None
        # Concatenating chunks costs a copy, so a file of up to four chunks is read as one.
        chunk_size = size if size <= min(4 * CHUNK_BYTES, self._cache_bytes) else CHUNK_BYTES
        data = self._read_bytes(0, min(size, chunk_size))
        format_module = detect_format(bytes(data[:_HEAD_BYTES]))
        if format_module is None:
            raise FormatError(
                "not an Intel 5300, FeitCSI, PicoScenes, Atheros, Nexmon, ESP32 or array capture"
            )
        if format_module in (arrays, csv_matrix):
            array = arrays.read_array(self.path, self.options)
            self.dropped.update(array.dropped)
            self.size = array.values.nbytes
            yield from self._iter_array_scans(array, None)
            return
        self.format, start, preamble = format_module.NAME, 0, b""
        while True:
            stop = min(size, start + chunk_size)
            rescan = partial(self._scan_chunk, format_module, preamble, start, stop, stop == size)
            scan = rescan() if start else rescan(data)
            yield scan, rescan
            end = start + scan.end_offset - len(preamble)
            if stop == size or end <= start:
                break
            start, preamble = end, scan.preamble
        # The remainder must be a truncated record, or the zero padding that a crash leaves.
        for offset in range(stop, size, CHUNK_BYTES):
            if not is_zero_padding(self._read_bytes(offset, offset + CHUNK_BYTES), 0):
                raise FormatError(f"damaged at byte {end:,}, where no record starts")
        if end < size:
            self.dropped["cut short"] += 1

    def _iter_array_scans(
        self, array: arrays.CsiArray, rows: np.ndarray | None
    ) -> Iterator[tuple[ScanResult, Callable[[], ScanResult]]]:
        self.array_slice = array, rows
        chunk_size = max(1, CHUNK_BYTES // (8 * array.values[0].size))
        for start in range(0, len(array.values if rows is None else rows), chunk_size):
            row_slice = slice(start, start + chunk_size)
            rescan = partial(array.scan_rows, row_slice if rows is None else rows[row_slice])
            yield rescan(), rescan

    def _read_bytes(self, start: int, stop: int, preamble: bytes = b"") -> memoryview:
        # numpy requests huge pages, which halves the time to read a large file.
        data = np.empty(len(preamble) + stop - start, np.uint8).data
        data[: len(preamble)] = preamble
        with self.path.open("rb") as stream:
            stream.seek(start)
            return data[: len(preamble) + stream.readinto(data[len(preamble) :])]

    def _scan_chunk(
        self,
        format_module: ModuleType,
        preamble: bytes,
        start: int,
        stop: int,
        is_last_chunk: bool,
        data: memoryview | None = None,
    ) -> ScanResult:
        try:
            chunk = data or self._read_bytes(start, stop, preamble)
            return format_module.scan_chunk(chunk, self.options, is_last_chunk)
        except CorruptRecordError as error:
            offset = start + error.offset - len(preamble)
            raise FormatError(
                f"damaged at byte {offset:,}, where no {error.record_type} starts"
            ) from None


def _get_cached_scan(scan: ScanResult) -> ScanResult:
    return scan
