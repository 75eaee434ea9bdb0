"""Tests of surveys in which every packet has its own position."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

import indoorlab
from indoorlab.core import serialization
from indoorlab.core.errors import InputError
from indoorlab.csi.data.dataset import PARTS
from indoorlab.csi.data.sampling import read_dataset
from indoorlab.csi.model_selection.split import build_held_out_split
from indoorlab.csi.scoring.predictions_table import read_predictions
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.csi.sheets.tracks import is_walk
from indoorlab.csi.steps import study
from indoorlab.csi.steps.prepare import prepare_dataset
from indoorlab.papers.results.csi_outcomes import build_csi_outcomes
from indoorlab.papers.results.outcomes import DatasetInfo, MethodRecord
from indoorlab.papers.run import CsiRun

ROW_COUNT = 400


def simulate_track(walk_index):
    """Return a Lissajous path through a room of 6 x 4.8 m."""
    angles = np.linspace(0, 6 * np.pi, ROW_COUNT) + walk_index
    return np.c_[3 + 2.9 * np.sin(angles), 2.4 + 2.3 * np.sin(1.37 * angles + walk_index)]


def simulate_amplitudes(track, transmitter):
    """Return amplitudes (rows, 16) that vary smoothly with the position."""
    wave_vectors = np.random.default_rng(transmitter).normal(0, 0.5, (2, 16))
    return 2 + np.sin(track @ wave_vectors)


def write_walks(directory, sessions, transmitters=(0,)):
    lines = ["file,positions,transmitter,session"]
    for index, session in enumerate(sessions):
        track = simulate_track(index)
        pd.DataFrame(track, columns=["x", "y"]).to_csv(directory / f"{index}.csv", index=False)
        for transmitter in transmitters:
            np.save(
                directory / f"{index}-{transmitter}.npy", simulate_amplitudes(track, transmitter)
            )
            lines.append(f"{index}-{transmitter}.npy,{index}.csv,ap{transmitter},{session}")
    (directory / "sheet.csv").write_text("\n".join(lines))
    return directory / "sheet.csv"


def read_all_packets(sheet_path):
    entries = read_sheet(sheet_path)
    return read_dataset(entries, build_held_out_split(entries), dict.fromkeys(PARTS, ROW_COUNT))[0]


def test_walks_are_distinguished_from_reference_points():
    rng = np.random.default_rng(0)
    grid = np.array([(x, y) for x in range(10) for y in range(10)], float)
    assert is_walk(simulate_track(0))
    assert is_walk(np.repeat(simulate_track(0), 10, axis=0))  # positions at a tenth of the rate
    assert is_walk(simulate_track(0) + rng.normal(0, 0.1, (ROW_COUNT, 2)))
    assert not is_walk(grid)
    assert not is_walk(np.repeat(grid / 10, 50, axis=0))
    assert not is_walk(np.repeat(grid, 50, axis=0) + rng.normal(0, 0.003, (5000, 2)))


def test_each_fold_leaves_out_one_whole_session(tmp_path):
    dataset = read_all_packets(write_walks(tmp_path, ["ada", "ben", "ada", "cy"], (0, 1)))
    fold = dataset.build_fold(0)
    parts = fold.train.packets, fold.validation.packets, fold.test
    assert dataset.fold_count == 3
    assert [set(packets.capture_indices) for packets in parts] == [{3}, {2}, {0, 1}]  # ada is first
    np.testing.assert_allclose(fold.train.positions, simulate_track(3))
    assert fold.train.packets.csi.shape == (ROW_COUNT, 2, 16)
    assert set(dataset.train.points[:, 0].round(6)) == {0.6, 1.8, 3.0, 4.2, 5.4}


def test_single_walk_is_divided_into_separated_stretches(tmp_path):
    fold = read_all_packets(write_walks(tmp_path, [""])).build_fold(1)
    assert fold.test.packet_indices.tolist() == list(range(84, 160))
    assert fold.validation.packets.packet_indices.tolist() == list(range(164, 240))
    assert not set(fold.train.packets.packet_indices) & set(range(80, 244))


def test_later_of_two_sessions_is_the_test_set(tmp_path):
    dataset = read_all_packets(write_walks(tmp_path, ["2027-03-02", "2027-03-01"]))
    assert set(dataset.test.capture_indices) == {0}
    assert set(dataset.train.packets.capture_indices) == {1}


def test_positions_stay_aligned_after_dropped_packets_and_unknown_positions(tmp_path):
    sheet_path, track = write_walks(tmp_path, ["a", "b", "c"]), simulate_track(0)
    amplitudes = simulate_amplitudes(track, 0)
    amplitudes[10:20] = 0
    np.save(tmp_path / "0-0.npy", amplitudes)
    partial_track = np.where(np.arange(ROW_COUNT)[:, None] == 50, np.nan, track)
    pd.DataFrame(partial_track, columns=["x", "y"]).to_csv(
        tmp_path / "0.csv", index=False, na_rep="NaN"
    )
    survey = read_all_packets(sheet_path).train
    assert len(survey.packets) == 3 * ROW_COUNT - 11
    expected_csi = simulate_amplitudes(survey.positions, 0)
    np.testing.assert_allclose(survey.packets.csi[:, 0], expected_csi, rtol=1e-5)

    usable_track = np.delete(track, range(10, 20), axis=0)
    table = pd.DataFrame(usable_track, columns=["x_m", "y_m"]).assign(file="0-0.npy")
    table.rename_axis("packet").to_csv(tmp_path / "predictions.csv")
    matches = read_predictions(tmp_path / "predictions.csv", read_sheet(sheet_path), [0])
    assert len(matches.positions) == ROW_COUNT - 11
    np.testing.assert_allclose(matches.positions, matches.true_positions)


def test_inconsistent_walks_are_rejected_by_name(tmp_path):
    sheet_path = write_walks(tmp_path, ["a", "a"], (0, 1))
    np.save(tmp_path / "0-1.npy", simulate_amplitudes(simulate_track(0), 1)[1:])
    with pytest.raises(InputError, match=r"0-1.npy: has 399 packets, but .*0.csv has 400"):
        read_all_packets(sheet_path)
    header, *rows = sheet_path.read_text().splitlines()
    sheet_path.write_text("\n".join([header, rows[0], rows[3], rows[2], rows[1]]))
    with pytest.raises(InputError, match="follow different paths"):
        read_sheet(sheet_path)


@pytest.mark.parametrize("is_link_major", [True, False])
def test_flat_intel_rows_are_split_into_links_and_scaled_to_received_power(tmp_path, is_link_major):
    csi = np.broadcast_to(np.array([1, 2j, -3])[:, None], (8, 3, 30))
    rows = (csi if is_link_major else csi.swapaxes(1, 2)).reshape(8, 90)
    header_bytes = {
        "features_rssi": np.tile([30.0, 0, 0], (8, 1)),
        "features_agc": np.full(8, 38.0),
    }
    savemat(tmp_path / "walk.mat", {"features_csi": rows} | header_bytes)
    # 30 - 44 - 38 = -52 dBm is 40 dB above the noise floor, and the raw power is 1 + 4 + 9.
    expected_csi = csi * np.sqrt(10**4 / 14)
    np.testing.assert_allclose(
        indoorlab.read_capture(tmp_path / "walk.mat").csi, expected_csi, 1e-5
    )


def test_study_trains_each_fold_under_each_seed_and_scores_positions_and_cells(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    directory = tmp_path / "results/csi/room/held-out"
    directory.mkdir(parents=True)
    dataset_path, tuning_path = str(directory / "dataset.safetensors"), directory / "tuning.json"
    sheet_path = str(write_walks(tmp_path, ["a", "b", "c"]))
    limits = dict.fromkeys(PARTS, ROW_COUNT)
    prepare_dataset(sheet_path, "held-out", limits, dataset_path, str(directory / "truth.json"))
    tuning_path.write_text(json.dumps({}))
    predictions_path = str(directory / "knn.predictions")
    study.train_model(
        dataset_path,
        [str(tuning_path)],
        "knn",
        {},
        100,
        2,
        "cpu",
        "",
        predictions_path,
        first_seed=7,
    )
    header, arrays = serialization.read_arrays(predictions_path, "prediction file")
    assert [run["seed"] for run in header["runs"]] == [7, 8, 9, 10, 11, 12]

    outcomes = build_csi_outcomes(
        DatasetInfo("room", "csi", "measured"),
        directory.parent,
        {"held-out": {"knn": MethodRecord()}},
    )
    protocol = outcomes.protocols["other-sessions"]
    outcome, truth = protocol.methods["knn"], np.vstack([simulate_track(i) for i in range(3)])
    assert outcome.record.run_count == 6
    assert protocol.groups["fold"].tolist() == np.repeat(range(3), ROW_COUNT).tolist()
    for name, target in (("error", truth), ("cell_error", truth // 1.2 * 1.2 + 0.6)):
        expected_errors = np.linalg.norm(arrays["position"] - target, axis=2)
        assert np.isclose(outcome.get_metres(name), expected_errors, atol=2e-4).mean() > 0.999
    assert outcome.get_metres("error").mean() < 1  # the centroid has 2.5 m
    csi_run = CsiRun(outcomes)
    mapped_points = csi_run.get_test_points(csi_run.headline, "knn")
    assert np.isclose(mapped_points, truth // 1.2 * 1.2 + 0.6).mean() > 0.999


def test_train_reports_the_error_on_left_out_sessions(tmp_path):
    locator = indoorlab.train(write_walks(tmp_path, ["a", "b", "c", "d"]), "wknn", trials=1)
    errors = locator.report["errors"]["other-sessions"]
    assert locator.report["points"] == {"other-sessions": 4}
    assert errors["wknn"]["n"] == 4 * ROW_COUNT
    assert errors["wknn"]["mean_m"] < errors["centre"]["mean_m"] / 3
