"""Simulation of a scene's captures over several sessions, with the sheet that lists them.

The bytes are identical on every machine: the stream of `RandomState` is frozen, and doubles are
quantised to 8 bits, far coarser than the rounding differences between maths libraries.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np

from indoorlab.core.tables.tabular import write_table
from indoorlab.csi.simulate import channel, receiver
from indoorlab.csi.simulate.scenes import SCENES

SESSION_ROLES = ("train", "train", "train", "train", "validation", "test")
PACKETS_PER_CAPTURE = 20
# Calibrated to the correlations of `polyu` before any models were compared: see docs/data.md.
FURNITURE_SIZE_M = 0.4
PERSON_SIZE_M = 0.9
MOTION_PHASE_STD_RAD = 0.5
PLACEMENT_ERROR_M = 0.007


def write_survey(scene_name: str, directory: Path, packet_count: int = PACKETS_PER_CAPTURE) -> None:
    """Write the captures of `SCENES[scene_name]` and a sheet.csv into `directory`.

    There is one file of `packet_count` packets for each session, point and transmitter.
    """
    scene = SCENES[scene_name]
    rng = np.random.RandomState(scene.seed)
    furniture_positions = rng.uniform((0, 0), scene.size, (scene.furniture_count, 2))
    rows = []
    for session, role in enumerate(SESSION_ROLES, start=1):
        (directory / f"s{session}").mkdir(parents=True)
        person_positions = rng.uniform((0, 0), scene.size, (scene.person_count, 2))
        points = (
            np.vstack([scene.points, scene.unsurveyed_points]) if role == "test" else scene.points
        )
        receiver_positions = points + rng.normal(0, PLACEMENT_ERROR_M, points.shape)
        for point_index, transmitter_index in product(
            range(len(points)), range(len(scene.transmitters))
        ):
            link = (scene, scene.transmitters[transmitter_index], receiver_positions[point_index])
            static_response = channel.compute_room_response(*link)
            furniture_responses = channel.compute_scatter_response(
                *link, furniture_positions, FURNITURE_SIZE_M
            )
            static_response += furniture_responses.sum(axis=0)
            motion_phasors = np.exp(
                1j * rng.normal(0, MOTION_PHASE_STD_RAD, (packet_count, scene.person_count))
            )
            dynamic_response = np.tensordot(
                motion_phasors,
                channel.compute_scatter_response(*link, person_positions, PERSON_SIZE_M),
                axes=1,
            )
            file_name = f"s{session}/p{point_index:02}_t{transmitter_index}.dat"
            (directory / file_name).write_bytes(
                receiver.simulate_log(static_response + dynamic_response, rng)
            )
            x, y = points[point_index].tolist()
            row = {"file": file_name, "x_m": x, "y_m": y}
            rows.append(
                row | {"session": f"s{session}", "transmitter": transmitter_index, "role": role}
            )
    write_table(directory / "sheet.csv", rows)


if __name__ == "__main__":
    write_survey(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
