"""Sheet entries for CSI that is already in memory, as arrays or as results of `read_capture`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.csi.readers.arrays.reader import CsiArray
from indoorlab.csi.readers.capture import Capture, ReadOptions
from indoorlab.csi.readers.capture_file import CaptureFile
from indoorlab.csi.readers.records import ScanResult
from indoorlab.csi.readers.selected_packets import SelectedPackets
from indoorlab.csi.sheets.sheet import Entry, Source
from indoorlab.csi.sheets.survey_matrix import SurveyMatrix
from indoorlab.csi.sheets.tracks import Track, is_walk

_UNITS = ("", "linear", "db", "log10")
_MIN_SUBCARRIERS = 8


@dataclass(frozen=True)
class _CaptureArray(CsiArray):
    """The packets of a capture, which keep the signal and the subcarriers of their file."""

    capture: Capture = field(kw_only=True)

    def scan_rows(self, rows: slice | np.ndarray) -> ScanResult:
        ((array_signal, group),) = super().scan_rows(rows).groups.items()
        signal = replace(
            self.capture.signal,
            link_count=array_signal.link_count,
            has_phase=array_signal.has_phase,
        )
        group = replace(group, subcarriers=self.capture.subcarriers)
        return ScanResult(groups={signal: group})


@dataclass
class MemoryMatrix(SurveyMatrix):
    """A matrix without a file. Its `path` is only a name for messages."""

    loaded_array: CsiArray

    @cached_property
    def array(self) -> CsiArray:
        return self.loaded_array


def _build_matrix(data: Capture | np.ndarray, name: str, options: ReadOptions) -> MemoryMatrix:
    """Return the matrix of `data`, or raise `InputError` if its shape or unit is invalid."""
    values = data.csi if isinstance(data, Capture) else np.asarray(data)
    has_csi_shape = values.ndim >= 2 and len(values) and values.shape[-1] >= _MIN_SUBCARRIERS
    if values.dtype.kind not in "iufc" or not has_csi_shape:
        raise InputError(
            f"{name}: is {values.dtype} of shape {values.shape}; expected numbers of shape "
            f"(packets, links, subcarriers), with at least {_MIN_SUBCARRIERS} subcarriers"
        )
    if (unit := options.unit.strip().lower()) not in _UNITS:
        raise InputError(f"unit {options.unit!r} is not linear, db or log10")
    array = CsiArray(values, unit)
    if isinstance(data, Capture):
        if len(data.subcarriers) != values.shape[-1]:
            raise InputError(
                f"{name}: `csi` has {values.shape[-1]} subcarriers, but `subcarriers` lists "
                f"{len(data.subcarriers)}"
            )
        array = _CaptureArray(values, "linear", capture=data)
    return MemoryMatrix(Path(name), options, Path("positions"), len(values), array)


def _build_source(matrix: MemoryMatrix, name: str, rows: Sequence[int]) -> Source:
    return Source(name, Path(name), matrix.options, row_indices=tuple(rows), matrix=matrix)


def build_entry(data: Capture | np.ndarray, name: str, options: ReadOptions) -> Entry:
    """Return an entry without a position, for all packets of `data`."""
    matrix = _build_matrix(data, name, options)
    return Entry((_build_source(matrix, name, range(matrix.row_count)),))


def build_survey_entries(
    data: Capture | np.ndarray, positions: np.ndarray, name: str, options: ReadOptions
) -> list[Entry]:
    """Return the entries of `data`: one for a walk, and otherwise one for each distinct position.

    Args:
        data: A capture, or an array whose first axis is packets and whose last is subcarriers.
        positions: Metres, of shape (2,) for all packets or (packets, 2).
        name: Identifies `data` in messages.
        options: Its `unit` is that of an array's values.

    Raises:
        InputError: If the shapes are invalid, or a position is not finite outside a walk.
    """
    matrix = _build_matrix(data, name, options)
    has_valid_shape = positions.shape in ((2,), (matrix.row_count, 2))
    has_walk = has_valid_shape and positions.ndim == 2 and is_walk(positions)
    if not (has_walk or (has_valid_shape and np.isfinite(positions).all())):
        raise InputError(
            f"{name}: has {matrix.row_count:,} packets, so its positions must be finite numbers of "
            f"shape (2,) or ({matrix.row_count}, 2); they have shape {positions.shape}"
        )
    positions = np.broadcast_to(positions, (matrix.row_count, 2))
    if has_walk:
        source = _build_source(matrix, name, range(matrix.row_count))
        x_m, y_m = positions[np.isfinite(positions).all(axis=1)].mean(axis=0).tolist()
        return [
            Entry((replace(source, track=Track(positions, matrix.positions_path)),), (x_m, y_m))
        ]
    rows_by_position = defaultdict(list)
    for row, (x_m, y_m) in enumerate(positions.tolist()):
        rows_by_position[x_m, y_m].append(row)
    return [
        Entry((_build_source(matrix, f"{name}#{rows[0] + 1}", rows),), position)
        for position, rows in rows_by_position.items()
    ]


def convert_to_capture(data: Capture | np.ndarray, options: ReadOptions) -> Capture:
    """Return the usable packets of `data`, as `read_capture` does for a file."""
    matrix = _build_matrix(data, "array", options)
    file = CaptureFile(
        matrix.path, options, array_slice=(matrix.array, np.arange(matrix.row_count))
    )
    packets = SelectedPackets(file, file.select_dominant_signal())
    return packets.to_capture(np.arange(packets.packet_count))
