"""Capture readers: one module per file format, and `read_capture`, which reads any of them."""

from pathlib import Path

import numpy as np

from indoorlab.core.files import StrPath
from indoorlab.csi.readers.capture import Capture, ReadOptions
from indoorlab.csi.readers.capture_file import CaptureFile
from indoorlab.csi.readers.selected_packets import SelectedPackets


def read_capture(
    path: StrPath, options: ReadOptions | None = None, *, most: int | None = None
) -> Capture:
    """Read the packets of the dominant signal of a capture file in any supported format.

    Args:
        path: The capture file. Its format is detected from its content.
        options: Properties that the file does not record.
        most: The maximum number of packets, sampled at even intervals. None reads all of them.

    Returns:
        The usable packets, in which every value is finite, and the counts of dropped packets.

    Raises:
        InputError: The file is unreadable, is corrupt or has no usable packet.
    """
    file = CaptureFile(Path(path), options or ReadOptions())
    signal = file.select_dominant_signal()
    if most is None:
        packets = SelectedPackets(file, signal, cache_bytes=2**63)
        return packets.to_capture(np.arange(packets.packet_count))
    packets = SelectedPackets(file, signal)
    packet_count = packets.packet_count
    sample_indices = np.linspace(0, packet_count - 1, min(most, packet_count)).round().astype(int)
    return packets.to_capture(sample_indices)
