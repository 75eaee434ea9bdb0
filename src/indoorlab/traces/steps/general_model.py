"""Workflow step: compares one MLP for several sites with one MLP per site, on the same scans."""

import numpy as np
from scipy import sparse

from indoorlab.core import serialization
from indoorlab.core.serialization import Arrays
from indoorlab.traces.builtin_solutions import GENERAL_MLP, MLP_PER_SITE, MLP_PER_SITE_CONTROL
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.discovery import FOLD_COUNT, assign_fold
from indoorlab.traces.io.site import Floor, load_floors
from indoorlab.traces.positioning.networks import NetworkEnsemble, Settings, TrainingData
from indoorlab.traces.positioning.scan_table import ScanTable
from indoorlab.traces.radio.scans import Readings, build_vocabulary
from indoorlab.traces.trace import Walk

SEED_COUNT = 2  # with five folds, this gives the ten training runs that a verdict needs


def compare_site_models(index_paths: list[str], epochs: int, predictions_path: str) -> None:
    """Cross-validate the general and per-site MLPs, and write both to `predictions_path`.

    `index_paths` has the index file of each parsed site. Each network is trained for `epochs`. The
    per-site MLPs are trained again under other seeds, as a null control. The file has an array
    `METHOD/WALK` of the shape (seeds, waypoints, 3).
    """
    sites = list(map(load_floors, index_paths))
    all_floors = [floor for site_floors in sites for floor in site_floors]
    arrays: Arrays = {}
    for fold in range(FOLD_COUNT):
        arrays |= serialization.add_prefix(GENERAL_MLP, predict_fold(all_floors, fold, epochs))
        for floors in sites:
            arrays |= serialization.add_prefix(MLP_PER_SITE, predict_fold(floors, fold, epochs))
            control = predict_fold(floors, fold, epochs, first_seed=FOLD_COUNT * SEED_COUNT)
            arrays |= serialization.add_prefix(MLP_PER_SITE_CONTROL, control)
    serialization.write_arrays(predictions_path, "prediction file", {}, arrays)


def predict_fold(floors: list[Floor], fold: int, epochs: int, first_seed: int = 0) -> Arrays:
    """Train MLPs for `epochs` on the walks of `floors` outside `fold`, and predict those in it.

    Each fold has `SEED_COUNT` seeds of its own, and fold 0 starts at `first_seed`.

    Returns:
        The floor level, x and y at each waypoint time, (seeds, waypoints, 3), by trace name.
    """
    walks = [
        (floor_index, walk) for floor_index, floor in enumerate(floors) for walk in floor.walks
    ]
    training_walks = [
        (floor_index, walk) for floor_index, walk in walks if assign_fold(walk.name) != fold
    ]
    training_vocabulary = build_vocabulary([walk.trace for _, walk in training_walks])
    seeds = [first_seed + fold * SEED_COUNT + index for index in range(SEED_COUNT)]
    training_data = TrainingData(build_scan_table(training_walks, training_vocabulary))
    networks = [NetworkEnsemble(training_data, False, Settings(), epochs, [seed]) for seed in seeds]
    predictions = {}
    for walk in (walk for _, walk in walks if assign_fold(walk.name) == fold):
        readings = Readings.from_trace(walk.trace, training_vocabulary).ensure_scan()
        vectors, rows = readings.to_vectors(), []
        for network in networks:
            floor_index, fixes = network.predict(vectors)
            levels = np.full(len(walk.times), floors[floor_index].level)
            rows.append(np.c_[levels, Track(readings.scan_times, fixes).interpolate(walk.times)])
        predictions[walk.name] = np.array(rows)
    return predictions


def build_scan_table(walks: list[tuple[int, Walk]], vocabulary: np.ndarray) -> ScanTable:
    """Return the scans of `walks`, which are (floor index, walk) pairs, over `vocabulary`.

    Each scan's position is interpolated linearly in time between the waypoints.
    """
    walk_readings = [Readings.from_trace(walk.trace, vocabulary) for _, walk in walks]
    vectors = [sparse.csr_array(readings.to_vectors()) for readings in walk_readings]
    positions = [
        Track(walk.times, walk.waypoints).interpolate(readings.scan_times)
        for (_, walk), readings in zip(walks, walk_readings, strict=True)
    ]
    scan_counts = [len(readings.scan_times) for readings in walk_readings]
    return ScanTable(
        sparse.vstack(vectors, format="csr"),
        np.vstack(positions),
        np.repeat([floor_index for floor_index, _ in walks], scan_counts),
        np.arange(len(walks)).repeat(scan_counts),
    )
