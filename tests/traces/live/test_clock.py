"""Timestamp outliers, backward clock steps and gaps in a stream of records."""

import numpy as np
import pytest

from indoorlab.traces.live.buffer import WIFI_TYPE, Record
from indoorlab.traces.live.clock import StreamClock

START_MS = 1_600_000_000_000
ACCELEROMETER, GYROSCOPE = b"TYPE_ACCELEROMETER", b"TYPE_GYROSCOPE"


def build_records(read_clock=lambda time_ms: time_ms):
    """Return 40 s of two sensors, and scans that each have a fresh and a 5 s old reading.

    `read_clock` maps the true time in ms to the phone's time.
    """
    records = []
    for elapsed_ms in range(0, 40_000, 20):
        time_ms = START_MS + read_clock(elapsed_ms)
        for record_type in (ACCELEROMETER, GYROSCOPE):
            records.append(Record(record_type, time_ms, [time_ms, 0, 0, 1], 0))
        if elapsed_ms % 2000 == 1000:
            for age_ms in (100, 5000):
                last_seen_ms = START_MS + read_clock(elapsed_ms - age_ms)
                records.append(Record(WIFI_TYPE, time_ms, [time_ms, -50, last_seen_ms], age_ms))
    return records


def correct_records(records):
    messages = []
    clock = StreamClock(messages.append)
    results = [result for record in records for result in clock.correct_record(record)]
    assert results[0] is None
    return results[1:], messages


def sort_records(records):
    return sorted(records, key=lambda record: (record.record_type, record.time_ms))


@pytest.mark.parametrize("error_ms", [100_000, 5000, -100_000, 10**12])
@pytest.mark.parametrize("record_type", [ACCELEROMETER, WIFI_TYPE])
@pytest.mark.parametrize("outlier_count", [1, 50])
def test_timestamp_outliers_are_dropped(error_ms, record_type, outlier_count):
    records = build_records()
    time_ms = records[2000].time_ms + error_ms
    outliers = [Record(record_type, time_ms, [time_ms, 0, 0], 0)] * outlier_count
    actual, messages = correct_records([*records[:2000], *outliers, *records[2000:]])
    assert actual == records
    assert ["dropped records" in message for message in messages] == [True]


@pytest.mark.parametrize("step_ms", [8000, 30_000, 300_000])
@pytest.mark.parametrize("is_sorted_by_type", [False, True])
def test_backward_step_is_undone(step_ms, is_sorted_by_type):
    records = build_records(lambda time_ms: time_ms - step_ms * (time_ms >= 20_000))
    if is_sorted_by_type:
        records.sort(key=lambda record: record.record_type)
    actual, messages = correct_records(records)
    assert sort_records(actual) == sort_records(build_records())
    assert [message.split(";")[0] for message in messages] == [
        f"the clock stepped back by {step_ms // 1000} s"
    ]


def test_gap_is_accepted_without_warning():
    records = build_records(lambda time_ms: time_ms + 100_000 * (time_ms >= 20_000))
    assert correct_records(records) == (records, [])


@pytest.mark.parametrize("jump_ms", [3_600_000, -3_600_000])
def test_jump_of_one_hour_starts_new_walk(jump_ms):
    records = build_records(lambda time_ms: time_ms + jump_ms * (time_ms >= 20_000))
    actual, messages = correct_records(records)
    (index,) = np.flatnonzero([record is None for record in actual])
    assert (actual[:index] + actual[index + 1 :], messages) == (records, [])
    assert actual[index + 1].time_ms == START_MS + 20_000 + jump_ms
