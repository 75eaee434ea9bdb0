"""Builds small RSSI tables from a log-distance path-loss model."""

import numpy as np
import pandas as pd

ACCESS_POINTS = [f"WAP{index:03}" for index in range(1, 13)]
_ACCESS_POINT_POSITIONS = np.array(
    [(x, y, 4 * floor) for floor in (0, 1) for x in (-2, 8, 18) for y in (-2, 14)]
)
SURVEY_POINTS = [(x, y) for x in range(0, 17, 4) for y in range(0, 13, 4)]
QUERY_POINTS = [(x, y) for x in (2, 6, 10, 14) for y in (2, 10)]


def simulate_table(points=SURVEY_POINTS, repeat_count=2, seed=0):
    """Return scans on two floors in UJIIndoorLoc's layout, where 100 means not detected."""
    rng = np.random.default_rng(seed)
    positions = np.array([(x, y, 4 * floor) for floor in (0, 1) for x, y in points], float)
    positions = positions.repeat(repeat_count, axis=0)
    offsets = positions[:, None] - _ACCESS_POINT_POSITIONS
    rssi = -30 - 30 * np.log10(np.linalg.norm(offsets, axis=2)) - 5 * np.abs(offsets[..., 2])
    rssi = np.round(rssi + rng.normal(0, 1, rssi.shape)).astype(int)
    table = pd.DataFrame(np.where(rssi < -86, 100, rssi), columns=ACCESS_POINTS)
    x, y, z = positions.T
    return table.assign(
        LONGITUDE=x - 7500, LATITUDE=y + 4864000, FLOOR=(z / 4).astype(int) - 1, BUILDINGID=2
    )


def write_table(path, table):
    table.to_csv(path, index=False)
    return path
