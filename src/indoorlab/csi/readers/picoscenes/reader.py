"""Reader for PicoScenes files from Intel AX200, AX210 and 5300 cards, and the QCA9300."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from indoorlab.csi.readers import atheros, intel, intel_ax
from indoorlab.csi.readers.capture import HE_SPACING_HZ, SUBCARRIER_SPACING_HZ, ReadOptions, Signal
from indoorlab.csi.readers.picoscenes.frames import (
    FRAME_HEADER,
    MAGIC,
    CsiHeader,
    FrameLayout,
    parse_layout,
    read_rssi_dbm,
)
from indoorlab.csi.readers.records import (
    NOISE_FLOOR_DBM,
    CorruptRecordError,
    PacketGroup,
    ScanResult,
    decode_in_batches,
    find_uniform_starts,
    group_by_keys,
    is_zero_padding,
    read_byte_rows,
    scale_to_rssi,
)
from indoorlab.csi.readers.subcarriers import ACTIVE_SUBCARRIERS

NAME = "picoscenes"
_SIZE_AND_MAGIC = slice(8)
_IWL5300, _QCA9300, _AX_CARDS = 0x5300, 0x9300, (0x2000, 0x2100)
_UNSUPPORTED_DEVICES = {0x1234: "a USRP", 0x1000: "a virtual SDR", 0x24D2: "a SoapySDR device"}
_NON_HT_FORMAT, _HE_FORMATS, _KNOWN_FORMATS = 0, (3, 4), range(5)  # 802.11be starts at 5
_QCA9300_TONE_COUNTS = {20: 56, 40: 114}  # by bandwidth in MHz
_MAX_CHAINS = 3  # antennas or streams of a 5300 or a QCA9300
_MAX_TEMPLATES = 16  # per frame size; frames that match none of them are parsed individually


class _FrameGroup(NamedTuple):
    starts: np.ndarray  # byte offsets of the CSI payloads
    rssi_dbm: np.ndarray
    header: CsiHeader


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, has the PicoScenes magic number."""
    return len(data) >= FRAME_HEADER.size and FRAME_HEADER.unpack_from(data)[1] == MAGIC


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Group the complete frames in `data` by signal, without decoding their CSI."""
    scan = ScanResult()
    groups_by_signal: dict[Signal, list[_FrameGroup]] = defaultdict(list)
    subcarriers, describe_signal = {}, cache(partial(_describe_signal, options=options))
    layout_groups = sorted(_group_by_layout(data, options, scan), key=lambda group: group[0][0])
    for starts, layout in layout_groups:
        description = layout if isinstance(layout, str) else describe_signal(layout.header)
        if isinstance(description, str):
            scan.dropped[description] += len(starts)
            continue
        assert isinstance(layout, FrameLayout)
        rssi_dbm = read_rssi_dbm(data, starts, layout, options)
        valid_mask = scan.count_dropped((rssi_dbm > -128) & (rssi_dbm < 0), "no RSSI")
        if valid_mask.any():
            signal, signal_subcarriers = description
            csi_starts = starts[valid_mask] + layout.csi_offset
            frame_group = _FrameGroup(csi_starts, rssi_dbm[valid_mask], layout.header)
            groups_by_signal[signal].append(frame_group)
            subcarriers[signal] = signal_subcarriers
    for signal, frame_groups in groups_by_signal.items():
        packet_count = sum(len(frame_group.starts) for frame_group in frame_groups)
        decode_packets = partial(_decode_packets, data, frame_groups, signal)
        scan.groups[signal] = PacketGroup(packet_count, subcarriers[signal], decode_packets)
    return scan


def _group_by_layout(
    data: memoryview, options: ReadOptions, scan: ScanResult
) -> Iterator[tuple[np.ndarray, FrameLayout | str]]:
    """Yield the offsets of frames that share a layout, with that layout or a drop reason."""
    frame_bounds = _find_frame_bounds(data, scan)
    sizes = np.diff(frame_bounds)
    for rows in group_by_keys(np.arange(len(sizes)), sizes):
        starts, size = frame_bounds[rows], int(sizes[rows[0]])
        for _ in range(_MAX_TEMPLATES):
            if len(starts) < 2:
                break
            layout = parse_layout(data[starts[0] : starts[0] + size], options)
            match_mask = starts == starts[0]
            if isinstance(layout, FrameLayout):
                parsed_bytes = [
                    read_byte_rows(data, starts + byte_range.start, len(byte_range))
                    for byte_range in layout.parsed_ranges
                ]
                keys = np.concatenate(parsed_bytes, axis=1)
                match_mask = (keys == keys[0]).all(axis=1)
            yield starts[match_mask], layout
            starts = starts[~match_mask]
        for start in starts.tolist():
            yield np.array([start]), parse_layout(data[start : start + size], options)


def _find_frame_bounds(data: memoryview, scan: ScanResult) -> np.ndarray:
    uniform_starts, offset = np.arange(0), 0
    if matches_format(bytes(data[: FRAME_HEADER.size])):
        stride = 4 + FRAME_HEADER.unpack_from(data)[0]
        if FRAME_HEADER.size <= stride <= len(data):
            uniform_starts = find_uniform_starts(data, 0, stride, _SIZE_AND_MAGIC)
            offset = len(uniform_starts) * stride
    frame_bounds = [offset]
    while offset + FRAME_HEADER.size <= len(data):
        size, magic, _, _ = FRAME_HEADER.unpack_from(data, offset)
        if magic != MAGIC and not is_zero_padding(data, offset):
            raise CorruptRecordError(offset, "PicoScenes frame")
        if magic != MAGIC or offset + 4 + size > len(data):
            break
        offset += 4 + size
        frame_bounds.append(offset)
    scan.end_offset = offset
    return np.concatenate([uniform_starts, frame_bounds])


def _describe_signal(header: CsiHeader, options: ReadOptions) -> tuple[Signal, np.ndarray] | str:
    """Return the signal and its subcarrier indices, or the reason to drop the frame."""
    if header.device == _IWL5300:
        description = _describe_iwl5300_signal(header)
    elif header.device == _QCA9300:
        description = _describe_qca9300_signal(header)
    elif header.device in _AX_CARDS:
        description = _describe_ax_signal(header, options)
    else:
        device = _UNSUPPORTED_DEVICES.get(header.device, f"device {header.device:#06x}")
        return f"from {device}, which is not supported"
    if isinstance(description, str):
        return description
    signal, subcarriers = description
    signal = replace(
        signal,
        card=f"PicoScenes on {signal.card}",
        address=header.address,
        channel_mhz=round(header.carrier_hz / 1e6),
        offset_mhz=round(header.subcarrier_offset * signal.spacing_hz / 1e6),
    )
    return signal, subcarriers


def _count_streams(header: CsiHeader, link_bytes: int, overhead_bytes: int = 0) -> int:
    """Return the stream count that the payload's length implies, or 0 if it is inconsistent.

    As in PicoScenes' parser, it includes extra sounding streams that `header` does not declare.
    """
    if not 0 < header.antenna_count <= _MAX_CHAINS:
        return 0
    stream_count = (header.csi_bytes - overhead_bytes) // (link_bytes * header.antenna_count)
    return stream_count if header.stream_count <= stream_count <= _MAX_CHAINS else 0


def _describe_iwl5300_signal(header: CsiHeader) -> tuple[Signal, np.ndarray] | str:
    if not (stream_count := _count_streams(header, link_bytes=60, overhead_bytes=12)):
        return "malformed frame"
    antenna_set = int(intel.ANTENNA_SETS[_encode_antenna_config(header)])
    is_ht40 = header.bandwidth_mhz == 40
    return intel.describe_signal(header.antenna_count, stream_count, antenna_set, is_ht40)


def _describe_qca9300_signal(header: CsiHeader) -> tuple[Signal, np.ndarray] | str:
    tone_count = header.tone_count
    if tone_count != _QCA9300_TONE_COUNTS.get(header.bandwidth_mhz):
        return (
            f"of {tone_count} subcarriers at {header.bandwidth_mhz} MHz, which is no known format"
        )
    if not (stream_count := _count_streams(header, link_bytes=tone_count * 20 // 8)):
        return "malformed frame"
    link_count = header.antenna_count * stream_count
    signal = Signal(link_count, tone_count, card="a QCA9300", stream_count=stream_count)
    return signal, ACTIVE_SUBCARRIERS[tone_count]


def _describe_ax_signal(header: CsiHeader, options: ReadOptions) -> tuple[Signal, np.ndarray] | str:
    if header.format not in _KNOWN_FORMATS:
        return f"of packet format {header.format}, which is not supported"
    stream_count = header.stream_count + header.extra_stream_count
    link_count, is_he = header.antenna_count * stream_count, header.format in _HE_FORMATS
    subcarriers = intel_ax.get_subcarriers(header.tone_count, is_he)
    # An HT or VHT field without its four pilots has as many subcarriers as a legacy field.
    lacks_pilots = header.tone_count == 52 and header.format != _NON_HT_FORMAT
    if subcarriers is None or (lacks_pilots and not options.second_release):
        return (
            f"of {header.tone_count} subcarriers in packet format {header.format}, "
            "which is no known format"
        )
    if not link_count or header.csi_bytes != 4 * link_count * header.tone_count:
        return "malformed frame"
    signal = Signal(
        link_count,
        len(subcarriers),
        card="an Intel AX card",
        stream_count=stream_count,
        spacing_hz=HE_SPACING_HZ if is_he else SUBCARRIER_SPACING_HZ,
    )
    return signal, subcarriers


def _encode_antenna_config(header: CsiHeader) -> int:
    return header.antenna_count << 6 | header.antenna_order & 63


def _decode_packets(
    data: memoryview, frame_groups: list[_FrameGroup], signal: Signal
) -> np.ndarray:
    starts = np.concatenate([group.starts for group in frame_groups])
    first_header = frame_groups[0].header
    order = np.argsort(starts)
    rssi_db = np.concatenate([group.rssi_dbm for group in frame_groups]) - NOISE_FLOOR_DBM
    antenna_configs = np.repeat(
        [_encode_antenna_config(group.header) for group in frame_groups],
        [len(group.starts) for group in frame_groups],
    )

    def fill_batch(batch_slice: slice, csi: np.ndarray) -> None:
        rows = order[batch_slice]
        if first_header.device == _IWL5300:
            chains = intel.CHAINS[antenna_configs[rows]]
            values = intel.unpack_csi(
                data, starts[rows], chains, first_header.antenna_count, signal.stream_count
            )
            csi.view(np.float32).reshape(len(csi), -1)[:] = values
        elif first_header.device == _QCA9300:
            atheros.decode_csi(data, starts[rows], signal.stream_count, csi)
        else:
            csi[:] = intel_ax.decode_csi(data, starts[rows], signal, first_header.tone_count, True)
        scale_to_rssi(csi, rssi_db[rows])

    return decode_in_batches((len(starts), signal.link_count, signal.subcarrier_count), fill_batch)
