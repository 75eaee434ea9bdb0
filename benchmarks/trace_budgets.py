"""Measures how longer training and different seeds change the competition learners' errors.

    python -m benchmarks.trace_budgets results/sites/mall1/floors.json [ENSEMBLE_SIZE]

Only the training walks of fold 0 are used. Each learner has its default settings, is fitted on
three quarters of those walks, and is scored on the scans of the remaining quarter. ENSEMBLE_SIZE is
the number of networks that are averaged.
"""

import sys

import numpy as np
import torch

from indoorlab.core.bootstrap import Sample, summarise_draws
from indoorlab.traces.io.discovery import FOLD_COUNT
from indoorlab.traces.io.site import load_floors
from indoorlab.traces.positioning import boosted_trees, networks
from indoorlab.traces.positioning.scan_table import ScanTable
from indoorlab.traces.radio.scans import build_vocabulary
from indoorlab.traces.stages.base import StudySettings
from indoorlab.traces.stages.validation_split import compute_held_out_mask
from indoorlab.traces.steps.general_model import build_scan_table

BUDGET = StudySettings()
RUNS = {"the study's budget": (1, 0), "twice the training": (2, 0), "other seeds": (1, 1)}


def predict_positions(
    learner: str,
    train_scans: ScanTable,
    validation_scans: ScanTable,
    budget_factor: int,
    seeds: range,
) -> np.ndarray:
    """Return `learner`'s positions for `validation_scans`, in metres with shape (scans, 2).

    `budget_factor` multiplies the tree or epoch count. One network is trained for each of `seeds`.
    """
    if learner == "lightgbm":
        predictions = np.empty_like(validation_scans.positions)
        for floor in np.unique(validation_scans.floor_indices):
            floor_scans = train_scans[train_scans.floor_indices == floor]
            floor_mask = validation_scans.floor_indices == floor
            trees = boosted_trees.BoostedTreesRegressor(
                floor_scans, boosted_trees.Settings(), budget_factor * BUDGET.trees, seeds[0]
            )
            predictions[floor_mask] = trees.predict(validation_scans.vectors[floor_mask])
        return predictions
    ensemble = networks.NetworkEnsemble(
        networks.TrainingData(train_scans),
        learner == "lstm",
        networks.Settings(),
        budget_factor * BUDGET.network_epochs,
        seeds,
    )
    return np.vstack([ensemble.predict(walk.vectors)[1] for walk in validation_scans.iter_walks()])


def main(index_path: str, ensemble_size: int = BUDGET.network_copies) -> None:
    torch.set_num_threads(1)
    floors = [floor.select_folds(range(1, FOLD_COUNT)) for floor in load_floors(index_path)]
    walks = [
        (floor_index, walk) for floor_index, floor in enumerate(floors) for walk in floor.walks
    ]
    scans = build_scan_table(walks, build_vocabulary([walk.trace for _, walk in walks]))
    floor_walk_indices = (
        scans.walk_indices[scans.floor_indices == floor_index] for floor_index in range(len(floors))
    )
    held_out_mask = np.concatenate(list(map(compute_held_out_mask, floor_walk_indices)))
    train_scans, validation_scans = scans[~held_out_mask], scans[held_out_mask]
    for learner in ("lightgbm", "mlp", "lstm"):
        errors = {}
        for run, (budget_factor, seed) in RUNS.items():
            seeds = range(seed * ensemble_size, (seed + 1) * ensemble_size)
            predictions = predict_positions(
                learner, train_scans, validation_scans, budget_factor, seeds
            )
            scan_errors = np.linalg.norm(predictions - validation_scans.positions, axis=1)
            errors[run] = Sample(scan_errors, validation_scans.walk_indices).mean()
            difference = "{:+.2f} [{:+.2f}, {:+.2f}]".format(
                *summarise_draws(errors[run] - errors["the study's budget"])
            )
            print(f"{learner:9}{run:20}{errors[run][0]:6.2f} m  {difference}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
