"""Calibrates the search's error radius and magnetic weight on held-out walks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from indoorlab.traces.estimate import compute_coverage_bound
from indoorlab.traces.search.forward_backward import Lattice
from indoorlab.traces.search.settings import SearchSettings
from indoorlab.traces.trace import Walk

_PRIOR_WAYPOINT_COUNT = 10  # the weight of the default scale, in pseudo-observations
MAX_ERROR_M = 10.0  # errors are clipped, so that one diverged walk cannot select the settings


def calibrate_search(
    candidates: Sequence[SearchSettings], walk_lattices: Iterable[tuple[Lattice, Walk]]
) -> tuple[SearchSettings, float]:
    """Select the most accurate of `candidates`, and fit its radius scale.

    At that scale, `COVERAGE` of a new walk's positions are within the radius. An empirical scale
    below the candidate's own is shrunk towards it. Each of `walk_lattices` is a walk with a lattice
    from maps and a tracker that exclude it.

    Returns:
        The calibrated settings, and their mean error on the walks in metres.
    """
    walk_results = [  # each is (candidates, 2, waypoints)
        np.array([_compute_errors_and_radii(lattice, walk, settings) for settings in candidates])
        for lattice, walk in walk_lattices
    ]
    errors = np.concatenate(walk_results, axis=2)[:, 0]
    best_index = int(errors.clip(max=MAX_ERROR_M).mean(axis=1).argmin())
    empirical_scale = compute_coverage_bound(
        [result[best_index, 0] / result[best_index, 1] for result in walk_results]
    )
    shrunk_scale = np.average(
        [empirical_scale, candidates[best_index].radius_scale],
        weights=[errors.shape[1], _PRIOR_WAYPOINT_COUNT],
    )
    settings = replace(
        candidates[best_index], radius_scale=max(empirical_scale, float(shrunk_scale))
    )
    return settings, float(errors[best_index].mean())


def _compute_errors_and_radii(
    lattice: Lattice, walk: Walk, settings: SearchSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Return the error and the unscaled radius at each waypoint of `walk`, in metres."""
    beliefs = lattice.compute_marginals(*lattice.compute_potentials(settings.weights))
    positions, raw_radius_m = lattice.decode_positions(beliefs, walk.times)
    return np.linalg.norm(positions - walk.waypoints, axis=1), raw_radius_m
