"""Paired comparisons: our methods and plugin methods against the baselines, and the ablations."""

import numpy as np

from indoorlab.papers.evidence import (
    CsiEvidence,
    Evidence,
    RouteEvidence,
    RssiEvidence,
    SiteEvidence,
)
from indoorlab.papers.ours.methods import ABLATIONS, ROBUST
from indoorlab.papers.ours.route_scores import compute_route_scores
from indoorlab.papers.ours.rssi_scores import compute_rssi_scores
from indoorlab.papers.ours.site_scores import compute_site_scores
from indoorlab.papers.rows import Result, build_results
from indoorlab.traces.builtin_solutions import SYSTEM, SYSTEM_ABLATIONS, SYSTEM_WITHOUT_WAYPOINTS

RATIO_METRICS = {"mhsa-ec": "ratio_to_mhsa_ec", "wknn": "ratio_to_wknn"}  # by baseline
LOSS_METRIC = "loss_m"  # the increase in error when one component is removed


def compute_scores(evidence: Evidence) -> list[Result]:
    """Return the rows of the paired comparisons on `evidence`, and of our trace modes on a site."""
    if isinstance(evidence, SiteEvidence) and not evidence.is_later_days:
        return [
            *_score_plugin_stages(evidence),
            *_score_system_ablations(evidence),
            *compute_site_scores(evidence),
        ]
    if isinstance(evidence, RouteEvidence):
        return compute_route_scores(evidence)
    if isinstance(evidence, RssiEvidence):
        return compute_rssi_scores(evidence)
    if isinstance(evidence, CsiEvidence):
        return [*_score_against_baselines(evidence), *_score_robust_ablations(evidence)]
    return []


def format_difference_metric(baseline: str) -> str:
    """Return the name of the metric for a method's mean error minus that of `baseline`."""
    return f"minus_{baseline.replace('-', '_')}_m"


def compute_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return the ratio of two arrays of paired bootstrap draws, point estimate first.

    A draw is NaN where `denominator` is zero, so a ratio that may be unbounded has no interval.
    """
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _score_against_baselines(evidence: CsiEvidence) -> list[Result]:
    """Compare the mean error of `robust` and of each plugin method with every built-in method's."""
    means = {name: evidence.errors(name).mean() for name in evidence.main_methods}
    builtin_methods = [name for name in means if not evidence[name].record.is_plugin]
    rows = []
    for method, method_mean in means.items():
        if method == ROBUST.name or method not in builtin_methods:
            baseline_means = {name: means[name] for name in builtin_methods if name != method}
            metrics = {
                RATIO_METRICS[name]: compute_ratio(method_mean, baseline_means[name])
                for name in RATIO_METRICS
                if name in baseline_means
            }
            metrics |= {
                format_difference_metric(name): method_mean - baseline_mean
                for name, baseline_mean in baseline_means.items()
            }
            packet_count = len(evidence.captures(method))
            rows += build_results(
                evidence.subject, evidence.protocol, method, packet_count, metrics
            )
    return rows


def _score_robust_ablations(evidence: CsiEvidence) -> list[Result]:
    rows = []
    for method in (method for method in ABLATIONS if method in evidence and ROBUST in evidence):
        metrics = {LOSS_METRIC: evidence.errors(method).mean() - evidence.errors(ROBUST).mean()}
        packet_count = len(evidence.captures(method))
        rows += build_results(
            evidence.subject, evidence.protocol, method.name, packet_count, metrics
        )
    return rows


def _score_system_ablations(site: SiteEvidence) -> list[Result]:
    rows = []
    for solution in (SYSTEM_WITHOUT_WAYPOINTS, *SYSTEM_ABLATIONS):
        if solution in site and SYSTEM in site:
            metrics = {LOSS_METRIC: site.score(solution) - site.score(SYSTEM)}
            rows += build_results(
                site.subject, site.protocol, solution.name, len(site.trace), metrics
            )
    return rows


def _score_plugin_stages(site: SiteEvidence) -> list[Result]:
    """Return each plugin stage's gain over the same solution without it."""
    rows = []
    for name in site.solutions:
        if counterpart := site[name].record.counterpart:
            metrics = {"gain_m": site.score(counterpart) - site.score(name)}
            rows += build_results(site.subject, site.protocol, name, len(site.trace), metrics)
    return rows
