"""Mapping of the values of an ESP32 row to the subcarriers of a training field.

The order of the FFT bins depends on the chip and its settings, and logs rarely record it. It is
inferred from the positions of 802.11's null subcarriers, which are logged as zeros or, in a
classic chip's HT field, as small values.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from indoorlab.csi.readers.capture import HE_SPACING_HZ, SUBCARRIER_SPACING_HZ, ReadOptions
from indoorlab.csi.readers.esp32 import twelve_bit
from indoorlab.csi.readers.records import to_complex
from indoorlab.csi.readers.subcarriers import ACTIVE_SUBCARRIERS

_LEGACY_BINS = 64
_FIRST_WORD_BINS = 2
_NULL_FREE_BINS = 52  # the bin count of firmware that removes the nulls itself
# The active subcarrier count by bin count, for a row that holds a single training field.
_SINGLE_FIELD_SUBCARRIERS = {53: 52, 57: 56, 64: 56, 117: 114, 128: 114, 245: 242, 256: 242}
# Bin counts with almost no nulls besides the centre. The C5 logs these in frequency order.
_TRIMMED_BIN_COUNTS = (53, 57, 117)
# Bins that are null in every type of 20 MHz field, and lie outside the first word.
_NULLS_IN_FFT_ORDER, _NULLS_IN_FREQUENCY_ORDER = np.r_[29:36], np.r_[2, 3, 61:64]
# Without its legacy field, a classic chip starts a 40 MHz row with an HT field in FFT order. These
# are the field's bin counts by the row's. STBC shortens the field, and may add a second one.
_HT40_FIELD_BINS = {128: 128, 121: 121, 242: 121}
# Bins that are active in such a field, but null in two 20 MHz fields in frequency order.
_HT40_MARKER_BINS = np.array([2, 3, 32, 96])
_MAX_NULL_POWER_RATIO = 0.1  # of the mean power of null bins to that of all bins of a row
_UNKNOWN_BIT_DEPTH = (
    "106 values that are neither 8-bit nor 12-bit CSI, as after esp-csi's gain compensation "
    "(set CSI_FORCE_LLTF to 1)"
)


class RowFormat(NamedTuple):
    """The metadata of a row that determines how its values are interpreted."""

    value_count: int
    declared_count: int
    has_secondary_channel: bool | None  # None if the log does not record it
    first_word_invalid: bool
    is_single_field: bool  # True for a C5 or C6, whose rows do not start with the legacy field


@dataclass(frozen=True)
class TrainingField:
    """The CSI of the rows that share one bin order."""

    row_indices: np.ndarray
    csi: np.ndarray  # (rows, subcarriers)
    subcarriers: np.ndarray
    valid_mask: np.ndarray  # (subcarriers,)
    spacing_hz: float


class _BinOrder(NamedTuple):
    subcarriers: np.ndarray
    bins: np.ndarray  # the bin index of each subcarrier
    null_bins: np.ndarray


def extract_training_fields(
    values: np.ndarray, row_format: RowFormat, options: ReadOptions, drop_counts: Counter[str]
) -> Iterator[TrainingField]:
    """Extract one training field from each row, and yield the rows grouped by bin order.

    The legacy field is used if the chip logs it.

    Args:
        values: The logged int16 values, of shape (rows, values).
        row_format: The metadata that all rows share.
        options: Selects the release whose behaviour to reproduce.
        drop_counts: Incremented for rows that are malformed or match no bin order.
    """
    is_current = not (options.first_release or options.second_release)
    value_count, rows = row_format.value_count, np.arange(len(values))
    if is_current and value_count == row_format.declared_count:
        # A row of 52 non-negative values from an unknown chip could also hold amplitudes.
        if value_count == twelve_bit.UNPACKED_VALUE_COUNT and (
            row_format.is_single_field or values.min() < 0
        ):
            yield _build_12_bit_field(rows, values, row_format)
            return
        if value_count == twelve_bit.PACKED_VALUE_COUNT:
            is_12_bit, is_8_bit = twelve_bit.classify_rows(values, row_format.first_word_invalid)
            drop_counts[_UNKNOWN_BIT_DEPTH] += int((~is_12_bit & ~is_8_bit).sum())
            if is_12_bit.any():
                components = twelve_bit.unpack_components(values[is_12_bit])
                yield _build_12_bit_field(rows[is_12_bit], components, row_format)
            rows, values = rows[is_8_bit], values[is_8_bit]
    if len(rows):
        yield from _extract_8_bit_fields(rows, values, row_format, options, drop_counts)


def _build_12_bit_field(
    rows: np.ndarray, components: np.ndarray, row_format: RowFormat
) -> TrainingField:
    subcarriers = twelve_bit.SUBCARRIERS
    valid_mask = np.arange(len(subcarriers)) >= row_format.first_word_invalid
    csi = to_complex(components, imaginary_first=True)
    return TrainingField(rows, csi, subcarriers, valid_mask, SUBCARRIER_SPACING_HZ)


def _extract_8_bit_fields(
    row_indices: np.ndarray,
    values: np.ndarray,
    row_format: RowFormat,
    options: ReadOptions,
    drop_counts: Counter[str],
) -> Iterator[TrainingField]:
    first_release = options.first_release
    is_amplitude = not first_release and _contains_amplitudes(values, row_format)
    # A row may hold only the legacy field (128 values), regardless of its declared length.
    value_count = row_format.value_count
    if not is_amplitude and (
        value_count not in (row_format.declared_count, 128) or value_count % 2
    ):
        drop_counts["malformed row"] += len(values)
        return
    bins = values if is_amplitude else _pack_pairs(values, first_release)
    first_valid_bin = _FIRST_WORD_BINS if row_format.first_word_invalid else 0
    if is_amplitude and not bins[:, 0].any():  # The null at bin 0 is intact.
        first_valid_bin = 0
    pending_rows = np.arange(len(bins))
    orders = _list_bin_orders(bins.shape[1], row_format, first_release).copy()
    checks_power = not (
        first_release or options.second_release or row_format.is_single_field or is_amplitude
    )
    if checks_power and bins.shape[1] in _HT40_FIELD_BINS:
        verified_count = sum(requires_nulls for _, requires_nulls in orders)
        orders.insert(verified_count, (_build_ht40_order(_HT40_FIELD_BINS[bins.shape[1]]), False))
    for order, requires_nulls in orders:
        if not len(pending_rows):
            return
        null_bins = order.null_bins[order.null_bins >= first_valid_bin]
        if requires_nulls and len(null_bins):
            match_mask = ~bins.take(null_bins, axis=1).any(axis=1)[pending_rows]
        elif checks_power and len(null_bins):
            match_mask = _match_bin_powers(bins[pending_rows], order, row_format)
        else:
            match_mask = np.full(len(pending_rows), not requires_nulls)
        if np.count_nonzero(match_mask):
            rows, pending_rows = pending_rows[match_mask], pending_rows[~match_mask]
            valid_mask = (order.bins >= first_valid_bin) | (bins.shape[1] == _NULL_FREE_BINS)
            is_he = len(order.subcarriers) == 242
            spacing_hz = HE_SPACING_HZ if is_he else SUBCARRIER_SPACING_HZ
            active_bins = bins.take(order.bins, axis=1)[rows]
            csi = (
                active_bins.astype(np.float32)
                if is_amplitude
                else to_complex(active_bins.view("i2"), True)
            )
            yield TrainingField(row_indices[rows], csi, order.subcarriers, valid_mask, spacing_hz)
    drop_counts[f"{value_count} values in no known order of subcarriers"] += len(pending_rows)


@cache
def _build_ht40_order(bin_count: int) -> _BinOrder:
    bins = ACTIVE_SUBCARRIERS[114] % bin_count
    return _BinOrder(ACTIVE_SUBCARRIERS[114], bins, np.setdiff1d(np.arange(bin_count), bins))


def _match_bin_powers(bins: np.ndarray, order: _BinOrder, row_format: RowFormat) -> np.ndarray:
    """Return a mask of the rows of `bins` whose weak bins are consistent with `order`.

    This is for rows of a classic chip whose null bins are not exactly zero.
    """
    power = np.abs(to_complex(bins.view(np.int16), imaginary_first=True)) ** 2
    threshold = _MAX_NULL_POWER_RATIO * power[:, _FIRST_WORD_BINS:].mean(axis=1)

    def is_weak(bin_indices: np.ndarray) -> np.ndarray:
        return power[:, bin_indices[bin_indices >= _FIRST_WORD_BINS]].mean(axis=1) < threshold

    if len(order.subcarriers) == 114 and bins.shape[1] in _HT40_FIELD_BINS:
        return is_weak(order.null_bins) & ~is_weak(_HT40_MARKER_BINS)
    if row_format.has_secondary_channel and order.null_bins is _NULLS_IN_FREQUENCY_ORDER:
        # A row with only the upper guard band starts with an HT field of another layout.
        return is_weak(order.null_bins[:2]) | ~is_weak(order.null_bins[2:])
    return np.ones(len(bins), bool)


def _contains_amplitudes(values: np.ndarray, row_format: RowFormat) -> bool:
    """Return True if `values` are amplitudes instead of (imaginary, real) pairs.

    ESP32-CSI-Tool can log one amplitude per pair while it declares the length of the pairs.
    """
    if row_format.is_single_field or row_format.value_count < _LEGACY_BINS or values.min() < 0:
        return False
    if row_format.value_count != 128:
        return row_format.value_count in (_LEGACY_BINS, row_format.declared_count // 2)
    null_bins = (
        _NULLS_IN_FREQUENCY_ORDER if row_format.has_secondary_channel else _NULLS_IN_FFT_ORDER
    )
    return not values[:, null_bins].any() and bool(values[:, 2 * null_bins].any())


def _pack_pairs(values: np.ndarray, first_release: bool) -> np.ndarray:
    """Pack each bin's 16-bit (imaginary, real) pair into one 32-bit word."""
    if not first_release and values.size and values.min() >= 0 and values.max() < 256:
        values = values.astype(np.int8).astype(np.int16)  # Early versions log unsigned bytes.
    return values.view(np.uint32)


@lru_cache(maxsize=64)  # A stream needs them for every row.
def _list_bin_orders(
    bin_count: int, row_format: RowFormat, first_release: bool
) -> list[tuple[_BinOrder, bool]]:
    """Return the candidate orders by priority, each with whether its null bins must be zero."""
    if bin_count == _NULL_FREE_BINS:
        return [(_BinOrder(ACTIVE_SUBCARRIERS[52], np.arange(bin_count), np.arange(0)), False)]
    # A 20 MHz channel is in FFT order, but as half of a 40 MHz channel it is in frequency order.
    legacy_orders = [
        _BinOrder(
            ACTIVE_SUBCARRIERS[52], ACTIVE_SUBCARRIERS[52] % _LEGACY_BINS, _NULLS_IN_FFT_ORDER
        ),
        _BinOrder(
            ACTIVE_SUBCARRIERS[52],
            ACTIVE_SUBCARRIERS[52] + _LEGACY_BINS // 2,
            _NULLS_IN_FREQUENCY_ORDER,
        ),
    ][:: -1 if row_format.has_secondary_channel else 1]
    if first_release:
        return [(legacy_orders[0], False)] if bin_count >= _LEGACY_BINS else []
    single_field_orders = []
    if bin_count in _SINGLE_FIELD_SUBCARRIERS:
        subcarrier_counts = (
            (52, 56) if bin_count == _LEGACY_BINS else (_SINGLE_FIELD_SUBCARRIERS[bin_count],)
        )
        for subcarrier_count in subcarrier_counts:
            subcarriers = ACTIVE_SUBCARRIERS[subcarrier_count]
            for bins in (subcarriers + bin_count // 2, subcarriers % bin_count):
                single_field_orders.append(
                    _BinOrder(subcarriers, bins, np.setdiff1d(np.arange(bin_count), bins))
                )
    if row_format.is_single_field or bin_count < _LEGACY_BINS or bin_count in (117, 245):
        fallback_orders = single_field_orders[:1] if bin_count in _TRIMMED_BIN_COUNTS else []
        legacy_orders = []
    else:
        fallback_orders = legacy_orders[:1] if row_format.has_secondary_channel is not None else []
    verified_orders = [(order, True) for order in legacy_orders + single_field_orders]
    return verified_orders + [(order, False) for order in fallback_orders]
