"""The tests that span datasets: each claim's primary test, and the null controls.

Both use `Claim.run_test`, pool its measurements, and correct the verdicts for their number.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from indoorlab.core.bootstrap import adjust_p_values
from indoorlab.papers.claims import (
    DECIDED_VERDICTS,
    MEASURED_VERDICTS,
    NO_VERDICT,
    Claim,
    Measurement,
)
from indoorlab.papers.evidence import Evidence
from indoorlab.papers.paper import Paper
from indoorlab.papers.rows import (
    DIRECTION_METRIC,
    EFFECT_SIZE_METRIC,
    NULL_CONTROL_METRIC,
    POOLED_DATASET,
    PRIMARY_PROTOCOL,
    Result,
)

SIGNIFICANCE_LEVEL = 0.05
PASSED, FAILED = "passed", "failed"  # the verdicts of a null control
_FAILED_CONTROL_NOTE = "A null control failed under this protocol."
_MIN_PRINTED_P_VALUE = 0.001

ProtocolKey = tuple[str, str]  # (dataset, protocol)


@dataclass(frozen=True, eq=False)
class _TestResult:
    """A row with its uncorrected verdict, and the evidence that it was computed from."""

    row: Result
    evidence_list: Sequence[Evidence]
    p_value: float = 1.0  # 1 if the test gave no verdict


def run_primary_tests(
    paper: Paper, evidence_list: Sequence[Evidence], invalid_keys: Collection[ProtocolKey]
) -> list[Result]:
    """Return the pooled rows of the claims of `paper`, with Holm's correction.

    The directions form one family, and the effect sizes another. A family includes the claims that
    did not run, so omitting an experiment cannot decide another claim. A test gets no verdict if
    one of its datasets is in `invalid_keys`.
    """
    rows = []
    for metric in (DIRECTION_METRIC, EFFECT_SIZE_METRIC):
        results = [
            _run_pooled_test(paper, claim, metric, evidence_list)
            for claim in paper.claims
            if metric in claim.tests
        ]
        p_values = adjust_p_values([result.p_value if result else 1.0 for result in results])
        rows += [
            _correct_verdict(result, p_value, invalid_keys)
            for result, p_value in zip(results, p_values, strict=True)
            if result
        ]
    return rows


def run_null_controls(paper: Paper, evidence_list: Sequence[Evidence]) -> list[Result]:
    """Return a row for each null control of `paper` on each dataset that ran it, and pooled.

    A control fails if it is decided after Holm's correction. The public datasets form one family,
    and each user dataset another.
    """
    families: dict[str, list[_TestResult]] = {}
    for control in paper.null_controls:
        name, test = paper.get_claim_name(control), control.tests[DIRECTION_METRIC]
        for evidence in evidence_list:
            if evidence.subject.kind != control.on:
                continue
            row, measurement = control.run_test(name, DIRECTION_METRIC, evidence)
            if measurement:
                result = _TestResult(row, [evidence], test.compute_p_value(measurement))
                families.setdefault(_get_family_name(evidence), []).append(result)
        pooled_result = _run_pooled_test(paper, control, DIRECTION_METRIC, evidence_list)
        if pooled_result and len(pooled_result.evidence_list) > 1:
            families.setdefault("", []).append(pooled_result)
    return [row for results in families.values() for row in _judge_null_controls(results)]


def find_invalid_protocols(
    null_control_rows: Sequence[Result], evidence_list: Sequence[Evidence]
) -> set[ProtocolKey]:
    """Return the key of every protocol under which a null control of the same family failed."""
    failed_keys = {
        (row.dataset, row.protocol) for row in null_control_rows if row.verdict == FAILED
    }
    failed_protocols = {
        (_get_family_name(evidence), evidence.protocol)
        for evidence in evidence_list
        if _get_key(evidence) in failed_keys
    }
    return {
        _get_key(evidence)
        for evidence in evidence_list
        if (_get_family_name(evidence), evidence.protocol) in failed_protocols
    }


def withdraw_verdicts(
    rows: Sequence[Result], invalid_keys: Collection[ProtocolKey]
) -> list[Result]:
    """Return `rows` without the verdicts of the protocols in `invalid_keys`."""
    return [
        row._replace(verdict=NO_VERDICT, note=_FAILED_CONTROL_NOTE)
        if row.verdict in MEASURED_VERDICTS and (row.dataset, row.protocol) in invalid_keys
        else row
        for row in rows
    ]


def _get_key(evidence: Evidence) -> ProtocolKey:
    return evidence.subject.name, evidence.protocol


def _get_family_name(evidence: Evidence) -> str:
    """Return "" for public measured data, and otherwise the dataset's name."""
    dataset = evidence.subject
    return "" if dataset.origin == "measured" and not dataset.own else dataset.name


def _run_pooled_test(
    paper: Paper, claim: Claim, metric: str, evidence_list: Sequence[Evidence]
) -> _TestResult | None:
    """Pool the test `metric` over the primary datasets that can show the effect.

    Returns:
        None if `evidence_list` has no primary dataset of `claim`.
    """
    name, test = paper.get_claim_name(claim), claim.tests[metric]
    pooled_row = Result(POOLED_DATASET, "measured", PRIMARY_PROTOCOL, name, metric, math.nan)
    # The order selects each dataset's random stream, so it must not depend on the caller's.
    primary_evidence = sorted(filter(claim.is_primary, evidence_list), key=_get_key)
    rows, included_evidence, measurements = [], [], []
    for evidence in primary_evidence:
        row, measurement = claim.run_test(name, metric, evidence)
        rows.append(row)
        if measurement and not measurement.invalid_reason and not math.isnan(row.low):
            included_evidence.append(evidence)
            measurements.append(measurement)
    if not rows:
        return None
    if not measurements:
        return _TestResult(pooled_row._replace(verdict=rows[0].verdict, note=rows[0].note), [])
    pooled_measurement = Measurement.pool(measurements)
    row = test.judge_measurement(pooled_row, pooled_measurement)
    result = _TestResult(row, included_evidence)
    if row.verdict == NO_VERDICT:
        return result
    return replace(result, p_value=test.compute_p_value(pooled_measurement))


def _correct_verdict(
    result: _TestResult, adjusted_p_value: float, invalid_keys: Collection[ProtocolKey]
) -> Result:
    """Return the row of `result` with its final verdict, its datasets and its p-value."""
    row = result.row
    if not result.evidence_list:
        return row
    if any(_get_key(evidence) in invalid_keys for evidence in result.evidence_list):
        row = row._replace(verdict=NO_VERDICT, note=_FAILED_CONTROL_NOTE)
    elif row.verdict in DECIDED_VERDICTS and adjusted_p_value >= SIGNIFICANCE_LEVEL:
        row = row._replace(verdict="inconclusive", note="Significant only before the correction.")
    p_value_text = f"Holm-adjusted {_format_p_value(adjusted_p_value)}"
    sentences = [_list_datasets(result), p_value_text * (row.verdict != NO_VERDICT), row.note]
    return row._replace(note=" ".join(filter(None, sentences)))


def _judge_null_controls(results: Sequence[_TestResult]) -> list[Result]:
    """Return the rows of one family of null controls, each as passed, failed or without verdict."""
    judged_results = [result for result in results if result.row.verdict != NO_VERDICT]
    p_values = adjust_p_values([result.p_value for result in judged_results])
    failed_results = [
        result
        for result, p_value in zip(judged_results, p_values, strict=True)
        if result.row.verdict in DECIDED_VERDICTS and p_value < SIGNIFICANCE_LEVEL
    ]
    # A failed pooled control is a failure of each of its datasets.
    failed_keys = {
        _get_key(evidence) for result in failed_results for evidence in result.evidence_list
    }
    rows = []
    for result in results:
        row = result.row._replace(metric=NULL_CONTROL_METRIC)
        note = f"Unadjusted {_format_p_value(result.p_value)}"
        if result in failed_results:
            row = row._replace(verdict=FAILED, note=note)
        elif (row.dataset, row.protocol) in failed_keys:
            row = row._replace(verdict=FAILED, note=f"{note} The pooled control failed.")
        elif row.verdict != NO_VERDICT:
            row = row._replace(verdict=PASSED, note=note)
        if row.protocol == PRIMARY_PROTOCOL:
            row = row._replace(note=f"{_list_datasets(result)} {row.note}")
        rows.append(row)
    return rows


def _list_datasets(result: _TestResult) -> str:
    return f"On {', '.join(evidence.subject.name for evidence in result.evidence_list)}."


def _format_p_value(p_value: float) -> str:
    if p_value < _MIN_PRINTED_P_VALUE:
        return f"p < {_MIN_PRINTED_P_VALUE}."
    return f"p = {p_value:.3f}."
