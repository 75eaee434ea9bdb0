"""The transmitter address in an 802.11 MAC header."""

import numpy as np

from indoorlab.csi.readers.records import read_byte_rows, read_mac_addresses

TRANSMITTER_BYTES = range(10, 16)
_MANAGEMENT, _CONTROL, _DATA = 0x00, 0x04, 0x08  # protocol version and type bits of the first byte
# Trigger, beamforming poll, NDP announcement, block ack request, block ack, PS-Poll, RTS and the
# two CF-End frames. CTS and ACK frames have only a receiver address.
_CONTROL_SUBTYPES_WITH_TRANSMITTER = (2, 4, 5, 8, 9, 10, 11, 14, 15)
_GROUP_BIT = 1 << 40  # A control frame may set it in the transmitter address to signal a bandwidth.

# The mask of the transmitter's bits, indexed by the first byte of a frame.
_ADDRESS_MASKS = np.zeros(256, np.int64)
_ADDRESS_MASKS[_MANAGEMENT::16] = _ADDRESS_MASKS[_DATA::16] = 2**48 - 1
_ADDRESS_MASKS[_CONTROL::16][list(_CONTROL_SUBTYPES_WITH_TRANSMITTER)] = 2**48 - 1 - _GROUP_BIT


def parse_transmitter(frame: memoryview) -> int:
    """Return the transmitter address of an 802.11 `frame`, or 0 if it has none."""
    if len(frame) < TRANSMITTER_BYTES.stop:
        return 0
    address = int.from_bytes(frame[TRANSMITTER_BYTES.start : TRANSMITTER_BYTES.stop])
    return address & int(_ADDRESS_MASKS[frame[0]])


def read_transmitters(data: memoryview, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return `parse_transmitter` of each frame of `lengths` bytes at the byte offsets `starts`."""
    rows = np.flatnonzero(lengths >= TRANSMITTER_BYTES.stop)
    transmitters = np.zeros(len(starts), np.int64)
    transmitters[rows] = read_mac_addresses(data, starts[rows] + TRANSMITTER_BYTES.start)
    transmitters[rows] &= _ADDRESS_MASKS[read_byte_rows(data, starts[rows], 1)[:, 0]]
    return transmitters
