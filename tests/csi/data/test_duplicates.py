"""Tests detection of duplicated captures."""

import shutil

import numpy as np
import pandas as pd
import pytest

from indoorlab import InputError
from tests.helpers.csi_surveys import GRID_POSITIONS, load_dataset, write_survey


@pytest.mark.parametrize(
    "copy_capture",
    [
        shutil.copy,
        lambda source_path, copy_path: np.save(copy_path, np.load(source_path)[3:9]),
        lambda source_path, copy_path: np.save(
            copy_path, np.load(source_path)[::-1].astype(np.complex64)
        ),
        lambda source_path, copy_path: np.save(copy_path, np.load(source_path).round(5)),
    ],
    ids=["same bytes", "truncated", "reversed and recast", "rounded"],
)
def test_duplicated_session_is_rejected(tmp_path, copy_capture):
    sheet_path = write_survey(tmp_path, GRID_POSITIONS[:6], days=(0, 1))
    for path in tmp_path.glob("d0_*"):
        copy_capture(path, path.with_name(path.name.replace("d0", "d1")))
    message = "d1_0.0_0.0_t0.npy contains the same packets as d0_0.0_0.0"
    with pytest.raises(InputError, match=message):
        load_dataset(sheet_path)


def test_duplicate_is_rejected_only_at_a_different_position(tmp_path):
    sheet_path = write_survey(tmp_path, GRID_POSITIONS[:6])
    table = pd.read_csv(sheet_path)
    shutil.copy(tmp_path / table["file"][0], tmp_path / "copy.npy")
    pd.concat([table, table[:1].assign(file="copy.npy")]).to_csv(sheet_path, index=False)
    assert len(load_dataset(sheet_path)[0].train.packets) == 7 * 12
    pd.concat([table, table[:1].assign(file="copy.npy", x_m=9)]).to_csv(sheet_path, index=False)
    with pytest.raises(InputError, match="at another position"):
        load_dataset(sheet_path)
