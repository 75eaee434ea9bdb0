"""Correlation of CSI amplitudes between packets and between subcarriers."""

from collections.abc import Callable

import numpy as np

from indoorlab.csi.data.packets import Survey

_PAIR_COUNT = 200_000
_MAX_LOCAL_LAG = 3  # subcarriers; the receptive field of the CNNs' three layers covers this lag
_PACKETS_PER_POINT, _RESAMPLE_COUNT, _PERMUTATION_COUNT = 24, 200, 5
MAX_SUBCARRIERS = 128  # a wider band is subsampled, since the pair count is quadratic


def compute_packet_correlations(survey: Survey, sessions: np.ndarray) -> dict[str, float]:
    """Return the mean Pearson correlation of the amplitudes of random packet pairs of `survey`.

    `sessions` holds the session of each capture index. The result's keys are "within-capture",
    "across-sessions" (at one point) and "across-points", each only if such pairs were drawn.
    """
    amplitude = np.abs(survey.packets.csi).reshape(len(survey.packets), -1).astype(float)
    amplitude -= amplitude.mean(axis=1, keepdims=True)
    amplitude /= np.linalg.norm(amplitude, axis=1, keepdims=True) + 1e-30
    capture_indices = survey.packets.capture_indices
    i, j = np.random.RandomState(0).randint(len(capture_indices), size=(2, _PAIR_COUNT))
    # Make half of the pairs close in time, since few random pairs share a capture.
    j[::2] = (i[::2] + j[::2] % 8 + 1) % len(capture_indices)
    positions = survey.reference_positions
    same_point_mask = (positions[i] == positions[j]).all(axis=1)
    different_session_mask = sessions[capture_indices[i]] != sessions[capture_indices[j]]
    pair_masks = {
        "within-capture": (capture_indices[i] == capture_indices[j]) & (i != j),
        "across-sessions": same_point_mask & different_session_mask,
        "across-points": ~same_point_mask,
    }
    return {
        pair_type: float(
            np.mean(np.sum(amplitude[i[mask][:5000]] * amplitude[j[mask][:5000]], axis=1))
        )
        for pair_type, mask in pair_masks.items()
        if mask.any()
    }


def _normalise_link_amplitudes(survey: Survey) -> np.ndarray:
    """Return the (packets, links, subcarriers) amplitudes, each link divided by its mean."""
    amplitude = np.abs(survey.packets.csi).astype(float)
    return amplitude / (amplitude.mean(axis=2, keepdims=True) + 1e-30)


def compute_subcarrier_correlation(survey: Survey) -> np.ndarray:
    """Return the (subcarriers, subcarriers) correlation over the packets and links of `survey`."""
    return np.nan_to_num(np.corrcoef(np.vstack(list(_normalise_link_amplitudes(survey))).T))


def bootstrap_long_range_correlation(
    survey: Survey, draw_resamples: Callable[[int], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Bootstrap the mean absolute correlation of subcarriers more than `_MAX_LOCAL_LAG` apart.

    A finite survey and the normalisation of each link both cause some correlation. The permutation
    null has only those effects: it shuffles each subcarrier independently across points and links.

    Args:
        survey: The packets, whose points are resampled.
        draw_resamples: Takes the point count and returns (draws, points) resampling counts.

    Returns:
        The draws of the observed statistic, and those of the null.
    """
    amplitudes = _normalise_link_amplitudes(survey)
    point_indices = np.unique(survey.reference_positions, axis=0, return_inverse=True)[1]
    rows_by_point = [
        np.flatnonzero(point_indices == index) for index in range(point_indices.max() + 1)
    ]
    fractions = np.linspace(0, 1, _PACKETS_PER_POINT, endpoint=False)
    row_indices = np.array([rows[(fractions * len(rows)).astype(int)] for rows in rows_by_point])
    sample = amplitudes[row_indices].transpose(0, 2, 1, 3)  # (points, links, packets, subcarriers)
    weights = draw_resamples(len(rows_by_point))[: 1 + _RESAMPLE_COUNT] / len(rows_by_point)

    rng, null_correlations = np.random.RandomState(0), []
    link_samples = sample.reshape(-1, *sample.shape[2:])
    for _ in range(_PERMUTATION_COUNT):
        permutation = rng.rand(len(link_samples), 1, sample.shape[3]).argsort(axis=0)
        permuted_links = np.take_along_axis(link_samples, permutation, axis=0)
        permuted_sample = permuted_links.reshape(sample.shape)
        permuted_sample /= permuted_sample.mean(axis=3, keepdims=True) + 1e-30
        null_correlations.append(_compute_long_range_correlation(permuted_sample, weights))
    return _compute_long_range_correlation(sample, weights), np.mean(null_correlations, axis=0)


def _compute_long_range_correlation(sample: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the long-range correlation of `sample` for each row of `weights` (draws, points)."""
    step = -(-sample.shape[3] // MAX_SUBCARRIERS)
    rows = sample[..., ::step].reshape(len(sample), -1, len(range(0, sample.shape[3], step)))
    means = weights @ rows.mean(axis=1)
    moments = np.tensordot(weights, rows.transpose(0, 2, 1) @ rows / rows.shape[1], axes=1)
    covariance = moments - means[:, :, None] * means[:, None]
    std = np.sqrt(np.einsum("dkk->dk", covariance).clip(1e-30))
    i, j = np.triu_indices(rows.shape[2], _MAX_LOCAL_LAG // step + 1)
    return np.abs(covariance[:, i, j] / std[:, i] / std[:, j]).mean(axis=1)
