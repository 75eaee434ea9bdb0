"""Pedestrian dead reckoning on measured traces."""

import tarfile

import numpy as np
import pytest

from indoorlab.traces.inertial import dead_reckoning
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import read_floor


def test_segment_error_on_mall2_matches_organisers_code(shared_directory, tmp_path):
    with tarfile.open(shared_directory / "data/mall2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    walks = [walk for directory in find_floors(tmp_path) for walk in read_floor(directory).walks]
    residuals = [
        dead_reckoning.run_dead_reckoning(walk.trace).interpolate(walk.times) - walk.waypoints
        for walk in walks
    ]
    segment_residuals = np.vstack([np.diff(residual, axis=0) for residual in residuals])
    assert np.linalg.norm(segment_residuals, axis=1).mean() == pytest.approx(2.44, rel=0.05)
