"""Four-packet CSI outcomes whose claim statistics can be calculated manually."""

import numpy as np

from indoorlab.papers.registry import compute_results, find_papers
from indoorlab.papers.results.outcomes import (
    DatasetInfo,
    MethodRecord,
    Outcome,
    Outcomes,
    ProtocolOutcomes,
    quantise_lengths,
)

METHOD_ERRORS = {
    "mhsa-ec": [0, 1, 1, 2],  # mean 1, standard deviation sqrt(1/2)
    "mhsa": [1, 1, 2, 4],  # mean 2; one error exceeds 3/4 of the 4 m extent
    "mhsa-ec-1-sum": [2.5] * 4,
    "mhsa-ec-2-sum": [1.75] * 4,
    "mhsa-ec-4-sum": [1.25] * 4,
    "mhsa-ec-3-concat": [1.6] * 4,
    "mhsa-ec-standardised": [0.7] * 4,
    "mhsa-ec-after-min-max": [2.2] * 4,
    "cnn1d": [3.5] * 4,
    "confi": [0, 0, 5, 5],  # mean 2.5, standard deviation 2.5
}


def make_csi_outcomes(
    errors=METHOD_ERRORS,
    origin="measured",
    link_count=3,
    run_count=10,
    name="room",
    protocol="later-sessions",
    **dataset_fields,
):
    """Return outcomes in which each packet is a capture. `errors` has the packets by method."""
    methods = {
        method: Outcome(
            MethodRecord(method, run_count=run_count),
            {"error": quantise_lengths(np.array([values], float), method)},
        )
        for method, values in errors.items()
    }
    capture_indices = np.arange(len(next(iter(errors.values()))))
    protocols = {protocol: ProtocolOutcomes({"capture": capture_indices}, methods)}
    facts = {"extent_m": 4.0, "spacing_m": 0.5, "links": link_count}
    draws = {"far_correlation": np.full(3, 0.3), "far_correlation_by_chance": np.full(3, 0.1)}
    return Outcomes(DatasetInfo(name, "csi", origin, **dataset_fields), protocols, facts, draws)


def compute_verdict_rows(outcomes, metric="claim"):
    rows = compute_results([outcomes], find_papers())
    dataset_rows = (
        row for row in rows if row.metric == metric and row.dataset == outcomes.subject.name
    )
    return {row.method.partition("/")[2]: row for row in dataset_rows}
