"""Result rows of a site of repeated routes, by IPIN's metric."""

from indoorlab.papers.evidence import RouteEvidence
from indoorlab.papers.rows import Result, build_results

_IPIN_QUANTILE = 0.75


def compute_route_scores(evidence: RouteEvidence) -> list[Result]:
    """Return each method's third quartile, mean, floor accuracy and radius coverage."""
    rows = []
    for name, outcome in evidence.methods.items():
        metrics = {
            "third_quartile_m": evidence.compute_quantile(name, _IPIN_QUANTILE),
            "score_m": evidence.compute_score(name),
            "floor_accuracy": evidence.compute_mean(outcome.arrays["floors_off"] == 0),
        }
        if "radius" in outcome.arrays:
            radius_m = outcome.get_metres("radius")
            metrics["coverage"] = evidence.compute_mean(outcome.get_metres("error") <= radius_m)
            metrics["radius_m"] = evidence.compute_mean(radius_m)
        waypoint_count = len(evidence.groups["trace"])
        rows += build_results(evidence.subject, evidence.protocol, name, waypoint_count, metrics)
    return rows
