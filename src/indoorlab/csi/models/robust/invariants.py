"""Features for `robust` that are invariant to the card's gain, phase and timing offsets."""

import math
from functools import cache

import numpy as np

from indoorlab.core.serialization import Arrays
from indoorlab.csi.data.packets import Layout

_DELAY_TAPS = 6  # on each side of zero delay, spaced at half the band's delay resolution
MAX_LINK_LAG = 5  # maximum index difference in a link pair, so the pair count grows linearly
MAX_SUBCARRIERS = 64
_CHUNK_VALUES = 2**15  # CSI values per chunk, so that temporaries fit in the CPU cache


def compute_views(csi: np.ndarray, layout: Layout) -> list[np.ndarray]:
    """Return the feature views of `csi` (packets, links, subcarriers), each (packets, features).

    The views are the cross-link features and then the per-link features. With one link per
    transmitter, there is only the per-link view.
    """
    chunk_size = math.ceil(_CHUNK_VALUES / (layout.link_count * layout.subcarrier_count))
    if len(csi) <= chunk_size:
        return _compute_chunk_views(csi, layout)
    chunks = [
        _compute_chunk_views(csi[start : start + chunk_size], layout)
        for start in range(0, len(csi), chunk_size)
    ]
    return [np.concatenate(view) for view in zip(*chunks, strict=True)]


def compute_scales(views: list[np.ndarray]) -> Arrays:
    """Return the mean and standard deviation of each feature of `views`, under the saved keys."""
    scales = {}
    for index, view in enumerate(views):
        scales[f"mean{index}"] = view.mean(axis=0)
        scales[f"spread{index}"] = view.std(axis=0) + np.float32(1e-3)
    return scales


def count_view_features(scales: Arrays) -> list[int]:
    """Return the feature count of each view, given the result of `compute_scales`."""
    return [len(scales[name]) for name in ("mean0", "mean1") if name in scales]


def normalise_rows(features: np.ndarray) -> np.ndarray:
    """Scale each row of `features` to unit Euclidean norm."""
    return features / (np.sqrt(np.vecdot(features, features))[:, None] + 1e-12)


def standardise_views(views: list[np.ndarray], scales: Arrays) -> list[np.ndarray]:
    """Standardise `views` in place with the result of `compute_scales`, and return them."""
    for index, view in enumerate(views):
        view -= scales[f"mean{index}"]
        view /= scales[f"spread{index}"]
    return views


def _compute_chunk_views(csi: np.ndarray, layout: Layout) -> list[np.ndarray]:
    csi = csi.astype(np.complex64).reshape(len(csi), layout.transmitter_count, -1, csi.shape[2])
    level = compute_rms_level(csi)  # (packets, transmitters, links, 1)
    normalised_csi = csi * (1 / level)
    log_level = np.log(level[..., 0])
    # Four copies, so that the many other features do not outweigh the levels.
    level_balance = [log_level - log_level.mean(axis=(1, 2), keepdims=True)] * 4
    per_link_features = _compute_per_link_features(normalised_csi, layout.has_phase)
    per_link_view = _concatenate_features(*level_balance, *per_link_features)
    if csi.shape[2] == 1:
        return [per_link_view]
    cross_link_features = _compute_cross_link_features(normalised_csi, layout.stream_count)
    return [_concatenate_features(*level_balance, *cross_link_features), per_link_view]


def _concatenate_features(*features: np.ndarray) -> np.ndarray:
    """Flatten and concatenate `features`, with complex values as (real, imaginary) pairs."""
    flat_features = [
        np.ascontiguousarray(feature).reshape(len(feature), -1).view(np.float32)
        for feature in features
    ]
    return np.concatenate(flat_features, axis=1)


def compute_rms_level(csi: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(csi, csi).real / csi.shape[-1])[..., None] + 1e-15


def compute_phase_ramp(csi: np.ndarray) -> np.ndarray:
    """Estimate the linear phase that a packet's timing offset adds to all of its links."""
    phase_slope = np.angle(np.vecdot(csi[..., :-1], csi[..., 1:]).sum(axis=-1))
    angle = phase_slope[..., None, None] * np.arange(csi.shape[-1], dtype=np.float32)
    return np.cos(angle) + 1j * np.sin(angle)


@cache
def _build_delay_transform(subcarrier_count: int, taps_before: int, taps_after: int) -> np.ndarray:
    taps = np.arange(-taps_before, taps_after + 1)
    angle = np.pi / subcarrier_count * np.arange(subcarrier_count)[:, None] * taps
    return (np.exp(1j * angle) / subcarrier_count).astype(np.complex64)


def compute_delay_profile(spectrum: np.ndarray, taps_before: int, taps_after: int) -> np.ndarray:
    *batch_shape, subcarrier_count = spectrum.shape
    transform = _build_delay_transform(subcarrier_count, taps_before, taps_after)
    return (spectrum.reshape(-1, subcarrier_count) @ transform).reshape(*batch_shape, -1)


def compress_magnitude(values: np.ndarray) -> np.ndarray:
    """Take the square root of the magnitude of `values`, and preserve their phase."""
    return values * (1 / np.sqrt(np.sqrt(np.abs(values) ** 2 + 1e-12)))


@cache
def list_link_pairs(link_count: int) -> tuple[np.ndarray, np.ndarray]:
    first_indices, second_indices = np.triu_indices(link_count, 1)
    within_lag_mask = second_indices - first_indices <= MAX_LINK_LAG
    return first_indices[within_lag_mask], second_indices[within_lag_mask]


def _compute_cross_link_features(normalised_csi: np.ndarray, stream_count: int) -> list[np.ndarray]:
    """Return features of the delay profile of each link pair's conjugate product.

    They are invariant to the pair's unknown common phase. The profile describes the multipath
    components that two antennas share, and drifts far less than the amplitudes do.
    """
    first_indices, second_indices = list_link_pairs(normalised_csi.shape[2])
    product = normalised_csi.take(first_indices, axis=2) * normalised_csi.conj().take(
        second_indices, axis=2
    )
    profile = compute_delay_profile(product, _DELAY_TAPS, _DELAY_TAPS)
    # Streams on one antenna share its phase offset. Between antennas, the Intel 5300's offset is a
    # multiple of 90 degrees, which the fourth power removes.
    zero_delay_tap = profile[..., _DELAY_TAPS]
    same_antenna_mask = first_indices // stream_count == second_indices // stream_count
    same_antenna_taps = zero_delay_tap[..., same_antenna_mask]
    phases = np.concatenate(
        [np.abs(zero_delay_tap) * np.sign(zero_delay_tap) ** 4, *[same_antenna_taps] * 3], axis=2
    )
    return [
        np.abs(profile),
        compress_magnitude(profile[..., 1:] * profile[..., :-1].conj()),
        phases,
    ]


def _compute_per_link_features(normalised_csi: np.ndarray, has_phase: bool) -> list[np.ndarray]:
    step = math.ceil(normalised_csi.shape[-1] / MAX_SUBCARRIERS)
    features = [np.abs(normalised_csi[..., ::step])]
    if has_phase:
        aligned_csi = normalised_csi * compute_phase_ramp(normalised_csi).conj()
        features.append(np.sqrt(np.abs(compute_delay_profile(aligned_csi, 10, 13))))
        for lag in (step, 3 * step, 7 * step) if normalised_csi.shape[2] == 1 else ():
            lag_product = (
                aligned_csi[..., lag :: 2 * step] * aligned_csi[..., : -lag : 2 * step].conj()
            )
            features.append(compress_magnitude(lag_product))
    return features
