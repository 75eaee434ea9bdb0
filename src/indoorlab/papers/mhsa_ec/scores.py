"""The error metrics of every CSI method, and the numbers that the paper publishes."""

import csv
from pathlib import Path

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.papers.evidence import CsiEvidence, Evidence
from indoorlab.papers.mhsa_ec.methods import CONFI, MHSA_EC
from indoorlab.papers.rows import Result, build_results

_PUBLISHED_METRICS = ("mean_m", "std_m", "max_m", "parameters_millions")
# Metric names by outcome array name. These arrays hold one mean per seed and capture.
_FRACTION_METRICS = {"right_point": "accuracy", "covered": "coverage"}
_LENGTH_METRICS = {"best": "mean_best_m", "centroid": "mean_centroid_m", "radius": "radius_m"}


def compute_scores(evidence: Evidence) -> list[Result]:
    """Return the metrics of every method in `evidence`, or no rows if it is not a CSI dataset.

    Under the headline protocol, the dataset's own statistics are included.
    """
    if not isinstance(evidence, CsiEvidence):
        return []
    rows = []
    for method in evidence.methods:
        packet_count, metrics = len(evidence.captures(method)), _compute_metrics(evidence, method)
        rows += build_results(evidence.subject, evidence.protocol, method, packet_count, metrics)
    if evidence.is_headline:
        rows += build_results(evidence.subject, "data", "data", 0, evidence.outcomes.facts)
    return rows


def _compute_metrics(evidence: CsiEvidence, method: str) -> dict[str, float | np.ndarray]:
    """Return the metrics of `method` by name, as bootstrap draws for those with an interval."""
    outcome, errors = evidence[method], evidence.errors(method)
    metrics: dict[str, float | np.ndarray] = {
        "mean_m": errors.mean(),
        "std_m": errors.std(),
        "rmse_m": errors.rms(),
        "median_m": errors.quantile(0.5),
        "p90_m": errors.quantile(0.9),
        "max_m": float(errors.values.max(axis=1).mean()),
        "mismatch_rate": evidence.mismatches(method).mean(),
    }
    if evidence.has_cell_errors:
        cell_errors = evidence.get_reference_errors(method)
        metrics["cell_mean_m"], metrics["cell_std_m"] = cell_errors.mean(), cell_errors.std()
        metrics["cell_max_m"] = float(cell_errors.values.max(axis=1).mean())
    if "window_cell_error" in outcome.arrays:
        window_errors = evidence.sample(method, outcome.get_metres("window_cell_error"), True)
        metrics["window_cell_mean_m"] = window_errors.mean()
    for name in outcome.arrays:
        if name in _FRACTION_METRICS:
            metrics[_FRACTION_METRICS[name]] = evidence.over_captures(
                method, outcome.arrays[name], is_fraction=True
            )
        elif name in _LENGTH_METRICS:
            capture_means_m = outcome.get_metres(name)
            metrics[_LENGTH_METRICS[name]] = evidence.over_captures(method, capture_means_m)
    if outcome.record.parameter_count is not None:
        metrics["parameters"] = outcome.record.parameter_count
    if outcome.record.validation_m is not None:
        metrics["validation_m"] = outcome.record.validation_m
    if len(errors.values) > 1:
        metrics["seed_sd_m"] = float(errors.values.mean(axis=1).std(ddof=1))
    return metrics | {
        "seeds": len(errors.values),
        "runs": outcome.record.run_count,
        "captures": len(np.unique(evidence.captures(method))),
        "clusters": len(np.unique(errors.cluster)),
    }


def load_published_results() -> list[Result]:
    """Return the paper's values, and its relative gains over ConFi recomputed from them."""
    with Path(__file__).with_name("published.csv").open(encoding="utf-8", newline="") as stream:
        published_values = {
            (row["scene"], row["method"], metric): float(row[metric])
            for row in csv.DictReader(stream)
            for metric in _PUBLISHED_METRICS
            if row[metric]
        }
    rows = [
        Result(f"paper-{scene}", "published", Protocol.RANDOM, method, metric, value)
        for (scene, method, metric), value in published_values.items()
    ]
    for scene in ("lab", "office"):
        for metric, gain_metric in (
            ("mean_m", "mean_gain_over_confi"),
            ("std_m", "std_gain_over_confi"),
        ):
            ratio = (
                published_values[scene, MHSA_EC.name, metric]
                / published_values[scene, CONFI.name, metric]
            )
            row_prefix = (f"paper-{scene}", "recomputed", Protocol.RANDOM, MHSA_EC.name)
            rows.append(Result(*row_prefix, gain_metric, 1 - ratio))
    return rows
