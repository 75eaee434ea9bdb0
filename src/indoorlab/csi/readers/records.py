"""Shared types and helpers of the readers: scan results, byte access, grouping and scaling."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from indoorlab.csi.readers.capture import ReadOptions, Signal

NOISE_FLOOR_DBM = -92.0  # assumed if a format records the RSSI but not the noise
# The `Signal.address` of a frame without a transmitter address. Unlike "", it is not a wildcard.
NULL_ADDRESS = "00:00:00:00:00:00"
_VALUES_PER_BATCH = 2**16  # complex values per batch, so that temporaries fit in the CPU cache


class FormatError(Exception):
    """A capture cannot be parsed. The caller prefixes the message with the file's path."""


class CorruptRecordError(Exception):
    """No valid record of `record_type` starts at byte `offset` of the current chunk."""

    def __init__(self, offset: int, record_type: str) -> None:
        self.offset, self.record_type = offset, record_type


@dataclass(frozen=True)
class PacketGroup:
    """The packets of one signal in a chunk, decoded only if that signal is selected."""

    packet_count: int
    subcarriers: np.ndarray
    decode: Callable[[], np.ndarray]  # returns (packets, links, subcarriers)
    # The record index of each packet, for batching. Empty unless the decoding of each record is
    # independent of the other records.
    record_indices: np.ndarray | tuple[()] = ()


@dataclass
class ScanResult:
    """The packet groups and drop counts of one chunk of a file."""

    end_offset: int = 0  # end of the last complete record, where the next chunk starts
    preamble: bytes = b""  # the headers to prepend to the next chunk
    groups: dict[Signal, PacketGroup] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)

    def count_dropped(self, valid_mask: np.ndarray, reason: str) -> np.ndarray:
        """Count the False entries of `valid_mask` under `reason`, and return it unchanged."""
        if invalid_count := len(valid_mask) - int(np.count_nonzero(valid_mask)):
            self.dropped[reason] += invalid_count
        return valid_mask


def read_byte_rows(data: memoryview, starts: np.ndarray, length: int) -> np.ndarray:
    """Copy `length` bytes from each offset in `starts` into a (len(starts), length) array."""
    shape = (max(0, len(data) - length + 1), length)
    return np.ndarray(shape, np.uint8, data, strides=(1, 1))[starts]


def read_structs(data: memoryview, starts: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Read one record of the structured `dtype` at each byte offset in `starts`."""
    return read_byte_rows(data, starts, dtype.itemsize).view(dtype)[:, 0]


def find_uniform_starts(
    data: memoryview, first_offset: int, stride: int, key_bytes: slice | list[int]
) -> np.ndarray:
    """Return the offsets of all complete records if they are uniform, or else an empty array.

    Records are uniform if, from `first_offset`, they are all `stride` bytes long and equal in their
    `key_bytes`. Most files repeat one record type, so this avoids a sequential traversal.
    """
    record_count = (len(data) - first_offset) // stride
    keys = np.ndarray((record_count, stride), np.uint8, data, first_offset)[:, key_bytes].tobytes()
    is_uniform = keys == keys[: len(keys) // max(record_count, 1)] * record_count
    return np.arange(first_offset, first_offset + stride * record_count * is_uniform, stride)


def is_zero_padding(data: memoryview, offset: int) -> bool:
    """Return True if `data` is all zeros from `offset` onwards.

    A crash can leave such padding at the end of a file. It counts as a truncated record.
    """
    return not np.frombuffer(data[offset:], np.uint8).any()


def to_complex(components: np.ndarray, imaginary_first: bool) -> np.ndarray:
    """Convert the int16 pairs along the last axis of `components` to complex64."""
    if imaginary_first:  # Swapping the halves of a word is much faster than reversing an axis.
        pairs = components.view(np.uint32)
        components = (pairs << 16 | pairs >> 16).view(components.dtype)
    return components.astype(np.float32).view(np.complex64)


def decode_in_batches(
    shape: tuple[int, int, int], fill_batch: Callable[[slice, np.ndarray], None]
) -> np.ndarray:
    """Return a complex64 array of `shape` (packets, links, subcarriers), filled in batches.

    `fill_batch` receives a slice of packet indices and the output view that it must fill.
    """
    csi = np.empty(shape, np.complex64)
    batch_size = max(1, _VALUES_PER_BATCH // (shape[1] * shape[2]))
    for start in range(0, len(csi), batch_size):
        fill_batch(slice(start, start + batch_size), csi[start : start + batch_size])
    return csi


def group_by_keys(rows: np.ndarray, *keys: np.ndarray) -> Iterator[np.ndarray]:
    """Split the ascending indices `rows` into groups with equal values in all `keys`.

    Each key is an array that `rows` indexes. Groups are yielded in lexicographic key order.
    """
    if len(rows) == 1:  # as in a stream
        yield rows
        return
    columns = (key if len(key) == len(rows) else key[rows] for key in keys)
    varying_columns = [column for column in columns if np.count_nonzero(column != column[:1])]
    if not varying_columns:
        yield from [rows] if len(rows) else []
        return
    order = np.lexsort(varying_columns[::-1])
    boundary_mask = np.any(
        [column[order[1:]] != column[order[:-1]] for column in varying_columns], axis=0
    )
    yield from np.split(rows[order], np.flatnonzero(boundary_mask) + 1)


def compute_mode_mask(keys: np.ndarray) -> np.ndarray:
    """Return a mask of the entries equal to the mode of `keys`. The largest value wins a tie."""
    values, counts = np.unique(keys, return_counts=True)
    return np.isin(keys, values[counts == counts.max(initial=0)][-1:])


def read_mac_addresses(data: memoryview, starts: np.ndarray) -> np.ndarray:
    """Read the six-byte MAC address at each offset in `starts` as an int64."""
    halves = read_structs(data, starts, np.dtype([("high", ">u2"), ("low", ">u4")]))
    return halves["high"].astype(np.int64) << 32 | halves["low"]


def format_transmitter(address: int, options: ReadOptions) -> str:
    """Format the MAC `address` as colon-separated hex. 0 gives `NULL_ADDRESS`."""
    return "" if options.second_release and not address else int(address).to_bytes(6).hex(":")


def scale_to_rssi(csi: np.ndarray, rssi_db: np.ndarray) -> None:
    """Undo automatic gain control by scaling `csi` (packets, links, subcarriers) in place.

    Afterwards each packet's mean power equals its `rssi_db`, in dB above the noise floor.
    """
    values = csi.view(np.float32).reshape(len(csi), -1)
    power = np.einsum("pv,pv->p", values, values) / csi[0].size
    gain = 10 ** (rssi_db / 20) / np.sqrt(np.where(power > 0, power, 1))
    values *= gain.astype(np.float32)[:, None]
