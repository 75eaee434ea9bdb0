"""Result rows of our live and whole-walk modes: errors, radius coverage and multi-floor walks."""

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.bootstrap import Sample
from indoorlab.core.protocols import Protocol
from indoorlab.papers.evidence import SiteEvidence
from indoorlab.papers.results.outcomes import Outcome
from indoorlab.papers.rows import Result, build_results
from indoorlab.traces.builtin_solutions import CAUSAL
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M

_WARMUP_S = 30
# Pairs of recorded walks on two floors joined into one, and simulated walks on escalators.
MULTI_FLOOR_WALK_TYPES = (Protocol.JOINED, Protocol.ESCALATORS)


def compute_site_scores(site: SiteEvidence) -> list[Result]:
    """Return the single-floor and multi-floor rows of each solution that predicts a radius."""
    rows = []
    for name in site.solutions:
        if "radius" in site[name].arrays:
            rows += _score_single_floor_walks(site, name)
            for walk_type in MULTI_FLOOR_WALK_TYPES:
                rows += _score_multi_floor_walks(site, name, walk_type)
    return rows


def _score_single_floor_walks(site: SiteEvidence, name: str) -> list[Result]:
    """Score solution `name` from each walk's first scan, and after the warm-up period.

    The live mode has no estimate before the first scan. The whole-walk modes are scored on the same
    waypoints, for comparison.
    """
    after_scan_mask, radius_m = site.groups["heard"], site[name].get_metres("radius")
    subset_masks = {
        Protocol.FROM_FIRST_SCAN: after_scan_mask,
        Protocol.AFTER_30_S: after_scan_mask & (site.groups["time_s"] >= _WARMUP_S),
    }
    rows = []
    for subset, mask in subset_masks.items():
        if mask.any():
            metrics = {
                "score_m": site.score(name, mask),
                "floor_accuracy": site.mean(~site.wrong_floor(name), mask),
                "coverage": site.mean(site.errors(name) <= radius_m, mask),
                "radius_m": site.mean(radius_m, mask),
            }
            rows += build_results(site.subject, subset, name, int(mask.sum()), metrics)
    return rows


def _score_multi_floor_walks(site: SiteEvidence, name: str, walk_type: Protocol) -> list[Result]:
    """Score solution `name` on walks of `walk_type`, and joined walks also against their parts."""
    arrays = serialization.extract_prefixed(walk_type, site[name].arrays)
    outcome = Outcome(site[name].record, arrays)
    if not outcome.arrays:
        return []
    # For joined walks, each waypoint's index among those of the single-floor walks.
    source_row_indices = outcome.arrays.get("row_apart")
    # Whether joined or separate, the live mode is scored only after the source walk's first scan.
    after_scan_mask = (
        outcome.arrays["heard"]
        if source_row_indices is None
        else site.groups["heard"][source_row_indices]
    )
    mask = after_scan_mask | (name != CAUSAL.name)

    fold_indices = None if source_row_indices is None else site.groups["fold"][source_row_indices]

    def compute_mean(values: np.ndarray) -> np.ndarray:
        return Sample(values, outcome.arrays["trace"], fold=fold_indices).mean(mask)

    metrics = {
        "score_m": compute_mean(_compute_penalised_errors(outcome)),
        "floor_accuracy": compute_mean(outcome.arrays["floors_off"] == 0),
    }
    if source_row_indices is not None:
        metrics["apart_m"] = compute_mean(_compute_penalised_errors(site[name])[source_row_indices])
        metrics["minus_apart_m"] = metrics["score_m"] - metrics["apart_m"]
    return build_results(site.subject, walk_type, name, mask.sum(), metrics)


def _compute_penalised_errors(outcome: Outcome) -> np.ndarray:
    """Return each waypoint's error plus its floor penalty, in metres."""
    return outcome.get_metres("error") + FLOOR_PENALTY_M * outcome.arrays["floors_off"]
