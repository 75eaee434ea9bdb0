"""The paper's claims, paraphrased, each with the statistic that tests it.

An effect size is a relative error reduction, because absolute errors do not transfer from the
authors' rooms to ours. Where the paper reports both of its rooms, the smaller reduction is used.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from indoorlab.core.bootstrap import Sample, widen_resampled_draws
from indoorlab.core.protocols import Protocol
from indoorlab.csi.method import Method
from indoorlab.papers.claims import Claim, Measure, Need, Size, compute_relative_reduction
from indoorlab.papers.evidence import CsiEvidence
from indoorlab.papers.mhsa_ec.methods import (
    CNN,
    CONFI,
    EC_AFTER_MIN_MAX,
    EC_STANDARDISED,
    GRID,
    MHSA,
    MHSA_EC,
    NULL_CONTROL,
)

# With one link, the layer norm makes effective CSI a constant.
SEVERAL_LINKS = Need("several links", lambda evidence: evidence.outcomes.facts["links"] > 1)
# The only public data with the paper's card and tensor shape, and test packets in trained cells.
PAPER_SETTING = Need("the hwild rooms", lambda evidence: evidence.subject.has_cells)
_SATURATED_EXTENT_FRACTION = 0.9  # a larger maximum error is limited by the room, not the model
_WINDOW_ARRAY = "window_cell_error"  # the errors of beliefs averaged over ConFi's window
_CONCAT = GRID[3, "concat"]
_ONE_LAYER, _TWO_LAYERS, _FOUR_LAYERS = (GRID[depth, "sum"] for depth in (1, 2, 4))
_EC_GAIN = 1 - 0.71 / 0.91  # the error reduction in the paper's office; 23% in its laboratory

Statistic = Callable[[Sample], np.ndarray]
CsiClaim = partial(Claim, above=0, primary=PAPER_SETTING)


def _compute_error_pairs(
    evidence: CsiEvidence, method: Method, baselines: list[Method], statistic: Statistic
) -> np.ndarray:
    """Return `statistic` of `method` and of each baseline, with the shape (2, baselines, draws).

    Against ConFi, `method` is scored on the same window of packets, if the outcomes have that.
    """
    pairs = []
    for baseline in baselines:
        errors = evidence.get_reference_errors(method)
        if baseline == CONFI and _WINDOW_ARRAY in evidence[method].arrays:
            errors = evidence.sample(method, evidence[method].get_metres(_WINDOW_ARRAY), True)
        pairs.append((statistic(errors), statistic(evidence.get_reference_errors(baseline))))
    return np.swapaxes(pairs, 0, 1)


def _make_advantage_measure(
    method: Method, *baselines: Method, statistic: Statistic = Sample.mean
) -> Measure:
    """Return a measure of the error of each of `baselines` minus the error of `method`."""

    def compute_advantage(evidence: CsiEvidence) -> np.ndarray:
        errors, baseline_errors = _compute_error_pairs(evidence, method, [*baselines], statistic)
        return baseline_errors - errors

    return compute_advantage


def _make_comparison(
    method: Method,
    *baselines: Method,
    reduction: float,
    reduction_text: str,
    size_baseline: Method | None = None,
    error_statistic: Statistic = Sample.mean,
    **fields: Any,
) -> Claim:
    """Return the claim that `method` has a lower `error_statistic` than all of `baselines`.

    Args:
        method: The method that the paper favours.
        *baselines: The methods that it is compared with.
        reduction: The published relative reduction in the error, as a fraction.
        reduction_text: The description of that reduction in the report.
        size_baseline: The baseline that `reduction` refers to. By default it is the best one.
        error_statistic: The statistic of the errors.
        **fields: Further fields of the `Claim`.
    """
    size_baselines = [size_baseline] if size_baseline else [*baselines]

    def compute_pairs(evidence: CsiEvidence) -> np.ndarray:
        return _compute_error_pairs(evidence, method, size_baselines, error_statistic)

    def compute_reduction(evidence: CsiEvidence) -> np.ndarray:
        errors, baseline_errors = compute_pairs(evidence)
        # A reduction below the survey's resolution cannot be detected on this dataset.
        if reduction * baseline_errors[:, 0].min() < evidence.resolution_m:
            return np.full(2, np.nan)
        return compute_relative_reduction(errors, baseline_errors)

    def check_error_floor(evidence: CsiEvidence) -> str:
        required_error_m = (1 - reduction) * compute_pairs(evidence)[1, :, 0].min()
        if required_error_m >= (floor_m := _get_error_floor_m(evidence)):
            return ""
        return (
            f"The published gain would need an error below the protocol's floor, {floor_m:.2g} m."
        )

    def check_saturation(evidence: CsiEvidence) -> str:
        limit_m = _SATURATED_EXTENT_FRACTION * evidence.outcomes.facts["extent_m"]
        is_saturated = compute_pairs(evidence)[..., 0].min() >= limit_m
        return "Both maximum errors are at the limit that the room sets." if is_saturated else ""

    checks: list[Callable[[CsiEvidence], str]] = []
    if CONFI in baselines:
        checks.append(partial(_check_confi_window, method=method))
    if error_statistic is Sample.mean:
        checks.append(check_error_floor)
    if error_statistic is Sample.max:
        checks.append(check_saturation)
    return CsiClaim(
        measure=_make_advantage_measure(method, *baselines, statistic=error_statistic),
        unit="m",
        size=Size(
            statistic=reduction_text, measure=compute_reduction, at_least=reduction, unit="share"
        ),
        methods=[method, *baselines],
        validity_checks=checks,
        **fields,
    )


def _get_error_floor_m(evidence: CsiEvidence) -> float:
    """Return the lowest mean error that a classifier of the surveyed points can demonstrate."""
    if evidence.protocol == Protocol.UNSURVEYED:  # the true point is not among the classes
        return evidence.outcomes.facts["spacing_m"]
    return evidence.resolution_m


def _check_confi_window(evidence: CsiEvidence, method: Method) -> str:
    """Return a reason if ConFi's window of packets gives it an advantage over `method`."""
    if evidence.protocol == Protocol.RANDOM:
        return "Under the random split, ConFi's window of four packets includes training packets."
    if _WINDOW_ARRAY not in evidence[method].arrays:
        return "ConFi sees four packets for each prediction here, and the other model one."
    return ""


def _check_mismatches_occur(evidence: CsiEvidence) -> str:
    has_mismatches = any(evidence.mismatches(method).values.any() for method in (MHSA, MHSA_EC))
    return "" if has_mismatches else "Neither model makes a distant mismatch."


def _compute_excess_correlation(evidence: CsiEvidence) -> np.ndarray:
    """Return draws of the correlation of distant subcarriers, minus its shuffled baseline."""
    outcomes = evidence.outcomes
    draws = outcomes.draws["far_correlation"] - outcomes.draws["far_correlation_by_chance"]
    # The stored draws resample points. The smallest cluster count is a conservative substitute for
    # the count of those, and for a walking survey it is the number of people.
    cluster_count = min(
        len(np.unique(protocol.groups.get("cluster", protocol.groups["capture"])))
        for name, protocol in outcomes.protocols.items()
        if name != Protocol.LAST_SESSIONS
    )
    return widen_resampled_draws(draws, cluster_count)


CLAIMS = (
    CsiClaim(
        key="far-subcarriers",
        section="3.2",
        words="Subcarriers that are not adjacent are still correlated.",
        statistic="mean absolute correlation of subcarriers more than three apart, minus that of "
        "subcarriers shuffled among the points",
        measure=_compute_excess_correlation,
        headline_only=True,
        exhibits=["mhsa-figure-1"],
    ),
    _make_comparison(
        MHSA_EC,
        _ONE_LAYER,
        key="depth-helps",
        section="4.2.1",
        words="Three attention layers beat one.",
        statistic="mean error at depth 1 minus depth 3 (m)",
        reduction=1 - 0.71 / 1.49,
        reduction_text="the relative reduction in mean error from depth 1 to 3",
        published="1.49 m at depth 1, and 0.71 m at depth 3",
        exhibits=["mhsa-table-2"],
        main=True,
    ),
    _make_comparison(
        MHSA_EC,
        _ONE_LAYER,
        _TWO_LAYERS,
        _FOUR_LAYERS,
        key="depth-3-best",
        section="4.2.1",
        words="Depth 3 is the best of 1 to 4.",
        statistic="lowest mean error at depths 1, 2 and 4, minus depth 3 (m)",
        # The paper treats depths 3 and 4 as equal, so its effect size is that of the third layer.
        reduction=1 - 0.71 / 1.15,
        reduction_text="the relative reduction in mean error from depth 2 to 3",
        size_baseline=_TWO_LAYERS,
        published="1.15 m at depth 2, 0.71 m at depth 3, and 0.72 m at depth 4",
        exhibits=["mhsa-table-2"],
    ),
    _make_comparison(
        MHSA_EC,
        _CONCAT,
        key="sum-beats-concat",
        section="4.2.2",
        words="Sum fusion is more accurate than concatenation.",
        statistic="mean error of concat minus sum, at depth 3 (m)",
        reduction=1 - 0.71 / 0.82,
        reduction_text="the relative reduction in mean error from concat to sum",
        published="0.71 m against 0.82 m",
        exhibits=["mhsa-table-3"],
    ),
    Claim(
        key="sum-is-smaller",
        section="4.2.2",
        words="Sum fusion has fewer parameters than concatenation.",
        untestable="It is so whenever the sum is narrower than the first decision layer, and the "
        "paper gives neither width. Counting ours would judge our choice.",
        published="17 M against 19 M",
        exhibits=["mhsa-table-3"],
    ),
    _make_comparison(
        MHSA_EC,
        MHSA,
        key="ec-mean",
        section="4.2.3",
        words="Effective CSI lowers the mean error.",
        statistic="mean error of MHSA minus MHSA-EC (m)",
        reduction=_EC_GAIN,
        reduction_text="the relative reduction in mean error from MHSA to MHSA-EC",
        needs=SEVERAL_LINKS,
        published="by 23% in the laboratory, and 22% in the office",
        exhibits=["mhsa-table-4", "mhsa-table-effective-csi"],
        main=True,
    ),
    _make_comparison(
        MHSA_EC,
        MHSA,
        key="ec-max",
        section="4.2.3",
        words="Effective CSI lowers the maximum error.",
        statistic="maximum error of MHSA minus MHSA-EC (m)",
        reduction=1 - 9.23 / 9.52,
        reduction_text="the relative reduction in maximum error from MHSA to MHSA-EC",
        error_statistic=Sample.max,
        needs=SEVERAL_LINKS,
        published="by 11% in the laboratory, and 3% in the office",
        exhibits=["mhsa-table-effective-csi", "mhsa-figure-8", "mhsa-figure-9"],
    ),
    CsiClaim(
        key="ec-mismatch",
        section="1.4",
        words="Effective CSI prevents mismatches with distant points.",
        statistic="fraction of errors beyond 3/4 of the survey's extent, MHSA minus MHSA-EC",
        measure=lambda evidence: (
            evidence.mismatches(MHSA).mean() - evidence.mismatches(MHSA_EC).mean()
        ),
        methods=[MHSA_EC, MHSA],
        needs=SEVERAL_LINKS,
        validity_checks=[_check_mismatches_occur],
        exhibits=["mhsa-table-effective-csi"],
    ),
    _make_comparison(
        EC_STANDARDISED,
        MHSA,
        key="ec-standardised",
        section="3.2.2",
        words="Effective CSI helps when standardised on training data, which preserves its "
        "distance information.",
        statistic="mean error of MHSA minus this ablation (m)",
        reduction=_EC_GAIN,
        reduction_text="the relative reduction in mean error from MHSA to this ablation",
        published="by 22% or more, if this is what the authors ran",
        exhibits=["mhsa-table-effective-csi"],
    ),
    _make_comparison(
        EC_AFTER_MIN_MAX,
        MHSA,
        key="ec-after-min-max",
        section="3.2.2",
        words="Effective CSI helps when taken after min-max scaling, the paper's other reading.",
        statistic="mean error of MHSA minus this ablation (m)",
        reduction=_EC_GAIN,
        reduction_text="the relative reduction in mean error from MHSA to this ablation",
        needs=SEVERAL_LINKS,
        published="by 22% or more, if this is what the authors ran",
        exhibits=["mhsa-table-effective-csi"],
    ),
    _make_comparison(
        MHSA,
        CNN,
        CONFI,
        key="attention-beats-cnn",
        section="4.2.3",
        words="Attention alone beats both convolutional networks.",
        statistic="the smaller of MHSA's gains in mean error: on our 1dCNN-CSI for single packets, "
        "and on our ConFi for windows of four (m)",
        reduction=1 - 0.83 / 0.98,
        reduction_text="the relative reduction in mean error from the better CNN to MHSA",
        published="by 15% in the laboratory, and 24% in the office",
        exhibits=["mhsa-table-4"],
        main=True,
    ),
    _make_comparison(
        MHSA_EC,
        CONFI,
        key="gain-37",
        section="4.2.3",
        words="MHSA-EC has a lower mean error than ConFi.",
        statistic="mean error of our ConFi minus MHSA-EC, both on windows of four packets (m)",
        reduction=0.37,
        reduction_text="the relative reduction in mean error from ConFi to MHSA-EC",
        published="by 37% in the laboratory, and 40% in the office",
        exhibits=["mhsa-table-4"],
        main=True,
    ),
    _make_comparison(
        MHSA_EC,
        CONFI,
        key="stability-28",
        section="4.2.3",
        words="MHSA-EC's errors vary less than ConFi's.",
        statistic="standard deviation of our ConFi's errors minus MHSA-EC's, both on windows of "
        "four packets (m)",
        reduction=0.28,
        reduction_text="the relative reduction in standard deviation from ConFi to MHSA-EC",
        error_statistic=Sample.std,
        published="by 28% in the laboratory, and 35% in the office",
        exhibits=["mhsa-table-4-spread"],
    ),
    Claim(
        key="absolute-error",
        section="5",
        words="The mean error is 0.64 m in their laboratory and 0.71 m in their office.",
        untestable="The authors' data was not released.",
    ),
)

NULL_CONTROLS = (
    CsiClaim(
        key="null-control",
        section="",
        words="MHSA-EC differs from itself under other seeds.",
        statistic="mean error of MHSA-EC under other seeds, minus its mean error (m)",
        measure=_make_advantage_measure(MHSA_EC, NULL_CONTROL),
        unit="m",
        methods=[MHSA_EC, NULL_CONTROL],
    ),
)
