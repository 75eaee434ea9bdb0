"""The paper's analyses of its teams, applied to our ranked solutions.

"Draws" are bootstrap draws of a statistic, with its point estimate first.
"""

import numpy as np

from indoorlab.core.bootstrap import Sample, compute_correlation, compute_minimum_draws
from indoorlab.papers.competition import solutions
from indoorlab.papers.evidence import PASSAGE_TYPES, SiteEvidence
from indoorlab.traces.builtin_solutions import PAPER_PIPELINE, RADIO_MAP
from indoorlab.traces.solution import Solution

LARGE_ERROR_M = 9.0
THIRDS = ("front", "middle", "rear")
COMPETITION_LENGTHS_M = (40, 150)  # covers over 80% of the competition's test traces

KNN, KNN_FLOOR, MLP, LSTM = map(Solution, ("knn", "knn-floor", "mlp", "lstm"))
FLOOR_ESTIMATORS = (KNN_FLOOR, MLP, LSTM)
TRACKED_KNN = Solution("knn", "learned")
ENSEMBLE = Solution("ensemble", "learned")
ENSEMBLE_MEMBERS = tuple(Solution(name, "learned") for name in ("knn", "lightgbm", "mlp", "lstm"))
# For each module, the solutions without it and the solution with it. Its gain is the best score of
# the former minus the score of the latter. The keys are method names in results.csv.
MODULES: dict[str, tuple[tuple[Solution, ...], Solution]] = {
    "ensembling": (ENSEMBLE_MEMBERS, ENSEMBLE),
    "positioning with tracking": ((KNN,), TRACKED_KNN),
    "snapping to landmarks": ((Solution("ensemble", "learned", ("plan",)),), PAPER_PIPELINE),
    "device identification": ((TRACKED_KNN,), Solution("knn", "learned", ("device",))),
    "floor plan": ((TRACKED_KNN,), Solution("knn", "learned", ("plan",))),
    "Kalman smoother": ((TRACKED_KNN,), solutions.KALMAN),
    "online training": ((TRACKED_KNN,), Solution("knn", "learned", ("retrain",))),
    "beacons": ((KNN,), Solution("knn-ble")),
    "magnetic field in kNN": ((Solution("knn-ble"),), Solution("knn-magnetic")),
}
_MULTI_SIGNAL_POSITIONERS = ("knn-ble", "knn-magnetic", RADIO_MAP.positioner)


def compute_gains_by_baseline(site: SiteEvidence, module: str) -> np.ndarray:
    """Return the score reduction in metres from `module`, with the shape (baselines, draws)."""
    baselines, solution = MODULES[module]
    return np.array([site.score(baseline) for baseline in baselines]) - site.score(solution)


def compute_module_gain(site: SiteEvidence, module: str) -> np.ndarray:
    """Return draws of the score reduction, in metres, from `module`, a key of `MODULES`."""
    return compute_minimum_draws(compute_gains_by_baseline(site, module))


def get_competition_length_mask(site: SiteEvidence) -> np.ndarray:
    """Return a mask of the waypoints whose trace length is within `COMPETITION_LENGTHS_M`.

    The stored lengths are rounded down, so the upper limit is exclusive.
    """
    min_length_m, max_length_m = COMPETITION_LENGTHS_M
    return (site.groups["length_m"] >= min_length_m) & (site.groups["length_m"] < max_length_m)


def compute_degraded_error(
    site: SiteEvidence, variant: str, mask: np.ndarray | None = None
) -> np.ndarray:
    """Return draws of the pipeline's mean error in one variant of Finding 4's experiment.

    `variant` is a key of `degradation.ERROR_SCALES`, and `mask` selects waypoints.
    """
    return site.mean(site[PAPER_PIPELINE].get_metres(variant), mask)


def average_solution_errors(site: SiteEvidence, relative: bool = False) -> np.ndarray:
    """Return each waypoint's error in metres, averaged over the ranked solutions.

    If `relative`, each trace's start is first aligned with the ground truth.
    """
    return np.mean(
        [site.errors(solution, relative) for solution in solutions.RANKED_SOLUTIONS], axis=0
    )


def compute_factor_correlations(site: SiteEvidence) -> dict[str, np.ndarray]:
    """Return draws of each Table 2 factor's correlation with the score, across the solutions."""
    ranked_solutions = solutions.RANKED_SOLUTIONS
    scores = np.array([site.score(solution) for solution in ranked_solutions])  # (solutions, draws)
    factors = {
        "input type": [
            [solution.positioner in _MULTI_SIGNAL_POSITIONERS] for solution in ranked_solutions
        ],
        "positioning error": [
            site.score(Solution(solution.positioner)) for solution in ranked_solutions
        ],
        "tracking error": [site.segment_error(solution.tracker) for solution in ranked_solutions],
        "optimisation method": [[bool(solution.refiners)] for solution in ranked_solutions],
    }
    return {
        name: compute_correlation(np.array(factor_values, float), scores)
        for name, factor_values in factors.items()
    }


def classify_trace_zones(site: SiteEvidence) -> dict[str, np.ndarray]:
    """Return a mask of traces for each zone type.

    As in the paper, a trace has a zone type if over half of its waypoints have it.
    """
    majority_masks = {
        zone_type: site.per_trace(site.groups["passage"] == PASSAGE_TYPES.index(zone_type)) > 0.5
        for zone_type in ("dead end", "corner")
    }
    return majority_masks | {"other": ~majority_masks["dead end"] & ~majority_masks["corner"]}


def get_large_error_mask(site: SiteEvidence) -> np.ndarray:
    """Return a mask of the traces whose mean error over the solutions exceeds `LARGE_ERROR_M`."""
    return site.per_trace(average_solution_errors(site)) > LARGE_ERROR_M


def compute_trace_fraction(
    site: SiteEvidence, trace_mask: np.ndarray, mask: np.ndarray | None = None
) -> np.ndarray:
    """Return draws of the fraction of traces in `trace_mask`, among those that `mask` selects."""
    fold_indices = site.groups["fold"][site.step == 0]
    return Sample(trace_mask, np.arange(len(trace_mask)), fold=fold_indices).mean(mask)


def classify_waypoint_zones(site: SiteEvidence) -> dict[str, np.ndarray]:
    """Return a mask of waypoints for each zone type. Atrium takes precedence over dead end."""
    atrium_mask = site.groups["atrium"]
    dead_end_mask = (site.groups["passage"] == PASSAGE_TYPES.index("dead end")) & ~atrium_mask
    return {
        "atrium": atrium_mask,
        "dead end": dead_end_mask,
        "other": ~atrium_mask & ~dead_end_mask,
    }


def count_floor_errors(site: SiteEvidence) -> np.ndarray:
    """Return, for each waypoint, how many of `FLOOR_ESTIMATORS` estimate a wrong floor."""
    return np.sum([site.wrong_floor(solution) for solution in FLOOR_ESTIMATORS], axis=0)
