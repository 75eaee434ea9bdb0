"""Test walks with floor transitions: joined pairs of surveyed walks, and simulated walks.

No public trace changes floors, so a joined walk is the most realistic that the data allows.
"""

from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indoorlab.traces import simulate
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.site import Floor
from indoorlab.traces.trace import Trace, Walk

MAX_JOIN_DISTANCE_M = 10.0  # horizontal, from the first walk's end to the second walk's start
_TRANSITION_DURATION_S = 10.0  # a joined walk has no records during the transition


@dataclass(frozen=True)
class MultiFloorWalk:
    trace: Trace
    times: np.ndarray
    ground_truth: np.ndarray  # (times, 3): floor level, x and y
    source_names: tuple[str, ...] = ()  # the names of the walks that it was joined from


def join_walk_pairs(floors: list[Floor], max_count: int) -> list[MultiFloorWalk]:
    """Join up to `max_count` pairs of walks on adjacent `floors`, using no walk twice.

    Pairs are selected greedily by the distance from the first walk's end to the second's start.
    """
    pairs = []
    for source_floor, target_floor in permutations(floors, 2):
        source_level, target_level = source_floor.level, target_floor.level
        if abs(source_level - target_level) != 1 or not (source_floor.plan and target_floor.plan):
            continue
        if (offset := source_floor.plan.compute_offset(target_floor.plan)) is None:
            continue
        first_waypoints = [walk.waypoints[0] for walk in target_floor.walks]
        start_positions = np.reshape(first_waypoints, (-1, 2)) + offset
        for first_walk in source_floor.walks:
            distances_m = np.linalg.norm(start_positions - first_walk.waypoints[-1], axis=1)
            for index in np.flatnonzero(distances_m < MAX_JOIN_DISTANCE_M):
                distance_m, second_walk = distances_m[index], target_floor.walks[index]
                pairs.append((distance_m, source_level, first_walk, target_level, second_walk))
    pairs.sort(key=lambda pair: pair[0])
    joined_walks, used_names = list[MultiFloorWalk](), set[str]()
    for _, source_level, first_walk, target_level, second_walk in pairs:
        walk_names = {first_walk.name, second_walk.name}
        if len(joined_walks) < max_count and used_names.isdisjoint(walk_names):
            used_names |= walk_names
            joined_walks.append(_join_walks(first_walk, source_level, second_walk, target_level))
    return joined_walks


def _join_walks(
    first_walk: Walk, first_level: int, second_walk: Walk, second_level: int
) -> MultiFloorWalk:
    delay_s = max(first_walk.trace.duration, first_walk.times[-1]) + _TRANSITION_DURATION_S
    levels = np.repeat([first_level, second_level], [len(first_walk.times), len(second_walk.times)])
    return MultiFloorWalk(
        first_walk.trace.concatenate(second_walk.trace, delay_s),
        np.r_[first_walk.times, second_walk.times + delay_s],
        np.c_[levels, np.vstack([first_walk.waypoints, second_walk.waypoints])],
        (first_walk.name, second_walk.name),
    )


def simulate_escalator_walks(walk_count: int) -> list[MultiFloorWalk]:
    """Simulate `walk_count` walks that take an escalator. They are valid only for `sim-mall`."""
    with TemporaryDirectory() as temp_directory:
        building = simulate.write_site("sim-mall", Path(temp_directory))
        levels_by_path = simulate.write_escalator_walks(
            building, Path(temp_directory, "rides"), walk_count
        )
        walks = [(read_trace(path).walk, levels) for path, levels in levels_by_path.items()]
    return [
        MultiFloorWalk(walk.trace, walk.times, np.c_[levels, walk.waypoints])
        for walk, levels in walks
    ]
