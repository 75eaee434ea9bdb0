"""Vectorised parsing of the ESP32 log rows that match a fully parsed template row.

A line's pattern is the line without its digits and minus signs. A slot is the possibly empty run of
digits and minus signs before each character of the pattern, so all lines with one pattern have
their numbers in the same slots.
"""

import re
from typing import NamedTuple

import numpy as np

from indoorlab.csi.readers.esp32.fields import RowFormat

SEPARATOR = re.compile(r"[,;\t]")
ROW_MARKER = "CSI_DATA"
RSSI_RANGE = (-128, 20)
ColumnOffsets = dict[str, int]  # column indices relative to the cell that holds the values

_NUMERIC_CHARACTERS = b"0123456789-"
_MAX_DIGITS = 4
_VARIABLE_CELLS = ("rssi", "fft_gain")  # All other parsed cells must equal the template's.
_LINES_PER_BATCH = 400


class RowGroup(NamedTuple):
    """Rows that differ only in their RSSI and CSI values."""

    address: str
    channel: int
    row_format: RowFormat
    line_indices: np.ndarray  # (rows,)
    rssi: np.ndarray | None
    values: np.ndarray  # (rows, values)


class RowTemplate(NamedTuple):
    """One parsed row, and the location of its fields within its line."""

    row: RowGroup
    values_span: tuple[int, int] | None  # character range of the values cell; None for base64
    columns: ColumnOffsets


class _Slots(NamedTuple):
    indices: np.ndarray  # the value slots, then the variable slots, then the constant slots
    value_count: int
    variable_count: int


def extract_line_patterns(text: str) -> list[bytes]:
    """Return the pattern of each line of `text`."""
    return _encode_latin1(text).translate(None, _NUMERIC_CHARACTERS).split(b"\n")


def parse_matching_rows(
    template: RowTemplate, lines: list[str], line_indices: list[int]
) -> tuple[list[RowGroup], list[int]]:
    """Parse the lines at `line_indices`, which must all have the pattern of `template`.

    Returns:
        The parsed rows, and the indices of the lines that do not match the template.
    """
    row, template_line = template.row, lines[template.row.line_indices[0]]
    slots = _find_slots(template, template_line)
    if slots is None:
        return [], line_indices
    variable_stop = slots.value_count + slots.variable_count
    row_groups, unmatched_indices = [], []
    for start in range(0, len(line_indices), _LINES_PER_BATCH):
        batch_slice = slice(start, start + _LINES_PER_BATCH)
        batch_indices = np.array(line_indices[batch_slice])
        batch_lines = [template_line, *map(lines.__getitem__, line_indices[batch_slice])]
        values, lengths, valid_mask = _parse_integers(batch_lines, slots.indices)
        match_mask = valid_mask.all(axis=1) & lengths[:, :variable_stop].all(axis=1)
        # The constant slots must equal those of row 0, the template.
        same_value_mask = values[:, variable_stop:] == values[0, variable_stop:]
        same_length_mask = lengths[:, variable_stop:] == lengths[0, variable_stop:]
        match_mask &= (same_value_mask & same_length_mask).all(axis=1)
        rssi = values[:, slots.value_count].astype(int) if row.rssi is not None else None
        if rssi is not None:
            match_mask &= (rssi >= RSSI_RANGE[0]) & (rssi <= RSSI_RANGE[1])
        match_mask = match_mask[1:] & match_mask[0]
        unmatched_indices += batch_indices[~match_mask].tolist()
        if match_mask.any():
            rssi = None if rssi is None else rssi[1:][match_mask]
            csi_values = values[1:, : slots.value_count][match_mask]
            row_groups.append(
                row._replace(line_indices=batch_indices[match_mask], rssi=rssi, values=csi_values)
            )
    return row_groups, unmatched_indices


def _find_slots(template: RowTemplate, line: str) -> _Slots | None:
    """Return the slots to parse, or None if `line` cannot serve as a template."""
    if template.values_span is None or line.count(ROW_MARKER) > 1:
        return None
    slot_ends = _find_delimiters(_encode_latin1(f"{line}\n"))
    nonempty_mask = np.diff(slot_ends, prepend=-1) > 1

    def find_slots_between(start: int, stop: int) -> np.ndarray:
        return np.flatnonzero((slot_ends >= start) & (slot_ends <= stop))

    start, stop = template.values_span
    leading_separators = [-1, *(match.start() for match in SEPARATOR.finditer(line, 0, start))]
    trailing_separators = [*(match.start() for match in SEPARATOR.finditer(line, stop)), len(line)]
    # Cell i lies between cell_bounds[i] and cell_bounds[i + 1].
    cell_bounds = leading_separators + trailing_separators
    values_index = len(leading_separators) - 1
    if values_index + min(template.columns.values(), default=0) < 0:
        return None
    slots_by_column = {
        name: find_slots_between(
            cell_bounds[values_index + offset] + 1, cell_bounds[values_index + offset + 1]
        )
        for name, offset in template.columns.items()
    }
    span_slots, marker_offset = find_slots_between(start, stop), line.find(ROW_MARKER)
    value_slots = span_slots[nonempty_mask[span_slots]]
    variable_slots = [
        slots_by_column[name][nonempty_mask[slots_by_column[name]]][0]
        for name in _VARIABLE_CELLS
        if name in slots_by_column
    ]
    marker_end = marker_offset + len(ROW_MARKER) - 1 if marker_offset >= 0 else -1
    marker_slots = find_slots_between(marker_offset + 1, marker_end)
    relevant_slots = [span_slots, *slots_by_column.values(), marker_slots]
    constant_slots = np.setdiff1d(np.concatenate(relevant_slots), [*value_slots, *variable_slots])
    if len(value_slots) != template.row.row_format.value_count:
        return None
    slot_indices = np.array([*value_slots, *variable_slots, *constant_slots], int)
    return _Slots(slot_indices, len(value_slots), len(variable_slots))


def _parse_integers(
    lines: list[str], slots: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each slot's value, length and validity, all of shape (lines, slots).

    A slot is valid if it is empty or holds an integer of at most `_MAX_DIGITS` digits.
    """
    data = _encode_latin1("\n".join(["", *lines, ""]))
    delimiter_offsets = _find_delimiters(data)
    stop = delimiter_offsets[1:].reshape(len(lines), -1).take(slots, axis=1)
    start = delimiter_offsets[:-1].reshape(len(lines), -1).take(slots, axis=1) + 1
    text = np.frombuffer(data, np.uint8)
    lengths = np.minimum(stop - start, 127).astype(np.int8)
    is_negative = text.take(start) == ord("-")
    digit_counts = lengths - is_negative
    valid_mask = (digit_counts <= _MAX_DIGITS) & ((digit_counts > 0) | ~is_negative)
    values = np.zeros(stop.shape, np.int16)
    for exponent in range(min(_MAX_DIGITS, digit_counts.max())):
        stop -= 1
        digit = (text.take(stop, mode="clip") - ord("0")) * (exponent < digit_counts)
        valid_mask &= digit < 10
        values += digit * np.int16(10**exponent)
    values *= 1 - 2 * is_negative.view(np.int8)
    return values, lengths, valid_mask


def _find_delimiters(data: bytes) -> np.ndarray:
    text = np.frombuffer(data, np.uint8)
    return np.flatnonzero((text - ord("0") > 9) & (text != ord("-")))


def _encode_latin1(text: str) -> bytes:
    """Encode `text` with one byte per character, so that offsets are preserved."""
    return text.encode("latin_1", errors="replace")
