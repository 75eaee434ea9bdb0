"""Splitting a byte stream into complete lines, and parsing them."""

import io

import pytest

from indoorlab.traces.live.buffer import RecordBuffer, iter_complete_lines, parse_records


def test_lines_are_reassembled_across_chunk_boundaries():
    class ChunkedStream(io.BytesIO):
        def read1(self, _):
            return super().read1(5)

    text = "1\tTYPE_A\tcafé\r\n2\tTYPE_B\t2\n3\tTYPE_C"
    for encoding in ("utf-8", "utf-16"):
        chunks = list(iter_complete_lines(ChunkedStream(text.encode(encoding))))
        lines = [line for chunk in chunks for line in chunk.decode().splitlines() if line]
        assert lines == text.splitlines()


@pytest.mark.parametrize("ticks_per_ms", [1, 10**3, 10**6])
def test_last_seen_times_since_the_epoch_give_the_same_ages_in_any_unit(ticks_per_ms):
    scan_ms, buffer = 1_700_000_000_000, RecordBuffer()
    for age_ms in (0, 300, 9000):
        last_seen = (scan_ms - age_ms) * ticks_per_ms
        line = f"{scan_ms}\tTYPE_WIFI\tnet\tap{age_ms}\t-50\t2437\t{last_seen}"
        for record in parse_records(line.encode()):
            buffer.add_record(record)
    assert sorted(buffer.get_recent_trace(1).wifi_seen) == pytest.approx([-9, -0.3, 0], abs=1e-3)


def test_pressure_records_become_the_barometer():
    buffer = RecordBuffer()
    lines = b"1000\tTYPE_ACCELEROMETER\t0\t0\t9.8\n"
    lines += b"1500\tTYPE_PRESSURE\t980,5\n1600\tTYPE_PRESSURE\t?"
    for record in parse_records(lines):
        buffer.add_record(record)
    barometer = buffer.get_recent_trace(1).barometer
    assert (barometer.time.tolist(), barometer.values.tolist()) == ([0.5], [[980.5]])
