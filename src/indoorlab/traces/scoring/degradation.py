"""The experiment of the competition paper's Finding 4: its pipeline with degraded inputs.

The errors of either the positioner or the tracker are scaled up. That is exact only at waypoints,
where the ground truth is known. The experiment therefore runs during scoring, and fuses at the
waypoints only, as in the paper's Equation 2.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from indoorlab.traces.fusion import least_squares
from indoorlab.traces.fusion.map_constraints import CANDIDATE_SNAPPERS, constrain_to_corridors
from indoorlab.traces.inertial.dead_reckoning import Track
from indoorlab.traces.io.discovery import assign_fold
from indoorlab.traces.io.site import Floor
from indoorlab.traces.maps.floor_plan import FloorPlan
from indoorlab.traces.trace import Walk

# The factors on the positioner's and the tracker's errors, by variant. According to the paper, the
# organisers' dead reckoning has about twice the error of the learned trackers.
ERROR_SCALES = {"intact": (1, 1), "positioning-doubled": (2, 1), "tracking-doubled": (1, 2)}
_STIFFNESSES = (3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10_000.0)


@dataclass(frozen=True)
class _WalkProblem:
    walk: Walk
    waypoint_slice: slice  # its rows in the arrays of all waypoints
    fold: int
    plan: FloorPlan | None
    landmarks: KDTree | None  # the other folds' waypoints on its floor, if there are any
    chains: list[least_squares.ChainWeights]  # one for each of _STIFFNESSES


def compute_degraded_errors(
    walks: Sequence[tuple[Floor, Walk]], fixes: np.ndarray, track: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the error in metres at each waypoint, for each variant in `ERROR_SCALES`.

    `fixes` and `track` are the positioner's and the tracker's outputs at the waypoints of `walks`,
    with the shape (waypoints, 2).
    """
    problems = list(_iter_problems(walks))
    truth = np.vstack([walk.waypoints for _, walk in walks])
    errors = {}
    for name, (fix_scale, track_scale) in ERROR_SCALES.items():
        degraded_inputs = truth + fix_scale * (fixes - truth), truth + track_scale * (track - truth)
        errors[name] = np.linalg.norm(_run_pipeline(problems, *degraded_inputs) - truth, axis=1)
    return errors


def _iter_problems(walks: Sequence[tuple[Floor, Walk]]) -> Iterator[_WalkProblem]:
    landmarks: dict[tuple[str, int], KDTree | None] = {}
    start, gapless_track = 0, Track(np.empty(0), np.empty((0, 2)))
    for floor, walk in walks:
        fold, waypoint_slice = assign_fold(walk.name), slice(start, start + len(walk.times))
        if (floor.name, fold) not in landmarks:
            training_waypoints = [
                training_walk.waypoints
                for training_walk in floor.walks
                if assign_fold(training_walk.name) != fold
            ]
            tree = (
                KDTree(np.unique(np.vstack(training_waypoints), axis=0))
                if training_waypoints
                else None
            )
            landmarks[floor.name, fold] = tree
        chains = [
            least_squares.ChainWeights.from_track(gapless_track, walk.times, stiffness)
            for stiffness in _STIFFNESSES
        ]
        yield _WalkProblem(
            walk, waypoint_slice, fold, floor.plan, landmarks[floor.name, fold], chains
        )
        start = waypoint_slice.stop


def _run_pipeline(problems: list[_WalkProblem], fixes: np.ndarray, track: np.ndarray) -> np.ndarray:
    """Apply Equation 2, the floor plan and snapping, with settings selected for these inputs."""
    fused_paths = []
    for problem in problems:
        walk_fixes = fixes[problem.waypoint_slice]
        displacements = np.diff(track[problem.waypoint_slice], axis=0)
        fused_paths.append(
            [
                least_squares.solve_least_squares(
                    walk_fixes, displacements, chain.alpha, chain.beta
                )
                for chain in problem.chains
            ]
        )
    snapped_paths = []
    for problem, paths, best_index in zip(
        problems, fused_paths, _select_settings_out_of_fold(problems, fused_paths), strict=True
    ):
        chain, landmarks = problem.chains[best_index], problem.landmarks
        path = (
            constrain_to_corridors(paths[best_index], chain, problem.plan)
            if problem.plan
            else paths[best_index]
        )
        snapped_paths.append(
            [
                snap_path(path, chain, landmarks) if landmarks else path
                for snap_path in CANDIDATE_SNAPPERS
            ]
        )
    selections = zip(
        snapped_paths, _select_settings_out_of_fold(problems, snapped_paths), strict=True
    )
    return np.vstack([paths[best_index] for paths, best_index in selections])


def _select_settings_out_of_fold(
    problems: list[_WalkProblem], paths: list[list[np.ndarray]]
) -> list[int]:
    """Return, for each walk, the index of the setting with the lowest error on the other folds."""
    walk_residuals = (
        np.array(candidate_paths) - problem.walk.waypoints
        for problem, candidate_paths in zip(problems, paths, strict=True)
    )
    errors = np.array(
        [np.linalg.norm(residuals, axis=2).sum(axis=1) for residuals in walk_residuals]
    )
    folds = np.array([problem.fold for problem in problems])
    best_index_by_fold = {
        fold: int(errors[folds != fold].sum(axis=0).argmin()) for fold in set(folds)
    }
    return [best_index_by_fold[fold] for fold in folds]
