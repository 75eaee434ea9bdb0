"""The containers in which models receive RSSI scans."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Layout:
    """The columns that all scans of a survey and its model share."""

    access_points: tuple[str, ...]  # the name of each column

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {"access_points": self.access_points}

    @classmethod
    def from_dict(cls, header: dict[str, Any]) -> Layout:
        """Invert `to_dict`."""
        return cls(tuple(header["access_points"]))


@dataclass(frozen=True)
class Scans:
    """Scans without positions."""

    layout: Layout
    rssi: np.ndarray  # (scans, access points) float32, in dBm; NaN where not detected

    def __len__(self) -> int:
        return len(self.rssi)

    def __getitem__(self, rows: np.ndarray | slice) -> Scans:
        return Scans(self.layout, self.rssi[rows])


@dataclass(frozen=True)
class Survey:
    """Scans labelled with their positions. Every array has one row per scan."""

    scans: Scans
    positions: np.ndarray  # (scans, 2), in metres
    floors: np.ndarray  # integers that increase upwards; all 0 if the table has no floors
    buildings: np.ndarray  # integers; all 0 if the table has no buildings
    # For grouped validation. Each is None if the table lacks it.
    users: np.ndarray | None = None  # integer codes
    phones: np.ndarray | None = None  # integer codes
    times_s: np.ndarray | None = None  # Unix time; NaN where unknown

    def __len__(self) -> int:
        return len(self.scans)

    def __getitem__(self, rows: np.ndarray | slice) -> Survey:
        columns: list[Any] = [getattr(self, field.name) for field in fields(self)]
        selected_columns: list[Any] = [
            None if column is None else column[rows] for column in columns
        ]
        return Survey(*selected_columns)

    @property
    def points(self) -> np.ndarray:
        """The distinct horizontal positions, (points, 2)."""
        return np.unique(self.positions, axis=0)
