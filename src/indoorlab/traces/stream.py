"""Locates a walker from a stream of trace records, with one position for every second."""

import json
import warnings
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.traces.io.stream_decoder import StreamDecoder
from indoorlab.traces.live.buffer import Record, RecordBuffer, parse_records
from indoorlab.traces.live.clock import StreamClock
from indoorlab.traces.live.filter import Belief
from indoorlab.traces.live.measurements import Measurement, StreamCursor, extract_measurement
from indoorlab.traces.live.model import UPDATE_INTERVAL_S, Prediction, predict_centroid
from indoorlab.traces.live.monitor import Alarm, Cause, DistributionMonitor, describe_alarm
from indoorlab.traces.locate import describe_floor_transitions
from indoorlab.traces.model.multi_site_model import MultiSiteModel
from indoorlab.traces.radio.site_matching import TransmitterOverlap
from indoorlab.traces.trace import Trace

_MAX_PENDING_UPDATES = 120
_MAX_LATENESS_MS = 5000
_WARNING_TIMEOUT_S = 10  # no warning of missing sensors or Wi-Fi is issued before this


class Position(NamedTuple):
    """One live estimate: a floor level, a position in metres and its 90% error radius."""

    time_ms: int
    floor: int
    x: float
    y: float
    radius_90_m: float
    out_of_distribution: int  # 1 if the recent scans are missing or unlike the survey's, else 0


class GeographicPosition(NamedTuple):
    """A `Position` with WGS84 degrees, from a survey whose ground truth was in degrees."""

    time_ms: int
    floor: int
    x: float
    y: float
    radius_90_m: float
    out_of_distribution: int
    latitude: float
    longitude: float


type Positions = list[Position | GeographicPosition]


class StreamingLocator:
    """An incremental locator that matches `locate(..., causal=True)` on the finished file."""

    def __init__(self, model: MultiSiteModel, site: str | None = None) -> None:
        """Track within `site`, or detect the site of `model` from the first scans if it is None."""
        if site is not None and site not in model.sites:
            raise InputError(f"the model has no site {site!r}; it has {', '.join(model.sites)}")
        self._model = model if site is None else replace(model, sites={site: model.sites[site]})
        self.site = next(iter(self._model.sites))
        if len(self._model.sites) == 1:
            _ = self._model.sites[self.site].live_model  # builds the maps before the walk
        self._issued_warnings: set[str] = set()
        self._clock, self._decoder = StreamClock(self._warn_once), StreamDecoder()
        self._reset_state()

    def feed(self, records: str | bytes | Sequence[object] | Mapping[str, object]) -> Positions:
        """Consume `records`, and return a position for each second that they complete.

        `records` is complete lines in any trace format, the fields of one of the competition's
        records, or a parsed message from Sensor Logger.
        """
        if isinstance(records, Mapping):
            records = json.dumps(dict(records))
        elif not isinstance(records, str | bytes):
            records = "\t".join(map(str, records))
        data = records.encode(errors="replace") if isinstance(records, str) else records
        positions: Positions = []
        for lines in self._decoder.decode_lines(data):
            positions += self._finish_log() if lines is None else self._consume_lines(lines)
        return positions

    def _consume_lines(self, data: bytes) -> Positions:
        """Consume the competition's records in `data`, and return the positions they complete."""
        positions: Positions = []
        for record in parse_records(data):
            if self._clock.accept_in_sequence(record):
                self._add_record(record)
                continue
            for corrected_record in self._clock.correct_record(record):
                if corrected_record is None:
                    positions += self._finish_walk()
                else:
                    self._add_record(corrected_record)
        return positions + self._predict_positions(self._buffer.watermark_ms)

    def finish(self) -> Positions:
        """Return the positions that were waiting for later records, and reset for a new walk."""
        positions = self._finish_log()
        self._decoder = StreamDecoder()
        return positions

    def _finish_log(self) -> Positions:
        self._clock = StreamClock(self._warn_once)
        return self._finish_walk()

    def _finish_walk(self) -> Positions:
        positions = self._predict_positions(self._buffer.latest_ms)
        self._reset_state()
        return positions

    def _reset_state(self) -> None:
        self._buffer, self._cursor = RecordBuffer(), StreamCursor()
        self._belief: Belief | None = None  # None until the site is detected
        # The updates until then, which still inform the heading and the altitude.
        self._pending_measurements: deque[Measurement] = deque(maxlen=_MAX_PENDING_UPDATES)
        self._monitor = DistributionMonitor(self._model.sites[self.site].site_similarity)
        self._reported_causes: set[Cause] = set()
        self._previous_level: int | None = None  # of the last prediction that was based on a scan
        self._last_prediction_ms = -float("inf")

    def _add_record(self, record: Record) -> None:
        if record.time_ms < self._last_prediction_ms - _MAX_LATENESS_MS:
            self._warn_once(
                f"records arrived over {_MAX_LATENESS_MS // 1000} s after their time had been "
                "located; sort the trace by time, or give it as a file"
            )
        self._buffer.add_record(record)

    def _predict_positions(self, until_ms: float) -> Positions:
        positions: Positions = []
        while True:
            time_s = self._cursor.time_s + UPDATE_INTERVAL_S
            time_ms = self._buffer.start_ms + 1000 * time_s
            if time_ms > until_ms:
                return positions
            positions.append(self._build_position(int(time_ms), *self._update_filter(time_s)))
            self._last_prediction_ms = time_ms

    def _build_position(
        self, time_ms: int, prediction: Prediction, alarm: Alarm | None
    ) -> Position | GeographicPosition:
        """Return `prediction`, which is north-up, in the frame of the survey's ground truth."""
        (level, xy, radius_m), frame = prediction, self._model.get_frame(self.site)
        (xy,) = frame.restore_positions(np.array([level]), xy[None])
        x, y, radius_m = (round(float(value_m), 3) for value_m in (*xy, radius_m))
        position = Position(time_ms, level, x, y, radius_m, int(alarm is not None))
        if frame.projection is None:
            return position
        return GeographicPosition(*position, *frame.compute_degrees(xy))

    def _update_filter(self, time_s: float) -> tuple[Prediction, Alarm | None]:
        recent_trace = replace(self._buffer.get_recent_trace(time_s), device=self._decoder.device)
        if self._belief is None:
            self._detect_site(recent_trace)
        site_model = self._model.sites[self.site]
        measurement = extract_measurement(
            recent_trace,
            self._cursor,
            time_s,
            site_model.live_parameters.compute_track,
            site_model.vocabulary,
            site_model.live_parameters.has_compass_map,
        )
        self._cursor = measurement.cursor
        if measurement.sensor_gap_s and time_s >= _WARNING_TIMEOUT_S:
            self._warn_once(
                "no motion sensors to track by, so positions are coarse while that lasts"
            )
        checks = self._monitor.check_scans(recent_trace, time_s)
        alarm = self._monitor.last_check.get_alarm(time_s)
        self._report_alarm(alarm, time_s)
        if self._belief is None:
            self._pending_measurements.append(replace(measurement, scan=None))
            level, xy, radius_m = predict_centroid(site_model.floors)
        else:
            is_recovery = any(check.is_recovery for check in checks)
            live_model = site_model.live_model
            self._belief = live_model.update_belief(self._belief, measurement, is_recovery)
            level, xy, radius_m = live_model.predict_position(self._belief)
            if self._belief.patches and not alarm:
                self._report_floor_transition(level, time_s)
                if not self._cursor.has_wifi and time_s >= _WARNING_TIMEOUT_S:
                    self._warn_once("no Wi-Fi, so positions are coarse while that lasts")
        if alarm:
            radius_m = alarm.widen_radius(site_model.floors, xy, radius_m)
        return (level, xy, radius_m), alarm

    def _detect_site(self, recent_trace: Trace) -> None:
        site = self._model.identify_site(recent_trace)
        vocabulary = self._model.sites[site].vocabulary
        if TransmitterOverlap.from_trace(recent_trace, vocabulary).is_sufficient:
            site_model = self._model.select_site(site)
            if site != self.site:
                self.site, self._monitor = site, DistributionMonitor(site_model.site_similarity)
                self._pending_measurements.clear()  # They are from another site's tracker.
            self._belief = reduce(
                Belief.apply_measurement,
                self._pending_measurements,
                site_model.live_model.initial_belief,
            )

    def _report_alarm(self, alarm: Alarm | None, time_s: float) -> None:
        """Warn once of each cause, until the positions are in distribution again."""
        if alarm is None:
            self._reported_causes.clear()
        elif alarm.cause not in self._reported_causes:
            self._reported_causes.add(alarm.cause)
            message = describe_alarm(self.site, alarm.cause, f"from {time_s:.0f} s")
            warnings.warn(message, stacklevel=2)

    def _report_floor_transition(self, level: int, time_s: float) -> None:
        if self._previous_level not in (None, level):
            messages = describe_floor_transitions(
                self._model.sites[self.site],
                np.array([0, time_s]),
                np.array([self._previous_level, level]),
            )
            warnings.warn(messages[0], stacklevel=2)
        self._previous_level = level

    def _warn_once(self, message: str) -> None:
        if message not in self._issued_warnings:
            self._issued_warnings.add(message)
            warnings.warn(message, stacklevel=2)
