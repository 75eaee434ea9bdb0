"""Reader for Nexmon CSI frames from Broadcom chips, with or without RSSI in their header."""

import re
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from indoorlab.csi.readers import pcap
from indoorlab.csi.readers.capture import ReadOptions, Signal, compute_channel_centre_mhz
from indoorlab.csi.readers.records import (
    NOISE_FLOOR_DBM,
    FormatError,
    PacketGroup,
    ScanResult,
    compute_mode_mask,
    format_transmitter,
    group_by_keys,
    read_byte_rows,
    read_structs,
    scale_to_rssi,
)
from indoorlab.csi.readers.subcarriers import ACTIVE_SUBCARRIERS

NAME = "nexmon"
_HEADER = np.dtype(
    [
        ("magic", "<u2"),
        ("rssi", "i1"),  # In the older header, this byte and the next repeat the magic number.
        ("frame_control", "u1"),
        ("source_high", ">u2"),
        ("source_low", ">u4"),
        ("sequence", "<u2"),
        ("link", "u1", 2),
        ("chanspec", "<u2"),
        ("chip", "<u2"),
    ]
)
# The firmware of nexmon_csi_gain extends the header with 48 gain bytes and a 32-bit word that holds
# only a 5-bit gain.
_GAIN_HEADER_BYTES, _GAIN_WORD_LIMIT = 52, 32
_TRAILER_BYTES = (0, 4)  # Some firmware appends four bytes.
_CHIP_IDS = {
    0x0001: "4339",
    0x0065: "43455c0",
    0xA6DC: "43455c0",
    0x0003: "4358",
    0xDEAD: "4358",
    0x006A: "4366c0",
    0xE834: "4366c0",
}
# (mantissa bits, exponent bits) of the chips that pack floats. The others send 16-bit integers.
_FLOAT_FORMATS = {"4339": None, "43455c0": None, "4358": (9, 5), "4366c0": (12, 6)}
_BLOCK_BINS = 64  # FFT bins per 20 MHz block
# Active subcarriers by block count. At 20 MHz, beacons use only those up to index 26.
_SUBCARRIERS_BY_BLOCK_COUNT = {
    1: ACTIVE_SUBCARRIERS[52],
    2: ACTIVE_SUBCARRIERS[114],
    4: ACTIVE_SUBCARRIERS[242],
}
# Bins, relative to a block's centre, that exclude nulls, guard bands and status words.
_DATA_BINS = np.r_[-24:-3, 4:25]
_SAMPLE_BINS = np.r_[-19:-14, 15:20]  # a subset that suffices to estimate a block's power
# Thresholds on a block's power relative to the frame's strongest block. Below the first it is
# empty. Below the second it is empty if its adjacent bins are also uncorrelated.
_EMPTY_POWER_RATIO, _WEAK_POWER_RATIO = 10**-2.4, 10**-1.0
_MIN_BIN_CORRELATION = 0.5  # between adjacent bins: near 1 for a channel, near 0 for noise

matches_format, find_records = pcap.matches_format, pcap.find_frames


@dataclass(frozen=True)
class _FrameGroup:
    """Frames with the same chip and FFT size."""

    data: memoryview
    starts: np.ndarray  # byte offsets of the CSI values
    bin_count: int
    chip: str

    def read_csi(self, rows: np.ndarray, subcarriers: np.ndarray) -> np.ndarray:
        """Decode the frames at `rows` into (frames, subcarriers), for signed `subcarriers`."""
        words = read_byte_rows(self.data, self.starts[rows], 4 * self.bin_count).view("<u4")
        # Copying contiguous runs of bins is much faster than indexing each bin.
        runs = _find_bin_runs(tuple(subcarriers.tolist()), self.bin_count)
        words = np.concatenate([words[:, run] for run in runs], axis=1)
        float_format = _FLOAT_FORMATS[self.chip]
        components = (
            _unpack_floats(words, *float_format)
            if float_format
            else words.view("<i2").astype(np.float32)
        )
        return components.view(np.complex64).reshape(len(rows), -1)


@lru_cache(maxsize=64)
def _find_bin_runs(subcarriers: tuple[int, ...], bin_count: int) -> list[slice]:
    """Return the runs of consecutive FFT bins that hold the signed `subcarriers`, in order."""
    bin_indices = np.array(subcarriers) % bin_count
    runs = np.split(bin_indices, np.flatnonzero(np.diff(bin_indices) != 1) + 1)
    return [slice(int(run[0]), int(run[-1]) + 1) for run in runs]


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Group the complete frames in `data` by signal, and defer decoding their CSI."""
    scan = ScanResult()
    group_records(data, find_records(data, scan, is_last_chunk), options, scan)
    return scan


def find_incomplete_packet(data: memoryview, link_count: int) -> int | None:
    """Return the offset of the last packet's first record, if it lacks any of `link_count` links.

    Each link arrives in a frame of its own, so a stream must keep these records for its next scan.
    """
    scan = ScanResult()
    frame_starts = find_records(data, scan, False)
    starts, lengths = pcap.find_udp_payloads(data, frame_starts, scan.preamble)
    rows = np.flatnonzero(lengths[0] >= _HEADER.itemsize + 4 * _BLOCK_BINS)
    header = read_structs(data, starts[rows], _HEADER)
    csi_mask = header["magic"] == 0x1111
    if not csi_mask.any():
        return None
    header, rows = header[csi_mask], rows[csi_mask]
    packet_groups = _assemble_packets(
        np.arange(len(rows)), _get_link_ids(header), header["sequence"]
    )
    last_frames = max((frames[-1] for frames in packet_groups), key=max)
    if len(last_frames) >= link_count:
        return None
    return pcap.get_record_start(data, int(frame_starts[rows[last_frames.min()]]))


def group_records(
    data: memoryview, starts: np.ndarray, options: ReadOptions, scan: ScanResult
) -> None:
    """Add the frames at byte offsets `starts` to `scan`, grouped by signal or as dropped."""
    starts, lengths = pcap.find_udp_payloads(data, starts, scan.preamble)
    quotients, remainders = np.divmod(lengths - _HEADER.itemsize, 4 * _BLOCK_BINS)
    block_counts, original_block_counts = quotients[0], quotients[1]  # faster than unpacking
    excess_bytes, original_excess_bytes = remainders[0], remainders[1]
    is_csi = (
        (original_block_counts == 1) | (original_block_counts == 2) | (original_block_counts == 4)
    )
    if options.first_release:
        is_csi = np.isin(block_counts, list(_SUBCARRIERS_BY_BLOCK_COUNT))
        original_block_counts = block_counts
    scan.count_dropped(is_csi, "not a CSI frame")
    complete_mask = is_csi & (block_counts == original_block_counts)
    checks_excess = not (options.first_release or options.second_release)
    if checks_excess:
        complete_mask &= (original_excess_bytes < _GAIN_HEADER_BYTES) | (
            excess_bytes >= _GAIN_HEADER_BYTES
        )
    scan.count_dropped(
        complete_mask[is_csi], "cut short by the snapshot length, as with tcpdump -s"
    )
    starts, block_counts = starts[complete_mask], block_counts[complete_mask]
    header = read_structs(data, starts, _HEADER)
    valid_rows = scan.count_dropped(header["magic"] == 0x1111, "not a CSI frame").nonzero()[0]
    value_starts = starts + _HEADER.itemsize
    if checks_excess:
        valid_rows = _skip_gain_headers(
            data, value_starts, original_excess_bytes[complete_mask], valid_rows, scan
        )
    transmitters = header["source_high"].astype(np.int64) << 32 | header["source_low"]
    if options.first_release:
        channel_keys = block_counts << 16 | header["chanspec"]
        channel_mask = compute_mode_mask(channel_keys[valid_rows])
        valid_rows = valid_rows[scan.count_dropped(channel_mask, "other channel or bandwidth")]
        # 0.1.0 broke ties between transmitters by the byte-swapped address.
        swapped_addresses = header["source_high"].byteswap().astype(np.int64) << 32
        swapped_addresses |= header["source_low"].byteswap()
        transmitter_mask = compute_mode_mask(swapped_addresses[valid_rows])
        valid_rows = valid_rows[scan.count_dropped(transmitter_mask, "other transmitter")]
    rssi_mask = header["rssi"][valid_rows] < 0
    if has_rssi := bool(np.count_nonzero(rssi_mask)):
        valid_rows = valid_rows[scan.count_dropped(rssi_mask, "no RSSI")]
    if not len(valid_rows):
        return

    chip = _resolve_chip(options.chip, int(header["chip"][valid_rows[0]]))
    has_single_chip = len(header) == 1 or (header["chip"] == header["chip"][0]).all()
    link_ids = _get_link_ids(header)
    channel = header["chanspec"] & 0xFF
    for rows in group_by_keys(valid_rows, transmitters, channel, block_counts):
        frames = _FrameGroup(data, value_starts, _BLOCK_BINS * int(block_counts[rows[0]]), chip)
        for packet_frames in _assemble_packets(rows, link_ids, header["sequence"]):
            block_widths, centre_bins = _detect_occupied_band(frames, packet_frames[:, 0], options)
            packet_indices = np.arange(len(packet_frames))
            for group_rows in group_by_keys(packet_indices, block_widths, centre_bins):
                subcarriers = _SUBCARRIERS_BY_BLOCK_COUNT[block_widths[group_rows[0]]]
                centre_bin = int(centre_bins[group_rows[0]])
                links = [divmod(link_id, 4) for link_id in link_ids[packet_frames[0]].tolist()]
                cores, streams = zip(*links, strict=True)
                stream_count = len(set(streams))
                signal = Signal(
                    len(cores),
                    len(subcarriers),
                    card=f"a Nexmon {chip}{'' if has_rssi else ' without RSSI'}",
                    stream_count=1 if len(cores) % stream_count else stream_count,
                    antennas=" and ".join(map("{}/{}".format, cores, streams, strict=True)),
                    address=format_transmitter(transmitters[rows[0]], options),
                    channel_mhz=compute_channel_centre_mhz(int(channel[rows[0]])),
                    offset_mhz=centre_bin * 20 // _BLOCK_BINS,
                )
                rssi = header["rssi"][packet_frames[group_rows, 0]] if has_rssi else None
                bins = subcarriers + centre_bin
                decode_packets = partial(
                    _decode_packets, frames, packet_frames[group_rows], bins, rssi, options
                )
                record_indices = packet_frames[group_rows, 0] if has_single_chip else ()
                scan.groups[signal] = PacketGroup(
                    len(group_rows), subcarriers, decode_packets, record_indices
                )


def _get_link_ids(header: np.ndarray) -> np.ndarray:
    """Return 4 * core + stream for each frame's `header`."""
    # Firmware versions differ in which of the two bytes holds the core and the stream.
    link_byte = header["link"][:, 0] | header["link"][:, 1]
    return (link_byte & 3).astype(int) * 4 + (link_byte >> 3 & 3)


def _skip_gain_headers(
    data: memoryview,
    value_starts: np.ndarray,
    excess_bytes: np.ndarray,
    rows: np.ndarray,
    scan: ScanResult,
) -> np.ndarray:
    """Advance `value_starts` in place past any gain header, and return the decodable `rows`.

    `excess_bytes` is each frame's length beyond the standard header and the FFT bins. A frame with
    an unknown excess is counted as dropped, because its CSI could start at any offset.
    """
    if not np.count_nonzero(excess_bytes):
        return rows
    gain_rows = rows[np.isin(excess_bytes[rows] - _GAIN_HEADER_BYTES, _TRAILER_BYTES)]
    gain_words = read_byte_rows(data, value_starts[gain_rows] + _GAIN_HEADER_BYTES - 4, 4)
    gain_rows = gain_rows[gain_words.view("<u4")[:, 0] < _GAIN_WORD_LIMIT]
    value_starts[gain_rows] += _GAIN_HEADER_BYTES
    known_mask = np.isin(excess_bytes, _TRAILER_BYTES)
    known_mask[gain_rows] = True
    for byte_count in excess_bytes[rows[~known_mask[rows]]].tolist():
        scan.dropped[f"with {byte_count} extra bytes, which is no known Nexmon header"] += 1
    return rows[known_mask[rows]]


def _decode_packets(
    frames: _FrameGroup,
    packet_frames: np.ndarray,
    bins: np.ndarray,
    rssi: np.ndarray | None,
    options: ReadOptions,
) -> np.ndarray:
    csi = frames.read_csi(packet_frames.ravel(), bins).reshape(*packet_frames.shape, -1)
    if rssi is None:
        return csi
    # Above 20 MHz, firmware with the newer header overwrites bins 0 to 2 with its status.
    if frames.bin_count > _BLOCK_BINS and 2 in bins and not options.first_release:
        status_index = int(np.searchsorted(bins, 2))
        csi[..., status_index] = 2 * csi[..., status_index + 1] - csi[..., status_index + 2]
    scale_to_rssi(csi, rssi - NOISE_FLOOR_DBM)
    return csi


def _detect_occupied_band(
    frames: _FrameGroup, rows: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of blocks that each frame occupies, and the bin at their centre.

    The header gives only the channel width. A narrower frame leaves noise in the other blocks.
    """
    block_count = frames.bin_count // _BLOCK_BINS
    block_widths, centre_bins = np.full(len(rows), block_count), np.zeros(len(rows), int)
    if block_count == 1 or options.first_release:
        return block_widths, centre_bins
    block_centres = _BLOCK_BINS * np.arange(block_count) + (_BLOCK_BINS - frames.bin_count) // 2

    def read_blocks(rows: np.ndarray, bins: np.ndarray) -> np.ndarray:
        values = frames.read_csi(rows, (block_centres[:, None] + bins).ravel())
        return values.reshape(len(rows), block_count, len(bins))

    sample = read_blocks(rows, _SAMPLE_BINS).view(np.float32)
    power = np.einsum("fbv,fbv->fb", sample, sample)  # (frames, blocks)
    max_power = power.max(axis=1, keepdims=True)
    empty_mask = power < _EMPTY_POWER_RATIO * max_power
    weak_mask = power < _WEAK_POWER_RATIO * max_power
    if len(ambiguous_rows := np.flatnonzero((weak_mask & ~empty_mask).any(axis=1))):
        values = read_blocks(rows[ambiguous_rows], _DATA_BINS).astype(complex)
        autocorrelation = np.abs(np.vecdot(values[..., 1:], values[..., :-1]))
        noise_mask = autocorrelation < _MIN_BIN_CORRELATION * np.vecdot(values, values).real
        empty_mask[ambiguous_rows] |= weak_mask[ambiguous_rows] & noise_mask
    peak_blocks = power.argmax(axis=1)
    for band_width in (2, 1) if block_count == 4 else (1,):
        in_band_mask = np.arange(block_count) // band_width == peak_blocks[:, None] // band_width
        narrow_mask = (empty_mask | in_band_mask).all(axis=1)
        block_widths[narrow_mask] = band_width
        band_centres = block_centres.reshape(-1, band_width).mean(axis=1)
        centre_bins[narrow_mask] = band_centres[peak_blocks[narrow_mask] // band_width]
    return block_widths, centre_bins


@lru_cache(maxsize=8)
def _resolve_chip(chip_option: str, chip_id: int) -> str:
    name = re.sub(r"^(bcm|cyw)", "", chip_option.strip().lower()) or _CHIP_IDS.get(chip_id, "")
    name = {"43455": "43455c0", "4366": "4366c0"}.get(name, name)
    if name not in _FLOAT_FORMATS:
        description = f"chip {chip_option!r}" if chip_option else f"chip id {chip_id:#06x}"
        raise FormatError(
            f"unknown Nexmon {description}; specify the chip as one of {', '.join(_FLOAT_FORMATS)}"
        )
    return name


def _assemble_packets(
    rows: np.ndarray, link_ids: np.ndarray, sequence: np.ndarray
) -> list[np.ndarray]:
    """Return one (packets, links) array of frame indices for each distinct set of links.

    Consecutive frames form one packet if they share a sequence number and have distinct links.
    """
    link_ids, sequence = link_ids[rows], sequence[rows]
    if len(rows) == 1 or (link_ids == link_ids[0]).all():
        return [rows[:, None]]
    packet_starts, seen_link_bits, previous_sequence = [], 0, -1
    frame_keys = zip((1 << link_ids).tolist(), sequence.tolist(), strict=True)
    for frame_index, (link_bit, sequence_number) in enumerate(frame_keys):
        if sequence_number != previous_sequence or seen_link_bits & link_bit:
            packet_starts.append(frame_index)
            seen_link_bits = 0
        seen_link_bits, previous_sequence = seen_link_bits | link_bit, sequence_number
    link_sets = np.bitwise_or.reduceat(1 << link_ids, packet_starts)
    link_counts = np.bitwise_count(link_sets).astype(int)
    packet_groups = []
    for packet_indices in group_by_keys(np.arange(len(packet_starts)), link_counts, link_sets):
        link_count = link_counts[packet_indices[0]]
        frame_indices = np.array(packet_starts)[packet_indices, None] + np.arange(link_count)
        link_order = np.argsort(link_ids[frame_indices], axis=1)
        packet_groups.append(rows[np.take_along_axis(frame_indices, link_order, axis=1)])
    return packet_groups


def _unpack_floats(words: np.ndarray, mantissa_bits: int, exponent_bits: int) -> np.ndarray:
    """Unpack 32-bit `words` into (real, imaginary) float32 pairs along a new last axis.

    A word holds the sign and magnitude of the real part, those of the imaginary part, and a shared
    exponent.
    """
    sign_bit = 1 << exponent_bits - 1
    exponents = ((words & 2 * sign_bit - 1) ^ sign_bit).astype(np.int32) - sign_bit
    components = np.stack([words >> exponent_bits + mantissa_bits, words >> exponent_bits], axis=-1)
    magnitude = (components & (1 << mantissa_bits - 1) - 1).astype(np.float32)
    mantissas = np.where(components >> mantissa_bits - 1 & 1, -magnitude, magnitude)
    return np.ldexp(mantissas, exponents[..., None])
