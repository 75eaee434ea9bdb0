"""Reading of a sheet's entries under one layout, which a survey and its model share."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from itertools import groupby
from typing import Any

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.progress import track_progress
from indoorlab.csi.data.packets import Layout, Packets
from indoorlab.csi.readers.arrays.columns import ColumnSchema
from indoorlab.csi.readers.batch import scan_in_batches
from indoorlab.csi.readers.capture import Signal
from indoorlab.csi.readers.capture_file import (
    CACHE_BYTES,
    CaptureFile,
    NoPacketsError,
    ScannedFile,
    wrap_read_errors,
)
from indoorlab.csi.readers.selected_packets import SelectedPackets
from indoorlab.csi.readers.signal_selection import (
    SignalCounts,
    SignalSelection,
    describe_mismatch,
    find_mismatches,
    find_signal,
    select_signals,
)
from indoorlab.csi.sheets.sheet import Entry, Source

# A capture may lack this many subcarriers, because an ESP32's invalid first word corrupts them.
_MAX_IMPUTED_SUBCARRIERS = 2


class Recording:
    """One entry's packets, read on demand, with its transmitters stacked along the link axis."""

    def __init__(
        self, capture_index: int, layout: Layout, selections: Sequence[SelectedPackets | None]
    ) -> None:
        """Pair the packets of `selections`: one item per transmitter, or None if it is absent.

        Raises:
            NoPacketsError: If no packet is usable for all transmitters that are present.
        """
        self.capture_index, self.layout, self._selections = capture_index, layout, selections
        self.present_mask = tuple(selection is not None for selection in selections)
        present_selections = [selection for selection in selections if selection]
        self.formats = {selection.file.format for selection in present_selections}
        self._packet_count = min(selection.packet_count for selection in present_selections)
        self._shared_mask: np.ndarray | None = None
        # Rows of array files are aligned, so a row that one transmitter lacks is dropped for all.
        row_counts = {len(selection.usable_mask) for selection in present_selections}
        is_aligned = len(row_counts) == 1 and not any(
            selection.signal.card for selection in present_selections
        )
        if is_aligned and len(present_selections) > 1 and not layout.first_release:
            self._shared_mask = np.all(
                [selection.usable_mask for selection in present_selections], axis=0
            )
            self._packet_count = int(self._shared_mask.sum())
        unpaired_count = sum(
            selection.packet_count - self._packet_count for selection in present_selections
        )
        self.dropped = Counter(
            {"no partner from another transmitter": unpaired_count} if unpaired_count else ()
        )
        for selection in present_selections:
            self.dropped.update(selection.dropped)
        if not self._packet_count:
            raise NoPacketsError.from_dropped(present_selections[0].file.path, self.dropped)

    def __len__(self) -> int:
        return self._packet_count

    def get_track_rows(self, entry: Entry) -> np.ndarray:
        """Return the row of the track of the walk `entry` for each usable packet.

        Raises:
            InputError: If a file has more or fewer packets than its track has positions.
        """
        selections = [selection for selection in self._selections if selection]
        track = next(source.track for source in entry.sources if source.track)
        for selection in selections:
            if len(selection.usable_mask) != len(track.positions):
                raise InputError(
                    f"{selection.file.path}: has {len(selection.usable_mask):,} packets, but "
                    f"{track.path} has {len(track.positions):,} positions; the counts must match"
                )
        usable_mask = selections[0].usable_mask if self._shared_mask is None else self._shared_mask
        return np.flatnonzero(usable_mask)[: len(self)]

    def read_packets(self, packet_indices: np.ndarray) -> Packets:
        """Return the packets at sorted `packet_indices`. An absent transmitter's links are zero."""
        layout = self.layout
        links_per_transmitter = layout.link_count // layout.transmitter_count
        dtype = np.complex64 if layout.has_phase else np.float32
        allocate = np.empty if all(self.present_mask) else np.zeros
        csi = allocate((len(packet_indices), layout.link_count, layout.subcarrier_count), dtype)
        for index, selection in enumerate(self._selections):
            if selection:
                selection_indices = packet_indices
                if self._shared_mask is not None:
                    shared_indices = np.flatnonzero(self._shared_mask[selection.usable_mask])
                    selection_indices = shared_indices[packet_indices]
                values = selection.read_csi(selection_indices)
                values = values if layout.has_phase else np.abs(values)
                csi[:, index * links_per_transmitter : (index + 1) * links_per_transmitter] = values
        return Packets(
            layout,
            csi,
            np.full(len(packet_indices), self.capture_index),
            np.asarray(packet_indices),
        )


@dataclass
class ReadSummary:
    """A survey's counts of usable and dropped packets.

    A recording counts as one capture, whatever its number of transmitters.
    """

    capture_count: int = 0
    packet_count: int = 0
    drop_counts: Counter[str] = field(default_factory=Counter)
    formats: set[str] = field(default_factory=set)
    layout: str = ""

    def add_recording(self, recording: Recording) -> None:
        self.capture_count += 1
        self.packet_count += len(recording)
        self.drop_counts += recording.dropped
        self.formats |= recording.formats
        self.layout = str(recording.layout)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields under the keys of the training report and the truth file."""
        return {
            "captures": self.capture_count,
            "kept": self.packet_count,
            "dropped": dict(self.drop_counts),
            "formats": sorted(self.formats),
            "layout": self.layout,
        }


def read_survey(
    entries: Sequence[Entry], summary: ReadSummary, entry_indices: Iterable[int] | None = None
) -> Iterator[Recording]:
    """Yield a recording for each entry, all under one layout.

    Args:
        entries: The sheet's entries.
        summary: Updated with the counts of each recording.
        entry_indices: The entries to read. The default is all of them.

    Raises:
        InputError: With one message for each unreadable or incompatible file.
    """
    indices = list(range(len(entries)) if entry_indices is None else entry_indices)
    scan = _SurveyScan([entries[index] for index in indices])
    error_messages: list[str] = []
    for index in track_progress(indices, "reading the captures"):
        try:
            recording = Recording(index, scan.layout, scan.select_packets(entries[index]))
        except InputError as error:
            error_messages += error.args
        else:
            summary.add_recording(recording)
            yield recording
    if error_messages:
        raise InputError(*error_messages)


class _SurveyScan:
    """A first pass over every file of a survey, which determines the layout."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._cached_files: dict[Source, CaptureFile] = {}
        self._signals: dict[Source, Signal] = {}
        self._error_messages: list[str] = []
        self._transmitter_count = len(entries[0].sources)
        self._free_cache_bytes = 2 * CACHE_BYTES
        scanned_selections = [
            self._scan_sources([entry.sources[index] for entry in entries])
            for index in range(self._transmitter_count)
        ]
        if self._error_messages:
            raise InputError(*dict.fromkeys(self._error_messages))
        signal_selections = _intersect_subcarriers(scanned_selections)
        shapes = {
            (selection.signals[0].link_count, len(selection.subcarriers)): selection.name
            for selection in signal_selections
        }
        if len(shapes) > 1:
            description = ", ".join(
                f"{name!r} has {link_count} x {subcarrier_count}"
                for (link_count, subcarrier_count), name in shapes.items()
            )
            raise InputError(f"transmitters must share links and subcarriers, but {description}")
        self.layout = _build_layout(signal_selections)

    def _scan_sources(self, sources: list[Source]) -> SignalSelection:
        """Scan one transmitter's `sources`, and select their signals and common subcarriers."""
        counts_by_source: dict[Source, SignalCounts] = {}
        valid_subcarriers: dict[Source, dict[Signal, np.ndarray]] = {}
        names_by_source: dict[Source, tuple[str, ...]] = {}
        first_packets: dict[tuple[str, ...], list[np.ndarray]] = defaultdict(list)
        scans = zip(sources, _scan_in_batches(sources), strict=True)
        for source, scan_result in track_progress(scans, "scanning the captures", len(sources)):
            try:
                file = _open_source(source, self._transmitter_count, scan_result)
                if file.array_slice and (names := file.array_slice[0].column_names):
                    array, rows = file.array_slice
                    first_row = np.arange(1) if rows is None else rows[:1]
                    with wrap_read_errors(file.path):
                        first_packet = array.read_linear_values(first_row)[0]
                    first_packets[names].append(first_packet)
                    names_by_source[source] = names
            except InputError as error:
                self._error_messages += error.args
                continue
            counts_by_source[source] = file.packet_counts
            valid_subcarriers[source] = file.subcarriers
            if file.size <= self._free_cache_bytes:
                self._cached_files[source] = file
                self._free_cache_bytes -= file.size
        if not counts_by_source:
            return SignalSelection()
        column_schema = None
        if first_packets:  # The survey's columns are those of most of its captures.
            common_names = max(first_packets, key=lambda names: len(first_packets[names]))
            column_schema = ColumnSchema.from_packets(common_names, first_packets[common_names])
            for source, names in names_by_source.items():
                if names == common_names:
                    continue
                if aligned_file := self._realign_source(source, column_schema):
                    counts_by_source[source] = aligned_file.packet_counts
                    valid_subcarriers[source] = aligned_file.subcarriers
        capture_counts = list(counts_by_source.values())
        if len(capture_counts[0]) == 1 and all(
            counts.keys() == capture_counts[0].keys() for counts in capture_counts
        ):
            capture_counts = capture_counts[:1]  # all captures have the same single signal
        selection = SignalSelection(sources[0].transmitter, select_signals(capture_counts))
        find_signal_cached = cache(lambda counts: find_signal(Counter(dict(counts)), selection))
        subcarrier_sets: dict[bytes, np.ndarray] = {}
        for source, signal_counts in counts_by_source.items():
            if signal := find_signal_cached(tuple(signal_counts.items())):
                self._signals[source] = signal
                if bool(signal.card) == bool(selection.signals[0].card):
                    subcarriers = valid_subcarriers[source][signal]
                    subcarrier_sets[subcarriers.tobytes()] = subcarriers
            else:
                actual, expected = describe_mismatch(signal_counts, selection)
                self._error_messages.append(
                    f"{source.path}: has {actual}, but most captures have {expected}"
                )
        address_counts = Counter(
            signal.address for source in counts_by_source if (signal := self._signals.get(source))
        )
        if len(address_counts.keys() - {""}) > 1:
            description = ", ".join(
                f"{address} in {count}" for address, count in address_counts.most_common(4)
            )
            warnings.warn(
                f"no transmitter is observed in every capture ({description}), so the model also "
                "learns from which transmitter is observed",
                stacklevel=2,
            )
        shared_subcarriers = (
            reduce(np.intersect1d, subcarrier_sets.values()) if subcarrier_sets else np.arange(0)
        )
        return replace(
            selection, subcarriers=tuple(shared_subcarriers.tolist()), column_schema=column_schema
        )

    def _realign_source(self, source: Source, column_schema: ColumnSchema) -> CaptureFile | None:
        """Return the file of `source` with the columns of `column_schema`, or None on an error."""
        file = self._cached_files.get(source) or _open_source(source, self._transmitter_count)
        try:
            file = _align_columns(file, column_schema, self._transmitter_count)
        except InputError as error:
            self._error_messages += error.args
            return None
        if source in self._cached_files:
            self._cached_files[source] = file
        return file

    def select_packets(self, entry: Entry) -> list[SelectedPackets]:
        """Return the packets of each transmitter of `entry` that match the layout."""
        return [
            _select_packets(
                self._cached_files.pop(source)
                if source in self._cached_files
                else _align_columns(
                    _open_source(source, self._transmitter_count),
                    signal_selection.column_schema,
                    self._transmitter_count,
                ),
                self._signals[source],
                signal_selection,
                self._transmitter_count,
            )
            for source, signal_selection in zip(
                entry.sources, self.layout.signal_selections, strict=True
            )
        ]


def _intersect_subcarriers(signal_selections: list[SignalSelection]) -> list[SignalSelection]:
    """Restrict all transmitters to their common subcarriers, if their cards and widths match."""
    signal_types = {
        (selection.signals[0].card, selection.signals[0].subcarrier_count)
        for selection in signal_selections
    }
    if len(signal_types) > 1:
        return signal_selections
    shared_subcarriers = set.intersection(
        *(set(selection.subcarriers) for selection in signal_selections)
    )
    return [
        replace(selection, subcarriers=tuple(sorted(shared_subcarriers)))
        for selection in signal_selections
    ]


def _build_layout(signal_selections: Sequence[SignalSelection]) -> Layout:
    signal = signal_selections[0].signals[0]
    subcarriers = np.array(signal_selections[0].subcarriers)
    return Layout(
        signal.link_count * len(signal_selections),
        len(subcarriers),
        tuple(signal.compute_frequency_ratio(subcarriers).tolist()),
        len(signal_selections),
        all(selection.signals[0].has_phase for selection in signal_selections),
        signal.stream_count or 1,
        tuple(signal_selections),
    )


def _scan_in_batches(sources: list[Source]) -> Iterator[ScannedFile | None]:
    """Yield each source's scan result, or None if it must be scanned when it is opened."""
    for options, batch in groupby(
        sources, lambda source: None if source.matrix else source.options
    ):
        paths = [source.path for source in batch]
        yield from scan_in_batches(paths, options) if options else [None] * len(paths)


def _open_source(
    source: Source, transmitter_count: int, scan_result: ScannedFile | None = None, **overrides: Any
) -> CaptureFile:
    matrix_slice = (source.matrix.array, np.array(source.row_indices)) if source.matrix else None
    read_options = replace(source.options, **overrides) if overrides else source.options
    return CaptureFile(
        source.path, read_options, CACHE_BYTES // transmitter_count, matrix_slice, scan_result
    )


def _align_columns(
    file: CaptureFile, column_schema: ColumnSchema | None, transmitter_count: int
) -> CaptureFile:
    """Return `file` with the columns of `column_schema`, if both have column names."""
    if not column_schema or not file.array_slice:
        return file
    array, rows = file.array_slice
    if array.column_names in ((), column_schema.names):
        return file
    rows = np.arange(len(array.values)) if rows is None else rows
    with wrap_read_errors(file.path):
        aligned_array = column_schema.align_array(array, rows, file.path)
    if aligned_array is None:
        return file
    aligned_slice = aligned_array, np.arange(len(rows))
    return CaptureFile(file.path, file.options, CACHE_BYTES // transmitter_count, aligned_slice)


def _select_packets(
    file: CaptureFile, signal: Signal, signal_selection: SignalSelection, transmitter_count: int
) -> SelectedPackets:
    """Return the packets of `signal` in `file`, on the subcarriers of `signal_selection`."""
    file_subcarriers, subcarriers = file.subcarriers[signal], signal_selection.subcarriers
    if tuple(file_subcarriers.tolist()) == subcarriers:
        return SelectedPackets(file, signal, file_subcarriers, CACHE_BYTES // transmitter_count)
    # Array files have no subcarrier indices, so only the counts can be compared.
    if not signal.card or not signal_selection.signals[0].card:
        is_compatible, subcarriers = len(file_subcarriers) == len(subcarriers), ()
    else:
        missing_subcarriers = set(subcarriers) - set(file_subcarriers.tolist())
        is_compatible = len(missing_subcarriers) <= _MAX_IMPUTED_SUBCARRIERS
    if not is_compatible:
        raise InputError(
            f"{file.path}: has {len(file_subcarriers)} subcarriers, "
            f"not {len(signal_selection.subcarriers)}"
        )
    return SelectedPackets(file, signal, subcarriers, CACHE_BYTES // transmitter_count)


def read_entry(entry: Entry, capture_index: int, layout: Layout) -> Recording:
    """Open `entry` under a model's `layout`, labelling its packets with `capture_index`.

    A transmitter without a file or without usable packets is marked as absent.

    Raises:
        InputError: If a signal or transmitter contradicts `layout`, or no transmitter has packets.
    """
    signal_selections = layout.signal_selections or (SignalSelection(),) * layout.transmitter_count
    selections: list[SelectedPackets | None] = []
    error_messages: list[str] = []
    for source, signal_selection in zip(
        _align_sources(entry, signal_selections), signal_selections, strict=True
    ):
        try:
            selections.append(
                _select_for_layout(source, signal_selection, layout) if source else None
            )
        except NoPacketsError as error:
            selections.append(None)
            error_messages += error.args
    if not any(selections):
        raise InputError(*error_messages)
    return Recording(capture_index, layout, selections)


def _align_sources(
    entry: Entry, signal_selections: Sequence[SignalSelection]
) -> list[Source | None]:
    """Return the source of `entry` for each of `signal_selections`, or None if it is absent."""
    names, path = [selection.name for selection in signal_selections], entry.sources[0].path
    sources_by_name = {source.transmitter: source for source in entry.sources}
    # A single transmitter may be unnamed. Models of format version 1 do not compare its name.
    is_unnamed = "" in (names[0], *sources_by_name) or not signal_selections[0].signals
    if len(names) == len(sources_by_name) == 1 and is_unnamed:
        return [entry.sources[0]]
    if list(sources_by_name) == [""]:
        raise InputError(
            f"{path}: is one capture, but the model takes {len(names)} transmitters; "
            "give a sheet with a transmitter column"
        )
    if not sources_by_name.keys() <= set(names):
        raise InputError(
            f"{path}: has transmitters {list(sources_by_name)}, but the model has {names}"
        )
    return [sources_by_name.get(name) for name in names]


def _select_for_layout(
    source: Source, signal_selection: SignalSelection, layout: Layout
) -> SelectedPackets:
    link_count = layout.link_count // layout.transmitter_count
    file = _open_source(
        source, layout.transmitter_count, links=link_count, first_release=layout.first_release
    )
    file = _align_columns(file, signal_selection.column_schema, layout.transmitter_count)
    if signal_selection.signals:
        if signal := find_signal(file.packet_counts, signal_selection):
            return _select_packets(file, signal, signal_selection, layout.transmitter_count)
        actual, expected = describe_mismatch(file.packet_counts, signal_selection)
        raise InputError(f"{source.path}: has {actual}, but the model takes {expected}")
    # A model of format version 1 saves no signals, only the shape of its packets.
    signal = file.select_dominant_signal()
    actual_signal = replace(signal, subcarrier_count=len(file.subcarriers[signal]))
    expected_signal = Signal(link_count, layout.subcarrier_count, layout.has_phase)
    for mismatch in find_mismatches(actual_signal, expected_signal):
        raise InputError(
            f"{source.path}: has {mismatch.actual}, but the model takes {mismatch.expected}"
        )
    return SelectedPackets(file, signal, cache_bytes=CACHE_BYTES // layout.transmitter_count)
