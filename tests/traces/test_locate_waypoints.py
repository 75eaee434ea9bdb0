"""`locate` assumes the surveyors' landmarks only on request."""

import numpy as np
import pandas as pd
import pytest

from indoorlab.cli import main
from indoorlab.traces.io.reader import read_trace
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

MODEL_PATH = SAVED_MODELS_DIRECTORY / "v2-site.model"


@pytest.fixture(scope="module")
def held_out_paths(mall_directory):
    """Traces of floor F1 after the first 14, on which the saved model was fitted."""
    return sorted(mall_directory.glob("F1/*/*.txt"))[14:17]


@pytest.mark.parametrize(
    ("flags", "at_landmarks"), [([], False), (["--no-waypoints"], False), (["--waypoints"], True)]
)
def test_positions_are_at_landmarks_only_with_flag(held_out_paths, tmp_path, flags, at_landmarks):
    walk, output_path = read_trace(held_out_paths[0]).walk, tmp_path / "out.csv"
    arguments = ["locate", MODEL_PATH, held_out_paths[0], "-o", output_path, *flags]
    assert main(list(map(str, arguments))) == 0
    errors = np.linalg.norm(pd.read_csv(output_path)[["x", "y"]] - walk.waypoints, axis=1)
    assert (np.median(errors) < 0.01) == at_landmarks
