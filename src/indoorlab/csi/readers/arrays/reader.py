"""Reader for CSI that is stored as an array: .npy, .npz, .mat, HDF5 or a text matrix."""

import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from indoorlab.csi.readers.arrays import csv_matrix, intel_rows, interleaved, matlab_cells
from indoorlab.csi.readers.capture import ReadOptions, Signal
from indoorlab.csi.readers.records import FormatError, PacketGroup, ScanResult
from indoorlab.fingerprinting import matlab
from indoorlab.fingerprinting.matlab import Value

NAME = "array"
AXES = ("packets", "links", "subcarriers")
# Limits both the stored and the uncompressed size, except of .npy, which is read in chunks.
MAX_FILE_MB = 512
_SIZE_HINT = "save the array as .npy, or split it"
_MMAP_THRESHOLD_BYTES = 2**25
_MAX_LINKS = 64
_MAX_SUBCARRIERS = 4096
_MAX_TYPICAL_LINKS = 16
_TYPICAL_SUBCARRIER_COUNTS = (30, 52, 56, 64, 114, 128, 242, 256)
# Units per factor of ten in amplitude. Zero means that the values are linear.
_UNITS_PER_DECADE = {"": 0, "linear": 0, "db": 20, "log10": 1}


@dataclass(frozen=True)
class CsiArray:
    """A file's CSI array, with its axes in standard order and its values in the stored unit."""

    values: np.ndarray  # (packets, one or more link axes, subcarriers)
    unit: str
    dropped: Counter[str] = field(default_factory=Counter)
    column_names: tuple[str, ...] = ()  # of a CSV matrix with a header, one per value of a packet

    def read_linear_values(self, rows: np.ndarray) -> np.ndarray:
        """Return the linear values of the packets at `rows`, as (packets, links, subcarriers)."""
        values = _to_linear(self.values[rows], self.unit)
        return values.reshape(len(rows), -1, values.shape[-1])

    def scan_rows(self, rows: slice | np.ndarray) -> ScanResult:
        """Return the packets at `rows` as one group, which decodes to linear values."""
        values = self.values[rows]
        packet_count, subcarrier_count = len(values), values.shape[-1]
        signal = Signal(
            self.values[0].size // subcarrier_count, subcarrier_count, np.iscomplexobj(values)
        )

        def decode_packets() -> np.ndarray:
            return _to_linear(values, self.unit).reshape(packet_count, -1, subcarrier_count)

        subcarrier_indices = np.arange(subcarrier_count) - subcarrier_count // 2
        return ScanResult(
            groups={signal: PacketGroup(packet_count, subcarrier_indices, decode_packets)}
        )


def matches_format(head: bytes) -> bool:
    """Return True if `head`, the start of a file, has a NumPy, zip, MATLAB or HDF5 signature."""
    magic_numbers = (b"\x93NUMPY", b"PK\x03\x04", b"MATLAB ", matlab.HDF5_MAGIC)
    return head.startswith(magic_numbers) or head[512:516] == matlab.HDF5_MAGIC


def read_array(path: Path, options: ReadOptions) -> CsiArray:
    """Read the CSI variable of a file, using the `axes`, `unit` and `links` of `options`.

    Raises:
        FormatError: The unit is unknown, the variable or its axes are ambiguous, or the array
            holds interleaved real and imaginary parts.
    """
    unit = options.unit.strip().lower()
    if unit not in _UNITS_PER_DECADE:
        raise FormatError(f"unit {unit!r} is not linear, db or log10")
    array = _read_stored_array(path, options, unit)
    if not options.first_release and interleaved.has_interleaved_pairs(array.values):
        raise FormatError(
            f"each row of {array.values.shape[-1]} integers holds interleaved real and imaginary "
            f"parts, not amplitudes; {interleaved.CONVERSION_HINT}"
        )
    return array


def _read_stored_array(path: Path, options: ReadOptions, unit: str) -> CsiArray:
    variables, column_names = _read_variables_and_column_names(path)
    csi_variable, drop_counts = _select_csi_variable(variables), Counter[str]()
    if isinstance(csi_variable, np.ndarray):
        values = _reorder_axes(csi_variable, options)
        if intel_rows.has_flat_rows(values) and not options.second_release:
            csi = intel_rows.unflatten_rows(values)
            return CsiArray(intel_rows.restore_level(csi, flatten_variables(variables)), unit)
        is_transposed = values.strides != csi_variable.strides
        return CsiArray(values, unit, column_names=() if is_transposed else column_names)
    packets = matlab_cells.stack_packets(csi_variable, options.links, drop_counts)
    if options.axes:
        return CsiArray(_reorder_axes(packets, options), unit, drop_counts)
    ordered_packets = _validate_shape(matlab_cells.order_packet_axes(packets), packets.shape, "")
    return CsiArray(ordered_packets, unit, drop_counts)


def read_variables(path: Path) -> dict[str, Value]:
    """Read all variables of a file, keyed by name. A .npy or text file has only "csi".

    Raises:
        FormatError: The file is unreadable or exceeds the size limit.
    """
    return _read_variables_and_column_names(path)[0]


def _read_variables_and_column_names(path: Path) -> tuple[dict[str, Value], tuple[str, ...]]:
    with path.open("rb") as stream:
        head = stream.read(516)
    size, is_npy = path.stat().st_size, head.startswith(b"\x93NUMPY")
    limit_mb = MAX_FILE_MB if matches_format(head) else csv_matrix.MAX_FILE_MB
    if size > limit_mb * 2**20 and not is_npy:
        raise FormatError(
            f"{size / 2**20:,.0f} MB exceeds the limit of {limit_mb} MB; {_SIZE_HINT}"
        )
    if matches_format(head):
        return _read_binary_variables(path, head), ()
    values, column_names = csv_matrix.read_matrix(path)
    return {"csi": values}, column_names


def _read_binary_variables(path: Path, head: bytes) -> dict[str, Value]:
    try:
        if head.startswith(b"\x93NUMPY"):
            use_mmap = path.stat().st_size > _MMAP_THRESHOLD_BYTES
            return {"csi": np.load(path, mmap_mode="r" if use_mmap else None, allow_pickle=False)}
        if not head.startswith(b"PK"):
            return matlab.read_variables(path, MAX_FILE_MB)
        with zipfile.ZipFile(path) as zip_file:
            uncompressed_bytes = sum(entry.file_size for entry in zip_file.infolist())
        matlab.MemoryQuota(MAX_FILE_MB).consume_bytes(uncompressed_bytes)
        with np.load(path, allow_pickle=False) as archive:
            return {name: _load_unless_pickled(archive, name) for name in archive}
    except OverflowError as error:
        raise FormatError(f"{error}; {_SIZE_HINT}") from error
    except Exception as error:  # The loaders propagate the exceptions of zlib, zipfile and h5py.
        raise FormatError(f"not a readable array file ({error!r})") from error


def _load_unless_pickled(archive: np.lib.npyio.NpzFile, name: str) -> Value:
    try:
        return archive[name]
    except ValueError:
        if name == "csi" or "csi" not in archive:
            raise
        return None


def is_numeric(value: Value) -> bool:
    """Return True if `value` is a non-empty array of integers, floats or complex numbers."""
    return isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.size > 0


def is_wide_array(array: np.ndarray) -> bool:
    """Return True if `array` is too wide to be timestamps or 2-D or 3-D positions."""
    return array.ndim > 2 or (array.ndim == 2 and min(array.shape) > 3)


def flatten_variables(variables: dict[str, Value]) -> dict[str, Value]:
    """Replace each struct or group in `variables` with its members, named `outer/inner`."""
    flat_variables: dict[str, Value] = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            flat_variables |= {
                f"{name}/{member_name}": member
                for member_name, member in flatten_variables(value).items()
            }
        else:
            flat_variables[name] = value
    return flat_variables


def _select_csi_variable(variables: dict[str, Value]) -> np.ndarray | list[Value]:
    """Return the variable named "csi", or else the only candidate. Top-level ones come first."""
    candidates: dict[str, np.ndarray | list[Value]] = {}
    for scope in (variables, flatten_variables(variables)):
        numeric_arrays = {
            name: value
            for name, value in scope.items()
            if isinstance(value, np.ndarray) and is_numeric(value)
        }
        cell_arrays = {
            name: value
            for name, value in scope.items()
            if isinstance(value, list) and matlab_cells.contains_packets(value)
        }
        all_arrays: dict[str, np.ndarray | list[Value]] = {**numeric_arrays, **cell_arrays}
        name_matches = [
            value for name, value in all_arrays.items() if name.lower().split("/")[-1] == "csi"
        ]
        if len(name_matches) == 1:
            return name_matches[0]
        matrices = {
            name: value for name, value in numeric_arrays.items() if value.squeeze().ndim > 1
        }
        wide_matrices = {name: value for name, value in matrices.items() if is_wide_array(value)}
        candidates = {**(wide_matrices or cell_arrays or matrices)}
        if len(candidates) == 1:
            return next(iter(candidates.values()))
    names = ", ".join(candidates) or "none"
    raise FormatError(f"needs one numeric array, or one named csi; found {names}")


def _reorder_axes(array: np.ndarray, options: ReadOptions) -> np.ndarray:
    axis_names = re.findall(r"[a-z]{2,}", options.axes.lower())
    if not axis_names and not _is_likely_transposed(array.shape, options.first_release):
        axis_names = {2: ["packets", "subcarriers"], 3: list(AXES)}.get(array.ndim, [])
    has_required_axes = axis_names.count("packets") == axis_names.count("subcarriers") == 1
    if len(axis_names) != array.ndim or not has_required_axes or not set(axis_names) <= set(AXES):
        raise _build_axes_error(array.shape, options.axes)
    source_axes = [axis_names.index("packets"), axis_names.index("subcarriers")]
    return _validate_shape(np.moveaxis(array, source_axes, [0, -1]), array.shape, options.axes)


def _is_likely_transposed(shape: tuple[int, ...], first_release: bool) -> bool:
    if len(shape) == 3 and shape[0] <= _MAX_TYPICAL_LINKS < shape[1]:
        return True  # (links, subcarriers, packets)
    if first_release or len(shape) < 2:
        return False
    has_links_last = len(shape) == 3 and shape[2] <= _MAX_TYPICAL_LINKS < shape[1]
    has_packets_last = shape[0] in _TYPICAL_SUBCARRIER_COUNTS and shape[-1] % 100 == 0
    return has_links_last or has_packets_last


def _validate_shape(array: np.ndarray, stored_shape: tuple[int, ...], axes: str) -> np.ndarray:
    link_count = array[0].size // array.shape[-1]
    if array.ndim < 2 or link_count > _MAX_LINKS or not 8 <= array.shape[-1] <= _MAX_SUBCARRIERS:
        raise _build_axes_error(stored_shape, axes)
    return array


def _build_axes_error(shape: tuple[int, ...], axes: str) -> FormatError:
    return FormatError(
        f"the axes of this {' x '.join(map(str, shape))} array are ambiguous: it does not match "
        f"{axes or ','.join(AXES)} with up to {_MAX_LINKS} links and 8 to "
        f"{_MAX_SUBCARRIERS} subcarriers. Specify them, as in --axes links,subcarriers,packets or "
        "a sheet's axes column"
    )


def _to_linear(array: np.ndarray, unit: str) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        if np.iscomplexobj(array):
            return np.array(array, np.complex64, order="C")
        if units_per_decade := _UNITS_PER_DECADE[unit]:
            # -inf marks a missing value. It becomes NaN, so that its packet is dropped.
            array = np.where(np.isfinite(array), 10 ** (array / units_per_decade), np.nan)
        elif (array < 0).any():
            pair_hint = (
                f"if they are real and imaginary parts, {interleaved.CONVERSION_HINT}; "
                if interleaved.is_signed_integer_data(array)
                else ""
            )
            raise FormatError(
                f"negative values cannot be linear amplitudes; {pair_hint}"
                "if they are decibels or log10 of "
                "amplitude, say so with --unit db, --unit log10 or a sheet's unit column"
            )
        return np.array(array, np.float32, order="C")
