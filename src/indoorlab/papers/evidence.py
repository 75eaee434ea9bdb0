"""The input of scores and claims: one dataset's outcomes under one protocol.

A statistic is an array of bootstrap draws whose first element is the point estimate. The draws of
one dataset are paired, so the difference of two statistics is their paired difference.
"""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from indoorlab.core.bootstrap import (
    MIN_CLUSTER_COUNT,
    Sample,
    draw_cluster_weights,
    widen_resampled_draws,
)
from indoorlab.core.protocols import Protocol
from indoorlab.csi.method import Method
from indoorlab.papers.results.outcomes import DatasetInfo, Outcome, Outcomes, quantise_lengths
from indoorlab.traces.scoring.metric import FLOOR_PENALTY_M
from indoorlab.traces.solution import Solution

MethodLike = str | Method | Solution
PASSAGE_TYPES = ("other", "dead end", "corner")  # indexed by the group array `passage`
# A difference below 5% of the ground truth's precision reflects the labels more than the methods.
# That precision is the spacing of the reference points, or the metre to which a waypoint is marked.
_RESOLUTION_FRACTION, _WAYPOINT_PRECISION_M = 0.05, 1.0


def get_method_name(method: MethodLike) -> str:
    """Return the name of a `Method` or `Solution`, or `method` itself if it is a string."""
    return method if isinstance(method, str) else method.name


def compute_seed_stream(method: MethodLike) -> int:
    """Return the `Sample.seed_stream` of `method`."""
    return zlib.crc32(get_method_name(method).encode())


@dataclass(frozen=True)
class Evidence:
    """A dataset's outcomes under one protocol. Indexing it by a method gives that `Outcome`."""

    outcomes: Outcomes
    protocol: str
    # The methods that were read by indexing, which tells a claim whose training runs to count.
    accessed_methods: set[str] = field(default_factory=set, init=False, compare=False, repr=False)

    @property
    def subject(self) -> DatasetInfo:
        return self.outcomes.subject

    @property
    def groups(self) -> dict[str, np.ndarray]:
        """The arrays that describe each test packet or waypoint, such as its capture or trace."""
        return self.outcomes.protocols[self.protocol].groups

    @property
    def methods(self) -> dict[str, Outcome]:
        return self.outcomes.protocols[self.protocol].methods

    @property
    def is_headline(self) -> bool:
        return self.protocol == self.outcomes.headline

    @property
    def resolution_m(self) -> float:
        """The minimum difference in metres that can decide a claim."""
        return _RESOLUTION_FRACTION * self.outcomes.facts.get("spacing_m", _WAYPOINT_PRECISION_M)

    def count_runs(self, method: MethodLike) -> int:
        """Return the number of independent training runs behind the outcome of `method`."""
        return self[method].record.run_count

    def __contains__(self, method: MethodLike) -> bool:
        return get_method_name(method) in self.methods

    def __getitem__(self, method: MethodLike) -> Outcome:
        self.accessed_methods.add(name := get_method_name(method))
        return self.methods[name]


class CsiEvidence(Evidence):
    """The evidence of a CSI dataset. Errors have the shape (seeds, packets)."""

    @property
    def main_methods(self) -> list[str]:
        """The names of the built-in and plugin models, without their variants."""
        return [name for name, outcome in self.methods.items() if outcome.record.family == name]

    @property
    def has_cell_errors(self) -> bool:
        """Whether the outcomes also have errors to the centre of the true cell."""
        return any("cell_error" in outcome.arrays for outcome in self.methods.values())

    def captures(self, method: MethodLike) -> np.ndarray:
        """Return the capture index of each test packet of `method`, with the shape (packets,).

        External predictions have their own rows, which may differ from the other methods' packets.
        """
        return self[method].arrays.get("capture", self.groups["capture"])

    def clusters(self, captures: np.ndarray) -> np.ndarray:
        """Map the capture indices `captures` to the indices of their bootstrap clusters.

        A cluster is a session, a reference point or the capture itself, depending on the protocol.
        """
        return self._map_captures("cluster" if "cluster" in self.groups else "capture", captures)

    def _map_captures(self, group: str, captures: np.ndarray) -> np.ndarray:
        """Return the value of the array `group` for each of the capture indices `captures`."""
        test_captures = self.groups["capture"]
        if captures is test_captures:  # by packet, since one walk can span several clusters
            return self.groups[group]
        value_by_capture = np.zeros(max(test_captures.max(), captures.max()) + 1, int)
        value_by_capture[test_captures] = self.groups[group]
        return value_by_capture[captures]

    def _get_folds(self, captures: np.ndarray) -> np.ndarray | None:
        return self._map_captures("fold", captures) if "fold" in self.groups else None

    def weights(self, method: MethodLike) -> np.ndarray:
        """Return the weight of each test packet of `method`, with the shape (packets,).

        Held-out reference points get equal total weight, whatever their packet counts. Under the
        other protocols every packet has weight 1.
        """
        clusters = self.clusters(self.captures(method))
        if self.protocol == Protocol.UNSURVEYED:
            return 1 / np.bincount(clusters)[clusters]
        return np.ones(len(clusters))

    def sample(self, method: MethodLike, values: np.ndarray, with_seeds: bool) -> Sample:
        """Return `values` (seeds, packets) as a bootstrap sample over the clusters of `method`.

        If `with_seeds` is False, the variance between the seeds of a fixed split is left out.
        """
        captures = self.captures(method)
        return Sample(
            values,
            self.clusters(captures),
            compute_seed_stream(method) if with_seeds else 0,
            self.weights(method),
            self._get_folds(captures),
        )

    def errors(self, method: MethodLike, with_seeds: bool = True) -> Sample:
        """Return the errors of `method` in metres. `with_seeds` is as in `sample`."""
        return self.sample(method, self[method].get_metres("error"), with_seeds)

    def get_reference_errors(self, method: MethodLike) -> Sample:
        """Return the errors of `method` to the true reference point, as MHSA-EC measures them.

        On a walking survey that point is the centre of the true cell. Otherwise this is `errors`.
        """
        return self.sample(method, self[method].get_metres(self._reference_array_name), True)

    @property
    def _reference_array_name(self) -> str:
        return "cell_error" if self.has_cell_errors else "error"

    def mismatches(self, method: MethodLike, with_seeds: bool = True) -> Sample:
        """Return a sample of booleans that marks MHSA-EC's long-distance mismatches.

        A mismatch is an error above 75% of the scene's length, taken to be the survey's extent. The
        parameters are those of `errors`.
        """
        # On a regular grid some errors equal the threshold, so it is quantised like them.
        threshold = quantise_lengths(np.array(0.75 * self.outcomes.facts["extent_m"]), "the survey")
        mismatch_mask = self[method].arrays[self._reference_array_name] > threshold
        return self.sample(method, mismatch_mask, with_seeds)

    def over_captures(
        self, method: MethodLike, means: np.ndarray, is_fraction: bool = False
    ) -> np.ndarray:
        """Return the draws of the mean over packets, given the per-capture `means` of `method`.

        `means` has the shape (seeds, captures). Set `is_fraction` if they are fractions.
        """
        captures, inverse_indices = np.unique(self.captures(method), return_inverse=True)
        weights = np.bincount(inverse_indices, self.weights(method))
        clusters, folds = self.clusters(captures), self._get_folds(captures)
        return Sample(
            means, clusters, compute_seed_stream(method), weights, folds, is_fraction
        ).mean()


class SiteEvidence(Evidence):
    """The evidence of a site. Arrays have the shape (waypoints,), and are ordered by trace."""

    @property
    def trace(self) -> np.ndarray:
        """The trace index of each waypoint."""
        return self.groups["trace"]

    @property
    def is_later_days(self) -> bool:
        """Whether this is one of the two tests on later days, which have few methods and groups."""
        return self.protocol in (Protocol.LATER_DAYS, Protocol.LATER_DAYS_BY_FOLDS)

    def count_runs(self, method: MethodLike) -> int:
        arrays = self[method].arrays
        seed_count = len(np.atleast_2d(arrays["error"])) if "error" in arrays else 1
        return seed_count * len(np.unique(self.groups.get("fold", 0)))

    @cached_property
    def step(self) -> np.ndarray:
        """The zero-based index of each waypoint within its trace."""
        return np.arange(len(self.trace)) - np.searchsorted(self.trace, self.trace)

    @cached_property
    def third(self) -> np.ndarray:
        """The third of its trace that each waypoint is in: 0 (front), 1 (middle) or 2 (rear)."""
        return 3 * self.step // np.bincount(self.trace)[self.trace]

    @property
    def solutions(self) -> list[str]:
        """The names of the methods that predict positions."""
        return [name for name, outcome in self.methods.items() if "error" in outcome.arrays]

    @property
    def trackers(self) -> list[str]:
        """The names of the methods that predict displacements only."""
        return [name for name, outcome in self.methods.items() if "segment" in outcome.arrays]

    def mean(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """Return the draws of the mean of `values` (waypoints,).

        `among` is a boolean mask or a weight for each waypoint. By default all count equally.
        """
        return self.build_sample(values).mean(among)

    def build_sample(self, values: np.ndarray) -> Sample:
        """Return `values` (waypoints,) as a bootstrap sample over traces within folds."""
        return Sample(values, self.trace, fold=self.groups.get("fold"))

    def per_trace(self, values: np.ndarray) -> np.ndarray:
        """Return the mean of `values` (waypoints,) within each trace, with the shape (traces,)."""
        return np.bincount(self.trace, values) / np.bincount(self.trace)

    def errors(self, solution: MethodLike, relative: bool = False) -> np.ndarray:
        """Return the horizontal errors of `solution` in metres, without the floor penalty.

        If `relative` is True, each predicted path is first translated to start at its true start.
        """
        return self[solution].get_metres("relative" if relative else "error")

    def wrong_floor(self, solution: MethodLike) -> np.ndarray:
        """Return the mask of the waypoints at which `solution` predicts the wrong floor."""
        return self[solution].arrays["floors_off"] != 0

    def score(self, solution: MethodLike, among: np.ndarray | None = None) -> np.ndarray:
        """Return the draws of the competition's score (Equation 1) of `solution`, in metres.

        `among` selects or weights waypoints, as in `mean`.
        """
        penalty = FLOOR_PENALTY_M * self[solution].arrays["floors_off"]
        return self.mean(self.errors(solution) + penalty, among)

    def segment_error(self, tracker: str) -> np.ndarray:
        """Return the draws of the mean error in metres of the displacements between waypoints."""
        return self.mean(self[tracker].get_metres("segment"), self.step > 0)


class RssiEvidence(Evidence):
    """The evidence of an RSSI dataset. Arrays have the shape (seeds, scans)."""

    @property
    def has_several_floors(self) -> bool:
        return self.outcomes.facts["floors"] > 1

    def compute_mean(self, method: str, values: np.ndarray) -> np.ndarray:
        """Return the draws of the mean of `values`, over test points and the seeds of `method`."""
        return Sample(values, self.groups["cluster"], compute_seed_stream(method)).mean()

    def compute_mean_error(self, method: str) -> np.ndarray:
        """Return the draws of the mean horizontal error of `method`, in metres."""
        return self.compute_mean(method, self[method].get_metres("error"))

    def compute_floor_accuracy(self, method: str) -> np.ndarray:
        """Return the draws of the fraction of scans with the correct floor and building."""
        return self.compute_mean(method, self[method].arrays["floor_hit"])


class RouteEvidence(Evidence):
    """The evidence of a site of repeated routes. Arrays have the shape (waypoints,)."""

    def get_penalised_errors(self, method: MethodLike) -> np.ndarray:
        """Return the horizontal errors of `method` plus the floor penalty, in metres."""
        outcome = self[method]
        return outcome.get_metres("error") + FLOOR_PENALTY_M * outcome.arrays["floors_off"]

    def compute_mean(self, values: np.ndarray) -> np.ndarray:
        """Return the draws of the mean of `values`, over logs within folds."""
        return Sample(values, self.groups["trace"], fold=self.groups["fold"]).mean()

    def compute_score(self, method: MethodLike) -> np.ndarray:
        """Return the draws of the mean penalised error of `method`, in metres."""
        return self.compute_mean(self.get_penalised_errors(method))

    def compute_quantile(self, method: MethodLike, probability: float) -> np.ndarray:
        """Return the draws of a quantile of the penalised errors of `method`, in metres.

        The jackknife is inconsistent for quantiles, so this resamples the folds, or the logs of a
        single fold.
        """
        errors, fold_indices = self.get_penalised_errors(method), self.groups["fold"]
        blocks = (
            fold_indices if fold_indices.max() + 1 >= MIN_CLUSTER_COUNT else self.groups["trace"]
        )
        weights = draw_cluster_weights(blocks.max() + 1)[:, blocks]
        samples = np.broadcast_to(errors, weights.shape)
        draws = np.quantile(samples, probability, axis=1, weights=weights, method="inverted_cdf")
        draws[0] = np.quantile(errors, probability)
        return widen_resampled_draws(draws, blocks.max() + 1).clip(min=0)


def list_evidence(outcomes: Outcomes) -> list[Evidence]:
    """Return the evidence of each protocol of `outcomes`, with the headline protocol first."""
    evidence_class = {"csi": CsiEvidence, "rssi": RssiEvidence, "routes": RouteEvidence}.get(
        outcomes.subject.kind, SiteEvidence
    )
    return [evidence_class(outcomes, protocol) for protocol in outcomes.protocols]
