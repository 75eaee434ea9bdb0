"""Tracks: the position of each packet of a capture that was recorded while walking."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

_MIN_POSITION_COUNT = 50
_MAX_STEP_M = 0.5
# A positioning system may be slower than the packets, and then repeats each position.
_MAX_ROWS_PER_POSITION = 20
# Over this many steps a walker gets further than in one, and jitter around a point does not.
_LAG_STEPS, _MIN_DISPLACEMENT_RATIO = 20, 2.0
# Transmitters' positions of one walk may differ slightly, since each has its own timestamps.
_MAX_DISAGREEMENT_M = 0.25


@dataclass(frozen=True, eq=False)
class Track:
    """The positions of a walk, and the file that they were read from."""

    positions: np.ndarray  # (rows, 2), in metres; NaN where the position is unknown
    path: Path


def is_walk(positions: np.ndarray) -> bool:
    """Return True if `positions` (rows, 2) are a continuous path, not visits to reference points.

    NaN rows are ignored, unless they are the majority.
    """
    known_positions = positions[np.isfinite(positions).all(axis=1)]
    change_indices = np.flatnonzero(np.diff(known_positions, axis=0).any(axis=1))
    if len(change_indices) < _MIN_POSITION_COUNT or 2 * len(known_positions) < len(positions):
        return False
    path = known_positions[change_indices]
    step_m, displacement_m = (
        np.median(np.linalg.norm(path[lag:] - path[:-lag], axis=1)) for lag in (1, _LAG_STEPS)
    )
    return bool(
        np.median(np.diff(change_indices)) <= _MAX_ROWS_PER_POSITION
        and step_m <= _MAX_STEP_M
        and displacement_m >= _MIN_DISPLACEMENT_RATIO * step_m
    )


def find_track_mismatch(tracks: Sequence[Track]) -> str:
    """Return why `tracks` cannot be those of one walk's transmitters, or "" if they can."""
    first_track = tracks[0]
    for track in tracks[1:]:
        if len(track.positions) != len(first_track.positions):
            return (
                f"{first_track.path} has {len(first_track.positions):,} positions and "
                f"{track.path} has {len(track.positions):,}"
            )
        distances = np.linalg.norm(track.positions - first_track.positions, axis=1)
        if np.mean(distances > _MAX_DISAGREEMENT_M) > 1 / 2:
            return f"{first_track.path} and {track.path} follow different paths"
    return ""
