"""Seeded simulations of the coverage of 95% intervals, whose true values are known analytically.

Each scenario returns a statistic's draws and its true value. The environment variable
COVERAGE_REPLICATE_COUNT raises the replicate count and adds cluster counts, and `pytest -s` prints
each coverage.
"""

import os

import numpy as np
import pytest

from indoorlab.core.bootstrap import Sample, compute_minimum_draws, pool_draws, summarise_draws

REPLICATE_COUNT = int(os.environ.get("COVERAGE_REPLICATE_COUNT", "300"))
CLUSTER_COUNTS = (3, 5, 10, 20, 50) if REPLICATE_COUNT > 300 else (3, 5)
MIN_COVERAGE = 0.93


def draw_lognormal(rng, sigma, shape):
    """Return lognormal variates whose mean is 1."""
    return rng.lognormal(-(sigma**2) / 2, sigma, shape)


def compute_mean(values, weights=1.0):
    return Sample(values, np.arange(len(values)), weight=weights).mean()


def simulate_normal_errors(rng, cluster_count):
    return compute_mean(rng.normal(1, 0.2, cluster_count)), 1


def simulate_skewed_errors(rng, cluster_count):
    return compute_mean(draw_lognormal(rng, 1, cluster_count)), 1


def simulate_heavy_tailed_errors(rng, cluster_count):
    return compute_mean(draw_lognormal(rng, 1.5, cluster_count)), 1


def simulate_unequal_cluster_sizes(rng, cluster_count):
    return compute_mean(*draw_lognormal(rng, 0.8, (2, cluster_count))), 1


def simulate_fraction(rng, cluster_count):
    probabilities = rng.beta(0.9, 0.1, cluster_count).repeat(20)
    cluster_indices = np.arange(cluster_count).repeat(20)
    return Sample(rng.random(len(probabilities)) < probabilities, cluster_indices).mean(), 0.9


def simulate_rms(rng, cluster_count):
    errors = draw_lognormal(rng, 0.7, cluster_count)
    return Sample(errors, np.arange(cluster_count)).rms(), np.exp(0.7**2 / 2)


def simulate_std(rng, cluster_count):
    cluster_indices = np.arange(cluster_count).repeat(20)
    errors = draw_lognormal(rng, 0.5, cluster_count)[cluster_indices]
    errors *= draw_lognormal(rng, 0.5, len(errors))
    return Sample(errors, cluster_indices).std(), np.sqrt(np.exp(0.5) - 1)


def simulate_method_pair(rng, cluster_count):
    """Return the mean errors of two methods on the same clusters, with true values 1 and 0.7."""
    errors = draw_lognormal(rng, 0.7, cluster_count) * draw_lognormal(rng, 0.3, (2, cluster_count))
    return compute_mean(errors[0]), compute_mean(0.7 * errors[1])


def simulate_paired_difference(rng, cluster_count):
    return np.subtract(*simulate_method_pair(rng, cluster_count)), 0.3


def simulate_ratio(rng, cluster_count):
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(*simulate_method_pair(rng, cluster_count)), 1 / 0.7


def simulate_best_of_three_equal_baselines(rng, cluster_count):
    means = np.array([compute_mean(rng.normal(1, 0.1, cluster_count)) for _ in range(4)])
    return compute_minimum_draws(means[1:] - means[0]), 0


def measure_coverage(simulate, label):
    """Return the fraction of the intervals of `simulate(rng)` that contain the true value."""
    rng, covered_flags = np.random.default_rng(0), []
    for _ in range(REPLICATE_COUNT):
        draws, true_value = simulate(rng)
        _, low, high = summarise_draws(draws)
        if not np.isnan(low):
            covered_flags.append(low <= true_value <= high)
    print(f"\n{label}: {np.mean(covered_flags):.1%} of {len(covered_flags)} intervals")
    assert len(covered_flags) > REPLICATE_COUNT / 10
    return np.mean(covered_flags)


@pytest.mark.parametrize("cluster_count", CLUSTER_COUNTS)
@pytest.mark.parametrize(
    "simulate",
    [
        simulate_normal_errors,
        simulate_skewed_errors,
        simulate_heavy_tailed_errors,
        simulate_unequal_cluster_sizes,
        simulate_fraction,
        simulate_rms,
        simulate_std,
        simulate_paired_difference,
        simulate_ratio,
        simulate_best_of_three_equal_baselines,
    ],
)
def test_coverage_from_three_clusters(simulate, cluster_count):
    label = f"{simulate.__name__}, {cluster_count} clusters"
    assert measure_coverage(lambda rng: simulate(rng, cluster_count), label) >= MIN_COVERAGE


@pytest.mark.parametrize(
    ("design", "datasets"),
    [
        # For each pooled dataset: the counts of clusters, folds and seeds.
        ("one hwild room", [(5, 5, 2)]),
        ("four hwild rooms", [(5, 5, 2), (5, 5, 2), (5, 5, 2), (8, 8, 2)]),
        ("fudan", [(88, 5, 2)]),
        ("polyu", [(16, 4, 3)]),
        ("csu", [(52, 1, 2)]),
        ("one split with ten seeds", [(52, 1, 10)]),
        ("two malls", [(462, 5, 1), (261, 5, 1)]),
    ],
)
def test_coverage_with_training_variance_at_study_sizes(design, datasets):
    def simulate_difference(rng, cluster_count, fold_count, seed_count):
        cluster_indices = np.arange(cluster_count)
        fold_indices = cluster_indices % fold_count
        difficulties, means = draw_lognormal(rng, 0.6, cluster_count), []
        for stream, true_mean in enumerate((1, 0.8), 1):
            run_factors = draw_lognormal(rng, 0.15, (seed_count, fold_count))[:, fold_indices]
            errors = true_mean * difficulties * draw_lognormal(rng, 0.2, cluster_count)
            sample = Sample(errors * run_factors, cluster_indices, stream, fold=fold_indices)
            means.append(sample.mean())
        return np.subtract(*means)

    def simulate(rng):
        return pool_draws([simulate_difference(rng, *counts) for counts in datasets]), 0.2

    assert measure_coverage(simulate, design) >= MIN_COVERAGE
