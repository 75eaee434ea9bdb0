"""Trace files whose clock steps back, and files that only look as if it did."""

import numpy as np
import pytest

from indoorlab.traces.io.reader import read_trace

START_MS = 1_700_000_000_000
# A test fails on any warning that it does not expect.
pytestmark = pytest.mark.filterwarnings("error")


def build_lines(steps=()):
    """Return 40 s of records. Each of `steps` is a time and how far the clock steps back, in ms."""

    def get_timestamp(elapsed_ms):
        return START_MS + elapsed_ms - sum(size for time, size in steps if elapsed_ms >= time)

    lines = []
    for elapsed_ms in range(0, 40_000, 100):
        timestamp = get_timestamp(elapsed_ms)
        lines.append(f"{timestamp}\tTYPE_ACCELEROMETER\t{elapsed_ms / 1000}\t0\t9.8")
        if elapsed_ms % 2000 == 1000:
            lines += [
                f"{timestamp}\tTYPE_WIFI\t\tap{age}\t-50\t2437\t{get_timestamp(elapsed_ms - age)}"
                for age in (0, 1200)
            ]
        if elapsed_ms % 1000 == 500:  # beacons are written late
            lines.append(
                f"{get_timestamp(elapsed_ms - 900)}\tTYPE_BEACON\tU\t1\t2\t-59\t-80\t3\tcc"
            )
        if elapsed_ms % 7000 == 0:
            lines.append(f"{timestamp}\tTYPE_WAYPOINT\t{elapsed_ms / 1000}\t0")
    return lines


@pytest.fixture
def read_lines(tmp_path):
    def write_and_read(lines):
        (tmp_path / "walk.txt").write_text("\n".join(lines))
        return read_trace(tmp_path / "walk.txt")

    return write_and_read


def get_arrays(trace_file):
    walk = trace_file.walk
    return walk.trace.to_arrays() | {
        "times": walk.times,
        "waypoints": walk.waypoints,
        "start": walk.start_ms,
    }


@pytest.mark.parametrize(
    ("steps", "is_grouped_by_type"),
    [
        ([(20_000, 5000)], False),
        ([(20_000, 30_000)], False),
        ([(20_000, 30_000)], True),
        ([(20_000, 3_600_000)], False),
        ([(10_000, 8000), (30_000, 15_000)], False),
    ],
)
def test_backward_steps_are_undone_with_a_warning(read_lines, steps, is_grouped_by_type):
    lines = build_lines(steps)
    if is_grouped_by_type:
        lines.sort(key=lambda line: line.split("\t")[1])
    total_s = sum(size for _, size in steps) // 1000
    with pytest.warns(UserWarning, match=f"walk.txt: the clock stepped back by {total_s} s"):
        trace_file = read_lines(lines)
    assert trace_file.repair_counts == {"clock step": len(steps)}
    np.testing.assert_equal(get_arrays(trace_file), get_arrays(read_lines(build_lines())))


@pytest.mark.parametrize(
    "reorder",
    [
        lambda lines: lines[::-1],
        lambda lines: lines[200:] + lines[:200],
        lambda lines: lines[:100] + lines[300:] + lines[100:300],
        lambda lines: lines[:50] + lines[400:403] + lines[50:400] + lines[403:],
    ],
    ids=["reversed", "swapped halves", "swapped blocks", "early records"],
)
def test_records_that_are_only_out_of_order_are_sorted(read_lines, reorder):
    lines = build_lines()
    np.testing.assert_equal(get_arrays(read_lines(reorder(lines))), get_arrays(read_lines(lines)))


def test_block_that_was_written_twice_does_not_lengthen_the_walk(read_lines):
    lines = build_lines()
    assert read_lines(lines[:300] + lines[150:]).walk.trace.duration == pytest.approx(40.3)
