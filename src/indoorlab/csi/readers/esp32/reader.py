"""Reader for logs of ESP32-CSI-Tool, esp-csi and esp-radar, raw or re-exported as a table."""

import base64
import codecs
import re
from collections import Counter, defaultdict
from functools import lru_cache, reduce
from itertools import compress

import numpy as np

from indoorlab.core.tables.tabular import normalise_column_name
from indoorlab.csi.readers.capture import ReadOptions, Signal, compute_channel_centre_mhz
from indoorlab.csi.readers.esp32.bulk_parser import (
    ROW_MARKER,
    RSSI_RANGE,
    SEPARATOR,
    ColumnOffsets,
    RowGroup,
    RowTemplate,
    extract_line_patterns,
    parse_matching_rows,
)
from indoorlab.csi.readers.esp32.fields import RowFormat, TrainingField, extract_training_fields
from indoorlab.csi.readers.records import (
    NOISE_FLOOR_DBM,
    PacketGroup,
    ScanResult,
    compute_mode_mask,
    scale_to_rssi,
)

NAME = "esp32"
_CARD = "an ESP32"
_ROW_MARKER_PATTERN = re.compile(r'CSI_DATA"? ?[,;\t]')
# The CSI values may be bracketed, quoted, unquoted or, from esp-radar, base64-encoded.
_BRACKETED_VALUES = re.compile(r"\[([-\d\s,]*)\]")
_QUOTED_VALUES = re.compile(r'"([-\d\s,]{100,})"')
# Unquoted values use a different separator from the one between cells.
_UNQUOTED_VALUES = re.compile(r"(?<=[;\t])([-\d ,]{100,})(?=[;\t]|$)|(?<=,)([-\d ]{100,})(?=,|$)")
_BASE64_VALUES = re.compile(r'(?<=[,;\t])"?([A-Za-z0-9+/]{100,}={0,2})"?\s*$')
_MAC_ADDRESS = re.compile(r"([0-9a-fA-F]{1,2}:){5}[0-9a-fA-F]{1,2}")
_COLUMN_ALIASES = {
    "channel_primary": "channel",
    "channel_secondary": "secondary_channel",
    "first_word_invalid": "first_word",
    "csi_data": "data",
    "csi": "data",
}
_METADATA_COLUMNS = ("mac", "rssi", "channel", "secondary_channel", "len", "first_word", "fft_gain")
# Lines are parsed individually if fewer than _MIN_BULK_ROWS share a pattern, which is faster, or if
# they match none of the first _MAX_TEMPLATES templates.
_MIN_BULK_ROWS, _MAX_TEMPLATES = 12, 8

# Column offsets for logs without a header, keyed by the cell count from the address to the values.
_COMMON_COLUMNS = {"mac": 0, "rssi": 1, "channel": 14, "secondary_channel": 15}
_OFFSETS_FROM_ADDRESS = {
    23: _COMMON_COLUMNS | {"len": 22},  # ESP32-CSI-Tool
    22: _COMMON_COLUMNS | {"len": 20, "first_word": 21},  # esp-csi
    24: _COMMON_COLUMNS | {"len": 22, "first_word": 23},  # esp-radar, which adds two gains
    12: {"mac": 0, "rssi": 1, "fft_gain": 4, "channel": 6, "len": 10, "first_word": 11},  # C5, C6
}
_HEADERLESS_COLUMNS = {
    cell_count: {name: offset - cell_count for name, offset in offsets.items()}
    for cell_count, offsets in _OFFSETS_FROM_ADDRESS.items()
}


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, contains an ESP32 row marker or header."""
    text = data[:1_000_000].replace(b"\0", b"").decode("latin-1")
    return bool(_ROW_MARKER_PATTERN.search(text)) or any(
        map(_parse_header, text[:10_000].splitlines()[:20])
    )


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Parse the lines in `data`, and group their packets by signal.

    Unless `is_last_chunk`, the final line may be incomplete and is left for the next chunk.
    """
    # Boot output is invalid in any encoding, so all but UTF-16 (PowerShell) is decoded as Latin-1.
    encodings = {codecs.BOM_UTF16_LE: "utf_16_le", codecs.BOM_UTF16_BE: "utf_16_be"}
    bom = bytes(data[:2]) if bytes(data[:2]) in encodings else b""
    encoding = encodings.get(bom, "latin_1")
    text = str(data, encoding, errors="replace").replace("\r", "\n")
    lines, scan = text.split("\n"), ScanResult(len(data), bom)
    if not is_last_chunk:
        scan.end_offset -= len(lines.pop().encode(encoding))
    row_groups, header = _parse_rows(lines, extract_line_patterns(text), scan.dropped)
    if header:
        scan.preamble = bom + f"{header}\n".encode(encoding)
    if options.first_release:
        sources = np.array([f"{group.address} {group.channel}" for group in row_groups])
        row_counts = np.array([len(group.line_indices) for group in row_groups], int)
        mode_mask = compute_mode_mask(sources.repeat(row_counts))
        dominant_mask = scan.count_dropped(mode_mask, "other transmitter")
        row_groups = list(compress(row_groups, dominant_mask[row_counts.cumsum() - 1]))
    _group_by_signal(row_groups, scan, options)
    return scan


def _parse_rows(
    lines: list[str], patterns: list[bytes], drop_counts: Counter[str]
) -> tuple[list[RowGroup], str]:
    """Return the row groups, sorted by first line index, and the last header line.

    `patterns` holds the pattern of each of `lines`.
    """
    row_groups: list[RowGroup] = []
    header, columns = "", ColumnOffsets()

    def parse_line(line_index: int, columns: ColumnOffsets) -> RowTemplate | ColumnOffsets | None:
        line = lines[line_index]
        try:
            if template := _parse_row(line, line_index, columns):
                row_groups.append(template.row)
                drop_counts["cut short"] += max(0, line.count(ROW_MARKER) - 1)
                return template
            if header_columns := _parse_header(line):
                return header_columns
            if line.strip(',;\t" \0\ufeff'):
                drop_counts["cut short" if ROW_MARKER in line else "not a CSI row"] += 1
        except ValueError, LookupError, OverflowError:
            drop_counts["malformed row"] += 1
        return None

    deferred_lines: list[tuple[RowTemplate, ColumnOffsets, list[int]]] = []
    indices_by_pattern: dict[bytes, list[int]] = {}  # reset at each header
    for line_index, pattern in enumerate(patterns[: len(lines)]):
        if pattern in indices_by_pattern:
            indices_by_pattern[pattern].append(line_index)
        elif isinstance(parse_result := parse_line(line_index, columns), RowTemplate):
            indices_by_pattern[pattern] = []
            deferred_lines.append((parse_result, columns, indices_by_pattern[pattern]))
        elif parse_result:
            header, columns, indices_by_pattern = lines[line_index], parse_result, {}

    for template, columns, line_indices in deferred_lines:
        for _ in range(_MAX_TEMPLATES):
            if len(line_indices) < _MIN_BULK_ROWS:
                break
            matching_groups, line_indices = parse_matching_rows(template, lines, line_indices)
            row_groups += matching_groups
            parse_result = parse_line(line_indices.pop(0), columns) if line_indices else None
            if isinstance(parse_result, RowTemplate):
                template = parse_result
        for line_index in line_indices:
            parse_line(line_index, columns)
    return sorted(row_groups, key=lambda group: group.line_indices[0]), header


@lru_cache(maxsize=8)  # A stream repeats its header before every chunk.
def _parse_header(line: str) -> ColumnOffsets:
    """Return the column offsets that `line` declares, which are empty if it is not a header."""
    names = [
        _COLUMN_ALIASES.get(name, name)
        for name in map(normalise_column_name, SEPARATOR.split(line))
    ]
    if "data" not in names or not {"mac", "rssi", "len"} & set(names) or "file" in names:
        return {}
    return {
        name: names.index(name) - names.index("data") for name in _METADATA_COLUMNS if name in names
    }


def _parse_row(line: str, line_index: int, columns: ColumnOffsets) -> RowTemplate | None:
    marker_count = line.count(ROW_MARKER)
    if not columns and not marker_count:
        return None
    # A row may follow a truncated row or a terminal's bracketed prefix on the same line.
    start = max(line.rfind(ROW_MARKER), 0)
    values_match = _BRACKETED_VALUES.search(line, start) or (
        _BRACKETED_VALUES.search(line) if marker_count == 1 else None
    )
    if "[" not in line:
        values_match = _QUOTED_VALUES.search(line) or _UNQUOTED_VALUES.search(line)
    if values_match:
        values_text = values_match[values_match.lastindex or 1]
        values = np.array(values_text.replace(",", " ").split(), dtype=np.int16)
    elif values_match := _BASE64_VALUES.search(line):
        values = np.frombuffer(base64.b64decode(values_match[1]), np.int8).astype(np.int16)
    else:
        return None
    cells = SEPARATOR.split(line[: values_match.start()])
    values_index = len(cells) - 1
    cells += SEPARATOR.split(line[values_match.end() :])[1:]
    columns = _resolve_columns(cells, values_index, columns)
    cells_by_name = {
        name: cells[values_index + offset].strip('" ') for name, offset in columns.items()
    }
    metadata = {
        name: int(text.removesuffix(".0")) for name, text in cells_by_name.items() if name != "mac"
    }
    rssi, channel = metadata.get("rssi"), metadata.get("channel", 0)
    has_valid_rssi = RSSI_RANGE[0] <= (rssi or 0) <= RSSI_RANGE[1]
    if not has_valid_rssi or not 0 < metadata.get("channel", 1) < 200:
        raise ValueError("implausible row")
    secondary_channel = metadata.get("secondary_channel")
    row_format = RowFormat(
        len(values),
        metadata.get("len", len(values)),
        None if secondary_channel is None else secondary_channel != 0,
        # ESP32-CSI-Tool does not log this flag, and its first word is invalid.
        metadata.get("first_word", 1) != 0,
        "fft_gain" in cells_by_name and secondary_channel is None,
    )
    rssi_array = None if rssi is None else np.array([rssi])
    row = RowGroup(
        cells_by_name.get("mac", "").lower(),
        channel,
        row_format,
        np.array([line_index]),
        rssi_array,
        values[None],
    )
    values_span = None if values_match.re is _BASE64_VALUES else values_match.span()
    return RowTemplate(row, values_span, columns)


def _resolve_columns(
    cells: list[str], values_index: int, header_columns: ColumnOffsets
) -> ColumnOffsets:
    """Return `header_columns`, unless the MAC address's column implies another known layout.

    The header alone is unreliable, because esp-csi writes the same one for all chips.
    """

    def has_address(columns: ColumnOffsets) -> bool:
        address_index = values_index + columns["mac"]
        if not 0 <= address_index < len(cells):
            return False
        return bool(_MAC_ADDRESS.fullmatch(cells[address_index].strip('" ')))

    if header_columns and ("mac" not in header_columns or has_address(header_columns)):
        return header_columns
    for columns in _HEADERLESS_COLUMNS.values():
        if has_address(columns):
            return columns
    if header_columns and values_index + min(header_columns.values()) >= 0:
        return header_columns  # The MAC addresses were replaced with names.
    raise ValueError("unknown column layout")


def _group_by_signal(row_groups: list[RowGroup], scan: ScanResult, options: ReadOptions) -> None:
    groups_by_format = defaultdict(list)
    for group in row_groups:
        key = group.address, group.channel, group.rssi is not None, group.row_format
        groups_by_format[key].append(group)
    fields_by_signal: dict[Signal, list[tuple[np.ndarray, TrainingField]]] = defaultdict(list)
    line_count = max((group.line_indices[-1] + 1 for group in row_groups), default=0)
    rssi = np.zeros(line_count, int)
    for (address, channel, has_rssi, row_format), matching_groups in groups_by_format.items():
        line_indices = _join_arrays([group.line_indices for group in matching_groups])
        values = _join_arrays([group.values for group in matching_groups])
        if has_rssi:
            rssi[line_indices] = np.concatenate([group.rssi for group in matching_groups])
        fields = extract_training_fields(values, row_format, options, scan.dropped)
        for field in fields:
            signal = Signal(
                1,
                len(field.subcarriers),
                has_phase=np.iscomplexobj(field.csi),
                card=_CARD if has_rssi else f"{_CARD} without RSSI",
                address=address,
                channel_mhz=compute_channel_centre_mhz(channel) if channel else 0,
                spacing_hz=field.spacing_hz,
            )
            fields_by_signal[signal].append((line_indices[field.row_indices], field))

    for signal, signal_fields in fields_by_signal.items():
        packet_lines = _join_arrays([line_indices for line_indices, _ in signal_fields])
        valid_mask = reduce(np.logical_and, [field.valid_mask for _, field in signal_fields])
        csi_parts = [field.csi.compress(valid_mask, axis=1) for _, field in signal_fields]
        csi = _join_arrays(csi_parts)[:, None]  # (packets, 1, subcarriers)
        if len(csi) > 1 and (packet_lines[1:] < packet_lines[:-1]).any():
            csi, packet_lines = csi[np.argsort(packet_lines)], np.sort(packet_lines)
        if signal.card == _CARD:
            scale_to_rssi(csi, rssi[packet_lines] - NOISE_FLOOR_DBM)
        subcarriers = signal_fields[0][1].subcarriers[valid_mask]
        scan.groups[signal] = PacketGroup(len(csi), subcarriers, csi.view)


def _join_arrays(arrays: list[np.ndarray]) -> np.ndarray:
    """Concatenate `arrays`, without a copy if there is only one."""
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
