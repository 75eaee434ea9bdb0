"""Conversion of MATLAB cell arrays that hold one packet per cell.

A cell is either a matrix or a struct as written by the Intel and Atheros CSI tools' scripts.
"""

from collections import Counter

import numpy as np

from indoorlab.csi.readers import intel
from indoorlab.csi.readers.records import FormatError, scale_to_rssi
from indoorlab.fingerprinting.matlab import Value

_INTEL_FIELDS = ("rssi_a", "rssi_b", "rssi_c", "agc", "noise")
_MAX_ANTENNAS = 16


def contains_packets(cells: list[Value]) -> bool:
    """Return True if any of `cells` holds a CSI matrix."""
    return any(_get_csi_matrix(cell) is not None for cell in cells)


def _find_csi_field(struct: dict[str, Value]) -> Value:
    """Return the field named "csi" in any case, or else the only matrix with "csi" in its name."""
    if "csi" in struct:
        return struct["csi"]
    matrices = {
        name.lower(): value
        for name, value in struct.items()
        if "csi" in name.lower() and _get_csi_matrix(value) is not None
    }
    return next(iter(matrices.values())) if len(matrices) == 1 else matrices.get("csi")


def _get_csi_matrix(cell: Value) -> np.ndarray | None:
    value = _find_csi_field(cell) if isinstance(cell, dict) else cell
    is_usable = isinstance(value, np.ndarray) and value.dtype.kind in "iufc" and value.size >= 8
    return value if is_usable and isinstance(value, np.ndarray) else None


def stack_packets(
    cells: list[Value], preferred_link_count: int, drop_counts: Counter[str]
) -> np.ndarray:
    """Stack the packets of the most frequent shape along a new first axis.

    Structs of the Intel and Atheros tools are scaled by their RSSI.

    Args:
        cells: The elements of a cell array or struct array.
        preferred_link_count: A shape with this many links takes precedence over more frequent ones.
        drop_counts: Incremented, by reason, for each cell that is skipped.
    """
    csi_cells = [(cell, matrix) for cell in cells if (matrix := _get_csi_matrix(cell)) is not None]
    shape_counts = Counter(matrix.shape for _, matrix in csi_cells)

    def score_shape(shape: tuple[int, ...]) -> tuple[bool, int]:
        return np.prod(shape) // max(shape) == preferred_link_count, shape_counts[shape]

    shape = max(shape_counts, key=score_shape)
    drop_counts["no CSI"] += len(cells) - len(csi_cells)
    drop_counts["other shape"] += len(csi_cells) - shape_counts[shape]
    packets = np.stack([matrix for _, matrix in csi_cells if matrix.shape == shape])
    structs = [
        {name.lower(): value for name, value in cell.items()}
        for cell, matrix in csi_cells
        if matrix.shape == shape and isinstance(cell, dict)
    ]
    if len(structs) < len(packets):
        return packets
    if all(set(_INTEL_FIELDS) <= set(struct) for struct in structs):
        return _apply_intel_scaling(packets, _read_struct_fields(structs, _INTEL_FIELDS))
    if all({"rssi", "num_tones"} <= set(struct) for struct in structs):  # Atheros CSI Tool
        packets = packets.astype(np.complex64, order="C")
        scale_to_rssi(packets, _read_struct_fields(structs, ("rssi",))[:, 0])
    return packets


def _read_struct_fields(structs: list[dict[str, Value]], names: tuple[str, ...]) -> np.ndarray:
    try:
        return np.array(
            [[np.asarray(struct[name], float).item() for name in names] for struct in structs]
        )
    except (TypeError, ValueError) as error:
        raise FormatError(f"{', '.join(names)} must each be a scalar in every struct") from error


def _apply_intel_scaling(packets: np.ndarray, header: np.ndarray) -> np.ndarray:
    """Return the scaled CSI of `packets`, in the same shape: (packets, streams, antennas, 30)."""
    if packets.ndim != 4 or packets.shape[1] > 3 or packets.shape[3] != 30:
        raise FormatError(f"an Intel 5300 packet cannot have the shape {packets.shape[1:]}")
    header = np.nan_to_num(header).clip(-128, 255).astype(int) % 256
    packets = packets.astype(np.complex64, order="C")
    values = packets.view(np.float32).reshape(len(packets), -1)
    received_mw = intel.compute_received_power_mw(header[:, :3], header[:, 3])
    intel.scale_csi(values, received_mw, header[:, 4], packets.shape[1])
    return packets


def order_packet_axes(packets: np.ndarray) -> np.ndarray:
    """Move the subcarrier axis of the stacked `packets` to the end.

    It is the axis that is too long to count antennas, or else the last. Two such axes mean that a
    cell holds more than one packet, which raises `FormatError`.
    """
    long_axes = [axis for axis in range(1, packets.ndim) if packets.shape[axis] > _MAX_ANTENNAS]
    if len(long_axes) > 1:
        shape = " x ".join(map(str, packets.shape[1:]))
        raise FormatError(f"each cell should hold one packet, but they hold {shape} values")
    packets = np.moveaxis(packets, long_axes[0] if long_axes else -1, -1)
    # The Intel tool stores (streams, antennas), but the stream varies fastest in our link order.
    return packets.swapaxes(1, 2) if packets.ndim == 4 and packets.shape[3] == 30 else packets
