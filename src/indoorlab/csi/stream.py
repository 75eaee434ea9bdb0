"""Locates a device from a live ESP32 or Nexmon stream, with one position for every packet."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.csi.data.packets import Layout, Packets
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.predict import CausalPredictor, Position, override_read_options
from indoorlab.csi.readers.capture import Signal
from indoorlab.csi.readers.capture_file import NoPacketsError, wrap_read_errors
from indoorlab.csi.readers.records import PacketGroup, ScanResult
from indoorlab.csi.readers.selected_packets import decode_usable_packets
from indoorlab.csi.readers.signal_selection import (
    SignalSelection,
    describe_mismatch,
    find_signal,
)
from indoorlab.csi.readers.stream_scanner import StreamScanner

__all__ = ["Position", "StreamingLocator"]

# Beyond this many packets the counts by signal are halved, so that they describe the recent past.
_MAX_COUNTED_PACKETS = 1000
_WARNING_TIMEOUT_RECORDS = 200  # records without a usable packet of one transmitter
_MAX_QUEUED_PACKETS = 4  # of one transmitter, that wait for a packet of each of the others


class StreamingLocator:
    """An incremental locator that matches `predict(..., causal=True)` on the finished file.

    Args:
        model: The trained locator. If it takes several transmitters, the stream must contain all of
            them, with the addresses that they had in the survey.
        name: The stream's name in messages.
        **read_options: `ReadOptions` fields. Truthy values override those saved in `model`.

    Raises:
        InputError: `model` takes several transmitters that their addresses do not distinguish.
    """

    def __init__(self, model: Locator, name: str = "stream", **read_options: Any) -> None:
        self._model, self._name, self._path = model, name, Path(name)
        self._layout = layout = model.model.layout
        self._options = replace(
            override_read_options(model, read_options), first_release=layout.first_release
        )
        self._selections = _list_signal_selections(layout)
        self._reset_state()

    def _reset_state(self) -> None:
        link_count = self._layout.link_count // self._layout.transmitter_count
        self._scanner = StreamScanner(self._options, link_count)
        self._predictor = CausalPredictor(self._model, self._name)
        self._queues = [_TransmitterQueue(selection, self._name) for selection in self._selections]
        self._drop_counts: Counter[str] = Counter()
        self._packet_count = 0

    def feed(self, data: str | bytes) -> list[Position]:
        """Consume `data`, and return a position for each packet that it completes.

        `data` is any part of the stream. An ESP32's line is complete at its line ending.

        Raises:
            InputError: The stream is corrupt, or in another format.
        """
        if not isinstance(data, str | bytes | bytearray | memoryview):
            raise InputError(
                f"{self._name}: feed takes the stream's bytes or text, not {type(data).__name__}. "
                "For CSI that is already decoded, call predict with causal=True"
            )
        return self._predict_positions(data.encode() if isinstance(data, str) else data, False)

    def finish(self) -> list[Position]:
        """Return the positions that were waiting for more data, and reset for a new stream.

        Raises:
            InputError: The stream had no packet that the model takes.
        """
        try:
            positions = self._predict_positions(b"", True)
            if not self._packet_count:
                queue = min(self._queues, key=len)
                if mismatch := queue.describe_mismatch():
                    raise InputError(f"{self._name}: {mismatch}")
                raise NoPacketsError.from_dropped(self._path, self._drop_counts)
            return positions + self._predictor.finish()
        finally:
            self._reset_state()

    def _predict_positions(self, data: bytes, is_last_chunk: bool) -> list[Position]:
        with wrap_read_errors(self._path):
            scan = self._scanner.scan_bytes(data, is_last_chunk=is_last_chunk)
            for queue in self._queues:
                queue.add_scan(scan)
        if not self._packet_count:  # They explain only a stream without any usable packet.
            self._drop_counts.update(scan.dropped)
        packet_count = min(map(len, self._queues))
        transmitter_csi = [queue.pop_packets(packet_count) for queue in self._queues]
        if not packet_count:
            return []
        csi = np.concatenate(transmitter_csi, axis=1)
        packets = Packets(
            self._layout,
            csi if self._layout.has_phase else np.abs(csi),
            np.zeros(packet_count, int),
            np.arange(self._packet_count, self._packet_count + packet_count),
        )
        self._packet_count += packet_count
        return self._predictor.predict_positions(packets)


def _list_signal_selections(layout: Layout) -> list[SignalSelection]:
    """Return the selection of each transmitter. Format version 1 saves only the packet shape."""
    link_count = layout.link_count // layout.transmitter_count
    default_signals = (Signal(link_count, layout.subcarrier_count, layout.has_phase),)
    selections = [
        selection if selection.signals else replace(selection, signals=default_signals)
        for selection in layout.signal_selections or [SignalSelection()] * layout.transmitter_count
    ]
    addresses = [signal.address for selection in selections for signal in selection.signals]
    if len(selections) > 1 and not (all(addresses) and len(set(addresses)) == len(addresses)):
        raise InputError(
            f"the model takes {len(selections)} transmitters, and one stream cannot supply them "
            "because they have no distinct addresses; specify a sheet with a transmitter column"
        )
    return selections


class _TransmitterQueue:
    """The decoded packets of one of a model's transmitters that have not been predicted yet."""

    def __init__(self, selection: SignalSelection, stream_name: str) -> None:
        self._selection, self._stream_name = selection, stream_name
        self._signal_counts: Counter[Signal] = Counter()
        # A model that was trained on arrays has no subcarrier indices.
        self._subcarriers = np.array(selection.subcarriers) if selection.signals[0].card else None
        self._csi = np.empty(0)
        self._unusable_record_count = 0  # since the last usable packet

    def __len__(self) -> int:
        return len(self._csi)

    def add_scan(self, scan: ScanResult) -> None:
        """Queue the packets of `scan` that match the selection, and warn if none do for long."""
        groups = {self._get_key(signal, group): group for signal, group in scan.groups.items()}
        if self._signal_counts.total() > _MAX_COUNTED_PACKETS:
            self._signal_counts = +Counter(
                {signal: count // 2 for signal, count in self._signal_counts.items()}
            )
        for signal, group in groups.items():
            self._signal_counts[signal] += group.packet_count
        selected_signal = find_signal(self._signal_counts, self._selection) if groups else None
        if selected_signal and selected_signal in groups:
            group = groups[selected_signal]
            subcarriers = group.subcarriers if self._subcarriers is None else self._subcarriers
            csi, _ = decode_usable_packets(group, subcarriers, scan.dropped)
            if len(csi):
                self._csi = np.concatenate([self._csi, csi]) if len(self._csi) else csi
                self._unusable_record_count = 0
                return
        previous_count = self._unusable_record_count
        self._unusable_record_count += scan.dropped.total()
        self._unusable_record_count += sum(group.packet_count for group in groups.values())
        if previous_count < _WARNING_TIMEOUT_RECORDS <= self._unusable_record_count:
            self._warn_about_missing_packets(groups, scan.dropped)

    def _get_key(self, signal: Signal, group: PacketGroup) -> Signal:
        """Return `signal`, counting only valid subcarriers if the model has no indices for them."""
        if self._subcarriers is not None:
            return signal
        return replace(signal, subcarrier_count=len(group.subcarriers))

    def _warn_about_missing_packets(
        self, groups: dict[Signal, PacketGroup], drop_counts: Counter[str]
    ) -> None:
        cause = _format_mismatch(Counter(groups.keys()), self._selection) or ", ".join(+drop_counts)
        warnings.warn(
            f"{self._stream_name}: no usable packet in the last {self._unusable_record_count:,} "
            f"records{f' ({cause})' if cause else ''}; there are no positions while that lasts",
            stacklevel=2,
        )

    def describe_mismatch(self) -> str:
        """Return why none of the stream's signals matches the selection, or "" if one does."""
        return _format_mismatch(self._signal_counts, self._selection)

    def pop_packets(self, packet_count: int) -> np.ndarray:
        """Remove and return the oldest `packet_count` packets, and discard any stale backlog."""
        csi = self._csi[:packet_count]
        self._csi = self._csi[packet_count:][-_MAX_QUEUED_PACKETS:]
        return csi


def _format_mismatch(signal_counts: Counter[Signal], selection: SignalSelection) -> str:
    if not signal_counts or find_signal(signal_counts, selection):
        return ""
    actual, expected = describe_mismatch(signal_counts, selection)
    return f"has {actual}, but the model takes {expected}"
