"""Confidence intervals for clustered errors: a multiplier bootstrap of jackknife residuals.

A statistic is an array of `1 + RESAMPLE_COUNT` draws: the point estimate, followed by draws from
its confidence distribution. Samples with the same clusters share their multipliers, so subtracting
or dividing two statistics gives a paired comparison.

The multipliers are multivariate Student t, so a percentile interval of the draws is the cluster
jackknife's t interval. Resampling clusters with replacement covers only 81% with five of them.
docs/verdicts.md describes the method and its simulated coverage.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

RESAMPLE_COUNT = 2000
MIN_CLUSTER_COUNT = 3  # a statistic of fewer clusters has no interval
_TAIL_PROBABILITIES = [0.025, 0.975]
_POOLED_DRAW_COUNT = 20_000  # resolves the p-values that Holm's correction compares
# A small sample of right-skewed errors usually lacks its tail, so its mean and its variance are
# both too low. The upper tail of the draws is therefore extended by the fraction
# `_SKEW_SCALE / sqrt(cluster_count)` where the clusters' coefficient of variation is
# `_SKEW_VARIATION`. The fraction falls quadratically below that, and grows linearly above it by a
# factor of up to `_MAX_SKEW_GROWTH`. The constants were calibrated by simulation.
_SKEW_SCALE, _SKEW_VARIATION, _MAX_SKEW_GROWTH = 5.0, 0.5, 2.0
_CLUSTER_STREAM, _SCALE_STREAM, _PSEUDO_CLUSTER_STREAM = range(3)


@lru_cache(maxsize=16)
def draw_cluster_weights(cluster_count: int, seed: int = 0) -> np.ndarray:
    """Return resampling counts of the ordinary bootstrap, of shape (1 + RESAMPLE_COUNT, clusters).

    Row 0 is all ones, for the point estimate. The array is cached, so do not modify it. Pass the
    resulting draws to `widen_resampled_draws`.
    """
    rng = np.random.RandomState(seed)
    cluster_indices = rng.randint(cluster_count, size=(RESAMPLE_COUNT, cluster_count))
    counts = [np.bincount(row, minlength=cluster_count) for row in cluster_indices]
    return np.vstack([np.ones(cluster_count), counts])


@lru_cache(maxsize=64)
def _draw_normal_multipliers(column_count: int) -> np.ndarray:
    """Return cached standard normal draws with the shape (RESAMPLE_COUNT, column_count)."""
    return np.random.RandomState(_CLUSTER_STREAM).standard_normal((RESAMPLE_COUNT, column_count))


@lru_cache(maxsize=256)
def _draw_sorted_scales(degrees_of_freedom: float) -> np.ndarray:
    """Return stratified draws of the factor that turns a normal variate into a Student t variate.

    They are sorted, so statistics with different `degrees_of_freedom` stay paired.
    """
    stratum_size = 9
    rng = np.random.RandomState(_SCALE_STREAM)
    chi_squares = np.sort(rng.chisquare(degrees_of_freedom, stratum_size * RESAMPLE_COUNT))
    return np.sqrt(degrees_of_freedom / chi_squares[stratum_size // 2 :: stratum_size])


def _get_t_scales(cluster_count: float) -> np.ndarray:
    """Return `_draw_sorted_scales` for an effective `cluster_count`, which may be fractional."""
    return _draw_sorted_scales(max(1.0, float(f"{cluster_count - 1:.2g}")))


def _count_effective_clusters(weights: np.ndarray) -> float:
    """Return Kish's effective sample size of clusters whose total weights are `weights`."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _build_point_draws(estimate: float) -> np.ndarray:
    """Return the draws of a statistic that has the value `estimate` and no interval."""
    return np.r_[estimate, np.full(RESAMPLE_COUNT, np.nan)]


def summarise_draws(draws: np.ndarray) -> tuple[float, float, float]:
    """Return the point estimate of `draws` and the bounds of its 95% percentile interval.

    A NaN draw counts as outside both bounds. If either bound is not finite, both are NaN.
    """
    sorted_draws = np.sort(draws[1:])  # NaN sorts last
    nan_count = int(np.isnan(sorted_draws).sum())
    low_index, high_index = np.multiply(_TAIL_PROBABILITIES, len(sorted_draws) - 1)
    low_index, high_index = int(np.floor(low_index)) - nan_count, int(np.ceil(high_index))
    if low_index < 0 or not np.isfinite(sorted_draws[[low_index, high_index]]).all():
        return float(draws[0]), np.nan, np.nan
    return float(draws[0]), float(sorted_draws[low_index]), float(sorted_draws[high_index])


def compute_p_value(draws: np.ndarray, threshold: float) -> float:
    """Return the two-sided p-value of the hypothesis that the statistic equals `threshold`."""
    tail_probabilities = 1 - np.mean(draws[1:] > threshold), 1 - np.mean(draws[1:] < threshold)
    return min(1.0, 2 * float(min(tail_probabilities)))


def adjust_p_values(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted by Holm's step-down method, in their original order."""
    order = np.argsort(p_values, kind="stable")
    stepped_values = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted_values = np.empty(len(order))
    adjusted_values[order] = np.maximum.accumulate(stepped_values).clip(max=1)
    return [float(value) for value in adjusted_values]


def pool_draws(draws_by_dataset: Sequence[np.ndarray]) -> np.ndarray:
    """Return the draws of the unweighted mean of a statistic over independent datasets.

    The draws are on the last axis of each array.
    """
    if len(draws_by_dataset) == 1:
        return draws_by_dataset[0]
    # Datasets share multipliers, so shuffling their draws is what makes them independent.
    shuffled_draws = [
        draws[..., _draw_shuffled_indices(draws.shape[-1], stream)]
        for stream, draws in enumerate(draws_by_dataset)
    ]
    with np.errstate(invalid="ignore"):
        return np.mean(shuffled_draws, axis=0)


@lru_cache(maxsize=32)
def _draw_shuffled_indices(length: int, stream: int) -> np.ndarray:
    """Return 0, followed by `_POOLED_DRAW_COUNT` shuffled indices from 1 to `length - 1`."""
    return np.r_[
        0, 1 + np.random.RandomState(stream).permutation(_POOLED_DRAW_COUNT) % (length - 1)
    ]


def compute_minimum_draws(draws: np.ndarray) -> np.ndarray:
    """Return the draws of the minimum of the statistics in `draws` (statistics, draws).

    The minimum of noisy estimates is biased downwards, so the upper quantiles have Bonferroni's
    correction. The result of several statistics is not paired with other draws.
    """
    if len(draws) == 1:
        return draws[0]
    last_rank = draws.shape[1] - 2
    ranks = np.arange(last_rank + 1)
    ranks = np.where(2 * ranks > last_rank, last_rank - (last_rank - ranks) // len(draws), ranks)
    return np.r_[draws[:, 0].min(), np.sort(draws[:, 1:])[:, ranks].min(axis=0)]


def widen_resampled_draws(draws: np.ndarray, cluster_count: int) -> np.ndarray:
    """Convert `draws` of the ordinary bootstrap of `cluster_count` clusters to Student t draws.

    The result is centred on the point estimate, and its standard error is the root mean square
    deviation of `draws` from that estimate, which includes the bootstrap's estimate of the bias.
    """
    if cluster_count < MIN_CLUSTER_COUNT:
        return _build_point_draws(draws[0])
    variance = np.mean((draws[1:] - draws[0]) ** 2) * cluster_count / (cluster_count - 1)
    multipliers = _draw_normal_multipliers(1)[:, 0] * _get_t_scales(cluster_count)
    return draws[0] + np.r_[0, np.sqrt(variance) * multipliers]


@dataclass(frozen=True)
class Sample:
    """Clustered observations, whose statistics are returned as bootstrap draws.

    Each statistic except `quantile` is computed per training seed, and then averaged over seeds.

    The jackknife deletes one block at a time. A block is a fold if there are at least
    `MIN_CLUSTER_COUNT` folds, because a fold's clusters share its training runs. Otherwise it is a
    cluster, and the variance between seeds is added.
    """

    values: np.ndarray  # (seeds, samples) or (samples,)
    cluster: np.ndarray  # (samples,): the cluster label of each sample
    # If nonzero, the random stream of the variance between seeds. Use a different value for each
    # method, because their training seeds are not paired.
    seed_stream: int = 0
    weight: np.ndarray | float = 1.0  # a scalar, or (samples,)
    fold: np.ndarray | None = None  # (samples,): the training split that predicted each sample
    is_fraction: bool = False  # True for values in [0, 1]; implied by boolean `values`

    @cached_property
    def _cluster_indices(self) -> np.ndarray:
        return np.unique(self.cluster, return_inverse=True)[1]

    @cached_property
    def _fold_indices(self) -> np.ndarray | None:
        """The fold index of each sample, or None if there are too few folds to serve as blocks."""
        if self.fold is None:
            return None
        labels, indices = np.unique(self.fold, return_inverse=True)
        return indices if len(labels) >= MIN_CLUSTER_COUNT else None

    @property
    def _block_indices(self) -> np.ndarray:
        return self._cluster_indices if self._fold_indices is None else self._fold_indices

    def mean(self, sample_weight: np.ndarray | None = None) -> np.ndarray:
        """Return the draws of the mean.

        `sample_weight`, of shape (samples,), multiplies `weight`, and may be a boolean mask. It
        does not change the clusters, so the draws stay paired with those of other statistics.
        """
        return self._compute_draws(lambda mean: mean, [1], sample_weight)

    def std(self) -> np.ndarray:
        """Return the draws of the standard deviation within a seed, which is MHSA-EC's STD."""
        return self._compute_draws(
            lambda mean, mean_square: np.sqrt(np.maximum(mean_square - mean**2, 0)), [1, 2]
        )

    def rms(self) -> np.ndarray:
        """Return the draws of the root mean square."""
        return self._compute_draws(np.sqrt, [2])

    def quantile(self, probability: float) -> float:
        """Return the weighted quantile over the samples of all seeds, as a point estimate only."""
        weights = np.broadcast_to(self.weight, self.values.shape).ravel()
        return float(
            np.quantile(self.values.ravel(), probability, weights=weights, method="inverted_cdf")
        )

    def max(self) -> np.ndarray:
        """Return the draws of a training run's maximum, averaged over the runs.

        `values` must be non-negative.
        """
        values = np.atleast_2d(self.values)
        maxima = np.zeros((len(values), self._block_indices.max() + 1))  # (seeds, blocks)
        for block_maxima, row in zip(maxima, values, strict=True):
            np.maximum.at(block_maxima, self._block_indices, row)
        block_count, seed_maxima = maxima.shape[1], maxima.max(axis=1)
        draws = Sample(maxima, np.arange(block_count)).mean()
        if self._fold_indices is not None:
            return draws
        # Under an exponential tail, the maximum of all clusters varies as much as that of one.
        draws = seed_maxima.mean() + (draws - draws[0]) * np.sqrt(block_count)
        draws[1:] += self._draw_seed_deviations(seed_maxima)
        return draws.clip(min=0)

    def _compute_draws(
        self,
        statistic: Callable[..., np.ndarray],
        orders: Sequence[int],
        sample_weight: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the draws of `statistic`, a function of the raw moments of the given `orders`."""
        values = np.atleast_2d(self.values).astype(float)  # (seeds, samples)
        weights = self.weight * (
            np.ones(values.shape[1]) if sample_weight is None else sample_weight
        )
        block_weights = np.bincount(self._block_indices, weights)
        total_weight, block_mask = block_weights.sum(), block_weights > 0
        if not block_mask.any():
            return _build_point_draws(np.nan)
        block_sums = np.array(
            [
                [np.bincount(self._block_indices, row**order * weights) for row in values]
                for order in orders
            ]
        )  # (orders, seeds, blocks)
        totals = block_sums.sum(axis=2, keepdims=True)
        seed_estimates = statistic(*(totals[..., 0] / total_weight))
        estimate, block_count = float(seed_estimates.mean()), int(block_mask.sum())
        if block_count < MIN_CLUSTER_COUNT:
            return _build_point_draws(estimate)

        replicates = statistic(*((totals - block_sums) / (total_weight - block_weights))).mean(0)
        residuals = (replicates[block_mask].mean() - replicates) * block_mask
        residuals *= np.sqrt((block_count - 1) / block_count)
        scales = _get_t_scales(_count_effective_clusters(block_weights))
        multipliers = _draw_normal_multipliers(len(residuals))
        deviations = scales * (multipliers @ residuals)
        draws = estimate + deviations
        if self._fold_indices is None:
            draws += self._draw_seed_deviations(seed_estimates)

        cluster_count = _count_effective_clusters(np.bincount(self._cluster_indices, weights))
        if self.is_fraction or self.values.dtype == bool:
            draws = _add_pseudo_cluster(draws.clip(0, 1), cluster_count)
        elif estimate > 0 and values.min() >= 0:
            relative_errors = scales * np.linalg.norm(residuals) / estimate
            skew_factors = _compute_skew_factors(relative_errors, cluster_count, max(orders))
            draws = (draws + skew_factors * deviations.clip(min=0)).clip(min=0)
        return np.r_[estimate, draws]

    def _draw_seed_deviations(self, seed_estimates: np.ndarray) -> np.ndarray | float:
        """Return Student t draws of the error in the mean of `seed_estimates` (seeds,)."""
        seed_count = len(seed_estimates)
        if seed_count < 2 or not self.seed_stream:
            return 0.0
        standard_error = seed_estimates.std(ddof=1) / np.sqrt(seed_count)
        return standard_error * _draw_t_variates(seed_count - 1, self.seed_stream)


@lru_cache(maxsize=256)
def _draw_t_variates(degrees_of_freedom: int, stream: int) -> np.ndarray:
    """Return cached Student t draws that are independent of the cluster multipliers."""
    return np.random.RandomState([stream, 0]).standard_t(degrees_of_freedom, RESAMPLE_COUNT)


def _compute_skew_factors(
    relative_errors: np.ndarray, cluster_count: float, order: int
) -> np.ndarray:
    """Return, for each draw, the fraction by which an upward deviation is extended.

    `relative_errors` are draws of a positive statistic's standard error divided by its estimate.
    `order` is that of its highest moment: squared errors are more skewed than the errors are.
    """
    variation_ratios = relative_errors * np.sqrt(cluster_count) / _SKEW_VARIATION
    growth = (variation_ratios * variation_ratios.clip(max=1)).clip(max=_MAX_SKEW_GROWTH)
    return order * _SKEW_SCALE * growth / np.sqrt(cluster_count)


def _add_pseudo_cluster(draws: np.ndarray, cluster_count: float) -> np.ndarray:
    """Mix one cluster that is all 0 or all 1 into the `draws` of a fraction.

    This is the mid-p form of the Clopper-Pearson interval. It gives an interval of non-zero width
    when all `cluster_count` observed clusters agree.
    """
    uniforms, outcomes = _draw_pseudo_cluster_variates()
    weights = 1 - uniforms ** (1 / cluster_count)  # Beta(1, cluster_count)
    return draws + weights * (outcomes - draws)


@lru_cache(maxsize=1)
def _draw_pseudo_cluster_variates() -> tuple[np.ndarray, np.ndarray]:
    """Return stratified uniform draws, and the alternating outcomes 0 and 1, in a random order."""
    ranks = np.random.RandomState(_PSEUDO_CLUSTER_STREAM).permutation(RESAMPLE_COUNT)
    return (ranks + 0.5) / RESAMPLE_COUNT, ranks % 2


def compute_correlation(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Pearson's correlation for each draw, of `x` and `y` with shape (items, draws)."""
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return (x * y).sum(axis=0) / np.sqrt((x**2).sum(axis=0) * (y**2).sum(axis=0))
