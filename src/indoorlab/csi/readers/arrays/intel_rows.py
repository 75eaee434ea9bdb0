"""Intel 5300 CSI that is stored with one flat row per packet, as H-WILD publishes it."""

from collections.abc import Mapping

import numpy as np

from indoorlab.csi.readers.intel import compute_received_power_mw
from indoorlab.fingerprinting.matlab import Value

_SUBCARRIER_COUNT = 30
_ROW_WIDTHS = (90, 180, 270)  # three antennas; no Wi-Fi channel has this many subcarriers
_ANTENNA_COUNT = 3
_NOISE_FLOOR_MW = 10 ** (-92 / 10)  # what the CSI Tool assumes where it measured none
_SAMPLE_PACKET_COUNT = 200


def has_flat_rows(array: np.ndarray) -> bool:
    """Return True if each row of `array` holds the complex subcarriers of several Intel links."""
    return array.ndim == 2 and np.iscomplexobj(array) and array.shape[1] in _ROW_WIDTHS


def unflatten_rows(array: np.ndarray) -> np.ndarray:
    """Return the flat rows of `array` as (packets, links, subcarriers).

    Either index may vary fastest. The order that makes the amplitudes smoother over the
    subcarriers is the stored one.
    """
    link_major = array.reshape(len(array), -1, _SUBCARRIER_COUNT)
    subcarrier_major = array.reshape(len(array), _SUBCARRIER_COUNT, -1).swapaxes(1, 2)

    def compute_roughness(csi: np.ndarray) -> float:
        amplitudes = np.abs(csi[:: max(1, len(csi) // _SAMPLE_PACKET_COUNT)])
        return float(np.nansum(np.abs(np.diff(amplitudes, axis=2))))

    return min(link_major, subcarrier_major, key=compute_roughness)


def restore_level(csi: np.ndarray, variables: Mapping[str, Value]) -> np.ndarray:
    """Return `csi` scaled to its received power, if `variables` has the card's RSSI and AGC bytes.

    Gain control removes the level from the card's raw values. The result's amplitudes are relative
    to the noise floor. Without those variables, `csi` is returned unchanged.
    """
    rssi = _find_header_bytes(variables, "rssi", (len(csi), _ANTENNA_COUNT))
    agc = _find_header_bytes(variables, "agc", (len(csi),))
    if rssi is None or agc is None:
        return csi
    raw_power = (np.abs(csi) ** 2).sum(axis=(1, 2)) / _SUBCARRIER_COUNT
    with np.errstate(divide="ignore", invalid="ignore"):  # an all-zero packet is dropped later
        gains = np.sqrt(compute_received_power_mw(rssi, agc) / _NOISE_FLOOR_MW / raw_power)
        return csi * gains.astype(np.float32)[:, None, None]


def _find_header_bytes(
    variables: Mapping[str, Value], token: str, shape: tuple[int, ...]
) -> np.ndarray | None:
    """Return the variable of `shape` whose name ends in `token`, if all its values are bytes."""
    for name, value in variables.items():
        if not name.lower().endswith(token) or not isinstance(value, np.ndarray):
            continue
        if np.squeeze(value).shape == shape and np.isin(value, np.arange(256)).all():
            return np.squeeze(value).astype(np.uint8)
    return None
