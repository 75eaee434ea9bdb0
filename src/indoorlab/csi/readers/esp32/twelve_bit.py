"""The 12-bit legacy training field, which the ESP32-C5 and C61 log by default.

It has 26 subcarriers. Each component is a 12-bit two's complement value in a little-endian 16-bit
word, and two bytes of padding follow. A row is therefore as long as an 8-bit field of 53 bins, and
no column distinguishes the two.
"""

import numpy as np

SUBCARRIERS = np.r_[-26:0:2, 2:27:2]
PACKED_VALUE_COUNT, UNPACKED_VALUE_COUNT = 106, 52
_MAX_HIGH_BYTE = 15
_MIN_BIN_CORRELATION = 0.5  # between adjacent bins: near 1 for a channel, near 0 for noise
_MAX_STEP_RATIO = 4  # of the largest to the median difference between adjacent subcarriers


def classify_rows(values: np.ndarray, first_word_invalid: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the 12-bit and the 8-bit rows of `values`, of shape (rows, 106).

    A row in neither mask cannot be decoded. esp-csi's gain compensation produces such rows, because
    it multiplies each byte of the 12-bit words separately.
    """
    if first_word_invalid:
        values = np.hstack([values[:, 4:8], values[:, 4:]])
    high_bytes = values[:, 1:-2:2]
    min_values, max_values = values.min(axis=1), values.max(axis=1)
    is_bytes = np.where(min_values < 0, (min_values >= -128) & (max_values < 128), max_values < 256)
    has_padding = ~values[:, -2:].any(axis=1)
    has_unsigned_high_bytes = (high_bytes >= 0).all(axis=1)
    components = np.where(is_bytes[:, None], values.astype(np.int8), values)
    bins = components.astype(np.float32).view(np.complex64)
    autocorrelation = np.abs(np.vecdot(bins[:, 1:], bins[:, :-1]))
    is_correlated = autocorrelation >= _MIN_BIN_CORRELATION * np.vecdot(bins, bins).real
    has_dc_null = bins[:, bins.shape[1] // 2] == 0
    fits_12_bits = is_bytes & has_unsigned_high_bytes & (high_bytes <= _MAX_HIGH_BYTE).all(axis=1)
    # A weak 8-bit row can also fit 12 bits, so it needs both properties.
    is_8_bit = np.where(fits_12_bits, is_correlated & has_dc_null, is_correlated | has_dc_null)
    is_8_bit &= ~(has_padding & has_unsigned_high_bytes)
    is_12_bit = fits_12_bits & (has_padding | ~is_correlated) & ~_detect_attenuated_bytes(values)
    return is_12_bit, is_8_bit


def unpack_components(values: np.ndarray) -> np.ndarray:
    """Convert rows of 106 signed or unsigned bytes to rows of 52 int16 components."""
    words = np.ascontiguousarray(values[:, :-2], np.uint8).view("<i2")
    return words << 4 >> 4  # extends the sign


def _detect_attenuated_bytes(values: np.ndarray) -> np.ndarray:
    """Return a mask of the rows whose bytes were multiplied by a gain below 1.

    The high byte of a small negative component is then below 15, so the component jumps by at least
    256 where it changes sign.
    """
    components = unpack_components(values).reshape(len(values), -1, 2)
    steps = np.abs(np.diff(components, axis=1)).reshape(len(values), -1)
    max_step = steps.max(axis=1)
    is_discontinuous = (max_step > 256) & (max_step > _MAX_STEP_RATIO * np.median(steps, axis=1))
    return is_discontinuous & (values[:, 1:-2:2] != _MAX_HIGH_BYTE).all(axis=1)
