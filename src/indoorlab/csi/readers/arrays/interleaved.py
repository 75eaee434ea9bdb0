"""Detection of real arrays that hold the real and imaginary parts of CSI in alternate columns."""

import numpy as np

CONVERSION_HINT = (
    "save them as complex values; for ESP32 pairs, which are imaginary first, that is "
    "a[..., 1::2] + 1j * a[..., ::2]"
)
_MAX_SAMPLED_PACKETS = 256
_MIN_NULL_PAIRS = 4  # a 20 MHz frame has at least 8 null bins, and junk may overwrite some


def is_signed_integer_data(values: np.ndarray) -> bool:
    """Return True if the finite `values` are real integers of both signs, as raw CSI is."""
    if np.iscomplexobj(values):
        return False
    finite_values = values[np.isfinite(values)]
    has_both_signs = (finite_values < 0).any() and (finite_values > 0).any()
    return bool(has_both_signs and (finite_values == finite_values.round()).all())


def has_interleaved_pairs(values: np.ndarray) -> bool:
    """Return True if `values`, (packets, ..., columns), are signed integers with null pairs.

    A null subcarrier is zero in both of its columns, whereas it would not be 0 dB.
    """
    sample = values[:_MAX_SAMPLED_PACKETS]
    if sample.shape[-1] % 2 or not is_signed_integer_data(sample):
        return False
    zero_mask = (np.nan_to_num(sample) == 0).reshape(-1, sample.shape[-1] // 2, 2).all(axis=0)
    null_pair_mask = zero_mask.all(axis=1)
    has_unpaired_zeros = (zero_mask.any(axis=1) & ~null_pair_mask).any()
    return bool(null_pair_mask.sum() >= _MIN_NULL_PAIRS and not has_unpaired_zeros)
