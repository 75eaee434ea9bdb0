"""Zero-copy parsing of the frame offsets in a pcap or pcapng file."""

import struct
from collections.abc import Callable

import numpy as np

from indoorlab.csi.readers.records import (
    CorruptRecordError,
    FormatError,
    ScanResult,
    find_uniform_starts,
    is_zero_padding,
    read_byte_rows,
)

_BYTE_ORDER = {
    b"\xd4\xc3\xb2\xa1": "<",
    b"\x4d\x3c\xb2\xa1": "<",
    b"\xa1\xb2\xc3\xd4": ">",
    b"\xa1\xb2\x3c\x4d": ">",
}
_PCAPNG_MAGIC = b"\x0a\x0d\x0d\x0a"
_SECTION_BLOCK, _INTERFACE_BLOCK, _PACKET_BLOCK = 0x0A0D0D0A, 1, 6  # pcapng block types
_MAX_FRAME_BYTES = 262_144
# Bytes before the IP header, by link type: Ethernet, raw IP, and Linux cooked capture v1 and v2.
_LINK_HEADER_BYTES = {1: 14, 101: 0, 113: 16, 276: 20}
_IP_UDP_HEADER_BYTES = 28


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, has a pcap or pcapng magic number."""
    return len(data) >= 24 and (data[:4] in _BYTE_ORDER or data[:4] == _PCAPNG_MAGIC)


def find_frames(data: memoryview, scan: ScanResult, is_last_chunk: bool) -> np.ndarray:
    """Return the byte offset of each complete frame in `data`.

    This also sets `scan.end_offset`, and stores the file's headers in `scan.preamble`.
    """
    return _select_parser(data)(data, scan)[2]


def get_record_start(data: memoryview, frame_start: int) -> int:
    """Return the byte offset of the record header that precedes the frame at `frame_start`."""
    return frame_start - (28 if data[:4] == _PCAPNG_MAGIC else 16)


def find_udp_payloads(
    data: memoryview, starts: np.ndarray, preamble: bytes
) -> tuple[np.ndarray, np.ndarray]:
    """Locate the payload of each frame at `starts`, assuming that it is a UDP datagram.

    `preamble` holds the file's headers, which give the link type and the byte order.

    Returns:
        The payloads' byte offsets, and their captured and original lengths, of shape (2, frames).
    """
    link_type, byte_order, _ = _select_parser(data)(memoryview(preamble), ScanResult())
    if link_type not in _LINK_HEADER_BYTES:
        raise FormatError(f"link type {link_type} is not supported for Nexmon UDP frames")
    # In both formats, the two lengths immediately precede the frame.
    lengths = read_byte_rows(data, starts - 8, 8).view(byte_order + "i4").T.astype(int, order="C")
    header_bytes = _LINK_HEADER_BYTES[link_type] + _IP_UDP_HEADER_BYTES
    return starts + header_bytes, lengths - header_bytes


def _select_parser(
    data: memoryview,
) -> Callable[[memoryview, ScanResult], tuple[int, str, np.ndarray]]:
    """Return the parser for `data`, which returns (link type, byte order, frame offsets)."""
    return _parse_pcapng if data[:4] == _PCAPNG_MAGIC else _parse_pcap


def _parse_pcap(data: memoryview, scan: ScanResult) -> tuple[int, str, np.ndarray]:
    byte_order = _BYTE_ORDER[bytes(data[:4])]
    unpack_lengths = struct.Struct(byte_order + "8xII").unpack_from
    link_type = struct.unpack_from(byte_order + "I", data, 20)[0] & 0xFFFF
    starts, uniform_starts, offset, end = [], np.arange(0), 24, len(data)
    captured_length, original_length = (
        unpack_lengths(data, offset) if offset + 16 <= end else (0, 0)
    )
    if 0 < captured_length <= original_length <= _MAX_FRAME_BYTES:
        uniform_starts = find_uniform_starts(data, offset, 16 + captured_length, slice(8, 16))
        offset += len(uniform_starts) * (16 + captured_length)
    while offset + 16 <= end:
        captured_length, original_length = unpack_lengths(data, offset)
        is_valid = 0 < captured_length <= original_length <= _MAX_FRAME_BYTES
        if not is_valid and not is_zero_padding(data, offset):
            raise CorruptRecordError(offset, "pcap record")
        if offset + 16 + captured_length > end or not captured_length:
            break
        starts.append(offset)
        offset += 16 + captured_length
    scan.end_offset, scan.preamble = offset, bytes(data[:24])
    record_starts = np.concatenate([uniform_starts, starts]) if starts else uniform_starts
    return link_type, byte_order, record_starts + 16


def _parse_pcapng(data: memoryview, scan: ScanResult) -> tuple[int, str, np.ndarray]:
    byte_order = "<" if data[8:12] == b"\x4d\x3c\x2b\x1a" else ">"
    link_type, starts, offset, headers = 1, [], 0, {}
    while offset + 12 <= len(data):
        block_type, block_size, first_field = struct.unpack_from(byte_order + "IIH", data, offset)
        if block_size < 12 or block_size % 4 or block_size > 2 * _MAX_FRAME_BYTES:
            if is_zero_padding(data, offset):
                break
            raise CorruptRecordError(offset, "pcap record")
        if offset + block_size > len(data):
            break
        if block_type in (_SECTION_BLOCK, _INTERFACE_BLOCK):
            headers[block_type] = data[offset : offset + block_size]
            link_type = first_field if block_type == _INTERFACE_BLOCK else link_type
        elif block_type == _PACKET_BLOCK:
            if (
                block_size < 32
                or struct.unpack_from(byte_order + "I", data, offset + 20)[0] > block_size - 32
            ):
                raise CorruptRecordError(offset, "pcap record")
            starts.append(offset + 28)
        offset += block_size
    scan.end_offset, scan.preamble = offset, b"".join(headers.values())
    return link_type, byte_order, np.array(starts, dtype=int)
