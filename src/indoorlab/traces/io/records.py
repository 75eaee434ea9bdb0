"""An index of a trace file's delimiters, which allows parsing only the requested fields.

Over half of a file consists of unused record types, which a CSV reader would also tokenise.
"""

import re
from functools import cached_property

import numpy as np

from indoorlab.traces.io.float_parser import WINDOW_BYTES, parse_decimals, read_byte_windows

MAX_FIELD_BYTES = 48
_TYPE_PREFIX = b"TYPE_"


def pad_text(data: bytes) -> bytes:
    """Add a blank line at each end of `data`, so that fixed-width field reads stay in bounds."""
    return b"".join((b" " * WINDOW_BYTES, b"\n", data, b"\n", b" " * MAX_FIELD_BYTES))


class FieldIndex:
    """Random access to the tab-separated fields of `data`, a result of `pad_text`."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        text = np.frombuffer(self._data, np.uint8)
        self._delimiter_offsets = np.flatnonzero(text <= ord("\n"))  # tabs and newlines
        delimiters = text.take(self._delimiter_offsets)
        if delimiters.min() < ord("\t"):  # lower bytes can be part of an SSID
            is_delimiter = delimiters >= ord("\t")
            self._delimiter_offsets = self._delimiter_offsets[is_delimiter]
            delimiters = delimiters[is_delimiter]
        newline_indices = np.flatnonzero(delimiters == ord("\n"))
        # For each line, the index in `_delimiter_offsets` of the newline that precedes it.
        self._first_delimiters = newline_indices[:-1]
        self._field_counts = np.diff(newline_indices)

    def _read_uint64(self, starts: np.ndarray) -> np.ndarray:
        return read_byte_windows(self._data, starts, 8).view("<u8")[:, 0]

    def _get_field_bounds(
        self, lines: np.ndarray, field: int | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the start and stop byte offsets of `field` in `lines`, equal if it is missing."""
        delimiter_indices = self._first_delimiters.take(lines) + field
        start = self._delimiter_offsets.take(delimiter_indices, mode="clip") + 1
        stop = self._delimiter_offsets[1:].take(delimiter_indices, mode="clip")
        is_present = field < self._field_counts.take(lines)
        return start, stop if np.all(is_present) else np.where(is_present, stop, start)

    def find_lines(self, first_field: bytes, min_field_count: int) -> tuple[np.ndarray, int]:
        """Return the lines that start with the 4 bytes of `first_field`, and have enough fields.

        The second result is the number of such lines with fewer than `min_field_count` fields.
        """
        lines = np.flatnonzero(self._line_prefixes == int.from_bytes(first_field, "little"))
        is_complete = self._field_counts.take(lines) >= min_field_count
        return lines[is_complete], int(np.count_nonzero(~is_complete))

    @cached_property
    def _line_prefixes(self) -> np.ndarray:
        starts = self._delimiter_offsets.take(self._first_delimiters) + 1
        return read_byte_windows(self._data, starts, 4).view("<u4")[:, 0]

    def read_strings(self, lines: np.ndarray, field: int | np.ndarray) -> np.ndarray:
        """Return `field` of `lines` as a flat array of bytes, truncated to `MAX_FIELD_BYTES`.

        An array of field indices is broadcast against `lines`.
        """
        start, stop = self._get_field_bounds(lines, field)
        return self._slice_strings(start.ravel(), stop.ravel())

    def _slice_strings(self, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        length = stop - start
        width = min(int(length.max(initial=1)), MAX_FIELD_BYTES)
        characters = read_byte_windows(self._data, start, width)
        if length.min(initial=width) < width:
            characters *= np.arange(width) < length[:, None]
        return characters.view(f"S{width}")[:, 0]

    def parse_numbers(self, lines: np.ndarray, fields: list[int]) -> np.ndarray:
        """Parse `fields` of `lines` to shape (fields, lines), with NaN for invalid numbers."""
        start, stop = map(np.ravel, self._get_field_bounds(lines, np.array(fields)[:, None]))
        values = parse_decimals(self._data, start, stop)
        if len(fallback_indices := np.flatnonzero(np.isnan(values))):
            strings = self._slice_strings(start[fallback_indices], stop[fallback_indices])
            values[fallback_indices] = list(map(parse_float, strings.tolist()))
        return values.reshape(len(fields), -1)


class RecordIndex(FieldIndex):
    """An index of the competition's records.

    Attributes:
        lines_by_type: The line indices of each record type, to pass to `read_strings` and
            `parse_numbers`.
        may_have_joined_lines: Whether there are more `TYPE_` fields than records, which suggests
            missing newlines.
    """

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        text = np.frombuffer(data, np.uint8)
        first_bytes = text[1:].take(self._delimiter_offsets)  # each field's first byte
        is_type_field = first_bytes == _TYPE_PREFIX[0]
        candidate_indices = np.flatnonzero(is_type_field)
        prefix_bitmask = (1 << 8 * len(_TYPE_PREFIX)) - 1
        candidate_starts = self._delimiter_offsets.take(candidate_indices) + 1
        prefixes = self._read_uint64(candidate_starts) & prefix_bitmask
        is_type_field[candidate_indices] = prefixes == int.from_bytes(_TYPE_PREFIX, "little")
        is_header = first_bytes.take(self._first_delimiters) == ord("#")
        record_lines = np.flatnonzero(
            is_type_field.take(self._first_delimiters + 1) & (self._field_counts > 1) & ~is_header
        )
        self.may_have_joined_lines = np.count_nonzero(is_type_field) > len(record_lines)
        self.lines_by_type = self._group_by_type(record_lines)

    def _group_by_type(self, lines: np.ndarray) -> dict[str, np.ndarray]:
        """Group `lines` by a hash of the type name's length and its first and last eight bytes."""
        start, stop = self._get_field_bounds(lines, 1)
        length = (stop - start).view(np.uint64)
        keys = (
            self._read_uint64(stop - 8) * 31
            + self._read_uint64(start + len(_TYPE_PREFIX)) * (length > 12)
            + length
        )
        sorted_keys = np.sort(keys)
        boundaries = np.flatnonzero(sorted_keys[1:] != sorted_keys[:-1]) + 1
        type_indices = sorted_keys[boundaries].searchsorted(keys, "right")
        # NumPy sorts small integer types in linear time, by radix sort.
        type_indices = type_indices.astype(np.min_scalar_type(len(boundaries)))
        groups = np.split(type_indices.argsort(kind="stable"), boundaries) if len(lines) else []
        return {
            self._data[start[group[0]] : stop[group[0]]].decode(errors="replace"): lines[group]
            for group in groups
        }


def parse_float(text: bytes) -> float:
    """Parse `text`, which may have a decimal comma. Return NaN if it is not a number."""
    try:
        return float(text.replace(b",", b"."))  # Android formats numbers in the phone's locale
    except ValueError:
        return np.nan


def split_joined_lines(data: bytes) -> tuple[bytes, int]:
    """Restore the missing newlines between records, and return the data and the repair count.

    A joined record's timestamp is assumed to have as many digits as that of the line's first
    record, or 13 digits after a header.
    """
    lines, repair_count = data.split(b"\n"), 0
    for index, line in enumerate(lines):
        is_header = line.startswith(b"#")
        if line.count(b"\tTYPE_") > (not is_header):
            width = 13 if is_header else max(1, min(line.index(b"\t"), 13))
            lines[index], split_count = re.subn(rb"(?<=.)(\d{%d}\tTYPE_)" % width, rb"\n\1", line)
            repair_count += split_count
    return b"\n".join(lines), repair_count
