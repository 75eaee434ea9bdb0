"""The types that all capture readers share: `ReadOptions`, `Signal` and `Capture`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

SUBCARRIER_SPACING_HZ = 312_500.0
HE_SPACING_HZ = SUBCARRIER_SPACING_HZ / 4  # 802.11ax
# The default for a log without a channel. The wrong band changes f_k / f_0 by under 0.5% at 40 MHz.
ASSUMED_CENTRE_HZ = 5.32e9
# An array has no subcarrier indices. This value weights its subcarriers equally in effective CSI.
_ARRAY_CENTRE_HZ = 1e18


@dataclass(frozen=True)
class ReadOptions:
    """Properties of a capture that its file does not record."""

    chip: str = ""  # Nexmon: overrides the chip id in the frames
    axes: str = ""  # arrays: the order of packets, links and subcarriers
    unit: str = ""  # arrays: linear, db or log10
    links: int = 0  # the preferred link count, if a file has packets of several shapes
    first_release: bool = False  # reproduces the readers of 0.1.0, bugs included, for its models
    second_release: bool = False  # reproduces the readers of 0.2.0, for its models and older ones

    def to_dict(self) -> dict[str, Any]:
        """Return the options under the keys of the saved-model format."""
        return {
            "chip": self.chip,
            "axes": self.axes,
            "unit": self.unit,
            "links": self.links,
            "first_release": self.first_release,
            "second_release": self.second_release,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> ReadOptions:
        """Invert `to_dict`. 0.1.0 saved no `first_release`, and 0.2.0 no `second_release`."""
        return cls(
            chip=data["chip"],
            axes=data["axes"],
            unit=data["unit"],
            links=data["links"],
            first_release=data.get("first_release", False),
            second_release=data.get("second_release", True),
        )


@dataclass(frozen=True)
class Signal:
    """The conditions under which a packet was received.

    Packets are comparable only if all fields match. A field that a format does not record is empty
    or zero, and matches any value.
    """

    link_count: int
    subcarrier_count: int
    has_phase: bool = True
    card: str = ""  # the receiver model, which determines the scale of the values
    stream_count: int = 0
    antennas: str = ""
    address: str = ""  # the transmitter's MAC address
    channel_mhz: int = 0
    offset_mhz: int = 0  # offset of a narrow frame from the centre of a wider channel
    spacing_hz: float = SUBCARRIER_SPACING_HZ

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        return {
            "links": self.link_count,
            "subcarriers": self.subcarrier_count,
            "has_phase": self.has_phase,
            "card": self.card,
            "streams": self.stream_count,
            "antennas": self.antennas,
            "address": self.address,
            "channel_mhz": self.channel_mhz,
            "offset_mhz": self.offset_mhz,
            "spacing_hz": self.spacing_hz,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Signal:
        """Invert `to_dict`."""
        return cls(
            link_count=data["links"],
            subcarrier_count=data["subcarriers"],
            has_phase=data["has_phase"],
            card=data["card"],
            stream_count=data["streams"],
            antennas=data["antennas"],
            address=data["address"],
            channel_mhz=data["channel_mhz"],
            offset_mhz=data["offset_mhz"],
            spacing_hz=data["spacing_hz"],
        )

    @property
    def centre_hz(self) -> float:
        """The frame's centre frequency, or a default if the format does not record it."""
        if not self.card:
            return _ARRAY_CENTRE_HZ
        return 1e6 * (self.channel_mhz + self.offset_mhz) or ASSUMED_CENTRE_HZ

    def compute_frequency_ratio(self, subcarriers: np.ndarray) -> np.ndarray:
        """Return the effective-CSI weight f_k / f_0 for each signed index in `subcarriers`."""
        return 1 + subcarriers * self.spacing_hz / self.centre_hz


@dataclass
class Capture:
    """The usable packets of one file, and the counts of dropped packets by reason."""

    format: str
    csi: np.ndarray  # (packets, links, subcarriers); complex64, or float32 amplitudes
    subcarriers: np.ndarray  # signed indices, in frequency order
    dropped: Counter[str]
    signal: Signal
    packets: int  # the file's usable packet count, which exceeds len(csi) if `csi` is a sample

    @property
    def centre_hz(self) -> float:
        return self.signal.centre_hz

    @property
    def stream_count(self) -> int:
        """The number of spatial streams. Link index = antenna * stream_count + stream."""
        return self.signal.stream_count or 1

    @property
    def frequency_ratio(self) -> np.ndarray:
        return self.signal.compute_frequency_ratio(self.subcarriers)


def compute_channel_centre_mhz(channel: int) -> int:
    """Return the centre frequency of a 2.4 or 5 GHz Wi-Fi `channel` number."""
    if channel == 14:
        return 2484
    return (2407 if channel < 14 else 5000) + 5 * channel
