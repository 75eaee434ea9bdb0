"""The containers in which models receive the packets of many captures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from indoorlab.csi.readers.signal_selection import SignalSelection


@dataclass(frozen=True)
class Layout:
    """The shape and signal properties that all packets of a survey and its model share."""

    link_count: int
    subcarrier_count: int
    frequency_ratio: tuple[float, ...]  # each subcarrier's frequency over the centre frequency
    transmitter_count: int = 1  # each has the same number of links
    has_phase: bool = True
    stream_count: int = 1  # within a transmitter's links, the stream index varies fastest
    signal_selections: tuple[SignalSelection, ...] = ()  # the packet filter of each transmitter
    first_release: bool = False  # read captures as 0.1.0 did, for models of format version 1

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "links": self.link_count,
            "subcarriers": self.subcarrier_count,
            "frequency_ratio": self.frequency_ratio,
            "transmitters": self.transmitter_count,
            "has_phase": self.has_phase,
            "streams": self.stream_count,
            "receptions": [selection.to_dict() for selection in self.signal_selections],
            "first_release": self.first_release,
        }

    @classmethod
    def from_dict(cls, header: dict[str, Any]) -> Layout:
        """Invert `to_dict`."""
        return cls(
            link_count=header["links"],
            subcarrier_count=header["subcarriers"],
            frequency_ratio=tuple(header["frequency_ratio"]),
            transmitter_count=header["transmitters"],
            has_phase=header["has_phase"],
            stream_count=header["streams"],
            signal_selections=tuple(map(SignalSelection.from_dict, header["receptions"])),
            first_release=header["first_release"],
        )

    @classmethod
    def from_version_1_dict(
        cls, header: dict[str, Any], transmitter_names: Sequence[str]
    ) -> Layout:
        """Migrate a layout of format version 1, which saves only the `transmitter_names`."""
        selections = [SignalSelection(name).to_dict() for name in transmitter_names]
        return cls.from_dict(header | {"receptions": selections, "first_release": True})

    def is_compatible_with(self, layout: Layout) -> bool:
        """Return True if `layout` has the same shape, transmitter count and value type."""
        return str(self) == str(layout)

    def __str__(self) -> str:
        transmitter_text = (
            f" from {self.transmitter_count} transmitters" if self.transmitter_count > 1 else ""
        )
        value_type = "complex" if self.has_phase else "amplitude only"
        shape_text = f"{self.link_count} links x {self.subcarrier_count} subcarriers"
        return f"{shape_text}{transmitter_text} ({value_type})"


@dataclass(frozen=True)
class Packets:
    """CSI packets without positions, sorted by capture and then by arrival."""

    layout: Layout
    csi: np.ndarray  # (packets, links, subcarriers)
    capture_indices: np.ndarray  # (packets,): the index of the sheet entry
    packet_indices: np.ndarray  # (packets,): among the usable packets, or the row of a walk
    # Precomputed window amplitudes, (packets, time, links, subcarriers), for a subsample that lacks
    # the adjacent packets.
    sampled_windows: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.csi)

    def __getitem__(self, rows: np.ndarray | slice) -> Packets:
        return Packets(
            self.layout,
            self.csi[rows],
            self.capture_indices[rows],
            self.packet_indices[rows],
            None if self.sampled_windows is None else self.sampled_windows[rows],
        )

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """The per-packet arrays, by field name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def get_window_amplitudes(self, window_length: int) -> np.ndarray:
        """Return the (packets, `window_length`, links, subcarriers) amplitudes of the windows."""
        if self.sampled_windows is not None and self.sampled_windows.shape[1] == window_length:
            return self.sampled_windows
        return np.abs(self.csi)[self.compute_window_indices(window_length)]

    def compute_window_indices(self, window_length: int) -> np.ndarray:
        """Return the (packets, `window_length`) row indices of each packet and its predecessors.

        Windows stay within a capture. Its first packets share its first complete window, and a
        capture shorter than `window_length` repeats its last packet.
        """
        first_indices = np.searchsorted(self.capture_indices, self.capture_indices, side="left")
        last_indices = np.searchsorted(self.capture_indices, self.capture_indices, side="right") - 1
        start_indices = np.maximum(np.arange(len(self)) - window_length + 1, first_indices)
        return np.minimum(start_indices[:, None] + np.arange(window_length), last_indices[:, None])


@dataclass(frozen=True)
class Survey:
    """Packets labelled with their positions."""

    packets: Packets
    positions: np.ndarray  # (packets, 2), in metres
    # For a walking survey, the side of the square cells that serve as its reference points.
    cell_size_m: float = 0.0

    def __getitem__(self, rows: np.ndarray | slice) -> Survey:
        return Survey(self.packets[rows], self.positions[rows], self.cell_size_m)

    @property
    def reference_positions(self) -> np.ndarray:
        """The reference point of each packet, (packets, 2): its position or its cell's centre."""
        return snap_to_cells(self.positions, self.cell_size_m)

    @property
    def points(self) -> np.ndarray:
        """The distinct reference points, (points, 2)."""
        return np.unique(self.reference_positions, axis=0)


def snap_to_cells(positions: np.ndarray, cell_size_m: float) -> np.ndarray:
    """Return the centre of the grid cell of each of `positions`, or `positions` at size 0."""
    return (np.floor(positions / cell_size_m) + 0.5) * cell_size_m if cell_size_m else positions


def concatenate_packets(parts: list[Packets]) -> Packets:
    """Concatenate `parts`, keeping the first one's layout and the columns that all of them have."""
    shared_names = [
        name for name in parts[0].columns if all(name in part.columns for part in parts)
    ]
    columns = {
        name: np.concatenate([part.columns[name] for part in parts]) for name in shared_names
    }
    return Packets(parts[0].layout, **columns)
