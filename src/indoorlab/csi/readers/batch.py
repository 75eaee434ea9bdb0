"""Batched scanning and decoding of small files, which amortises numpy's per-call overhead.

A format module that supports batching exposes the two steps of `scan_chunk` as `find_records` and
`group_records`. Each file gets exactly the scan that it would get alone. If that cannot be
guaranteed, it gets none, and the caller reads it separately, which also reports any error in it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np

from indoorlab.csi.readers import intel, nexmon
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.readers.capture_file import ScannedFile, detect_format, read_head
from indoorlab.csi.readers.records import CorruptRecordError, FormatError, PacketGroup, ScanResult

_BATCH_FORMATS = (intel, nexmon)
_MAX_FILE_BYTES = 2**19
_BATCH_BYTES = 2**22
_DETECTION_BYTES = 1024  # sufficient to detect any of _BATCH_FORMATS


class _BatchFile(NamedTuple):
    size: int
    scan: ScanResult
    record_starts: np.ndarray  # byte offsets in the batch buffer


def scan_in_batches(paths: Sequence[Path], options: ReadOptions) -> Iterator[ScannedFile | None]:
    """Yield the scan of each of `paths` in order, or None for a file that must be read alone."""
    file_index = 0
    while file_index < len(paths):
        format_module = _detect_batch_format(paths[file_index])
        batch = _scan_batch(format_module, paths[file_index:], options) if format_module else []
        yield from batch or [None]
        file_index += len(batch) or 1


def _detect_batch_format(path: Path) -> ModuleType | None:
    with suppress(OSError, FormatError):
        if path.is_file() and path.stat().st_size < _MAX_FILE_BYTES:
            format_module = detect_format(read_head(path))
            return format_module if format_module in _BATCH_FORMATS else None
    return None


def _scan_batch(
    format_module: ModuleType, paths: Sequence[Path], options: ReadOptions
) -> Sequence[ScannedFile | None]:
    """Scan the longest prefix of `paths` that fits in one batch, if it has at least two files."""
    data = np.empty(_BATCH_BYTES + _MAX_FILE_BYTES, np.uint8).data
    files: list[_BatchFile] = []
    used_bytes = 0
    for path in paths:
        if used_bytes > _BATCH_BYTES:
            break
        file = _read_into_batch(format_module, path, data, used_bytes)
        if file is None or (files and file.scan.preamble != files[0].scan.preamble):
            break
        files.append(file)
        used_bytes += file.size
    if len(files) < 2:
        return []

    if 2 * used_bytes < _BATCH_BYTES:  # Shrink the buffer, which the scans keep alive.
        data = np.array(data[:used_bytes]).data
    record_starts = np.concatenate([file.record_starts for file in files])
    batch_scan = ScanResult(preamble=files[0].scan.preamble)
    try:
        format_module.group_records(data[:used_bytes], record_starts, options, batch_scan)
    except FormatError:
        return [None] * len(files)
    # The counts differ if records were dropped or merged, or one file affected how another is read.
    if sum(len(group.record_indices) for group in batch_scan.groups.values()) != len(record_starts):
        return [None] * len(files)

    record_bounds = np.cumsum([0, *(len(file.record_starts) for file in files)])
    for signal, group in batch_scan.groups.items():
        decode_batch = cache(group.decode)
        packet_bounds = np.searchsorted(group.record_indices, record_bounds).tolist()
        for file, (start, stop) in zip(files, pairwise(packet_bounds), strict=True):
            if stop > start:
                decode_file = partial(_decode_slice, decode_batch, start, stop)
                file.scan.groups[signal] = PacketGroup(stop - start, group.subcarriers, decode_file)
    return [ScannedFile(format_module.NAME, file.size, file.scan) for file in files]


def _read_into_batch(
    format_module: ModuleType, path: Path, buffer: memoryview, offset: int
) -> _BatchFile | None:
    """Read a file into `buffer` at `offset`. Return None unless it is small and valid."""
    try:
        if not path.is_file():  # Opening a pipe would block indefinitely.
            return None
        with path.open("rb", buffering=0) as stream:
            size = stream.readinto(buffer[offset : offset + _MAX_FILE_BYTES])
        data, scan = buffer[offset : offset + size], ScanResult()
        head = bytes(data[:_DETECTION_BYTES])
        if size == _MAX_FILE_BYTES or detect_format(head) is not format_module:
            return None
        record_starts = format_module.find_records(data, scan, True)
    except OSError, CorruptRecordError, FormatError:
        return None
    if scan.end_offset < size:
        scan.dropped["cut short"] += 1
    return _BatchFile(size, scan, record_starts + offset)


def _decode_slice(decode_batch: Callable[[], np.ndarray], start: int, stop: int) -> np.ndarray:
    return decode_batch()[start:stop]
