"""The layout of a PicoScenes frame, as wifisensing/RXS-Parsing-Core defines it.

A frame consists of a header, named and versioned segments, and the received 802.11 frames (MPDUs).
"""

import struct
from typing import NamedTuple

import numpy as np

from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.readers.mac_header import TRANSMITTER_BYTES, parse_transmitter
from indoorlab.csi.readers.records import (
    NOISE_FLOOR_DBM,
    format_transmitter,
    read_byte_rows,
)

MAGIC = 0x20150315
FRAME_HEADER = struct.Struct("<IIHB")  # remaining length, magic, version, segment count
# Frame version 2 appends the MPDU count to the header, and prefixes each MPDU with its length.
_MPDU_COUNT, _MPDU_LENGTH = struct.Struct("<H"), struct.Struct("<I")
_SEGMENT_HEADER = struct.Struct("<IB")  # remaining length, name length; name and version follow
_MAC_HEADER_BYTES, _DATA_OR_MANAGEMENT = 24, (0, 8)
_UNMEASURED_NOISE_DBM = -127


class CsiHeader(NamedTuple):
    """A frame's transmitter address and the header of its CSI segment."""

    address: str
    device: int
    format: int
    bandwidth_mhz: int
    carrier_hz: int
    tone_count: int
    stream_count: int
    antenna_count: int
    extra_stream_count: int
    antenna_order: int
    subcarrier_offset: int  # of a narrow frame from the carrier of a wider channel
    csi_bytes: int


# The fields of `CsiHeader` from `device` onwards, by segment version. Version 1 has no subcarrier
# offset. The CSI group count, the firmware version and the second carrier are skipped.
_CSI_HEADERS = {
    1: struct.Struct("<HbHQ12xHBBBBI"),
    2: struct.Struct("<HbHQ12xHBBBBhI"),
    3: struct.Struct("<HbHQ12xHBBB2xBhI"),
    4: struct.Struct("<HxbHQ12xHBBB2xBhI"),
} | dict.fromkeys((5, 6, 7), struct.Struct("<HxbHQ21xHBBB2xBhI"))

# An RxSBasic segment ends with the noise floor, the RSSI and the RSSI of each receive chain.
_BASIC_SEGMENTS = {
    version: np.dtype([("skipped", f"V{noise_offset}"), ("levels", level_type, 2 + chain_count)])
    for version, noise_offset, level_type, chain_count in [
        (1, 21, "i1", 3),
        (2, 23, "i1", 3),
        (3, 27, "i1", 3),
        (4, 35, "i1", 3),
        (5, 37, "i1", 8),
        (6, 37, "<f4", 8),
    ]
}


class FrameLayout(NamedTuple):
    """The locations of a frame's contents, as byte offsets from its start."""

    header: CsiHeader
    csi_offset: int
    basic_version: int
    basic_offset: int
    parsed_ranges: list[range]  # Frames that are equal in these bytes share the layout.


def parse_layout(frame: memoryview, options: ReadOptions) -> FrameLayout | str:
    """Return the layout of one complete `frame`, or the reason to drop it."""
    try:
        return _parse_layout(frame, options)
    except struct.error:
        return "malformed frame"


def read_rssi_dbm(
    data: memoryview, starts: np.ndarray, layout: FrameLayout, options: ReadOptions
) -> np.ndarray:
    """Return the RSSI of the frames at byte offsets `starts`, which share `layout`."""
    dtype = _BASIC_SEGMENTS[layout.basic_version]
    segments = read_byte_rows(data, starts + layout.basic_offset, dtype.itemsize).view(dtype)
    with np.errstate(invalid="ignore"):  # A corrupt float may be a signalling NaN.
        noise_dbm, rssi, _, second_chain_rssi = segments["levels"][:, 0, :4].T.astype(float)
    if layout.basic_version >= 3:
        return second_chain_rssi if options.second_release else rssi
    if not options.second_release:
        noise_dbm[noise_dbm == _UNMEASURED_NOISE_DBM] = NOISE_FLOOR_DBM
    return noise_dbm + rssi  # Before version 3, the RSSI is in dB above the noise floor.


def _parse_layout(frame: memoryview, options: ReadOptions) -> FrameLayout | str:
    _, _, frame_version, segment_count = FRAME_HEADER.unpack_from(frame)
    if frame_version not in (1, 2):
        return f"of frame version {frame_version}, which is not supported"
    offset = FRAME_HEADER.size + (_MPDU_COUNT.size if frame_version == 2 else 0)
    segments: dict[str, tuple[int, range]] = {}  # by name: the version and the byte range
    parsed_ranges = [range(offset)]
    for _ in range(segment_count):
        size, name_length = _SEGMENT_HEADER.unpack_from(frame, offset)
        name_end = offset + _SEGMENT_HEADER.size + name_length
        raw_name = bytes(frame[offset + _SEGMENT_HEADER.size : name_end]).rstrip(b"\0")
        content = range(name_end + 2, offset + 4 + size)
        (version,) = struct.unpack_from("<H", frame, name_end)
        segments[raw_name.decode("latin-1")] = version, content
        parsed_ranges.append(range(offset, content.start))
        offset = content.stop
    if offset > len(frame):
        return "malformed frame"
    for name, known_versions in (("CSI", _CSI_HEADERS), ("RxSBasic", _BASIC_SEGMENTS)):
        if name not in segments:
            return f"without the {name} segment"
        if (version := segments[name][0]) not in known_versions:
            return f"of {name} segment version {version}, which is not supported"

    basic_version, basic_range = segments["RxSBasic"]
    excess_bytes = len(basic_range) - _BASIC_SEGMENTS[basic_version].itemsize
    if excess_bytes < 0 or (excess_bytes and not options.second_release):
        return (
            f"with {len(basic_range)} bytes in RxSBasic segment version {basic_version}, "
            "which is no known layout"
        )
    mpdu_range = _find_first_mpdu(frame, frame_version, offset)
    address = _parse_address(frame[mpdu_range.start : mpdu_range.stop], options)
    parsed_ranges.append(range(offset, min(mpdu_range.start + 1, len(frame))))
    if len(mpdu_range) >= TRANSMITTER_BYTES.stop:
        parsed_ranges.append(mpdu_range[TRANSMITTER_BYTES.start : TRANSMITTER_BYTES.stop])

    csi_version, csi_range = segments["CSI"]
    fields = _CSI_HEADERS[csi_version].unpack_from(frame, csi_range.start)
    if csi_version == 1:
        fields = (*fields[:-1], 0, fields[-1])
    header = CsiHeader(address, *fields)
    csi_offset = csi_range.start + _CSI_HEADERS[csi_version].size
    if csi_offset + header.csi_bytes > csi_range.stop:
        return "malformed frame"
    if options.second_release:
        header = header._replace(subcarrier_offset=0)
    parsed_ranges.append(range(csi_range.start, csi_offset))
    return FrameLayout(header, csi_offset, basic_version, basic_range.start, parsed_ranges)


def _find_first_mpdu(frame: memoryview, frame_version: int, offset: int) -> range:
    """Return the byte range of the first MPDU, given the `offset` at which the segments end."""
    if frame_version == 1:
        return range(offset, len(frame))
    if not _MPDU_COUNT.unpack_from(frame, FRAME_HEADER.size)[0]:  # a null data packet
        return range(offset, offset)
    start = offset + _MPDU_LENGTH.size
    return range(start, min(start + _MPDU_LENGTH.unpack_from(frame, offset)[0], len(frame)))


def _parse_address(mpdu: memoryview, options: ReadOptions) -> str:
    if not options.second_release:
        return format_transmitter(parse_transmitter(mpdu), options)
    if len(mpdu) < _MAC_HEADER_BYTES or mpdu[0] & 0x0F not in _DATA_OR_MANAGEMENT:
        return ""
    return parse_transmitter(mpdu).to_bytes(6).hex(":")
