"""Reader for FeitCSI files, from Intel AX200 and AX210 cards."""

import struct
from functools import partial

import numpy as np

from indoorlab.csi.readers import intel_ax
from indoorlab.csi.readers.capture import HE_SPACING_HZ, SUBCARRIER_SPACING_HZ, ReadOptions, Signal
from indoorlab.csi.readers.records import (
    NOISE_FLOOR_DBM,
    CorruptRecordError,
    PacketGroup,
    ScanResult,
    format_transmitter,
    group_by_keys,
    is_zero_padding,
    read_mac_addresses,
    read_structs,
    scale_to_rssi,
)

NAME = "feitcsi"
_HEADER = np.dtype(
    {
        "names": ["antennas", "streams", "tones", "loss_db", "rate"],  # loss_db is -RSSI
        "formats": ["u1", "u1", "<u4", "(2,)u4", "<u4"],
        "offsets": [46, 47, 52, 60, 92],
        "itemsize": 272,
    }
)
_SIZE_FIELDS = struct.Struct("<I42xBB4xI")  # CSI bytes, antennas, streams, tones
_TRANSMITTER_OFFSET = 68
_MAX_CSI_BYTES = 2**20
_MODULATION_MASK, _HE_MODULATION = 0x700, 0x400  # bits of the rate field


def matches_format(data: bytes) -> bool:
    """Return True if `data`, the start of a file, begins with a consistent FeitCSI header."""
    return len(data) >= _HEADER.itemsize and _read_record_size(data, 0) > _HEADER.itemsize


def _read_record_size(data: bytes | memoryview, offset: int) -> int:
    """Return the record's size in bytes, or 0 if it is inconsistent with the declared shape."""
    size, antenna_count, stream_count, tone_count = _SIZE_FIELDS.unpack_from(data, offset)
    expected_size = 4 * antenna_count * stream_count * tone_count
    return _HEADER.itemsize + size if 0 < size == expected_size < _MAX_CSI_BYTES else 0


def scan_chunk(data: memoryview, options: ReadOptions, is_last_chunk: bool) -> ScanResult:
    """Group the complete records in `data` by signal, without decoding their CSI."""
    record_starts, offset = [], 0
    while offset + _HEADER.itemsize <= len(data):
        size = _read_record_size(data, offset)
        if not size and not is_zero_padding(data, offset):
            raise CorruptRecordError(offset, "FeitCSI record")
        if not size or offset + size > len(data):
            break
        record_starts.append(offset)
        offset += size
    scan, starts = ScanResult(offset), np.array(record_starts, dtype=int)
    header = read_structs(data, starts, _HEADER)
    transmitters = read_mac_addresses(data, starts + _TRANSMITTER_OFFSET)
    loss_db = header["loss_db"].astype(float)
    rssi_mask = (loss_db > 0) & (loss_db < 128)
    valid_rows = np.flatnonzero(scan.count_dropped(rssi_mask.sum(axis=1) > 0, "no RSSI"))
    received_mw = np.where(rssi_mask, 10 ** (-loss_db / 10), 0).sum(axis=1)
    is_he = header["rate"] & _MODULATION_MASK == _HE_MODULATION

    def decode_packets(rows: np.ndarray, signal: Signal) -> np.ndarray:
        tone_count = int(header["tones"][rows[0]])
        csi = intel_ax.decode_csi(data, starts[rows] + _HEADER.itemsize, signal, tone_count, False)
        if signal.link_count == 2 * signal.stream_count and not options.second_release:
            _undo_antenna_gains(csi, loss_db[rows], rssi_mask[rows].all(axis=1))
        mean_mw = received_mw[rows] / rssi_mask[rows].sum(axis=1)
        scale_to_rssi(csi, 10 * np.log10(mean_mw) - NOISE_FLOOR_DBM)
        return csi

    group_keys = transmitters, is_he, header["tones"], header["antennas"], header["streams"]
    for rows in group_by_keys(valid_rows, *group_keys):
        first_header = header[rows[0]]
        subcarriers = intel_ax.get_subcarriers(int(first_header["tones"]), is_he[rows[0]])
        if subcarriers is None:
            reason = f"of {first_header['tones']} subcarriers, which is no known format"
            scan.dropped[reason] += len(rows)
            continue
        signal = Signal(
            int(first_header["antennas"]) * int(first_header["streams"]),
            len(subcarriers),
            card="FeitCSI",
            stream_count=int(first_header["streams"]),
            address=format_transmitter(transmitters[rows[0]], options),
            spacing_hz=HE_SPACING_HZ if is_he[rows[0]] else SUBCARRIER_SPACING_HZ,
        )
        scan.groups[signal] = PacketGroup(
            len(rows), subcarriers, partial(decode_packets, rows, signal)
        )
    return scan


def _undo_antenna_gains(csi: np.ndarray, loss_db: np.ndarray, valid_mask: np.ndarray) -> None:
    """Scale the two antennas of `csi` in place, so that their powers have the ratio of their RSSIs.

    Each receive chain has its own gain control, which equalises the powers of strong signals.

    Args:
        csi: The packets, of shape (packets, links, subcarriers).
        loss_db: The negated RSSIs, of shape (packets, 2).
        valid_mask: The packets that have both RSSIs. The others are unchanged.
    """
    values = csi.view(np.float32).reshape(len(csi), 2, -1)
    power = np.einsum("pav,pav->pa", values, values)
    gain = 10 ** (-loss_db / 20) / np.sqrt(np.where(power > 0, power, 1))
    values *= np.where(valid_mask[:, None], gain, 1).astype(np.float32)[..., None]
