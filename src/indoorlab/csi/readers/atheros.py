"""Reader for logs of the Atheros CSI Tool, from little-endian PCs and big-endian routers."""

import struct
from functools import partial
from itertools import product

import numpy as np

from indoorlab.csi.readers.capture import ReadOptions, Signal
from indoorlab.csi.readers.mac_header import read_transmitters
from indoorlab.csi.readers.records import (
    CorruptRecordError,
    PacketGroup,
    ScanResult,
    decode_in_batches,
    find_uniform_starts,
    format_transmitter,
    group_by_keys,
    is_zero_padding,
    read_byte_rows,
    read_structs,
    scale_to_rssi,
)
from indoorlab.csi.readers.subcarriers import ACTIVE_SUBCARRIERS

NAME = "atheros"
_HEADER = np.dtype(
    [
        ("size", "u2"),
        ("clock_us", "u8"),
        ("csi_bytes", "u2"),
        ("centre_mhz", "u2"),
        ("error", "u1"),
        ("noise", "u1"),
        ("rate", "u1"),
        ("bandwidth", "u1"),
        ("tones", "u1"),
        ("antennas", "u1"),
        ("streams", "u1"),
        ("rssi", "u1"),
        ("chain_rssi", "u1", 3),
        ("payload_bytes", "u2"),
    ]
)
_LENGTH_BYTES = [0, 1, 10, 11, 25, 26]  # header offsets of size, csi_bytes and payload_bytes
_NO_RSSI = 128
_NOT_LOGGED = -1  # the transmitter of a record without the 802.11 frame
_MIN_FRAME_BYTES = 10  # an ACK or a CTS
_MAC_HEADER_BYTES = 24  # of the 802.11 frame that follows the CSI
_FRAME_TYPE_MASK, _DATA_FRAME = 0x0F, 0x08


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, begins with a plausible Atheros record."""
    return _detect_layout(data) is not None


def _detect_layout(data: bytes | memoryview) -> tuple[str, int] | None:
    """Return the byte order and the offset of the first record, or None if there is no record.

    Some loggers write a one-byte marker of the byte order before the first record.
    """
    if len(data) <= _HEADER.itemsize:
        return None
    for start, byte_order in product((0, 1), "<>"):
        # A check of the lengths alone would match about one Intel log in ten thousand.
        centre_mhz, tone_count, antenna_count, stream_count = struct.unpack_from(
            byte_order + "H4x3B", data, start + 12
        )
        is_plausible = (
            2000 < centre_mhz < 7200
            and tone_count in (0, 56, 114)
            and max(antenna_count, stream_count) < 5
        )
        if is_plausible and _read_record_size(data, byte_order, start):
            return byte_order, start
    return None


def _read_record_size(data: bytes | memoryview, byte_order: str, offset: int) -> int:
    """Return the record's size in bytes, or 0 if its three length fields are inconsistent."""
    size, csi_bytes, payload_bytes = struct.unpack_from(byte_order + "H8xH13xH", data, offset)
    return size + 2 if size + 2 == _HEADER.itemsize + csi_bytes + payload_bytes else 0


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Group the complete records in `data` by signal, without decoding their CSI."""
    byte_order, offset = _detect_layout(data) or ("<", 0)
    record_starts, uniform_starts = [], np.arange(0)
    has_header = offset + _HEADER.itemsize <= len(data)
    if has_header and (stride := _read_record_size(data, byte_order, offset)):
        uniform_starts = find_uniform_starts(data, offset, stride, _LENGTH_BYTES)
        offset += len(uniform_starts) * stride
    while offset + _HEADER.itemsize <= len(data):
        size = _read_record_size(data, byte_order, offset)
        if not size and not is_zero_padding(data, offset):
            raise CorruptRecordError(offset, "Atheros record")
        if not size or offset + size > len(data):
            break
        record_starts.append(offset)
        offset += size
    scan = ScanResult(offset)
    starts = np.concatenate([uniform_starts, np.array(record_starts, dtype=int)])
    header = read_structs(data, starts, _HEADER.newbyteorder(">" if byte_order == ">" else "<"))
    link_counts = header["antennas"].astype(int) * header["streams"]
    valid_mask = (
        np.isin(header["tones"], (56, 114)) & (link_counts > 0) & (header["centre_mhz"] > 0)
    )
    valid_mask &= header["csi_bytes"].astype(int) * 8 >= 20 * link_counts * header["tones"]
    valid_rows = np.flatnonzero(scan.count_dropped(valid_mask, "no CSI"))
    if options.first_release:
        channels = transmitters = np.full(len(starts), _NOT_LOGGED)
    else:
        rssi_mask = header["rssi"][valid_rows] < _NO_RSSI
        valid_rows = valid_rows[scan.count_dropped(rssi_mask, "no RSSI")]
        channels = header["centre_mhz"]
        transmitters = _read_transmitters(data, starts, header, options)

    group_keys = transmitters, channels, link_counts, header["tones"], header["antennas"]
    for rows in group_by_keys(valid_rows, *group_keys):
        first_header, transmitter = header[rows[0]], transmitters[rows[0]]
        signal = Signal(
            int(link_counts[rows[0]]),
            int(first_header["tones"]),
            card="an Atheros card",
            stream_count=int(first_header["streams"]),
            address="" if transmitter == _NOT_LOGGED else format_transmitter(transmitter, options),
            channel_mhz=int(first_header["centre_mhz"]),
        )
        decode_packets = partial(
            _decode_packets, data, starts[rows], header["rssi"][rows], signal, options
        )
        subcarriers = ACTIVE_SUBCARRIERS[signal.subcarrier_count]
        scan.groups[signal] = PacketGroup(len(rows), subcarriers, decode_packets)
    return scan


def _read_transmitters(
    data: memoryview, starts: np.ndarray, header: np.ndarray, options: ReadOptions
) -> np.ndarray:
    """Return each record's transmitter address as an integer, 0 if its frame has none."""
    frame_starts, lengths = starts + _HEADER.itemsize + header["csi_bytes"], header["payload_bytes"]
    transmitters = read_transmitters(data, frame_starts, lengths)
    logged_mask = lengths >= _MIN_FRAME_BYTES
    if options.second_release:  # It reads the addresses of data frames only.
        logged_mask = (lengths >= _MAC_HEADER_BYTES) & (transmitters != 0)
        frame_types = read_byte_rows(data, frame_starts[logged_mask], 1)[:, 0] & _FRAME_TYPE_MASK
        logged_mask[logged_mask] = frame_types == _DATA_FRAME
    return np.where(logged_mask, transmitters, _NOT_LOGGED)


def _decode_packets(
    data: memoryview, starts: np.ndarray, rssi: np.ndarray, signal: Signal, options: ReadOptions
) -> np.ndarray:
    def fill_batch(batch_slice: slice, csi: np.ndarray) -> None:
        payload_starts = starts[batch_slice] + _HEADER.itemsize
        # With one stream, the links keep the order of the payload, as in 0.1.0.
        decode_csi(data, payload_starts, 1 if options.first_release else signal.stream_count, csi)
        scale_to_rssi(csi, rssi[batch_slice].astype(float))  # RSSI is in dB above the noise floor

    return decode_in_batches((len(starts), signal.link_count, signal.subcarrier_count), fill_batch)


def decode_csi(data: memoryview, starts: np.ndarray, stream_count: int, csi: np.ndarray) -> None:
    """Decode the payloads at byte offsets `starts` into `csi` (packets, links, subcarriers)."""
    _, link_count, subcarrier_count = csi.shape
    # Within a subcarrier the antenna varies fastest. In our link order the stream does.
    link_indices = np.arange(link_count).reshape(stream_count, -1).T.ravel()
    value_order = (np.arange(subcarrier_count) * link_count + link_indices[:, None]).ravel()
    components = _unpack_csi(data, starts, value_order)
    csi.view(np.float32)[:] = components.reshape(len(csi), link_count, -1)


def _unpack_csi(data: memoryview, starts: np.ndarray, value_order: np.ndarray) -> np.ndarray:
    """Return one row of (real, imaginary) pairs per packet, ordered by `value_order`.

    The card stores 10-bit components, least significant bit first, and the imaginary before the
    real. Every five bytes therefore hold two complex values of 20 bits each.
    """
    packet_count, pair_count = len(starts), len(value_order) // 2
    rows = read_byte_rows(data, starts, 5 * pair_count)
    low_words, high_words = (
        np.ndarray((packet_count, pair_count), "<u4", rows, offset, (5 * pair_count, 5))
        for offset in (0, 1)
    )
    words = np.empty((packet_count, 2, pair_count), np.uint32)
    words[:, 0], words[:, 1] = low_words, high_words
    words[:, 1] >>= 12
    word_indices = value_order % 2 * pair_count + value_order // 2
    words = words.reshape(packet_count, -1).take(word_indices, axis=1)
    # Move each component to the top of a 16-bit half, so that a right shift extends its sign.
    real = words >> 4
    real &= 0xFFFF
    words <<= 22
    words |= real
    return words.view("<i2") >> 6
