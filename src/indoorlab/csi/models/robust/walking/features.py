"""Packet features that vary smoothly along a walk, such as the phase between antennas.

They are invariant to the carrier and timing offsets that all links of a transmitter share.
"""

import numpy as np

from indoorlab.csi.data.packets import Layout
from indoorlab.csi.models.robust import invariants

# The factors by which the phase between two antennas may be multiplied. 1 keeps the angle of
# arrival, 2 and 4 remove a card's random half or quarter turns, and 0 removes any offset.
PHASE_ORDERS = (1, 2, 4, 0)
_TAPS_BEFORE, _TAPS_AFTER = 8, 12  # around the mean delay, at half the band's delay resolution
_LINK_TAPS = slice(_TAPS_BEFORE - 4, _TAPS_BEFORE + 9, 2)
_CENTRAL_TAPS = slice(_TAPS_BEFORE - 4, _TAPS_BEFORE + 7)
_AMPLITUDE_COUNT, _MIN_AMPLITUDES_PER_LINK = 30, 6  # the first is per transmitter
_POWER_FLOOR = 1e-4  # relative to the transmitter's mean power


def compute_feature_parts(
    csi: np.ndarray, layout: Layout, phase_order: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the wideband and the per-delay features, each (packets, transmitters, features).

    Args:
        csi: The packets, of shape (packets, links, subcarriers).
        layout: Their layout.
        phase_order: One of `PHASE_ORDERS`.
    """
    csi = csi.astype(np.complex64).reshape(len(csi), layout.transmitter_count, -1, csi.shape[2])
    link_level = invariants.compute_rms_level(csi)[..., 0]  # (packets, transmitters, links)
    level = np.sqrt(np.vecdot(link_level, link_level) / csi.shape[2])[..., None]
    log_level, relative_level = np.log(level), link_level / level
    csi *= (1 / level)[..., None]
    wideband = [log_level, log_level - log_level.mean(axis=1, keepdims=True)]

    aligned_csi = csi * invariants.compute_phase_ramp(csi).conj() if layout.has_phase else csi
    profile = invariants.compute_delay_profile(aligned_csi, _TAPS_BEFORE, _TAPS_AFTER)
    subcarrier_step = -(
        -csi.shape[3] // max(_AMPLITUDE_COUNT // csi.shape[2], _MIN_AMPLITUDES_PER_LINK)
    )
    magnitude, central_taps = np.abs(profile), profile[..., _CENTRAL_TAPS]
    tap_products = central_taps[..., 2:] * central_taps[..., :-2].conj()
    per_delay = [
        np.sqrt(magnitude[..., _LINK_TAPS]),
        np.log((magnitude**2).mean(axis=2) + _POWER_FLOOR),
        invariants.compress_magnitude(tap_products.mean(axis=2)),
        np.abs(csi[..., ::subcarrier_step]),
    ]

    if csi.shape[2] > 1:
        first, second = invariants.list_link_pairs(csi.shape[2])
        covariance = np.vecdot(csi[:, :, second], csi[:, :, first]) / csi.shape[3]
        link_taps = profile[..., _LINK_TAPS]
        link_products = link_taps[:, :, first] * link_taps[:, :, second].conj()
        if phase_order != 1:  # Streams on one antenna share its offset, so they keep their phase.
            antenna_pair_mask = first // layout.stream_count != second // layout.stream_count
            angle = np.angle(covariance) * (antenna_pair_mask * np.float32(phase_order - 1))
            rotation = np.exp(1j * angle)
            covariance *= rotation
            link_products *= rotation[..., None]
        correlation = covariance / (relative_level[..., first] * relative_level[..., second] + 1e-9)
        wideband += [np.log(relative_level + _POWER_FLOOR), correlation]
        per_delay.append(invariants.compress_magnitude(link_products))
    return _concatenate_features(wideband), _concatenate_features(per_delay)


def _concatenate_features(features: list[np.ndarray]) -> np.ndarray:
    """Flatten `features` for each transmitter, with complex values as (real, imaginary) pairs."""
    flat_features = (
        np.ascontiguousarray(feature).reshape(*feature.shape[:2], -1) for feature in features
    )
    return np.concatenate([feature.view(np.float32) for feature in flat_features], axis=2)
