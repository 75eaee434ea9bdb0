"""A simulated Intel 5300 receiver: phase errors, noise, gain control and the binary log format."""

import numpy as np

from indoorlab.csi.readers.intel import (
    CSI_CODE,
    HEADER,
    SUBCARRIERS_40,
    compute_bit_offsets,
    compute_csi_bytes,
)

LEVEL_AT_ONE_METRE_DBM = -38.0
NOISE_DBM = -85
_AGC_TARGET_RMS = 30.0  # the RMS value after automatic gain control
_FILTER_RESPONSE = 1 - 0.35 * (SUBCARRIERS_40 / 58) ** 6  # the receive filter's roll-off


def simulate_log(channel: np.ndarray, rng: np.random.RandomState) -> bytes:
    """Return the log bytes for `channel`, with noise and phase errors drawn from `rng`.

    `channel` is the complex response, (packets, 3 antennas, 30 subcarriers).
    """
    packet_count = len(channel)
    carrier_phase = rng.uniform(0, 2 * np.pi, (packet_count, 1, 1))
    timing_phase = rng.normal(0, 0.02, (packet_count, 1, 1)) * SUBCARRIERS_40
    # Each antenna's phase-locked loop locks at a random multiple of 90 degrees.
    pll_phase = rng.randint(4, size=(packet_count, 3, 1)) * np.pi / 2
    power_dbm = LEVEL_AT_ONE_METRE_DBM + rng.normal(0, 0.5, (packet_count, 1, 1))
    signal = (
        channel
        * _FILTER_RESPONSE
        * 10 ** (power_dbm / 20)
        * np.exp(1j * (carrier_phase + timing_phase + pll_phase))
    )
    noise = rng.normal(0, 10 ** (NOISE_DBM / 20) / 2**0.5, (2, *channel.shape))
    signal = signal + noise[0] + 1j * noise[1]

    antenna_dbm = 10 * np.log10((np.abs(signal) ** 2).mean(axis=2))
    agc = np.round(-4 - antenna_dbm.max(axis=1)).clip(1, 63)
    signal *= _AGC_TARGET_RMS * 10 ** ((agc[:, None, None] + 4) / 20)
    values = np.stack([signal.real, signal.imag], axis=-1).round().clip(-128, 127)
    return encode_records(
        values[:, :, None], np.round(antenna_dbm + 44 + agc[:, None]).clip(1, 255), agc
    )


def encode_records(values: np.ndarray, rssi: np.ndarray, agc: np.ndarray) -> bytes:
    """Encode Intel 5300 CSI records for a 40 MHz channel.

    Args:
        values: Real and imaginary parts in int8 range, (packets, antennas, streams, 30, 2).
        rssi: The RSSI fields in dB, (packets, 3).
        agc: The receiver's gain in dB, (packets,).
    """
    packet_count, antenna_count, stream_count = values.shape[:3]
    payload_size = int(compute_csi_bytes(np.array(antenna_count * stream_count)))
    header = np.zeros(packet_count, HEADER)
    header["size"], header["code"] = HEADER.itemsize - 2 + payload_size, CSI_CODE
    header["count"], header["clock_us"] = np.arange(packet_count), 100_000 * np.arange(packet_count)
    header["antennas"], header["streams"] = antenna_count, stream_count
    header["antenna_order"] = 0b100100
    header["rssi"], header["noise"], header["agc"] = rssi, NOISE_DBM, agc
    header["csi_bytes"], header["rate"] = payload_size, 0x900

    iq_pairs = values.astype(np.int8).view(np.uint8).reshape(packet_count, -1, 30, 2)
    bits = np.zeros((packet_count, 8 * payload_size), np.uint8)
    bit_indices = compute_bit_offsets(antenna_count * stream_count)[..., None] + np.arange(16)
    bits[:, bit_indices] = np.unpackbits(iq_pairs, axis=-1, bitorder="little")
    payload = np.packbits(bits, axis=1, bitorder="little")
    return np.hstack([header.view(np.uint8).reshape(packet_count, -1), payload]).tobytes()
