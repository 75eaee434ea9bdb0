"""Identification of phone models from their sensor characteristics."""

import pytest

from indoorlab.traces.inertial import dead_reckoning
from indoorlab.traces.inertial.device_identification import (
    DeviceClusters,
    estimate_sampling_interval_ms,
)
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.simulate import PHONES


def test_simulated_phones_are_identified(mall_directory):
    walks = read_floor(find_floors(mall_directory)[0]).walks
    devices = DeviceClusters.fit(
        walks, [dead_reckoning.run_dead_reckoning(walk.trace) for walk in walks]
    )
    for walk in walks:
        phone = PHONES[devices.identify_device(walk.trace)]
        assert tuple(walk.trace.magnetic_bias) == phone.hard_iron
        interval_ms = estimate_sampling_interval_ms(walk.trace)
        assert interval_ms == pytest.approx(phone.interval_ms, abs=0.01)
