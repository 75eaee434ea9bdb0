"""Validates a stream's timestamps: drops isolated outliers, and undoes backward clock steps.

A record that is far from the current time is held until later records show which of the two it is.
"""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from indoorlab.traces.io.clock_steps import (
    CONFIRMATION_MS,
    MAX_LAST_SEEN_LEAD_MS,
    ORDER_TOLERANCE_MS,
)
from indoorlab.traces.io.wifi_ages import SAME_CLOCK_MS
from indoorlab.traces.live.buffer import SENSOR_TYPES, WIFI_TYPE, Record

# Held records are dropped if the others advance by this much before they span `CONFIRMATION_MS`.
_REJECTION_MS = 500
_MAX_HELD_RECORDS = 20_000
_NEW_WALK_GAP_MS = 600_000  # a confirmed jump this long, in either direction, starts a new walk


class StreamClock:
    """Maps the records of a stream to one clock that never steps back."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        """`warn` is called with a message for each fault."""
        self._warn = warn
        self._held_records: list[Record] = []
        self._hold_start_ms = -np.inf  # `_latest_ms` when the first held record arrived
        self._reset_state()

    def _reset_state(self) -> None:
        self._start_ms = self._latest_ms = -np.inf
        self._offsets_ms = [0.0]  # cumulative, with one more for each backward step
        # Each record type has its own state, because a file may list one type after another.
        self._latest_ms_by_type: dict[bytes, float] = {}
        self._interval_ms_by_type: dict[bytes, float] = {}
        self._offset_index_by_type: dict[bytes, int] = {}

    def accept_in_sequence(self, record: Record) -> bool:
        """Accept `record` unchanged and return True in the common case, of a clock without faults.

        This is the fast path of `correct_record`, which must be called if the result is False.
        """
        record_type, time_ms, _, _ = record
        interval_ms = time_ms - self._latest_ms_by_type.get(record_type, np.inf)
        if self._held_records or len(self._offsets_ms) > 1:
            return False
        if interval_ms < 0 or time_ms > self._latest_ms + ORDER_TOLERANCE_MS:
            return False
        if interval_ms:
            self._interval_ms_by_type[record_type] = interval_ms
            self._latest_ms_by_type[record_type] = time_ms
            if time_ms > self._latest_ms:
                self._latest_ms = time_ms
        return True

    def correct_record(self, record: Record) -> Iterator[Record | None]:
        """Yield the records that are accepted once `record` has arrived, with corrected times.

        None is yielded before the first record of a new walk.
        """
        queue = deque([record])
        while queue:
            record = queue.popleft()
            if (offset_index := self._find_offset_index(record)) is not None:
                yield self._accept_record(record, offset_index)
                self._drop_refuted_records(record)
                continue
            if not self._held_records:
                self._hold_start_ms = self._latest_ms
            self._held_records.append(record)
            if len(self._held_records) > _MAX_HELD_RECORDS:
                self._held_records.clear()
            elif abs(record.time_ms - self._held_records[0].time_ms) >= CONFIRMATION_MS:
                held_records = sorted(self._held_records, key=lambda held: held.time_ms)
                self._held_records.clear()
                yield from self._accept_jump(held_records)
                queue.extendleft(reversed(held_records[1:]))

    def _find_offset_index(self, record: Record) -> int | None:
        """Return the index of the offset that puts `record` in sequence, or None if none does."""
        if self._held_records and self._is_near_held_record(record):
            return None
        min_ms = self._latest_ms_by_type.get(record.record_type, self._start_ms - _NEW_WALK_GAP_MS)
        last_index = len(self._offsets_ms) - 1
        # A type's first record is either current, or starts that type's part of the file.
        is_current = (
            abs(record.time_ms + self._offsets_ms[-1] - self._latest_ms) <= ORDER_TOLERANCE_MS
        )
        first_index = self._offset_index_by_type.get(record.record_type, is_current * last_index)
        for index in range(first_index, last_index + 1):
            time_ms = record.time_ms + self._offsets_ms[index]
            if min_ms - ORDER_TOLERANCE_MS <= time_ms <= self._latest_ms + ORDER_TOLERANCE_MS:
                return index
        return None

    def _is_near_held_record(self, record: Record) -> bool:
        """Return True if `record` is nearer to the first held record than to the current time."""
        held_distance_ms = abs(record.time_ms - self._held_records[0].time_ms)
        current_distance_ms = abs(record.time_ms + self._offsets_ms[-1] - self._latest_ms)
        return held_distance_ms < min(current_distance_ms, ORDER_TOLERANCE_MS / 2)

    def _accept_record(self, record: Record, offset_index: int) -> Record:
        record_type, time_ms = record.record_type, record.time_ms + self._offsets_ms[offset_index]
        self._offset_index_by_type[record_type] = offset_index
        if time_ms > (type_latest_ms := self._latest_ms_by_type.get(record_type, -np.inf)):
            self._interval_ms_by_type[record_type] = time_ms - type_latest_ms
            self._latest_ms_by_type[record_type] = time_ms
            self._latest_ms = max(self._latest_ms, time_ms)
        if not offset_index:
            return record
        values = [time_ms, *record.values[1:]]
        if record_type == WIFI_TYPE and abs(values[-1] - time_ms) < SAME_CLOCK_MS:
            # A cached reading keeps the last-seen time that it had before a step.
            candidates_ms = (values[-1] + offset_ms for offset_ms in self._offsets_ms)
            max_ms = time_ms + MAX_LAST_SEEN_LEAD_MS
            values[-1] = max((ms for ms in candidates_ms if ms <= max_ms), default=values[-1])
        return record._replace(time_ms=time_ms, values=values)

    def _drop_refuted_records(self, accepted_record: Record) -> None:
        if self._held_records and (
            self._held_records[0].record_type == accepted_record.record_type
            or self._latest_ms - self._hold_start_ms >= _REJECTION_MS
        ):
            self._held_records.clear()
            self._warn(
                f"dropped records whose timestamps are over {ORDER_TOLERANCE_MS // 1000} s ahead "
                "of or behind those of the surrounding records"
            )

    def _accept_jump(self, records: list[Record]) -> Iterator[Record | None]:
        """Yield the first of the sorted `records`, which follow a gap or a backward step."""
        jump_ms = records[0].time_ms + self._offsets_ms[-1] - self._latest_ms
        if abs(jump_ms) >= _NEW_WALK_GAP_MS:
            self._reset_state()
            self._start_ms = records[0].time_ms
            yield None
        elif jump_ms < 0:
            offset_ms = self._estimate_offset_ms(records)
            self._warn(
                f"the clock stepped back by {(offset_ms - self._offsets_ms[-1]) / 1000:.0f} s; "
                "later rows continue the times from before the step"
            )
            self._offset_index_by_type = dict.fromkeys(
                self._offset_index_by_type, len(self._offsets_ms)
            )
            self._offsets_ms.append(offset_ms)
        yield self._accept_record(records[0], len(self._offsets_ms) - 1)

    def _estimate_offset_ms(self, records: list[Record]) -> float:
        """Return the offset with which the sorted `records` continue the accepted ones.

        It comes from a motion sensor if there is one, since radio records are sparse.
        """
        sensor_records = (record for record in records if record.record_type in SENSOR_TYPES)
        record = next(sensor_records, records[0])
        interval_ms = min(self._interval_ms_by_type.get(record.record_type, 0), ORDER_TOLERANCE_MS)
        previous_ms = self._latest_ms_by_type.get(record.record_type, self._latest_ms)
        return previous_ms + interval_ms - record.time_ms
