"""A simulated CSI survey of any size, as Intel 5300 logs."""

from itertools import product

import numpy as np

from indoorlab.core.tables.tabular import write_table
from indoorlab.csi.simulate import channel, receiver
from indoorlab.csi.simulate.scenes import SCENES

SCENE = SCENES["sim-lab"]
MAX_DISTINCT_PACKETS = 500  # a longer log repeats these packets


def write_room(directory, point_count, packet_count, transmitter_count=1):
    """Write a capture for each point and transmitter, and return the path of their sheet."""
    directory.mkdir(parents=True)
    rng = np.random.RandomState(0)
    positions, transmitter_positions, scatterers = (
        rng.uniform((0, 0), SCENE.size, (count, 2)) for count in (point_count, transmitter_count, 3)
    )
    distinct_count, rows = min(packet_count, MAX_DISTINCT_PACKETS), []
    for point, transmitter in product(range(point_count), range(transmitter_count)):
        link = (SCENE, transmitter_positions[transmitter], positions[point])
        phase_noise = np.exp(1j * rng.normal(0, 0.5, (distinct_count, len(scatterers))))
        dynamic_response = np.tensordot(
            phase_noise, channel.compute_scatter_response(*link, scatterers, 0.9), axes=1
        )
        log = receiver.simulate_log(channel.compute_room_response(*link) + dynamic_response, rng)
        file_name = f"p{point}_t{transmitter}.dat"
        (directory / file_name).write_bytes(log * (packet_count // distinct_count))
        x, y = positions[point].round(3).tolist()
        rows.append({"file": file_name, "x_m": x, "y_m": y, "transmitter": transmitter})
    write_table(directory / "sheet.csv", rows)
    return directory / "sheet.csv"
