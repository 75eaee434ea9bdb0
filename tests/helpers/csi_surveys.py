"""Writes small synthetic CSI surveys as .npy files with a sheet."""

import numpy as np

from indoorlab.csi.data.dataset import PARTS
from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.model_selection.split import build_held_out_split
from indoorlab.csi.sheets.sheet import Entry, read_sheet
from tests.helpers.capture_builders import draw_csi

TRANSMITTER_POSITIONS = np.array([(-1.0, -1), (6, -1), (-1, 5), (6, 5)])
GRID_POSITIONS = [(float(x), float(y)) for x in range(5) for y in range(4)]
CELL_CENTRES = [(x + 0.5, y + 0.5) for x in range(4) for y in range(3)]


def simulate_csi(position, transmitter=0, day=0, packet_count=12, path_count=4):
    """Return CSI of shape (`packet_count`, 2 links, 24 subcarriers).

    Fading is independent between positions. Gain is inversely proportional to distance.
    """
    seed = [round(100 * value) + 1000 for value in position] + [transmitter]
    fading_rng, noise_rng = np.random.default_rng(seed), np.random.default_rng([*seed, day + 1])
    channel = np.fft.fft(fading_rng.normal(size=(2, path_count, 2)) @ [1, 1j], 24)
    channel /= np.sqrt(np.mean(np.abs(channel) ** 2))
    gain = (
        100
        / np.linalg.norm(TRANSMITTER_POSITIONS[transmitter] - position)
        * noise_rng.lognormal(0, 0.05)
    )
    return gain * (channel + noise_rng.normal(0, 0.05, (packet_count, 2, 24, 2)) @ [1, 1j])


def write_survey(
    directory, positions=GRID_POSITIONS, days=(0,), transmitters=(0,), name="sheet.csv"
):
    """Write `simulate_csi` for each day, position and transmitter. Return the sheet path."""
    directory.mkdir(parents=True, exist_ok=True)
    lines = ["file,x_m,y_m,session,transmitter"]
    for day in days:
        for x, y in positions:
            for transmitter in transmitters:
                np.save(
                    directory / (file_name := f"d{day}_{x}_{y}_t{transmitter}.npy"),
                    simulate_csi((x, y), transmitter, day),
                )
                lines.append(f"{file_name},{x},{y},day{day},ap{transmitter}")
    (directory / name).write_text("\n".join(lines) + "\n")
    return directory / name


def write_random_survey(directory, session_count=3, packet_count=24, link_count=3, seed=0):
    """Write six points at 1 m spacing with independent random channels. Return the sheet path."""
    rng = np.random.default_rng(seed)
    directory.mkdir(parents=True, exist_ok=True)
    lines = ["file,x_m,y_m,session"]
    for point in range(6):
        channel = np.fft.fft(draw_csi(rng, link_count, 5), 16)
        for session in range(session_count):
            csi = channel + draw_csi(rng, packet_count, link_count, 16, max_value=12)
            np.save(directory / f"p{point}_{session}.npy", csi)
            lines.append(f"p{point}_{session}.npy,{point % 3}.5,{point // 3},day{session + 1}")
    (directory / "sheet.csv").write_text("\n".join(lines) + "\n")
    return directory / "sheet.csv"


def make_entries(session_count, has_sessions=True, point_count=6):
    """Return sheet entries without files, for points at 1 m spacing on a line."""
    return [
        Entry((), (point, 0), session=f"s{session}" if has_sessions else "")
        for session in range(session_count)
        for point in range(point_count)
    ]


def load_dataset(sheet_path, make_split=build_held_out_split):
    """Return the dataset without subsampling, and the true position of each sheet entry."""
    entries = read_sheet(sheet_path)
    dataset, _ = read_dataset(entries, make_split(entries), dict.fromkeys(PARTS, 10**6))
    return dataset, np.array([entry.position for entry in entries])
