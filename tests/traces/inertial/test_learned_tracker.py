import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from indoorlab.traces.inertial import learned_tracker
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.inertial.resampling import Sensor
from indoorlab.traces.inertial.tracker_training import TorchBackend
from indoorlab.traces.live.causal_tracker import CausalTracker
from tests.helpers.synthetic_motion import build_trace

TIME = np.arange(0, 30, 0.02)


def test_locating_does_not_import_torch():
    code = "import sys, indoorlab.traces.stream; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_numpy_inference_equals_the_torch_forward_pass():
    rng, trace = np.random.default_rng(0), build_trace(TIME, heading=TIME / 10)
    weights = {
        name: rng.normal(0, 0.1, array.shape).astype(np.float32)
        for name, array in LearnedTracker.fit([], 0).weights.items()
    }
    inputs, _ = learned_tracker.compute_network_inputs(trace.motion)
    expected_steps = learned_tracker._predict_displacements(
        TorchBackend(),
        {name: torch.from_numpy(array) for name, array in weights.items()},
        *map(torch.from_numpy, inputs),
    )
    actual_steps = np.diff(LearnedTracker(weights)(trace).xy, axis=0)
    np.testing.assert_allclose(actual_steps, expected_steps, atol=1e-5)


@pytest.mark.parametrize("tracker_class", [LearnedTracker, CausalTracker])
def test_standing_and_shaking_the_phone_cover_no_distance(tracker_class):
    trace = build_trace(TIME, heading=0 * TIME, is_walking=(TIME < 10) | (TIME > 20))
    angular_velocity = np.outer(TIME < 10, [4.0, 0, 0])
    track = tracker_class.fit([], 0)(replace(trace, gyroscope=Sensor(TIME, angular_velocity)))
    north_m = track.interpolate(np.array([0, 18, 22, 29]))[:, 1]
    assert north_m[1] - north_m[0] < 0.5
    assert north_m[3] - north_m[2] == pytest.approx(7, abs=0.1)  # untrained, it predicts 1 m/s
