"""Writes simulated RSSI tables and walking CSI surveys of any size."""

import numpy as np
import pandas as pd

from tests.helpers.walks import simulate_array_csi, simulate_positions

_SCANS_PER_POINT = 10
_DETECTION_LIMIT_DBM, _NOT_DETECTED = -90, 100


def write_rssi_table(path, scan_count, access_point_count):
    """Write a table in UJIIndoorLoc's layout, with log-distance path loss over 200 x 200 m."""
    rng = np.random.default_rng(0)
    access_points = rng.uniform(0, 200, (access_point_count, 2))
    points = rng.uniform(0, 200, (scan_count // _SCANS_PER_POINT, 2)).round(2)
    positions = points.repeat(_SCANS_PER_POINT, axis=0)
    distances = np.linalg.norm(positions[:, None] - access_points, axis=2)
    rssi = (-35 - 35 * np.log10(1 + distances) + rng.normal(0, 4, distances.shape)).astype(int)
    table = pd.DataFrame(np.where(rssi < _DETECTION_LIMIT_DBM, _NOT_DETECTED, rssi))
    table = table.add_prefix("WAP").assign(LONGITUDE=positions[:, 0], LATITUDE=positions[:, 1])
    table.to_csv(path, index=False)
    return path


def write_walking_survey(directory, walk_count, packet_count):
    """Write `walk_count` walks of `packet_count` packets, and return the path of their sheet."""
    rng, rows = np.random.default_rng(0), []
    for index in range(walk_count):
        positions = simulate_positions(packet_count, start_m=index)
        row = {"file": f"{index}.npy", "positions": f"{index}.csv", "session": f"person{index}"}
        np.save(directory / row["file"], simulate_array_csi(positions, rng))
        positions_table = pd.DataFrame(positions, columns=["x_m", "y_m"])
        positions_table.to_csv(directory / row["positions"], index=False)
        rows.append(row)
    pd.DataFrame(rows).to_csv(directory / "sheet.csv", index=False)
    return directory / "sheet.csv"
