"""Reader for Intel 5300 logs of the Linux 802.11n CSI Tool."""

from functools import cache, partial

import numpy as np

from indoorlab.csi.readers.capture import ReadOptions, Signal
from indoorlab.csi.readers.records import (
    CorruptRecordError,
    PacketGroup,
    ScanResult,
    decode_in_batches,
    find_uniform_starts,
    group_by_keys,
    is_zero_padding,
    read_byte_rows,
    read_structs,
)

NAME = "intel"
CSI_CODE = 0xBB
_FRAME_CODE = 0xC1
_MAX_RECORD_BYTES = 4096
HT40_FLAG = 0x800
HEADER = np.dtype(
    [
        ("size", ">u2"),
        ("code", "u1"),
        ("clock_us", "<u4"),
        ("count", "<u2"),
        ("reserved", "<u2"),
        ("antennas", "u1"),
        ("streams", "u1"),
        ("rssi", "u1", 3),
        ("noise", "i1"),
        ("agc", "u1"),
        ("antenna_order", "u1"),
        ("csi_bytes", "<u2"),
        ("rate", "<u2"),
    ]
)
# The 30 subcarriers that 802.11n's grouping reports, at 20 and 40 MHz.
SUBCARRIERS_20 = np.array([*range(-28, -1, 2), -1, *range(1, 28, 2), 28])
SUBCARRIERS_40 = np.arange(-58, 59, 4)

# Lookup tables indexed by `antenna_count << 6 | antenna_order`. ANTENNA_SETS gives the bitmask of
# active antennas, and CHAINS the receive chain of each antenna.
_ANTENNA_CONFIGS = np.arange(5 << 6)[:, None]
_ACTIVE_ANTENNAS = np.where(
    np.arange(3) < _ANTENNA_CONFIGS >> 6, _ANTENNA_CONFIGS >> np.array([0, 2, 4]) & 3, 4
)
_ANTENNA_BITS = np.bitwise_or.reduce(1 << _ACTIVE_ANTENNAS, axis=1) & 7
# If antenna_order is not a valid set of antennas, the chain order is unchanged, as in the tool.
ANTENNA_SETS = np.where(
    np.bitwise_count(_ANTENNA_BITS) == _ANTENNA_CONFIGS[:, 0] >> 6, _ANTENNA_BITS, 0
)
CHAINS = np.where(ANTENNA_SETS[:, None], np.argsort(_ACTIVE_ANTENNAS, axis=1), np.arange(3))
# Lookup tables indexed by a header byte. RSSI 0 means an idle antenna, and noise -127 not measured.
_DB_TO_LINEAR = 10 ** (np.arange(256) / 10)
_RSSI_MW = np.r_[0, _DB_TO_LINEAR[1:]] / _DB_TO_LINEAR[44]
_NOISE_MW = 10 ** (np.r_[0:128, -128, -92, -126:0] / 10)


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, is plausibly an Intel 5300 log."""
    if len(data) < 3 or data[0] >= _MAX_RECORD_BYTES >> 8 or 0 not in data[:65536]:
        return False
    # A log may start with a record of another type. An ESP32 serial log may start with a newline
    # and arbitrary bytes, so its marker is excluded.
    return data[2] in (CSI_CODE, _FRAME_CODE) or (
        CSI_CODE in data[:65536] and b"CSI_DATA" not in data[:65536]
    )


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Group the complete records in `data` by signal, without decoding their CSI."""
    scan = ScanResult()
    group_records(data, find_records(data, scan, is_last_chunk), options, scan)
    return scan


def group_records(
    data: memoryview, starts: np.ndarray, options: ReadOptions, scan: ScanResult
) -> None:
    """Add the records at byte offsets `starts` to `scan`, grouped by signal or as dropped."""
    header = read_structs(data, starts, HEADER)
    antenna_counts, stream_counts = header["antennas"].astype(int), header["streams"].astype(int)
    link_counts = antenna_counts * stream_counts
    antenna_configs = antenna_counts.clip(max=4) << 6 | header["antenna_order"] & 63
    antenna_sets = ANTENNA_SETS[antenna_configs]
    valid_mask = (
        (link_counts > 0)
        & (antenna_counts <= 3)
        & (stream_counts <= 3)
        & (header["csi_bytes"] == compute_csi_bytes(link_counts))
        & (header["size"] >= compute_csi_bytes(link_counts) + HEADER.itemsize - 2)
    )
    if options.first_release:
        valid_mask &= antenna_sets > 0
    valid_rows = np.flatnonzero(scan.count_dropped(valid_mask, "malformed header"))
    received_mw = compute_received_power_mw(header["rssi"], header["agc"])
    valid_rows = valid_rows[scan.count_dropped(received_mw[valid_rows] > 0, "no RSSI")]

    def decode_packets(rows: np.ndarray) -> np.ndarray:
        mimo_shape = int(antenna_counts[rows[0]]), int(stream_counts[rows[0]])

        def fill_batch(batch_slice: slice, csi: np.ndarray) -> None:
            batch_rows, values = rows[batch_slice], csi.view(np.float32).reshape(len(csi), -1)
            payload_starts = starts[batch_rows] + HEADER.itemsize
            chains = CHAINS[antenna_configs[batch_rows]]
            values[:] = unpack_csi(data, payload_starts, chains, *mimo_shape)
            scale_csi(values, received_mw[batch_rows], header["noise"][batch_rows], mimo_shape[1])

        return decode_in_batches((len(rows), mimo_shape[0] * mimo_shape[1], 30), fill_batch)

    ht40_flags = header["rate"] & HT40_FLAG
    signal_keys = link_counts << 16 | ht40_flags << 4 | antenna_sets << 4 | antenna_counts
    for rows in group_by_keys(valid_rows, signal_keys):
        first_row = rows[0]
        signal, subcarriers = describe_signal(
            int(antenna_counts[first_row]),
            int(stream_counts[first_row]),
            int(antenna_sets[first_row]),
            bool(ht40_flags[first_row]),
        )
        scan.groups[signal] = PacketGroup(
            len(rows), subcarriers, partial(decode_packets, rows), rows
        )


def describe_signal(
    antenna_count: int, stream_count: int, antenna_set: int, is_ht40: bool
) -> tuple[Signal, np.ndarray]:
    """Return the `Signal` of an Intel 5300 configuration and its 30 subcarrier indices.

    `antenna_set` is a bitmask of antennas A, B and C, and `is_ht40` means a 40 MHz channel.
    """
    antenna_names = " and ".join(name for bit, name in enumerate("ABC") if antenna_set >> bit & 1)
    card = f"an Intel 5300 at {40 if is_ht40 else 20} MHz"
    signal = Signal(
        antenna_count * stream_count,
        30,
        card=card,
        stream_count=stream_count,
        antennas=antenna_names,
    )
    return signal, SUBCARRIERS_40 if is_ht40 else SUBCARRIERS_20


def compute_csi_bytes(link_counts: np.ndarray) -> np.ndarray:
    """Return the size in bytes of the CSI payload for each of `link_counts`."""
    return (30 * (16 * link_counts + 3) + 7) // 8


def find_records(data: memoryview, scan: ScanResult, is_last_chunk: bool) -> np.ndarray:
    """Return the byte offsets of the complete CSI records in `data`, and set `scan.end_offset`.

    Raises:
        CorruptRecordError: A length field is invalid, and the remainder is not zero padding.
    """
    stride, uniform_starts = 2 + int.from_bytes(data[:2]), np.arange(0)
    if HEADER.itemsize < stride < len(data) and data[2] == CSI_CODE:
        uniform_starts = find_uniform_starts(data, 0, stride, slice(3))
    starts: list[int] = []
    offset, end = len(uniform_starts) * stride, len(data)
    while offset + 3 <= end:
        size, code = data[offset] << 8 | data[offset + 1], data[offset + 2]
        next_offset = offset + 2 + size
        if not 0 < size <= _MAX_RECORD_BYTES or next_offset > end:
            is_truncated = not is_last_chunk or code in (CSI_CODE, _FRAME_CODE)
            if (0 < size <= _MAX_RECORD_BYTES and is_truncated) or is_zero_padding(data, offset):
                break
            raise CorruptRecordError(offset, "Intel 5300 record")
        if code == CSI_CODE:
            if size > HEADER.itemsize:
                starts.append(offset)
            else:
                scan.dropped["malformed header"] += 1
        offset = next_offset
    scan.end_offset = offset
    return np.concatenate([uniform_starts, starts]) if starts else uniform_starts


@cache
def compute_bit_offsets(link_count: int) -> np.ndarray:
    """Return the bit offset of each complex value in a payload, of shape (links, subcarriers).

    Three padding bits precede the values of each subcarrier.
    """
    return np.arange(30) * (16 * link_count + 3) + 3 + 16 * np.arange(link_count)[:, None]


@cache
def _compute_word_layout(link_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each value's word index, and the shifts that align each word and its successor.

    A value spans two 16-bit words, and no two values start in the same word.
    """
    word_indices, bit_offsets = np.divmod(compute_bit_offsets(link_count).ravel(), 16)
    right_shifts = np.zeros(int(compute_csi_bytes(np.array(link_count))) // 2, np.uint16)
    right_shifts[word_indices] = bit_offsets
    return word_indices, right_shifts, 16 - right_shifts


def unpack_csi(
    data: memoryview,
    payload_starts: np.ndarray,
    chains: np.ndarray,
    antenna_count: int,
    stream_count: int,
) -> np.ndarray:
    """Unpack the bit-packed CSI payloads at byte offsets `payload_starts`.

    `chains`, of shape (packets, 3), gives the receive chain of each antenna.

    Returns:
        One int8 row per packet: (real, imaginary) pairs ordered by antenna, stream and subcarrier.
    """
    packet_count, link_count = len(payload_starts), antenna_count * stream_count
    word_indices, right_shifts, left_shifts = _compute_word_layout(link_count)
    words = read_byte_rows(data, payload_starts, 2 * len(right_shifts)).view("<u2")
    next_words = np.roll(words, -1)
    words >>= right_shifts
    next_words <<= left_shifts
    words |= next_words
    # (packets, values); each is a real and an imaginary byte
    pairs = words.take(word_indices, axis=1)
    pairs_by_chain = pairs.reshape(packet_count, antenna_count, -1)
    pairs_by_antenna = pairs_by_chain[np.arange(packet_count)[:, None], chains[:, :antenna_count]]
    return pairs_by_antenna.view(np.int8).reshape(packet_count, -1)


def compute_received_power_mw(rssi: np.ndarray, agc: np.ndarray) -> np.ndarray:
    """Return each packet's total power from the header bytes `rssi` (packets, 3) and `agc`."""
    return _RSSI_MW[rssi] @ np.ones(3) / _DB_TO_LINEAR[agc]


def scale_csi(
    values: np.ndarray, received_mw: np.ndarray, noise: np.ndarray, stream_count: int
) -> None:
    """Convert raw `values` in place to the tool's scaled CSI: amplitudes relative to the noise.

    Args:
        values: float32 (real, imaginary) pairs, one row per packet.
        received_mw: Each packet's total received power.
        noise: Each packet's noise byte, in dBm.
        stream_count: The number of spatial streams.
    """
    mw_per_unit = received_mw / (np.maximum(np.vecdot(values, values), 1) / 30)
    # The transmitter splits its power among streams: 3 dB for two, 4.5 dB for three.
    power_split = (1, 2, 10**0.45)[stream_count - 1]
    antenna_count = values.shape[1] // 60 // stream_count
    noise_mw = _NOISE_MW[noise] + mw_per_unit * antenna_count * stream_count
    values *= np.sqrt(power_split * mw_per_unit / noise_mw).astype(np.float32)[:, None]
