"""Vectorised parsing of decimal numbers: bit-identical to `float`, and ten times as fast."""

import numpy as np

WINDOW_BYTES = 16  # bytes read per number; the text needs this much padding before its first
_DECIMAL_POINT = ord(".") ^ ord("0")
# Row `n` is a window whose last `n` bytes have all bits set.
_SUFFIX_MASKS = np.tri(WINDOW_BYTES + 1, WINDOW_BYTES, -1, np.uint8)[:, ::-1] * np.uint8(255)
# Indexed by the count of decimal places. The last entry is for a number with no decimal point.
_SCALE = np.array([*(float(10**exponent) for exponent in range(WINDOW_BYTES)), 1.0])
_INTEGER_PART_SCALE = np.array([*(10 * _SCALE[:WINDOW_BYTES]), np.inf])


def read_byte_windows(data: bytes, starts: np.ndarray, width: int) -> np.ndarray:
    """Return the `width` bytes of `data` at each offset in `starts`, as shape (starts, width)."""
    windows = np.ndarray(max(0, len(data) - width + 1), f"V{width}", data, strides=(1,))
    return windows[starts].view(np.uint8).reshape(-1, width)


def parse_decimals(data: bytes, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """Parse each `data[start[i]:stop[i]]` as a plain decimal, such as -12.5.

    Any other form, such as 1e-4, gives NaN, as does a number of `WINDOW_BYTES` characters or more.
    Up to 15 digits are exact as an integer, so a single division rounds correctly.
    """
    is_negative = np.frombuffer(data, np.uint8).take(start) == ord("-")
    length = stop - start - is_negative
    digits = read_byte_windows(data, stop - WINDOW_BYTES, WINDOW_BYTES)  # right-aligned
    digits ^= ord("0")
    digits &= _SUFFIX_MASKS.take(length, axis=0, mode="clip")
    is_digit = digits < 10
    point_bits, non_digit_bits = _pack_bitmask(digits == _DECIMAL_POINT), ~_pack_bitmask(is_digit)
    digits *= is_digit.view(np.uint8)
    # The decimal point counts as a zero digit here. The subtraction below removes that digit.
    values = _combine_digits(digits)

    decimal_counts = np.bitwise_count(point_bits - 1).astype(np.intp)
    scale = _SCALE.take(decimal_counts)
    values -= 9 * scale * np.floor(values / _INTEGER_PART_SCALE.take(decimal_counts))
    values /= scale
    values *= 1 - 2 * is_negative.view(np.int8)
    point_count = np.bitwise_count(point_bits)
    invalid_mask = (
        (non_digit_bits != point_bits)
        | (point_count > 1)
        | (length <= point_count)
        | (length >= WINDOW_BYTES)
    )
    values[invalid_mask] = np.nan
    return values


def _pack_bitmask(flags: np.ndarray) -> np.ndarray:
    """Pack each row of 16 `flags` into a uint16, with the last flag as the lowest bit."""
    return np.packbits(flags).view(">u2").astype(np.uint16)


def _combine_digits(digits: np.ndarray) -> np.ndarray:
    """Convert each row of 16 `digits` to a number, overwriting `digits`.

    Adjacent digits are merged into groups of 2, 4 and 8, with one multiplication per level (SIMD
    within a register).
    """
    for word_bytes, base in ((2, 10), (4, 100), (8, 10_000)):
        packed_digits, half_bits = digits.view(f"<u{word_bytes}"), 4 * word_bytes
        packed_digits *= (base << half_bits) + 1
        packed_digits >>= half_bits
    digit_groups = digits.view("<i8")
    return (digit_groups[:, 0] * 10**8 + digit_groups[:, 1]).astype(float)
