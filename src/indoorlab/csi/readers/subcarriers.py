"""The active and pilot subcarriers of 802.11, and interpolation of missing subcarriers."""

import numpy as np


def _mirror_ranges(*ranges: tuple[int, int]) -> np.ndarray:
    positive_indices = np.concatenate([np.arange(low, high + 1) for low, high in ranges])
    return np.r_[-positive_indices[::-1], positive_indices]


# Signed indices, keyed by subcarrier count. 802.11ax (HE) has four times as many in the same band.
ACTIVE_SUBCARRIERS = {
    52: _mirror_ranges((1, 26)),
    56: _mirror_ranges((1, 28)),
    114: _mirror_ranges((2, 58)),
    242: _mirror_ranges((2, 122)),
    484: _mirror_ranges((6, 126), (130, 250)),
}
HE_ACTIVE_SUBCARRIERS = {
    242: _mirror_ranges((2, 122)),
    484: _mirror_ranges((3, 244)),
    996: _mirror_ranges((3, 500)),
    1992: _mirror_ranges((12, 509), (515, 1012)),
}

# Positive pilot indices, which the negative ones mirror. 160 MHz consists of two 80 MHz halves.
_PILOTS_80, _HE_PILOTS_80 = (11, 39, 75, 103), (24, 92, 158, 226, 266, 334, 400, 468)
PILOTS = {
    52: (7, 21),
    56: (7, 21),
    114: (11, 25, 53),
    242: _PILOTS_80,
    484: tuple(128 + sign * pilot for sign in (-1, 1) for pilot in _PILOTS_80),
}
HE_PILOTS = {
    242: (22, 48, 90, 116),
    484: (10, 36, 78, 104, 144, 170, 212, 238),
    996: _HE_PILOTS_80,
    1992: tuple(512 + sign * pilot for sign in (-1, 1) for pilot in _HE_PILOTS_80),
}


def resample_csi(
    csi: np.ndarray, source_indices: np.ndarray, target_indices: np.ndarray
) -> np.ndarray:
    """Resample the last axis of `csi` from subcarriers `source_indices` to `target_indices`.

    `source_indices` must be ascending. A subcarrier that it contains is copied. Any other is
    linearly interpolated or extrapolated from the two nearest.
    """
    columns = np.searchsorted(source_indices, target_indices).clip(max=len(source_indices) - 1)
    resampled_csi = np.ascontiguousarray(csi[..., columns])
    for column in np.flatnonzero(~np.isin(target_indices, source_indices)):
        distances = np.abs(source_indices - target_indices[column])
        nearest_column, second_column = np.argsort(distances, kind="stable")[:2]
        fraction = float(
            (target_indices[column] - source_indices[nearest_column])
            / (source_indices[second_column] - source_indices[nearest_column])
        )
        nearest_csi, second_csi = csi[..., nearest_column], csi[..., second_column]
        value = nearest_csi + fraction * (second_csi - nearest_csi)
        resampled_csi[..., column] = value if np.iscomplexobj(csi) else np.abs(value)
    return resampled_csi
