"""Chunked, cached decoding of the packets of one signal in a capture file."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from indoorlab.csi.readers.capture import Capture, Signal
from indoorlab.csi.readers.capture_file import (
    CACHE_BYTES,
    CaptureFile,
    NoPacketsError,
    wrap_read_errors,
)
from indoorlab.csi.readers.records import PacketGroup
from indoorlab.csi.readers.signal_selection import get_drop_reason
from indoorlab.csi.readers.subcarriers import resample_csi


class SelectedPackets:
    """The usable packets of one signal in a file: those that are finite and not all zero.

    Args:
        file: The scanned file.
        signal: The signal to select. Packets of other signals are counted as dropped.
        subcarriers: The subcarrier indices to resample to. The default is those of the file.
        cache_bytes: The maximum size of the cached CSI. Other chunks are decoded again on demand.

    Raises:
        NoPacketsError: No packet is usable.
    """

    def __init__(
        self,
        file: CaptureFile,
        signal: Signal,
        subcarriers: Sequence[int] | np.ndarray = (),
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        self.file, self.signal = file, signal
        self.subcarriers = np.asarray(subcarriers) if len(subcarriers) else file.subcarriers[signal]
        self.dropped = +file.dropped
        for file_signal, count in file.packet_counts.items():
            if file_signal != signal:
                self.dropped[get_drop_reason(file_signal, signal)] += count
        self._chunk_cache: dict[int, np.ndarray] = {}
        usable_masks, packet_counts = [], []
        for chunk_index in range(len(file.chunk_scanners)):
            csi, usable_mask = self._decode_chunk(chunk_index, self.dropped)
            usable_masks.append(usable_mask)
            packet_counts.append(len(csi))
            if (cache_bytes := cache_bytes - csi.nbytes) >= 0:
                self._chunk_cache[chunk_index] = csi
        # One entry per packet of the signal, usable or not.
        self.usable_mask = np.concatenate(usable_masks) if usable_masks[1:] else usable_masks[0]
        self._chunk_bounds = [0, *accumulate(packet_counts)]
        self._last_chunk = (-1, np.empty(0))
        self.packet_count = sum(packet_counts)
        if not self.packet_count:
            raise NoPacketsError.from_dropped(file.path, self.dropped)

    def read_csi(self, packet_indices: np.ndarray) -> np.ndarray:
        """Return the CSI at `packet_indices`, of shape (packets, links, subcarriers).

        The indices count usable packets, and must be unique and ascending.
        """
        if len(self._chunk_bounds) == 2:  # a single chunk, as in all but very large files
            csi = self._get_chunk(0)
            return csi if len(packet_indices) == len(csi) else csi[packet_indices]
        dtype = np.complex64 if self.signal.has_phase else np.float32
        csi_chunks = [np.empty((0, self.signal.link_count, len(self.subcarriers)), dtype)]
        split_indices = np.searchsorted(packet_indices, self._chunk_bounds[1:-1])
        for chunk_index, chunk_rows in enumerate(np.split(packet_indices, split_indices)):
            if len(chunk_rows):
                csi = self._get_chunk(chunk_index)
                if len(chunk_rows) != len(csi):
                    csi = csi[chunk_rows - self._chunk_bounds[chunk_index]]
                csi_chunks.append(csi)
        return np.concatenate(csi_chunks)

    def to_capture(self, packet_indices: np.ndarray) -> Capture:
        """Return a `Capture` of the usable packets at `packet_indices`."""
        return Capture(
            self.file.format,
            self.read_csi(packet_indices),
            self.subcarriers,
            self.dropped,
            self.signal,
            self.packet_count,
        )

    def _get_chunk(self, chunk_index: int) -> np.ndarray:
        if chunk_index in self._chunk_cache:
            return self._chunk_cache[chunk_index]
        if self._last_chunk[0] != chunk_index:  # Consecutive reads often share a chunk.
            self._last_chunk = (chunk_index, self._decode_chunk(chunk_index, Counter())[0])
        return self._last_chunk[1]

    def _decode_chunk(
        self, chunk_index: int, drop_counts: Counter[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the CSI of a chunk's usable packets, and the mask that selected them."""
        with wrap_read_errors(self.file.path):
            group = self.file.chunk_scanners[chunk_index]().groups.get(self.signal)
            if group is None:
                return np.empty(0), np.empty(0, bool)
            return decode_usable_packets(group, self.subcarriers, drop_counts)


def decode_usable_packets(
    group: PacketGroup, subcarriers: np.ndarray, drop_counts: Counter[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the CSI of the usable packets of `group` on `subcarriers`, and their mask.

    The other packets are added to `drop_counts`.
    """
    csi = group.decode()
    if group.subcarriers.tobytes() != subcarriers.tobytes():
        csi = _resample_preserving_power(csi, group.subcarriers, subcarriers)
    power = _compute_power(csi)
    finite_mask = np.isfinite(power)
    usable_mask = finite_mask & (power > 0)
    if np.count_nonzero(usable_mask) == len(usable_mask):
        return csi, usable_mask
    masks_by_reason = {"not finite": ~finite_mask, "all zero": finite_mask & ~usable_mask}
    drop_counts += Counter({reason: int(mask.sum()) for reason, mask in masks_by_reason.items()})
    return csi[usable_mask], usable_mask


def _compute_power(csi: np.ndarray) -> np.ndarray:
    values = csi.view(np.float32).reshape(len(csi), -1)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.vecdot(values, values)


def _resample_preserving_power(
    csi: np.ndarray, source_subcarriers: np.ndarray, target_subcarriers: np.ndarray
) -> np.ndarray:
    """Resample `csi`, and preserve each packet's mean power, which the RSSI determined."""
    resampled_csi = resample_csi(csi, source_subcarriers, target_subcarriers)
    source_power = _compute_power(csi) / len(source_subcarriers)
    target_power = _compute_power(resampled_csi) / len(target_subcarriers)
    gain = np.sqrt(source_power / np.where(target_power > 0, target_power, 1))
    return resampled_csi * gain[:, None, None]
