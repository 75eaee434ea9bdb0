"""`indoorlab predict`: position estimates for captures, using only a saved model."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.data.loading import Recording, read_entry
from indoorlab.csi.data.packets import Packets
from indoorlab.csi.data.sampling import read_windowed_packets
from indoorlab.csi.inference.causal import CausalEstimator
from indoorlab.csi.inference.locator import Locator
from indoorlab.csi.inference.outlier_monitor import OutlierMonitor
from indoorlab.csi.readers.capture import ReadOptions
from indoorlab.csi.scoring.path_matching import compute_checksum
from indoorlab.csi.sheets.in_memory import MemoryMatrix
from indoorlab.csi.sheets.sheet import Entry, read_entries
from indoorlab.fingerprinting.inference.estimate import Estimate

_MAX_POOLED_PACKETS = 500  # more packets do not improve a pooled prediction
_CHUNK_VALUES = 2**21
_CAUSAL_CHUNK_PACKETS = 512


class PredictionRow(TypedDict):
    """One row of the output table. The keys are its columns."""

    file: str
    x_m: float
    y_m: float
    radius_90_m: float
    packets: NotRequired[int]  # pooled rows: the recording's packet count
    packet: NotRequired[int]  # per-packet rows: the packet's index
    out_of_distribution: NotRequired[int]  # causal rows: as in `Position`
    rows: NotRequired[int]  # per-packet rows: the recording's row count
    checksum: NotRequired[str]


class Position(NamedTuple):
    """One causal estimate: a position in metres and its 90% error radius."""

    x_m: float
    y_m: float
    radius_90_m: float
    packet: int  # the index among the usable packets
    out_of_distribution: int  # 1 if the recent packets are unlike the survey's, else 0


def predict_rows(
    model: Locator,
    inputs: Iterable[StrPath | Entry],
    *,
    per_packet: bool = False,
    causal: bool = False,
    **read_options: Any,
) -> Iterator[PredictionRow]:
    """Yield a prediction for each recording in `inputs`.

    Args:
        model: The trained locator.
        inputs: Paths of captures, sheets or survey matrices; or entries.
        per_packet: Yield a row for each packet, or each window, instead of each recording. A walk
            in a sheet always has such rows.
        causal: Yield a row for each packet that is filtered over the packets up to it.
        **read_options: `ReadOptions` fields. Truthy values override those saved in `model`.

    Raises:
        InputError: After all inputs are read, with a message for each invalid file.
    """
    options = override_read_options(model, read_options)
    predictor, error_messages = _Predictor(model), list[str]()
    for source in inputs:
        try:
            entries = [source] if isinstance(source, Entry) else read_entries(Path(source), options)
        except InputError as error:
            error_messages += error.args
            continue
        for entry in entries:
            try:
                recording = read_entry(entry, 0, layout=model.model.layout)
                if error_messages:  # after an error, the caller discards all rows
                    continue
                if causal:
                    yield from predictor.predict_causal_rows(entry, recording)
                else:
                    is_walk = entry.track is not None
                    yield from predictor.predict_rows(entry, recording, per_packet or is_walk)
            except InputError as error:
                error_messages += error.args
    if error_messages:
        raise InputError(*dict.fromkeys(error_messages))


def override_read_options(model: Locator, read_options: Mapping[str, Any]) -> ReadOptions:
    """Return the options saved in `model`, updated with the truthy values of `read_options`."""
    return replace(model.options, **{key: value for key, value in read_options.items() if value})


class CausalPredictor:
    """Predicts filtered positions along one capture, and marks those out of distribution.

    Args:
        locator: The trained locator.
        name: The capture's name in warnings.
        present_mask: Whether the capture has each transmitter. By default it has all.
        margin_m: Added to every radius.
    """

    def __init__(
        self,
        locator: Locator,
        name: str,
        present_mask: tuple[bool, ...] = (),
        margin_m: float = 0.0,
    ) -> None:
        self._margin_m = margin_m
        self._estimator = CausalEstimator(locator)
        mask = np.array(present_mask or [True] * locator.model.layout.transmitter_count)
        detector = locator.outlier_detector
        self._monitor = OutlierMonitor(detector, name, mask) if detector else None
        self._outlier_radius_m = _compute_outlier_radius(locator)
        self._packet_count, self._outlier_mask = 0, np.zeros(0, bool)

    def predict_positions(self, packets: Packets) -> list[Position]:
        """Return a position for each window that the capture's next `packets` complete."""
        self._packet_count += len(packets)
        self._outlier_mask = (
            self._monitor.flag_packets(packets) if self._monitor else np.zeros(len(packets), bool)
        )
        return self._build_positions(self._estimator.estimate_positions(packets))

    def finish(self) -> list[Position]:
        """Return the only position of a capture that is shorter than the model's window."""
        return self._build_positions(self._estimator.estimate_incomplete_window())

    def _build_positions(self, estimate: Estimate) -> list[Position]:
        """Return `estimate` as the positions of the latest packets."""
        row_count = len(estimate.radius)
        outlier_mask = self._outlier_mask[len(self._outlier_mask) - row_count :]
        radii = np.maximum(estimate.radius, outlier_mask * self._outlier_radius_m) + self._margin_m
        rows = zip(estimate.position.tolist(), radii.tolist(), outlier_mask.tolist(), strict=True)
        return [
            Position(round(x, 4), round(y, 4), round(radius, 3), packet_index, int(is_outlier))
            for packet_index, ((x, y), radius, is_outlier) in enumerate(
                rows, self._packet_count - row_count
            )
        ]


@dataclass(frozen=True)
class _RadiusAdjustment:
    """Corrections to a recording's radii, for imputed links and out-of-distribution input."""

    margin_m: float = 0.0
    min_radius_m: float = 0.0

    def widen_radius(self, estimate: Estimate) -> Estimate:
        return replace(
            estimate, radius=np.maximum(estimate.radius, self.min_radius_m) + self.margin_m
        )


class _Predictor:
    """Predicts rows for recordings, caching file checksums and imputation margins."""

    def __init__(self, locator: Locator) -> None:
        self.locator = locator
        self._compute_checksum = cache(compute_checksum)  # a matrix's recordings share one file
        self._imputation_margins_m: dict[tuple[bool, ...], float] = {}

    def predict_rows(
        self, entry: Entry, recording: Recording, per_packet: bool
    ) -> Iterator[PredictionRow]:
        """Yield one pooled row for `recording`, or with `per_packet` one for each window."""
        read_packets, adjustment = self._prepare_imputation(entry, recording)
        packet_count, window_size = len(recording), self.locator.model.window_size
        sample_indices = subsample_evenly(np.arange(packet_count), _MAX_POOLED_PACKETS)
        sample = read_windowed_packets(
            read_packets, sample_indices, range(packet_count), window_size
        )
        min_radius_m = self._compute_min_radius(entry, recording, sample)
        adjustment = replace(adjustment, min_radius_m=min_radius_m)
        file_checksum = self._get_checksum(entry)
        if not per_packet:
            estimate = self.locator.estimate_pooled_position(sample)
            (row,) = _build_rows(entry.name, adjustment.widen_radius(estimate))
            yield {**row, "packets": packet_count, "checksum": file_checksum}
            return

        # A window has the index of its last packet, so chunks overlap by all its other packets.
        context_count = min(window_size, packet_count) - 1
        chunk_size = max(1, _CHUNK_VALUES // sample.csi[0].size)
        row_count = packet_count - context_count
        for start in range(context_count, packet_count, chunk_size):
            stop = min(start + chunk_size, packet_count)
            packets = read_packets(np.arange(start - context_count, stop))
            estimate = self.locator.estimate_positions(packets)
            rows = _build_rows(entry.name, adjustment.widen_radius(estimate))[context_count:]
            for packet_index, row in enumerate(rows, start):
                yield {**row, "packet": packet_index, "rows": row_count, "checksum": file_checksum}

    def predict_causal_rows(self, entry: Entry, recording: Recording) -> Iterator[PredictionRow]:
        """Yield a row for each window of `recording`, filtered over the packets up to it."""
        read_packets, adjustment = self._prepare_imputation(entry, recording)
        predictor = CausalPredictor(
            self.locator, entry.name, recording.present_mask, adjustment.margin_m
        )
        packet_count = len(recording)
        row_count = max(1, packet_count - self.locator.model.window_size + 1)
        file_checksum = self._get_checksum(entry)

        def iter_positions() -> Iterator[Position]:
            for start in range(0, packet_count, _CAUSAL_CHUNK_PACKETS):
                packet_indices = np.arange(start, min(start + _CAUSAL_CHUNK_PACKETS, packet_count))
                yield from predictor.predict_positions(read_packets(packet_indices))
            yield from predictor.finish()

        for position in iter_positions():
            yield PredictionRow(
                file=entry.name,
                x_m=position.x_m,
                y_m=position.y_m,
                radius_90_m=position.radius_90_m,
                packet=position.packet,
                out_of_distribution=position.out_of_distribution,
                rows=row_count,
                checksum=file_checksum,
            )

    def _get_checksum(self, entry: Entry) -> str:
        """Return the checksum of the first file of `entry`, or "" for an array in memory."""
        source = entry.sources[0]
        return (
            "" if isinstance(source.matrix, MemoryMatrix) else self._compute_checksum(source.path)
        )

    def _prepare_imputation(
        self, entry: Entry, recording: Recording
    ) -> tuple[Callable[[np.ndarray], Packets], _RadiusAdjustment]:
        """Return a packet reader that imputes missing transmitters, and the margin for that."""
        if all(recording.present_mask):
            return recording.read_packets, _RadiusAdjustment()
        present_mask, imputer = np.array(recording.present_mask), self.locator.imputer
        selections = self.locator.model.layout.signal_selections
        missing_names = ", ".join(
            repr(selections[index].name) for index in np.flatnonzero(~present_mask)
        )
        message_prefix = f"{entry.name}: has no packets from transmitter {missing_names}"
        if imputer is None:
            raise InputError(
                f"{message_prefix}; retrain the model so that it can impute missing transmitters"
            )
        warnings.warn(
            f"{message_prefix}, and is predicted from the other "
            f"{present_mask.sum()} of {len(present_mask)}",
            stacklevel=2,
        )
        margins_m = self._imputation_margins_m
        if recording.present_mask not in margins_m:
            margins_m[recording.present_mask] = imputer.estimate_error_increase_m(present_mask)

        def read_imputed_packets(packet_indices: np.ndarray) -> Packets:
            return imputer.impute_links(recording.read_packets(packet_indices), present_mask)

        return read_imputed_packets, _RadiusAdjustment(margin_m=margins_m[recording.present_mask])

    def _compute_min_radius(self, entry: Entry, recording: Recording, sample: Packets) -> float:
        """Return 0, or more than the survey's diagonal if `sample` is out of distribution."""
        detector = self.locator.outlier_detector
        outlier_statistics = (
            detector.find_outlier_statistics(sample, np.array(recording.present_mask))
            if detector
            else []
        )
        if not outlier_statistics:
            return 0.0
        warnings.warn(
            f"{entry.name}: is out of distribution ({', '.join(outlier_statistics)}). It may be "
            "from another building or other equipment, so its radius spans the whole survey",
            stacklevel=2,
        )
        return _compute_outlier_radius(self.locator)


def _compute_outlier_radius(locator: Locator) -> float:
    """Return a radius that spans the whole survey from any prediction, in metres."""
    extent_m = float(np.hypot(*np.ptp(locator.model.points, axis=0)))
    return extent_m + max(locator.margin_m, locator.min_radius_m)


def _build_rows(file_name: str, estimate: Estimate) -> list[PredictionRow]:
    predictions = zip(estimate.position.tolist(), estimate.radius.tolist(), strict=True)
    return [
        PredictionRow(
            file=file_name, x_m=round(x, 4), y_m=round(y, 4), radius_90_m=round(radius, 3)
        )
        for (x, y), radius in predictions
    ]
