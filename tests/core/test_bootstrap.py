"""Bootstrap confidence intervals, against closed-form answers."""

import numpy as np
import pytest
from scipy import stats

from indoorlab.core.bootstrap import (
    Sample,
    adjust_p_values,
    compute_p_value,
    draw_cluster_weights,
    pool_draws,
    summarise_draws,
    widen_resampled_draws,
)


def compute_half_width(draws):
    _, low, high = summarise_draws(draws)
    return (high - low) / 2


def compute_t_half_width(values):
    return stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


@pytest.mark.parametrize("capture_count", [3, 5, 50])
def test_interval_of_signed_values_is_t_interval_over_captures(capture_count):
    means = np.linspace(-1, 2, capture_count) ** 3
    draws = Sample(means.repeat(200), np.arange(capture_count).repeat(200)).mean()
    assert draws[0] == pytest.approx(means.mean())
    assert compute_half_width(draws) == pytest.approx(compute_t_half_width(means), rel=0.08)


@pytest.mark.parametrize("statistic", [Sample.mean, Sample.std, Sample.rms, Sample.max])
def test_two_clusters_give_estimate_without_interval(statistic):
    value, low, high = summarise_draws(statistic(Sample(np.arange(6.0), np.arange(6) % 2)))
    assert value > 0
    assert np.isnan([low, high]).all()


def test_clusters_outside_mask_do_not_count_towards_minimum():
    sample = Sample(np.arange(9.0), np.arange(9))
    assert summarise_draws(sample.mean(np.arange(9) < 2)) == pytest.approx(
        (0.5, np.nan, np.nan), nan_ok=True
    )
    assert np.isnan(sample.mean(np.zeros(9, bool))).all()


def test_differences_are_paired_and_std_excludes_seed_variance():
    values, capture_indices = np.random.default_rng(0).normal(size=40), np.arange(40)
    difference = Sample(values + 1, capture_indices).mean() - Sample(values, capture_indices).mean()
    assert summarise_draws(difference) == pytest.approx((1, 1, 1))
    assert Sample(np.stack([values, values + 9]), capture_indices).std()[0] == pytest.approx(
        values.std()
    )


def test_fixed_split_adds_t_interval_over_seeds():
    seed_means = np.array([-1.0, 0, 1, 3])
    sample = Sample(seed_means[:, None].repeat(30, axis=1), np.arange(30), seed_stream=1)
    assert compute_half_width(sample.mean()) == pytest.approx(
        compute_t_half_width(seed_means), rel=0.08
    )


def test_clusters_of_one_fold_count_as_one_observation():
    fold_means, fold_indices = np.array([-2.0, -1, 0, 1, 4]), np.arange(100) % 5
    sample = Sample(fold_means[fold_indices], np.arange(100), fold=fold_indices)
    assert compute_half_width(sample.mean()) == pytest.approx(
        compute_t_half_width(fold_means), rel=0.08
    )


def test_maximum_is_averaged_over_training_runs():
    values, indices = np.array([[1.0, 2, 3, 4, 5, 6], [2, 2, 2, 2, 2, 8]]), np.arange(6)
    assert Sample(values, indices).max()[0] == 7
    assert Sample(values, indices, fold=indices // 2).max()[0] == (2 + 4 + 6 + 2 + 2 + 8) / 6


def test_unanimous_fraction_has_mid_p_interval():
    _, low, high = summarise_draws(Sample(np.ones(10, bool), np.arange(10)).mean())
    assert (low, high) == pytest.approx((0.05 ** (1 / 10), 1), abs=0.005)


def test_undefined_draws_widen_or_remove_interval():
    draws = np.r_[0, np.arange(1000.0), 1000]
    assert summarise_draws(draws) == (0, 25, 975)
    draws[500:510] = np.nan
    assert summarise_draws(draws) == (0, 15, 985)
    draws[500:530] = np.nan
    assert np.isnan(summarise_draws(draws)[1:]).all()


def test_resampled_draws_are_widened_to_t_interval():
    values = np.array([1.0, 2, 4, 8, 9])
    draws = widen_resampled_draws(draw_cluster_weights(5) @ values / 5, 5)
    assert compute_half_width(draws) == pytest.approx(compute_t_half_width(values), rel=0.08)


def test_pooling_treats_datasets_as_independent():
    draws = np.r_[0, stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000))]
    pooled_draws = pool_draws([draws + offset for offset in (1, 2, 3, 6)])
    assert summarise_draws(pooled_draws) == pytest.approx((3, 3 - 0.98, 3 + 0.98), abs=0.03)
    assert compute_p_value(pooled_draws, 2) == pytest.approx(2 * stats.norm.sf(2), abs=0.006)


def test_holm_adjustment_matches_hand_calculation():
    assert adjust_p_values([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert adjust_p_values([]) == []
