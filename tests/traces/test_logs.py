"""From a directory of GetSensorData logs in degrees to positions, GeoJSON and scores."""

import io
import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import indoorlab
from indoorlab import InputError
from indoorlab.cli import main
from indoorlab.traces.io.frames import Orientation, SiteFrame
from indoorlab.traces.io.reader import read_trace
from tests.helpers.app_logs import METRES_PER_DEGREE, format_get_sensor_data, to_degrees
from tests.helpers.shared_outputs import build_shared_directory

LEVEL = 3


@pytest.fixture(scope="module")
def directory(mall_directory, tmp_path_factory):
    """Eight survey logs, their model, and a copy of one log as `walk.txt`."""

    def fit_model(directory):
        (directory / "museum").mkdir()
        for path in sorted(mall_directory.glob("F1/*/*.txt"))[:8]:
            text = format_get_sensor_data(read_trace(path).walk, LEVEL)
            (directory / "museum" / path.name).write_text(text)
        (directory / "walk.txt").write_text(text)
        indoorlab.survey(directory / "museum", tracker_epochs=1).save(directory / "site.model")

    return build_shared_directory(tmp_path_factory, "log-model", fit_model)


@pytest.fixture(scope="module")
def model(directory):
    return indoorlab.load(directory / "site.model")


@pytest.fixture(scope="module")
def positions(model, directory):
    locator = indoorlab.follow(model)
    lines = (directory / "walk.txt").read_text().splitlines()
    return [position for line in lines for position in locator.feed(line)] + locator.finish()


def test_degrees_and_geojson_are_scored_against_the_log(directory, mall_directory, tmp_path):
    log_path, output_path = directory / "walk.txt", tmp_path / "walk.geojson"
    assert (
        main(["locate", str(directory / "site.model"), str(log_path), "-o", str(output_path)]) == 0
    )
    features = json.loads(output_path.read_text())["features"]
    assert {feature["properties"]["floor"] for feature in features} == {LEVEL}
    degrees = np.array([feature["geometry"]["coordinates"][::-1] for feature in features])
    true_xy = read_trace(sorted(mall_directory.glob("F1/*/*.txt"))[7]).walk.waypoints
    errors_m = np.linalg.norm((degrees - to_degrees(true_xy)) * METRES_PER_DEGREE, axis=1)
    assert errors_m.mean() < 10
    metrics = indoorlab.score(output_path, log_path)
    assert metrics["score_m"] == pytest.approx(errors_m.mean(), abs=0.01)

    table = pd.DataFrame([feature["properties"] for feature in features])
    metrics = indoorlab.score(table.assign(floor=LEVEL + 2, x=0), log_path)
    assert metrics["score_p75_m"] == pytest.approx(30 + np.quantile(errors_m, 0.75), abs=0.01)
    with pytest.raises(InputError, match="needs the columns latitude and longitude"):
        indoorlab.score(table.drop(columns=["latitude", "longitude"]), log_path)


def test_stream_equals_the_file(model, directory, positions, tmp_path):
    table = pd.DataFrame(positions)
    ids = [f"museum_walk_{time_ms}" for time_ms in table.pop("time_ms")]
    pd.DataFrame({"site_path_timestamp": ids}).to_csv(tmp_path / "at.csv", index=False)
    expected = indoorlab.locate(model, directory / "walk.txt", at=tmp_path / "at.csv", causal=True)
    np.testing.assert_allclose(table[["floor", "x", "y"]], expected[["floor", "x", "y"]], atol=0.01)
    np.testing.assert_allclose(table["latitude"], expected["latitude"], atol=1e-7, rtol=0)


def test_stream_is_scored_by_its_latest_row(directory, positions, tmp_path, monkeypatch):
    log_path, output_path = directory / "walk.txt", tmp_path / "live.csv"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(log_path.read_bytes())))
    assert (
        main(["locate", str(directory / "site.model"), "-", "--causal", "-o", str(output_path)])
        == 0
    )
    marks = [line.split(";") for line in log_path.read_text().splitlines() if line[:4] == "POSI"]
    errors_m = []
    for _, time_s, _, latitude, longitude, *_ in marks:
        past = [position for position in positions if position.time_ms <= 1000 * float(time_s)]
        offset = np.subtract((past or positions[:1])[-1][-2:], [float(latitude), float(longitude)])
        errors_m.append(np.linalg.norm(offset * METRES_PER_DEGREE))
    for predictions in (output_path, positions):
        metrics = indoorlab.score(predictions, log_path)
        assert (metrics["n"], metrics["mean_m"]) == pytest.approx(
            (len(marks), np.mean(errors_m)), 1e-3
        )
    with pytest.raises(InputError, match="required rows are missing"):
        indoorlab.score(positions[: len(positions) // 2], log_path)
    with pytest.raises(InputError, match="give the streamed trace itself"):
        indoorlab.score(output_path, directory / "museum")


def test_output_is_in_the_frame_of_the_truth(model, directory, positions, tmp_path, capsys):
    log_path, frame = directory / "walk.txt", SiteFrame({LEVEL: Orientation(np.pi / 2, True)})
    swapped_model = replace(model, frames={"museum": frame})  # its x is north, and its y east
    expected = indoorlab.locate(model, log_path)[["y", "x"]]
    np.testing.assert_allclose(indoorlab.locate(swapped_model, log_path)[["x", "y"]], expected)
    position = indoorlab.follow(swapped_model, "museum").feed(log_path.read_bytes())[4]
    assert (position.y, position.x) == (positions[4].x, positions[4].y)

    swapped_model.save(model_path := tmp_path / "metres.model")
    assert main(["locate", str(model_path), str(log_path), "-o", str(tmp_path / "a.geojson")]) == 1
    assert "GeoJSON needs latitude and longitude" in capsys.readouterr().err


def test_inspect_names_the_format_and_the_phone(directory):
    summary = indoorlab.inspect(directory / "walk.txt")
    assert (summary["format"], summary["phone"]) == ("GetSensorData", "SM-TEST")
    assert summary["floors"] == [str(LEVEL)]
