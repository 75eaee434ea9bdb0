"""The correlation between distant subcarriers, and its null distribution."""

import numpy as np
import pytest

from indoorlab.core.bootstrap import draw_cluster_weights, summarise_draws
from indoorlab.csi.data.correlation import bootstrap_long_range_correlation
from indoorlab.csi.data.packets import Layout, Packets, Survey


def make_survey(csi, point_count):
    packet_count, link_count, subcarrier_count = csi.shape
    layout = Layout(link_count, subcarrier_count, (1.0,) * subcarrier_count)
    point_indices = np.arange(packet_count) % point_count
    return Survey(
        Packets(layout, csi, point_indices, np.arange(packet_count)),
        np.c_[point_indices, point_indices],
    )


def test_long_range_correlation_matches_manual_calculation():
    # Of five subcarriers, only the first and last have a lag above 3. Every packet has mean
    # amplitude 3, so level normalisation does not change the correlation.
    first_amplitudes, last_amplitudes = np.array([1.0, 2, 3, 4]), np.array([3.0, 4, 1, 2])
    inner_amplitudes = (15 - first_amplitudes - last_amplitudes) / 3
    csi = np.stack(
        [first_amplitudes, inner_amplitudes, inner_amplitudes, inner_amplitudes, last_amplitudes],
        axis=1,
    )[:, None]
    (correlation,), _ = bootstrap_long_range_correlation(
        make_survey(csi, 2), lambda cluster_count: np.ones((1, cluster_count))
    )
    # The deviations from the mean are -1.5, -0.5, 0.5, 1.5 and 0.5, 1.5, -1.5, -0.5.
    assert correlation == pytest.approx(abs(4 * -0.75) / 5)


@pytest.mark.parametrize(("tap_count", "is_significant"), [(30, False), (3, True)])
def test_only_correlated_subcarriers_exceed_null_correlation(tap_count, is_significant):
    """With one tap per subcarrier, subcarriers are independent. Each point repeats one channel."""
    taps = np.random.RandomState(0).normal(size=(8, 6, tap_count, 2)) @ [1, 1j]
    csi = np.tile(np.abs(np.fft.fft(taps, 30)), (5, 1, 1))
    correlation, null_correlation = bootstrap_long_range_correlation(
        make_survey(csi, 8), draw_cluster_weights
    )
    assert correlation[0] > 0.1
    assert (summarise_draws(correlation - null_correlation)[1] > 0) == is_significant
