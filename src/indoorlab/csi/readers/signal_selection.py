"""Selection, once per survey, of the transmitter, channel and antennas whose packets are used."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from indoorlab.csi.readers.arrays.columns import ColumnSchema
from indoorlab.csi.readers.capture import Signal

SignalCounts = Counter[Signal]  # packet counts by signal, for one capture

_MIN_PACKET_FRACTION = 0.05  # of a capture's packets; a rarer signal is probably incidental
_MIN_CAPTURE_FRACTION = 0.9  # of a survey's captures


@dataclass(frozen=True)
class SignalSelection:
    """The signals and subcarriers that a survey uses for one transmitter of its sheet."""

    name: str = ""  # the transmitter's name in the sheet
    signals: tuple[Signal, ...] = ()  # by preference; they differ only in address and channel
    subcarriers: tuple[int, ...] = ()
    column_schema: ColumnSchema | None = None  # only for CSV matrices with a header

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the saved-model format."""
        signals = [signal.to_dict() for signal in self.signals]
        header = {"name": self.name, "signals": signals, "subcarriers": self.subcarriers}
        return {**header, "columns": self.column_schema.to_dict()} if self.column_schema else header

    @classmethod
    def from_dict(cls, header: dict[str, Any]) -> SignalSelection:
        """Invert `to_dict`. Format versions 1 and 2 lack the key `columns`."""
        signals = tuple(map(Signal.from_dict, header["signals"]))
        column_schema = ColumnSchema.from_dict(header["columns"]) if "columns" in header else None
        return cls(header["name"], signals, tuple(header["subcarriers"]), column_schema)


def select_signals(capture_counts: Sequence[SignalCounts]) -> tuple[Signal, ...]:
    """Select the signals to use, given the packet counts of each capture of a survey.

    The result has one signal, unless no single transmitter covers the captures. It then has one per
    transmitter of a covering set.
    """
    addresses = _find_covering_addresses(capture_counts)
    counts_by_address: dict[str, list[SignalCounts]] = {address: [] for address in addresses}
    for counts in capture_counts:
        observed_addresses = {signal.address for signal in counts}
        matching_addresses = (
            candidate for candidate in addresses if candidate in observed_addresses or not candidate
        )
        address = next(matching_addresses, None)
        if address is not None:
            counts_by_address[address].append(_filter_counts(counts, "address", address))
    channels, filtered_counts = {}, list[SignalCounts]()
    for address, address_counts in counts_by_address.items():
        channels[address] = _find_most_common_value(
            address_counts, lambda signal: signal.channel_mhz
        )
        filtered_counts += (
            _filter_counts(counts, "channel_mhz", channels[address]) for counts in address_counts
        )
    common_signal = _find_most_common_value(
        filtered_counts, lambda signal: replace(signal, address="", channel_mhz=0)
    )
    return tuple(
        replace(common_signal, address=address, channel_mhz=channel_mhz)
        for address, channel_mhz in channels.items()
    )


def _filter_counts(counts: SignalCounts, field: str, value: Any) -> SignalCounts:
    return Counter(
        {
            signal: count
            for signal, count in counts.items()
            if _is_compatible(getattr(signal, field), value)
        }
    )


def _is_compatible(actual: Any, expected: Any) -> bool:
    return not actual or not expected or actual == expected


def _find_covering_addresses(capture_counts: Sequence[SignalCounts]) -> list[str]:
    """Return a greedy set cover: addresses such that every capture contains one of them.

    An empty address is a wildcard.
    """
    addressed_counts = (
        Counter({signal: count for signal, count in counts.items() if signal.address})
        for counts in capture_counts
    )
    uncovered_captures = [counts for counts in addressed_counts if counts]
    capture_count, addresses = len(uncovered_captures), list[str]()
    while uncovered_captures:
        addresses.append(_find_most_common_value(uncovered_captures, lambda signal: signal.address))
        previous_count = len(uncovered_captures)
        uncovered_captures = [
            counts
            for counts in uncovered_captures
            if all(signal.address != addresses[-1] for signal in counts)
        ]
        covered_count = previous_count - len(uncovered_captures)
        if len(addresses) == 1 and (
            covered_count >= _MIN_CAPTURE_FRACTION * capture_count or len(uncovered_captures) == 1
        ):
            break  # The few uncovered captures are outliers, and are reported later.
        if covered_count == 1 and len(uncovered_captures) >= capture_count / 2:
            return [""]  # a phone with MAC address randomisation
    return addresses or [""]


def _find_most_common_value[Key: Hashable](
    capture_counts: Iterable[SignalCounts], key: Callable[[Signal], Key]
) -> Key:
    """Return the value of `key` with the largest mean fraction of packets per capture.

    Values that occur in every capture and reach `_MIN_PACKET_FRACTION` take precedence. The value
    seen last wins a tie.
    """
    fractions: dict[Key, list[float]] = defaultdict(list)
    capture_count = 0
    for counts in filter(None, capture_counts):
        packet_counts, total_count = Counter[Key](), counts.total()
        capture_count += 1
        for signal, packet_count in counts.items():
            packet_counts[key(signal)] += packet_count
        for value, packet_count in packet_counts.items():
            fractions[value].append(packet_count / total_count)

    def score_value(value: Key) -> tuple[bool, float]:
        mean_fraction = sum(fractions[value]) / capture_count
        is_in_every_capture = len(fractions[value]) == capture_count
        return is_in_every_capture and mean_fraction >= _MIN_PACKET_FRACTION, mean_fraction

    return max(reversed(fractions), key=score_value)


def find_signal(counts: SignalCounts, selection: SignalSelection) -> Signal | None:
    """Return the signal in a capture's `counts` that matches `selection`, or None.

    The selection's order of preference applies, except that a match is skipped if it has under
    `_MIN_PACKET_FRACTION` of the packets of the largest match.
    """
    matches = []
    for expected in selection.signals:
        if candidates := [
            signal
            for signal in counts
            if not find_mismatches(signal, expected, len(selection.subcarriers))
        ]:
            matches.append(max(candidates, key=counts.__getitem__))
    max_count = max((counts[signal] for signal in matches), default=0)
    return next(
        (signal for signal in matches if counts[signal] >= _MIN_PACKET_FRACTION * max_count), None
    )


def describe_mismatch(counts: SignalCounts, selection: SignalSelection) -> tuple[str, str]:
    """Return the (actual, expected) descriptions of why `counts` does not match `selection`.

    They describe the first mismatch of the pair of signals with the fewest mismatches.
    """
    mismatch_lists = [
        find_mismatches(signal, expected, len(selection.subcarriers))
        for signal, _ in counts.most_common()
        for expected in selection.signals
    ]
    closest_mismatch = min(mismatch_lists, key=len)[0]
    if closest_mismatch.field == "address":
        addresses = " or ".join(signal.address for signal in selection.signals)
        return closest_mismatch.actual, f"transmitter {addresses}"
    return closest_mismatch.actual, closest_mismatch.expected


@dataclass(frozen=True)
class Mismatch:
    """A field in which two signals differ, with both values formatted for a message."""

    field: str
    actual: str
    expected: str


_FIELD_TEMPLATES = {
    "card": "CSI from {}",
    "stream_count": "{} spatial streams",
    "antennas": "antennas {}",
    "channel_mhz": "the channel at {} MHz",
    "address": "transmitter {}",
    "spacing_hz": "subcarriers {:.0f} Hz apart",
}


@lru_cache(maxsize=64)  # A stream compares the same signals for every packet.
def find_mismatches(
    signal: Signal, expected: Signal, used_subcarrier_count: int = 0
) -> tuple[Mismatch, ...]:
    """List the differences between `signal` and `expected`, the most basic first.

    A field that either signal does not record is not a difference. `used_subcarrier_count` is
    accepted as well as the subcarrier count of `expected`.
    """
    mismatches = []
    accepted_sizes = expected.subcarrier_count, used_subcarrier_count
    if (
        signal.link_count != expected.link_count
        or signal.subcarrier_count not in accepted_sizes
        or signal.has_phase < expected.has_phase
    ):
        mismatches.append(Mismatch("shape", _format_shape(signal), _format_shape(expected)))
    for field, template in _FIELD_TEMPLATES.items():
        actual_value, expected_value = getattr(signal, field), getattr(expected, field)
        if not _is_compatible(actual_value, expected_value) and signal.card and expected.card:
            mismatches.append(
                Mismatch(field, template.format(actual_value), template.format(expected_value))
            )
    if signal.offset_mhz != expected.offset_mhz and signal.card and expected.card:
        template = "frames {:+} MHz from the channel's centre"
        offsets = template.format(signal.offset_mhz), template.format(expected.offset_mhz)
        mismatches.append(Mismatch("offset_mhz", *offsets))
    return tuple(mismatches)


def get_drop_reason(signal: Signal, selected_signal: Signal) -> str:
    """Return the `dropped` key for packets of `signal` when `selected_signal` is in use."""
    if signal.address != selected_signal.address:
        return "other transmitter"
    selected_band = selected_signal.channel_mhz, selected_signal.offset_mhz
    if (signal.channel_mhz, signal.offset_mhz) != selected_band:
        return "other channel or bandwidth"
    return "other shape"


def _format_shape(signal: Signal) -> str:
    value_type = "complex" if signal.has_phase else "amplitude only"
    return f"{signal.link_count} links x {signal.subcarrier_count} subcarriers ({value_type})"
