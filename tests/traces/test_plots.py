"""`survey --plan`, and the plots of surveys and walks."""

from dataclasses import replace

import numpy as np
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

import indoorlab
from indoorlab.api.trace_plots.panels import FloorView, create_panels
from indoorlab.api.trace_plots.survey import count_nearby_walks
from indoorlab.cli import main
from indoorlab.traces.io.frames import Orientation, SiteFrame
from indoorlab.traces.io.reader import read_trace
from indoorlab.traces.maps.drawing import Drawing, PlanImage
from indoorlab.traces.model.site_model import SiteModel


@pytest.fixture(scope="module")
def model(floor_model_path):
    return indoorlab.load(floor_model_path)


@pytest.fixture
def floor(model):
    return next(iter(model.sites.values())).floors[0]


def test_survey_saves_its_plan_for_the_plot_of_a_walk(model, mall_directory, tmp_path, monkeypatch):
    fitted_floors = []

    def record_fit(floors, _budget):
        fitted_floors.extend(floors)
        return next(iter(model.sites.values()))

    monkeypatch.setattr(SiteModel, "fit", record_fit)
    monkeypatch.chdir(tmp_path)
    trace_paths = sorted(mall_directory.glob("F1/*/*.txt"))
    (tmp_path / "site/F1").mkdir(parents=True)
    (tmp_path / "site/F1/a.txt").write_bytes(trace_paths[0].read_bytes())
    (tmp_path / "$x_$.txt").write_bytes(trace_paths[-1].read_bytes())
    Image.new("RGB", (50, 30), "lime").save("plan.png")
    survey_args = ["survey", "site", "-o", "model", "--plan", "plan.png", "--plot"]
    assert main([*survey_args, "survey.png"]) and not (tmp_path / "model").exists()
    (tmp_path / "plan.csv").write_text("metres_per_pixel\n1\n")
    assert main([*survey_args, "plan.png", "--force"])
    assert not main([*survey_args, "survey.png"])
    assert fitted_floors[0].plan is None
    boxes = shapely.GeometryCollection([shapely.box(-9, -9, 99, 99), shapely.box(80, 80, 90, 90)])
    (tmp_path / "rooms.geojson").write_text(shapely.to_geojson(boxes))
    indoorlab.survey("site", plan="rooms.geojson")
    assert fitted_floors[1].plan.shops.area == pytest.approx(100)
    (tmp_path / "plan.png").unlink()
    assert not main(["locate", "model", "$x_$.txt", "--causal", "--plot", "walk.png"])
    for name in ("survey.png", "walk.png"):
        with Image.open(name) as image:
            pixels = np.asarray(image.convert("RGB")).astype(int)
        assert (pixels[..., 1] - pixels[..., 0] > 100).mean() > 0.05


def test_plot_of_a_walk_shows_the_rows_and_the_truth(model, mall_directory):
    path = sorted(mall_directory.glob("F1/*/*.txt"))[-1]
    table, waypoints = indoorlab.locate(model, path), read_trace(path).walk.waypoints
    (axes,) = indoorlab.plot_walks(model, path).axes
    lines = {line.get_marker(): line.get_xydata() for line in axes.lines}
    np.testing.assert_allclose(lines["o"], table[["x", "y"]])
    np.testing.assert_allclose(lines["+"], waypoints)
    assert len(lines["None"]) > len(table)
    error_m = np.linalg.norm(table[["x", "y"]] - waypoints, axis=1).mean()
    assert f"mean error {error_m:.1f} m at {len(table)} waypoints" in axes.get_title("left")
    circle_bounds = axes.patches[0].get_path().get_extents()
    assert circle_bounds.x1 == pytest.approx((table.x + table.radius_90_m).max())


@pytest.mark.parametrize("orientation", [Orientation(1.0), Orientation(0.3, is_mirrored=True)])
def test_floor_is_seen_from_above_with_its_image_upright(floor, orientation):
    # North-up, the image's top left corner is at (0, 20), and its top right quarter is black.
    pixels = np.full((2, 2, 3), 255, np.uint8)
    pixels[0, 1] = 0
    affine = orientation.matrix.T @ [[10, 0, 0], [0, -10, 20]]
    frame = SiteFrame({floor.level: orientation})
    view = FloorView("site", floor, frame, Drawing(PlanImage(pixels, affine)))
    points = np.array([[15.0, 15], [5, 15], [15, 5]])
    np.testing.assert_allclose(view.convert_north_up(points), points)
    figure, (axes,) = create_panels([view], [points])
    (canvas := FigureCanvasAgg(figure)).draw()
    columns, rows = axes.transData.transform(points).astype(int).T
    assert (np.asarray(canvas.buffer_rgba())[-rows, columns, 0] < 200).tolist() == [1, 0, 0]
    view_without_plan = replace(view, drawing=Drawing())
    assert np.linalg.det(view_without_plan.convert_north_up(np.eye(2))) == pytest.approx(1)


def test_coverage_counts_walks_and_not_scans(floor):
    scans = {
        "scan_xy": np.array([[0, 0], [1, 0], [20, 0], [21, 0.0]]),
        "scan_walk": np.array([0, 0, 0, 1]),
    }
    view = FloorView("site", replace(floor, arrays=scans), SiteFrame(), Drawing())
    counts = count_nearby_walks(view, np.array([[0, 3.9], [0, 4.1], [10, 0], [20, 1]]))
    assert counts.tolist() == [1, 0, 0, 2]
