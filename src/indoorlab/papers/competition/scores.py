"""The rows of results.csv for a site: solution scores and the competition paper's analyses."""

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.papers.competition import solutions, statistics
from indoorlab.papers.evidence import Evidence, SiteEvidence
from indoorlab.papers.rows import Result, build_results

# Folds 0 and 1 guided the design, so the other folds are also scored separately.
HELD_OUT_FOLDS = (2, 3, 4)
# With traces sorted by name, these 3 of every 20 emulate the public leaderboard's 15%.
PUBLIC_RANKS_MOD_20 = (0, 7, 14)


def compute_scores(site: Evidence) -> list[Result]:
    """Return the result rows of `site`. Pooled sites get only scores, and CSI datasets no rows."""
    if not isinstance(site, SiteEvidence):
        return []
    if site.is_later_days:
        return _score_later_days(site)
    if site.subject.kind == "pooled":
        return [
            row
            for solution in site.solutions
            for row in _build_rows(site, solution, score_m=site.score(solution))
        ]
    scorers = (
        _score_methods,
        _score_subsets,
        _score_long_traces,
        _score_degradation,
        _score_analyses,
        _score_zones,
    )
    return [row for scorer in scorers for row in scorer(site)]


def _build_rows(
    site: SiteEvidence,
    method: str,
    sample_count: int | np.integer | None = None,
    protocol: str = "",
    **metrics: float | np.ndarray,
) -> list[Result]:
    """Return a row per metric, by default under the site's protocol and over all waypoints."""
    scored_count = len(site.trace) if sample_count is None else int(sample_count)
    return build_results(site.subject, protocol or site.protocol, method, scored_count, metrics)


def _score_methods(site: SiteEvidence) -> list[Result]:
    """Score every solution and tracker on all waypoints."""
    rows = []
    for name in sorted(site.solutions):
        rows += _build_rows(
            site,
            name,
            score_m=site.score(name),
            mean_m=site.mean(site.errors(name)),
            relative_m=site.mean(site.errors(name, relative=True)),
            floor_accuracy=site.mean(~site.wrong_floor(name)),
        )
    for name in site.trackers:
        rows += _build_rows(site, name, (site.step > 0).sum(), segment_m=site.segment_error(name))
    return rows


def _score_later_days(site: SiteEvidence) -> list[Result]:
    """Score every solution on the later days, with the fraction of waypoints that were surveyed."""
    rows = []
    for name in sorted(site.solutions):
        floor_accuracy = site.mean(~site.wrong_floor(name))
        rows += _build_rows(site, name, score_m=site.score(name), floor_accuracy=floor_accuracy)
    return rows + _build_rows(site, "data", visited_share=float(site.groups["visited"].mean()))


def _score_subsets(site: SiteEvidence) -> list[Result]:
    """Score the ranked solutions on the public, private and held-out subsets of the traces."""
    public_mask = np.isin(site.groups["name_rank"] % 20, PUBLIC_RANKS_MOD_20)
    subset_masks = {
        Protocol.PUBLIC: public_mask,
        Protocol.PRIVATE: ~public_mask,
        Protocol.FOLDS_2_TO_4: np.isin(site.groups["fold"], HELD_OUT_FOLDS),
    }
    rows = []
    for subset, mask in subset_masks.items():
        for solution in solutions.RANKED_SOLUTIONS:
            score = site.score(solution, mask)
            rows += _build_rows(site, solution.name, mask.sum(), subset, score_m=score)
    return rows


def _score_long_traces(site: SiteEvidence) -> list[Result]:
    """Score every solution on the traces that are as long as the competition's test traces."""
    mask = statistics.get_competition_length_mask(site)
    if not mask.any():
        return []
    rows = []
    for name in sorted(site.solutions):
        rows += _build_rows(
            site, name, mask.sum(), Protocol.LONG_TRACES, score_m=site.score(name, mask)
        )
    trace_count = len(np.unique(site.trace[mask]))
    return rows + _build_rows(
        site, "data", 0, Protocol.LONG_TRACES, traces=trace_count, waypoints=mask.sum()
    )


def _score_degradation(site: SiteEvidence) -> list[Result]:
    """Score the variants of the paper's pipeline with doubled positioning or tracking errors."""
    # This import loads scipy.signal, and planning a run imports this module.
    from indoorlab.traces.scoring.degradation import ERROR_SCALES

    subset_masks = {
        site.protocol: np.ones(len(site.trace), bool),
        Protocol.LONG_TRACES: statistics.get_competition_length_mask(site),
    }
    rows = []
    for subset, mask in subset_masks.items():
        intact_error = statistics.compute_degraded_error(site, "intact", mask)
        for variant in ERROR_SCALES if mask.any() else ():
            error = statistics.compute_degraded_error(site, variant, mask)
            rows += _build_rows(
                site, variant, mask.sum(), subset, mean_m=error, loss_m=error - intact_error
            )
    return rows


def _score_analyses(site: SiteEvidence) -> list[Result]:
    """Return the factor correlations (Table 2), module gains (Table 3) and thirds (Figure 7)."""
    rows = []
    for factor, draws in statistics.compute_factor_correlations(site).items():
        rows += _build_rows(site, factor, len(solutions.RANKED_SOLUTIONS), correlation=draws)
    for module in statistics.MODULES:
        rows += _build_rows(site, module, gain_m=statistics.compute_module_gain(site, module))
    for index, third in enumerate(statistics.THIRDS):
        mask = site.third == index
        final_error, relative_error = (
            site.mean(statistics.average_solution_errors(site, is_relative), mask)
            for is_relative in (False, True)
        )
        rows += _build_rows(site, third, mask.sum(), mean_m=final_error, relative_m=relative_error)
    return rows


def _score_zones(site: SiteEvidence) -> list[Result]:
    """Return each zone type's fraction of the errors (Tables 4 and 5), and its base rate."""
    large_error_mask = statistics.get_large_error_mask(site)
    floor_error_counts = statistics.count_floor_errors(site)
    trace_count = len(large_error_mask)
    rows = []
    for zone_type, trace_mask in statistics.classify_trace_zones(site).items():
        fraction = statistics.compute_trace_fraction(site, trace_mask, large_error_mask)
        base_rate = float(trace_mask.mean())
        rows += _build_rows(site, zone_type, large_error_mask.sum(), large_error_share=fraction)
        rows += _build_rows(site, zone_type, trace_count, "data", trace_share=base_rate)
    for zone_type, waypoint_mask in statistics.classify_waypoint_zones(site).items():
        fraction = site.mean(waypoint_mask, floor_error_counts)
        base_rate = float(waypoint_mask.mean())
        rows += _build_rows(site, zone_type, floor_error_counts.sum(), floor_error_share=fraction)
        rows += _build_rows(site, zone_type, protocol="data", waypoint_share=base_rate)
    rows += _build_rows(site, "data", 0, "data", traces=trace_count, waypoints=len(site.trace))
    return rows
