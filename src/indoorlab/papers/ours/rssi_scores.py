"""Result rows of an RSSI dataset: each method's errors, and our model against the baselines."""

from indoorlab.papers.claims import compute_relative_reduction
from indoorlab.papers.evidence import RssiEvidence
from indoorlab.papers.rows import Result, build_results
from indoorlab.rssi.models import DEFAULT_MODEL, REGISTRY

RATIO_METRIC = "ratio_to_wknn"


def compute_rssi_scores(evidence: RssiEvidence) -> list[Result]:
    """Return the rows of every method, with paired differences for the default model."""
    rows, scan_count = [], len(evidence.groups["cluster"])
    for method, outcome in evidence.methods.items():
        metrics = {"mean_m": evidence.compute_mean_error(method)}
        if evidence.has_several_floors:
            metrics["floor_accuracy"] = evidence.compute_floor_accuracy(method)
        if "radius" in outcome.arrays:
            coverage_mask = outcome.arrays["error"] <= outcome.arrays["radius"]
            metrics["coverage"] = evidence.compute_mean(method, coverage_mask)
            metrics["radius_m"] = evidence.compute_mean(method, outcome.get_metres("radius"))
        if method == DEFAULT_MODEL:
            mean_error = metrics["mean_m"]
            reduction = compute_relative_reduction(mean_error, evidence.compute_mean_error("wknn"))
            metrics[RATIO_METRIC] = 1 - reduction
            for baseline in REGISTRY.baseline_names:
                metrics[f"minus_{baseline}_m"] = mean_error - evidence.compute_mean_error(baseline)
        rows += build_results(evidence.subject, evidence.protocol, method, scan_count, metrics)
    return rows
