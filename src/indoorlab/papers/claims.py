"""A paper's claim, and the tests that give verdicts on its direction and its effect size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from indoorlab.core.bootstrap import (
    compute_minimum_draws,
    compute_p_value,
    pool_draws,
    summarise_draws,
)
from indoorlab.core.errors import InputError
from indoorlab.core.messages import join_truncated
from indoorlab.core.protocols import Protocol
from indoorlab.papers.evidence import CsiEvidence, Evidence, MethodLike, get_method_name
from indoorlab.papers.rows import DIRECTION_METRIC, EFFECT_SIZE_METRIC, Result

DATASET_TYPES = ("csi", "site", "pooled", "rssi", "routes")
# Draws are rounded, so that floating-point error in a difference of equal sums decides no test.
_NOISE_DECIMALS = 10
_MAX_DATA_FACTOR = 1000
_CENTROID_METHOD = "centre"
MIN_RUN_COUNT = 10  # independent training runs of each trained method
DECIDED_VERDICTS = ("supported", "contradicted")
NO_VERDICT = "no verdict"  # the statistic was measured, but the test is not valid on this data
MEASURED_VERDICTS = (*DECIDED_VERDICTS, "inconclusive", NO_VERDICT)

# Takes the evidence, and returns a statistic's draws. If they have the shape (comparisons, draws),
# the statistic is the minimum over the comparisons.
Measure = Callable[[Any], np.ndarray]


@dataclass(frozen=True)
class Need:
    """A precondition that a dataset must meet before a claim can be tested on it."""

    what: str  # completes the note "Needs ..."
    met: Callable[[Any], bool]  # takes the evidence


ALL_PUBLIC_DATASETS = Need("every public dataset", lambda evidence: True)


@dataclass(frozen=True)
class Measurement:
    """A test's statistic on one or more datasets, with what a verdict requires besides."""

    comparison_draws: np.ndarray  # (comparisons, 1 + draws)
    run_count: float  # the minimum over the trained methods that were read; infinite if none was
    resolution: float  # the minimum margin that can decide the test, in the statistic's unit
    invalid_reason: str = ""  # why the protocol cannot show the effect

    @classmethod
    def pool(cls, measurements: Sequence[Measurement]) -> Measurement:
        """Return the unweighted mean of `measurements` from independent datasets."""
        return cls(
            pool_draws([measurement.comparison_draws for measurement in measurements]),
            sum(measurement.run_count for measurement in measurements),
            float(np.mean([measurement.resolution for measurement in measurements])),
        )

    @property
    def draws(self) -> np.ndarray:
        return compute_minimum_draws(self.comparison_draws).round(_NOISE_DECIMALS)


@dataclass(frozen=True, kw_only=True)
class Size:
    """The effect size that a paper publishes, as a lower or upper bound on a statistic.

    If the paper gives several values, use the one that is easiest to reach.
    """

    statistic: str = ""  # a description; this and `measure` default to those of the claim
    measure: Measure | None = None
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "m"  # "m", "share" for a fraction, or "" for no unit

    @property
    def threshold(self) -> float:
        return float(self.at_most or 0) if self.at_least is None else self.at_least


@dataclass(frozen=True)
class ThresholdTest:
    """A test of whether a statistic's whole 95% interval is on the claimed side of a threshold."""

    statistic: str
    measure: Measure
    threshold: float
    expects_above: bool
    unit: str

    def judge_measurement(self, row: Result, measurement: Measurement) -> Result:
        """Return `row` with the estimate, interval and uncorrected verdict of `measurement`."""
        value, low, high = summarise_draws(measurement.draws)
        verdict, note = self.decide_verdict(value, low, high, measurement.resolution)
        if measurement.invalid_reason:
            verdict, note = NO_VERDICT, measurement.invalid_reason
        elif measurement.run_count < MIN_RUN_COUNT and not math.isnan(low):
            verdict = NO_VERDICT
            note = f"Too few runs: {measurement.run_count:.0f} a method, of {MIN_RUN_COUNT} needed."
        elif row.origin == "simulated" and verdict in DECIDED_VERDICTS:
            # Simulated data tests the code, and is no evidence about real environments.
            verdict, note = "inconclusive", f"{verdict.capitalize()} in simulation only."
        return row._replace(value=value, low=low, high=high, verdict=verdict, note=note)

    def compute_p_value(self, measurement: Measurement) -> float:
        """Return the two-sided p-value of `measurement` against the threshold."""
        return compute_p_value(measurement.draws, self.threshold)

    def decide_verdict(
        self, value: float, low: float, high: float, resolution: float
    ) -> tuple[str, str]:
        """Return the verdict and, if it is inconclusive, a note that gives the reason.

        Args:
            value: The point estimate of the statistic.
            low: The lower bound of its 95% interval, or NaN if there is no interval.
            high: The upper bound of that interval.
            resolution: The minimum distance between `value` and the threshold, in metres, that can
                decide the test. It is zero for a statistic in other units.
        """
        if math.isnan(low):
            return "inconclusive", "The statistic is undefined here, or rests on too few cases."
        margin = abs(value - self.threshold)
        if low <= self.threshold <= high:
            return "inconclusive", _describe_required_data(margin, (high - low) / 2, resolution)
        if margin < resolution:
            return (
                "inconclusive",
                f"The margin is under the survey's resolution, {resolution:.2g} m.",
            )
        return "supported" if (low > self.threshold) == self.expects_above else "contradicted", ""


def _describe_required_data(margin: float, half_width: float, resolution: float) -> str:
    """Return a sentence that estimates how many times more data would decide a test.

    The estimate assumes that `half_width` shrinks with the square root of the number of folds,
    days, points or walks.
    """
    if half_width == 0:
        return "The two are exactly level, which more of this data would not change."
    if margin + half_width < resolution:
        return f"Any effect is below the survey's resolution, {resolution:.2g} m."
    data_factor = (
        (half_width / max(margin, resolution)) ** 2 if max(margin, resolution) else math.inf
    )
    if data_factor > _MAX_DATA_FACTOR:
        return f"Even {_MAX_DATA_FACTOR:,} times the data would not decide it."
    rounded_factor = float(f"{max(2, math.ceil(data_factor)):.2g}")
    if margin < resolution:
        return (
            f"About {rounded_factor:.0f} times the data would show any effect "
            f"above {resolution:.2g} m."
        )
    return f"About {rounded_factor:.0f} times the data would decide it."


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A testable statement of a paper.

    Its direction holds if the statistic is `above` (or `below`) a threshold. That test, pooled over
    the datasets that `primary` selects, is its primary test. `size` adds a secondary test, of the
    published effect size.
    """

    key: str
    section: str
    words: str
    statistic: str = ""  # a description of what `measure` computes
    measure: Measure | None = None
    above: float | None = None
    below: float | None = None
    unit: str = ""  # with "m", a margin below the survey's resolution is inconclusive
    size: Size | None = None
    on: str = "csi"  # the dataset type that it is tested on, one of DATASET_TYPES
    methods: Sequence[MethodLike] = ()  # the methods that `measure` reads
    needs: Need | None = None
    # Selects the primary test's datasets among the public ones, under their headline protocols.
    primary: Need = ALL_PUBLIC_DATASETS
    # Each takes the evidence, and returns why its protocol cannot show the effect, or "".
    validity_checks: Sequence[Callable[[Any], str]] = ()
    headline_only: bool = False  # if False, the protocols at surveyed points are tested too
    protocol: str = ""  # if given, the only protocol that is tested, in place of the headline one
    published: str = ""  # the paper's result, as text
    exhibits: Sequence[str] = ()  # the keys of the tables and figures that show it
    main: bool = False  # True for the paper's main claims, which the first screen lists
    untestable: str = ""  # why no dataset could test it

    def __post_init__(self) -> None:
        has_one_threshold = (self.above is None) != (self.below is None)
        if not self.untestable and not (self.measure and self.statistic and has_one_threshold):
            raise InputError(
                f"claim {self.key}: needs a `statistic`, a `measure` and one of `above` and "
                "`below`, or else the reason why it is `untestable`"
            )
        if self.size and (self.size.at_least is None) == (self.size.at_most is None):
            raise InputError(f"claim {self.key}: its size needs one of `at_least` and `at_most`")
        if self.on not in DATASET_TYPES:
            raise InputError(f"claim {self.key}: `on` is {self.on!r}, not one of {DATASET_TYPES}")

    @property
    def tests(self) -> dict[str, ThresholdTest]:
        """The tests by metric name: the direction, then the effect size if the paper gives one."""
        if not self.measure:
            return {}
        threshold = float(self.below or 0) if self.above is None else self.above
        tests = {
            DIRECTION_METRIC: ThresholdTest(
                self.statistic, self.measure, threshold, self.below is None, self.unit
            )
        }
        if size := self.size:
            statistic, measure = size.statistic or self.statistic, size.measure or self.measure
            tests[EFFECT_SIZE_METRIC] = ThresholdTest(
                statistic, measure, size.threshold, size.at_most is None, size.unit
            )
        return tests

    @property
    def rule(self) -> str:
        """The condition on the direction as text, or the reason why the claim is untestable."""
        condition = f"above {self.above}" if self.below is None else f"below {self.below}"
        return self.untestable or f"{self.statistic} is {condition}"

    @property
    def size_rule(self) -> str:
        """The condition on the effect size as text, or "" if the paper gives none."""
        if not (test := self.tests.get(EFFECT_SIZE_METRIC)):
            return ""
        threshold_text = f"{test.threshold:.0%}" if test.unit == "share" else f"{test.threshold:g}"
        comparison = "at least" if test.expects_above else "at most"
        return f"{test.statistic} is {comparison} {threshold_text}"

    def applies_to(self, evidence: Evidence) -> bool:
        """Return True if the claim is tested on the dataset type and protocol of `evidence`."""
        # The secondary protocols are those at surveyed points, which the papers themselves used.
        is_secondary_protocol = (
            self.on == "csi" and evidence.protocol != Protocol.UNSURVEYED and not self.headline_only
        )
        is_tested = self._is_primary_protocol(evidence) or (
            is_secondary_protocol and not self.protocol
        )
        return evidence.subject.kind == self.on and is_tested

    def _is_primary_protocol(self, evidence: Evidence) -> bool:
        return evidence.protocol == self.protocol if self.protocol else evidence.is_headline

    def is_primary(self, evidence: Evidence) -> bool:
        """Return True if `evidence` is among the datasets of the claim's primary test."""
        dataset = evidence.subject
        is_public = dataset.origin == "measured" and not dataset.own and not dataset.paper_size_of
        is_eligible = (
            is_public and self._is_primary_protocol(evidence) and self.applies_to(evidence)
        )
        return is_eligible and self.primary.met(evidence)

    def evaluate(self, name: str, evidence: Evidence) -> list[Result]:
        """Return one row of supporting evidence per test, with `name` in the method column.

        The list is empty if the claim does not apply to the dataset type or protocol of `evidence`.

        Raises:
            LookupError: If `measure` reads a method or array that `evidence` lacks.
        """
        metrics = self.tests if self.applies_to(evidence) else ()
        return [self.run_test(name, metric, evidence)[0] for metric in metrics]

    def run_test(
        self, name: str, metric: str, evidence: Evidence
    ) -> tuple[Result, Measurement | None]:
        """Return the row of the test `metric` on `evidence`, and its measurement if it is testable.

        Raises:
            LookupError: As in `evaluate`.
        """
        dataset, test = evidence.subject, self.tests[metric]
        row = Result(dataset.name, dataset.origin, evidence.protocol, name, metric, math.nan)
        missing_names = [
            get_method_name(method) for method in self.methods if method not in evidence
        ]
        if missing_names:
            note = f"Needs {join_truncated(missing_names, max_count=1)}."
            return row._replace(verdict="not run", note=note), None
        try:
            measurement = self._measure_test(test, evidence)
        except KeyError as error:
            raise LookupError(
                f"claim {name}: reads {error}, which {row.dataset} lacks under "
                f"{row.protocol}; list the methods that it reads under `methods`"
            ) from error
        row = test.judge_measurement(row, measurement)
        if self.needs and not self.needs.met(evidence):
            return row._replace(verdict="untestable", note=f"Needs {self.needs.what}."), None
        return row, measurement

    def _measure_test(self, test: ThresholdTest, evidence: Evidence) -> Measurement:
        evidence = replace(evidence)  # a copy, whose `accessed_methods` starts empty
        draws = np.atleast_2d(np.asarray(test.measure(evidence), float))
        if draws.shape[1] == 1:  # a count has no uncertainty
            draws = draws.repeat(2, axis=1)
        methods = sorted(evidence.accessed_methods)
        run_counts = [
            evidence.count_runs(method) for method in methods if evidence[method].record.is_trained
        ]
        invalid_reasons = [
            _check_centroid_baseline(evidence, methods),
            *(check_validity(evidence) for check_validity in self.validity_checks),
        ]
        return Measurement(
            draws,
            min(run_counts, default=math.inf),
            evidence.resolution_m if test.unit == "m" else 0.0,
            next(filter(None, invalid_reasons), ""),
        )


def _check_centroid_baseline(evidence: Evidence, methods: Sequence[str]) -> str:
    """Return a reason if none of the CSI `methods` is significantly better than the centroid."""
    if not isinstance(evidence, CsiEvidence) or _CENTROID_METHOD not in evidence:
        return ""
    if not methods or _CENTROID_METHOD in methods:
        return ""
    centroid_error = evidence.errors(_CENTROID_METHOD).mean()
    gains = (centroid_error - evidence.errors(method).mean() for method in methods)
    if any(summarise_draws(gain)[1] > 0 for gain in gains):
        return ""
    return "No compared model clearly beats the centroid baseline."


def compute_relative_reduction(error: np.ndarray, baseline_error: np.ndarray) -> np.ndarray:
    """Return `1 - error / baseline_error` for each draw, with NaN where the baseline is zero."""
    return 1 - error / np.where(baseline_error > 0, baseline_error, np.nan)
