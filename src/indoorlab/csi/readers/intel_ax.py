"""Decoding of Intel AX200 and AX210 CSI, which FeitCSI and PicoScenes both store unmodified."""

import numpy as np

from indoorlab.csi.readers.capture import HE_SPACING_HZ, Signal
from indoorlab.csi.readers.records import read_byte_rows, to_complex
from indoorlab.csi.readers.subcarriers import (
    ACTIVE_SUBCARRIERS,
    HE_ACTIVE_SUBCARRIERS,
    HE_PILOTS,
    PILOTS,
)

# At 160 MHz the firmware pads the lower half. This maps the reported tone count to the padding.
_PADDING = {498: slice(242, 256), 2020: slice(996, 1024)}


def get_subcarriers(tone_count: int, is_he: bool) -> np.ndarray | None:
    """Return the subcarrier indices for `tone_count` reported values, or None if it is unknown.

    `is_he` selects the 802.11ax (high efficiency) subcarriers.
    """
    padding = _PADDING.get(tone_count, slice(0, 0))
    subcarrier_table = HE_ACTIVE_SUBCARRIERS if is_he else ACTIVE_SUBCARRIERS
    return subcarrier_table.get(tone_count - padding.stop + padding.start)


def decode_csi(
    data: memoryview, starts: np.ndarray, signal: Signal, tone_count: int, imaginary_first: bool
) -> np.ndarray:
    """Decode the payloads at byte offsets `starts` into (packets, links, subcarriers).

    `tone_count` includes any padding, and `imaginary_first` gives the order of each int16 pair. The
    card does not measure the pilots, so each is interpolated from its two neighbours.
    """
    components = read_byte_rows(data, starts, 4 * signal.link_count * tone_count).view("<i2")
    csi_shape = len(starts), signal.link_count, tone_count
    csi = to_complex(components, imaginary_first).reshape(csi_shape)
    if tone_count in _PADDING:
        csi = np.ascontiguousarray(np.delete(csi, _PADDING[tone_count], axis=2))
    is_he = signal.spacing_hz == HE_SPACING_HZ
    subcarrier_table = HE_ACTIVE_SUBCARRIERS if is_he else ACTIVE_SUBCARRIERS
    pilot_table = HE_PILOTS if is_he else PILOTS
    subcarriers = subcarrier_table[signal.subcarrier_count]
    pilots = pilot_table[signal.subcarrier_count]
    pilot_indices = np.flatnonzero(np.isin(np.abs(subcarriers), pilots))
    csi[..., pilot_indices] = (csi[..., pilot_indices - 1] + csi[..., pilot_indices + 1]) / 2
    return csi
