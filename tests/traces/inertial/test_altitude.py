from dataclasses import replace

import numpy as np
import pytest

from indoorlab.traces.inertial.altitude import (
    AltitudeFilter,
    FloorHeights,
    read_altitude,
    smooth_floors,
)
from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.trace import Walk
from tests.helpers.synthetic_motion import add_barometer, build_trace

TIME = np.arange(0, 240, 0.2)
LEVEL_TRACE = build_trace(TIME, heading=0 * TIME)
# Stairs up one floor, a lift up one more, and a lift down two.
LEVELS = np.interp(TIME, [40, 65, 110, 116, 170, 180], [0, 1, 1, 2, 2, 0])
QUERY_SECONDS, EXPECTED_LEVELS = [30, 70, 105, 122, 165, 235], [0, 1, 1, 2, 2, 0]
# Scans identify the first floor, and the last: a ride of 6 m could be one floor or two.
SCAN_TIMES, SCAN_SCORES = np.r_[2.0:14:2, 200:206:2], np.tile([0, -1.0, -1.0], (9, 1))


def decode_causally(floor_heights, trace):
    altitude = AltitudeFilter.from_reading(floor_heights, read_altitude(trace.barometer, 1))
    floor_indices = [0]
    for time_s in range(1, 240):
        altitude = altitude.apply_reading(read_altitude(trace.barometer, time_s), 1)
        if time_s in SCAN_TIMES:
            altitude = altitude.apply_floor_scores(SCAN_SCORES[0])
        floor_indices.append(altitude.floor_index)
    return np.array(floor_indices)


def decode_offline(floor_heights, trace):
    return smooth_floors(floor_heights, trace, SCAN_TIMES, SCAN_SCORES)[1]


@pytest.mark.parametrize("decode_floors", [decode_causally, decode_offline])
@pytest.mark.parametrize("floor_height_m", [3.0, 5.5])
def test_stairs_and_lifts_are_followed_with_default_heights(decode_floors, floor_height_m):
    trace = add_barometer(LEVEL_TRACE, TIME, floor_height_m * LEVELS)
    floor_indices = decode_floors(FloorHeights.fit([0, 1, 2], []), trace)
    assert floor_indices[QUERY_SECONDS].tolist() == EXPECTED_LEVELS


@pytest.mark.parametrize("decode_floors", [decode_causally, decode_offline])
@pytest.mark.parametrize(
    "false_height_m",
    [TIME / 70, 6.0 * (abs(TIME - 100) < 0.5), 1.2 * (TIME > 100)],
    ids=["weather", "door", "ventilation zone"],
)
def test_pressure_disturbances_do_not_change_the_floor(decode_floors, false_height_m):
    trace = add_barometer(LEVEL_TRACE, TIME, false_height_m)
    assert not decode_floors(FloorHeights.fit([0, 1, 2], []), trace)[3:].any()


def test_floor_heights_are_measured_on_walks_that_change_floor():
    trace = add_barometer(LEVEL_TRACE, TIME, np.interp(LEVELS, [0, 1, 2], [0, 6, 9]))
    times = np.array(QUERY_SECONDS)
    walk = Walk("walk", trace, times, np.zeros((6, 2)), levels=np.array(EXPECTED_LEVELS) - 1)
    floor_heights = FloorHeights.fit([-1, 0, 1], [walk])
    assert floor_heights.is_measured
    np.testing.assert_allclose(floor_heights.heights_m, [0, 6, 9], atol=0.25)
    assert not FloorHeights.fit([-1, 0, 1, 2], [walk]).is_measured


def test_missing_or_invalid_pressure_is_not_used():
    floor_heights = FloorHeights.fit([0, 1, 2], [])
    in_pascals = replace(LEVEL_TRACE, barometer=Sensor(TIME, np.full((len(TIME), 1), 1e4)))
    stops_early = add_barometer(LEVEL_TRACE, TIME[:300], 0 * TIME[:300])
    for trace in (LEVEL_TRACE, in_pascals, stops_early):
        assert smooth_floors(floor_heights, trace, SCAN_TIMES, SCAN_SCORES) is None
