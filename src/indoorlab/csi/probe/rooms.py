"""A synthetic room for the probes, with a deterministic channel that is smooth in position."""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.core.tables.tabular import write_table
from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.csi.data.sampling import CELL_SIZE_M

_PATH_COUNT = 4
_WALK_PACKET_COUNT = 80
# Jitter prevents ties between distances, which rounding errors would break unpredictably.
_JITTER_M = np.random.RandomState(0).uniform(-0.2, 0.2, (12, 2)).round(2)
POINTS = np.array(list(product(range(4), range(3)))) + _JITTER_M


def simulate_csi(position: np.ndarray, packet_count: int, layout: Layout, seed: int) -> np.ndarray:
    """Return noisy multipath CSI at `position` (metres), of shape (packets, links, subcarriers).

    `seed` affects only the noise. The values are amplitudes if `layout` has no phase.
    """
    room_rng, noise_rng = np.random.RandomState(1), np.random.RandomState(seed)
    sources = room_rng.uniform(-3, 6, (layout.link_count, _PATH_COUNT, 2))
    path_lengths = np.linalg.norm(sources - position, axis=2)[..., None]  # (links, paths, 1)
    phase_cycles = path_lengths * (
        0.3 + 0.6 * np.arange(layout.subcarrier_count) / layout.subcarrier_count
    )
    channel = (np.exp(-2j * np.pi * phase_cycles) / (1 + path_lengths)).sum(axis=1)
    shape = (packet_count, *channel.shape)
    csi = channel + 0.05 * (
        noise_rng.standard_normal(shape) + 1j * noise_rng.standard_normal(shape)
    )
    csi *= 30 * noise_rng.uniform(0.8, 1.2, (packet_count, 1, 1))
    return csi.astype(np.complex64) if layout.has_phase else np.abs(csi).astype(np.float32)


def simulate_survey(
    points: np.ndarray, packet_count: int, layout: Layout, session_index: int
) -> Survey:
    """Return one capture of `packet_count` packets at each of `points`, of shape (points, 2).

    Each `session_index` has its own capture indices and noise.
    """
    capture_indices = 1000 * session_index + np.arange(len(points))
    csi = [
        simulate_csi(xy, packet_count, layout, int(seed))
        for xy, seed in zip(points, capture_indices, strict=True)
    ]
    packet_indices = np.tile(np.arange(packet_count), len(points))
    packets = Packets(
        layout, np.concatenate(csi), capture_indices.repeat(packet_count), packet_indices
    )
    return Survey(packets, points.repeat(packet_count, axis=0))


def build_layout(link_count: int, subcarrier_count: int, **layout_fields: Any) -> Layout:
    """Return a `Layout` with evenly spaced subcarriers and any further `layout_fields`."""
    frequency_ratio = tuple(np.linspace(0.9, 1.1, subcarrier_count).tolist())
    return Layout(link_count, subcarrier_count, frequency_ratio, **layout_fields)


def write_sheets(directory: Path) -> dict[str, Path]:
    """Write captures and one sheet per split rule to `directory`, and return the sheets' paths."""
    rows, layout = [], build_layout(2, 8)
    for index, (day, point_index) in enumerate(product(range(1, 8), range(len(POINTS)))):
        np.save(directory / f"{index}.npy", simulate_csi(POINTS[point_index], 30, layout, index))
        x, y = (POINTS[point_index] + 0.001 * (day % 3)).tolist()  # as if measured again each day
        rows.append({"file": f"{index}.npy", "x_m": x, "y_m": y, "session": f"day{day}"})
    first_day_rows = rows[: len(POINTS)]
    sheets: dict[str, list[dict[str, Any]]] = {
        "sessions": rows,
        "two sessions": rows[: 2 * len(POINTS)],
        "repeats": [row | {"session": ""} for row in rows[: 3 * len(POINTS)]],
        "one capture a point": first_day_rows,
        "marked": [
            row | {"role": "" if index % 4 else "test"} for index, row in enumerate(first_day_rows)
        ],
    }
    sheets["walks"] = [_write_walk(directory, index, layout) for index in range(3)]
    for name, sheet_rows in sheets.items():
        write_table(directory / f"{name}.csv", sheet_rows)
    return {name: directory / f"{name}.csv" for name in sheets}


def simulate_walk(index: int, layout: Layout) -> Survey:
    """Return one lap of an ellipse, whose starting point and noise depend on `index`."""
    angles = np.linspace(0, 2 * np.pi, _WALK_PACKET_COUNT) + index
    positions = np.c_[1.53 + 1.41 * np.cos(angles), 1.07 + 0.93 * np.sin(angles)]
    csi = [simulate_csi(xy, 1, layout, 100 * index + row) for row, xy in enumerate(positions)]
    indices = np.full(_WALK_PACKET_COUNT, index), np.arange(_WALK_PACKET_COUNT)
    return Survey(Packets(layout, np.concatenate(csi), *indices), positions, CELL_SIZE_M)


def _write_walk(directory: Path, index: int, layout: Layout) -> dict[str, Any]:
    """Write the capture and the positions of `simulate_walk`, and return their sheet row."""
    walk = simulate_walk(index, layout)
    capture_file, positions_file = f"walk-{index}.npy", f"walk-{index}.csv"
    np.save(directory / capture_file, walk.packets.csi)
    rows = [{"x_m": x, "y_m": y} for x, y in walk.positions.tolist()]
    write_table(directory / positions_file, rows)
    return {"file": capture_file, "positions": positions_file, "session": f"person{index}"}
