"""Ages of Wi-Fi readings, under wrong last-seen timestamps and other last-seen clocks."""

import numpy as np
import pytest

from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.io.wifi_ages import compute_ages_ms

START_MS = 1_700_000_000_000
SCAN_MS = np.repeat(START_MS + 2000 * np.arange(10), 4).reshape(10, 4)  # (scans, transmitters)
AGES_MS = np.tile([0, 100, 200, 300], (10, 1))
LAST_SEEN_MS = SCAN_MS - AGES_MS


@pytest.fixture
def read_ages_ms(tmp_path):
    """A function that writes a trace with the given last-seen times, and returns its ages."""

    def write_and_read_trace(last_seen):
        lines = [
            f"{SCAN_MS[scan, column]}\tTYPE_WIFI\tnet\tap{column}\t{-50 - column}\t2437\t{value}\n"
            for (scan, column), value in np.ndenumerate(last_seen)
        ]
        (tmp_path / "walk.txt").write_text("".join(lines))
        trace = read_trace(tmp_path / "walk.txt").walk.trace
        order = np.lexsort((-trace.wifi_rssi, trace.wifi_scan))
        return (1000 * (trace.wifi_scan - trace.wifi_seen))[order].reshape(-1, 4).round()

    return write_and_read_trace


@pytest.mark.parametrize("error_ms", [20_000, 600_000, 10**12])
@pytest.mark.parametrize("scans", [0, 1, 9, slice(None)], ids=str)
def test_late_last_seen_time_does_not_change_other_ages(read_ages_ms, scans, error_ms):
    last_seen, expected_ages_ms = LAST_SEEN_MS.copy(), AGES_MS.copy()
    last_seen[scans, 2] += error_ms
    expected_ages_ms[scans, 2] = 0
    np.testing.assert_array_equal(read_ages_ms(last_seen), expected_ages_ms)


@pytest.mark.parametrize("step_ms", [-600_000, 600_000])
@pytest.mark.parametrize("scans", [0, 3, slice(5, None)], ids=str)
def test_step_of_last_seen_clock_does_not_change_ages(read_ages_ms, scans, step_ms):
    last_seen = LAST_SEEN_MS.copy()
    last_seen[scans] += step_ms
    np.testing.assert_array_equal(read_ages_ms(last_seen), AGES_MS)


@pytest.mark.parametrize("origin_ms", [0, START_MS - 3_600_000], ids=["epoch", "boot"])
@pytest.mark.parametrize("ticks_per_ms", [0.001, 1, 1000, 10**6])
def test_last_seen_unit_and_origin_do_not_change_ages(read_ages_ms, ticks_per_ms, origin_ms):
    np.testing.assert_array_equal(read_ages_ms((LAST_SEEN_MS - origin_ms) * ticks_per_ms), AGES_MS)


def test_single_scan_in_microseconds_since_boot(read_ages_ms):
    last_seen = 1000 * (LAST_SEEN_MS[:1] - START_MS + 3_600_000)
    np.testing.assert_array_equal(read_ages_ms(last_seen), AGES_MS[:1])


def test_readings_without_last_seen_times_are_current(read_ages_ms):
    assert not read_ages_ms(0 * LAST_SEEN_MS).any()


def test_cached_readings_keep_ageing():
    """Android throttles scans, and repeats the cached results in between."""
    scan_ms = np.repeat(2000.0 * np.arange(60), 3)
    last_seen_ms = scan_ms // 40_000 * 40_000 - np.tile([0, 100, 200], 60)
    ages_ms = compute_ages_ms(scan_ms, START_MS + last_seen_ms)
    np.testing.assert_array_equal(ages_ms, scan_ms - last_seen_ms)
