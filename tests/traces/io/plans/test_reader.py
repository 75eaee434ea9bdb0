"""Reading users' plans. Each image has a red square whose true position is known."""

import json

import numpy as np
import pytest
import shapely
from PIL import Image, ImageDraw

from indoorlab.core.errors import InputError
from indoorlab.core.geodesy import LocalProjection
from indoorlab.traces.io.plans import image as plan_image
from indoorlab.traces.io.plans.discovery import find_plan_files
from indoorlab.traces.io.plans.floor_names import parse_plan_levels
from indoorlab.traces.io.plans.reader import read_drawings
from indoorlab.traces.io.site import Floor
from indoorlab.traces.maps.drawing import Drawing
from indoorlab.traces.trace import Walk
from tests.helpers.app_logs import ORIGIN, to_degrees

PROJECTION = LocalProjection(*ORIGIN)
# At 0.1 m a pixel from the bottom left corner, the red square's centre (100, 50) is at (10, 15).
SIZE, SQUARE, SQUARE_XY = (400, 200), (60, 10, 139, 89), (10, 15)
TWO_POINTS = "pixel_x,pixel_y,x,y\n0,200,0,0\n400,0,40,20\n"


def build_floors(levels=(0,), projection=None, waypoints=((5, 5), (30, 12))):
    walk = Walk("walk", None, np.arange(len(waypoints)), np.array(waypoints, float))
    return [Floor(str(level), level, None, [walk], projection) for level in levels]


def write_plan(path, calibration=TWO_POINTS, suffix=".csv"):
    image = Image.new("RGB", SIZE, "white")
    ImageDraw.Draw(image).rectangle(SQUARE, "red")
    image.save(path)
    if calibration:
        path.with_suffix(suffix).write_text(calibration)
    return path


def read_plans(path, floors=None, is_mirrored=False):
    return read_drawings(find_plan_files([path]), floors or build_floors(), None, is_mirrored)


def locate_square(drawing):
    pixels = Drawing.from_arrays(drawing.to_arrays()).image.pixels
    rows, columns = np.nonzero((pixels[..., 0] > 200) & (pixels[..., 1] < 128))
    return drawing.image.affine @ [columns.mean() + 0.5, rows.mean() + 0.5, 1]


def format_degrees(xy, separator=","):
    return separator.join(f"{value:.9f}" for value in to_degrees(xy))


@pytest.mark.parametrize(
    ("calibration", "suffix", "is_mirrored", "expected_xy"),
    [
        (TWO_POINTS, ".csv", False, SQUARE_XY),
        ("X (m);Y (m);PX;PY\r\n0;0;0;200\r\n\r\n40,0;20,0;400;0\r\n", ".CSV", False, SQUARE_XY),
        ("pixel_x,pixel_y,x,y\n0,200,0,0\n400,200,0,40\n", ".csv", False, (-15, 10)),
        ("pixel_x,pixel_y,x,y\n0,0,0,0\n400,0,40,0\n", ".csv", True, (10, 5)),
        ("pixel_x,pixel_y,x,y\n0,0,0,0\n400,0,40,0\n0,200,0,20\n", ".csv", False, (10, 5)),
        ("metres_per_pixel\n0.1\n", ".csv", False, SQUARE_XY),
        ("Meters per pixel\n0.1\n", ".csv", True, (10, 5)),
        ("width (m)\n40\n", ".csv", False, SQUARE_XY),
        ("pixel_x,pixel_y,x,y,pixels_per_metre\n200,100,21,12,10\n", ".csv", False, (11, 17)),
        ("0.1\n0\n0\n-0.1\n0.05\n19.95\n", ".pgw", False, SQUARE_XY),
    ],
)
def test_calibration_in_metres(tmp_path, calibration, suffix, is_mirrored, expected_xy):
    path = write_plan(tmp_path / "plan.png", calibration, suffix)
    floors = build_floors(waypoints=[expected_xy, expected_xy])
    drawing = read_plans(path, floors, is_mirrored)[0]
    np.testing.assert_allclose(locate_square(drawing), expected_xy, atol=1e-6)


@pytest.mark.parametrize(
    ("calibration", "suffix", "expected_xy"),
    [
        (
            f"px,py,Lat,Lon\n0,200,{format_degrees([0, 0])}\n400,0,{format_degrees([40, 20])}",
            ".csv",
            SQUARE_XY,
        ),
        (
            f"{0.1 / 73_171.8}\n0\n0\n{-0.1 / 111_209.7}\n11\n{to_degrees([0, 20])[0]}",
            ".wld",
            (9.95, 15.05),
        ),
        # The image's top points west, so its x axis points north.
        (f"% IPIN\nplan.png\n0\n100\n{format_degrees([20, 10], '\n')}\n-90\n0.1", ".cal", (15, 0)),
    ],
)
def test_calibration_in_degrees(tmp_path, calibration, suffix, expected_xy):
    path = write_plan(tmp_path / "plan.png", calibration, suffix)
    drawing = read_plans(path, build_floors(projection=PROJECTION))[0]
    np.testing.assert_allclose(locate_square(drawing), expected_xy, atol=0.01)


def test_points_without_pixels_are_matched_to_coloured_dots(tmp_path):
    dots = [(20, 20), (380, 30), (200, 120), (370, 180), (30, 170)]
    with Image.open(path := write_plan(tmp_path / "Map_Floor_0GF.png", None)) as image:
        for dot in [*dots, (300, 100)]:
            ImageDraw.Draw(image).circle(np.subtract(dot, 0.5).tolist(), 4, "dodgerblue")
        image.save(path)
    rows = [f"900{x},{format_degrees([x / 10, 20 - y / 10])}" for x, y in dots[::-1]]
    (tmp_path / "references.csv").write_text("\n".join(["pointID,Lat,Lon", *rows]))
    floors = build_floors(projection=PROJECTION)
    np.testing.assert_allclose(locate_square(read_plans(tmp_path, floors)[0]), SQUARE_XY, atol=0.1)
    write_plan(path, None)
    with pytest.raises(InputError, match="its 5 points match no unique pattern"):
        read_plans(tmp_path, floors)


@pytest.mark.parametrize("mode", ["1", "L", "P", "LA", "RGBA", "I;16", "CMYK"])
def test_image_modes_give_a_dark_wall_on_white(tmp_path, mode):
    is_wall = np.arange(SIZE[0]) < np.full((SIZE[1], 1), 100)
    image = Image.fromarray(np.where(is_wall, 0, 255).astype(np.uint8))
    if mode == "I;16":
        image = Image.fromarray(np.where(is_wall, 2000, 65535).astype(np.uint16))
    elif "A" in mode:  # the background is transparent black
        image = Image.fromarray(np.dstack([0 * is_wall, 255 * is_wall]).astype(np.uint8))
    path = tmp_path / ("plan.JPG" if mode == "CMYK" else "plan.png")
    image.convert(mode).save(path)
    pixels = plan_image.read_image(path).pixels
    assert pixels[:, :90].max() < 10 and pixels[:, 110:].min() > 245


def test_photograph_is_read_as_a_viewer_shows_it(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # the viewer rotates it clockwise
    with Image.open(path := write_plan(tmp_path / "plan.jpg")) as image:
        image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)
    np.testing.assert_allclose(locate_square(read_plans(path)[0]), SQUARE_XY, atol=0.1)


def test_large_image_is_downsampled_and_a_larger_one_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(plan_image, "MAX_SAVED_PIXELS", 5000)
    drawing = read_plans(path := write_plan(tmp_path / "plan.png"))[0]
    assert drawing.image.pixels.shape == (50, 100, 3)
    np.testing.assert_allclose(locate_square(drawing), SQUARE_XY, atol=0.25)
    monkeypatch.setattr(plan_image, "MAX_INPUT_PIXELS", 79_999)
    with pytest.raises(InputError, match="exceeds the limit of 79,999 pixels"):
        read_plans(path)


@pytest.mark.parametrize("projection", [None, PROJECTION])
def test_table_in_the_message_of_a_missing_calibration_is_accepted(tmp_path, projection):
    path = write_plan(tmp_path / "plan.png", None)
    floors = build_floors(projection=projection, waypoints=[(5, 20), (10, 20)])
    with pytest.raises(InputError, match=r"has no calibration\. Write plan\.csv") as error:
        read_plans(path, floors)
    path.with_suffix(".csv").write_text("\n".join(str(error.value).splitlines()[1:4]))
    affine = read_plans(path, floors)[0].image.affine
    np.testing.assert_allclose(affine @ [1100, 100, 1], [50, 20], atol=0.2)


@pytest.mark.parametrize(
    ("calibration", "projection", "message"),
    [
        ("a,b\n1,2", None, "has no control points and no scale"),
        ("pixel_x,pixel_y,x,y\n0,0,1,1", None, "needs two control points"),
        ("pixel_x,pixel_y,x,y\n0,0,1,one\n5,5,2,2", None, "row 2: y is 'one', not a number"),
        ("metres_per_pixel\n0", None, "must be positive"),
        ("metres_per_pixel\n0.001", None, "0 of its floor's 2 waypoints are on the plan"),
        ("metres_per_pixel\n0.1", PROJECTION, "does not say where the image lies"),
        (TWO_POINTS, PROJECTION, "needs latitude and longitude"),
        ("px,py,lat,lon\n0,0,49,11\n9,9,49,11.1", None, "the survey's waypoints are in metres"),
        ("px,py,lat,lon\n0,0,11,49\n9,9,11.001,49", PROJECTION, "check their order"),
    ],
)
def test_invalid_calibration(tmp_path, calibration, projection, message):
    with pytest.raises(InputError, match=message):
        read_plans(write_plan(tmp_path / "plan.png", calibration), build_floors([0], projection))


def test_mistyped_control_point_warns(tmp_path):
    path = write_plan(tmp_path / "plan.png", f"{TWO_POINTS}0,0,0,20\n400,200,30,0\n")
    with pytest.warns(UserWarning, match="control points disagree by up to 2.5 m"):
        read_plans(path)


def test_damaged_image_is_refused(tmp_path):
    path = write_plan(tmp_path / "plan.png")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="not a readable PNG or JPEG image"):
        read_plans(path)


@pytest.mark.parametrize(
    ("name", "expected_levels"),
    [
        ("Map_Floor_-01", {-1}),
        ("Map_Floor_0GF", {0}),
        ("Ground floor", {0}),
        ("-2", {-2}),
        ("building 7 level 3", {3}),
        ("3rd floor 2024", {3}),
        ("basement-2", {-2}),
        ("mall_B1", {-1}),
        ("plan LG", {-5}),
        ("floor-1", {-1, 1}),
        ("plan", set()),
        ("IMG_2024", set()),
    ],
)
def test_levels_of_file_names(name, expected_levels):
    assert parse_plan_levels(name, {"LG": -5}) == expected_levels


def test_directory_assigns_each_image_to_its_floor(tmp_path):
    names = ["floor1.png", "floor-1.png", "floor7.png"]
    rows = [f"{name},{scale}" for name, scale in zip(names, (0.1, 0.2, 0.3), strict=True)]
    (tmp_path / "calibration.csv").write_text("\n".join(["file,metres_per_pixel", *rows]))
    for name in names:
        write_plan(tmp_path / name, None)
    drawings = read_plans(tmp_path, build_floors([-1, 0, 1]))
    assert {level: d.image.affine[0, 0] for level, d in drawings.items()} == {1: 0.1, -1: 0.2}
    with pytest.raises(InputError, match="can mean floor -1 or 1"):
        read_plans(tmp_path / "floor-1.png", build_floors([-1, 1]))
    with pytest.raises(InputError, match="no plan is of a surveyed floor"):
        read_plans(tmp_path, build_floors([3, 4]))


def test_image_that_names_no_floor_is_drawn_on_all(tmp_path):
    with pytest.warns(UserWarning, match="names no floor, so it is drawn on 2 floors"):
        assert set(read_plans(write_plan(tmp_path / "plan.png"), build_floors([0, 1]))) == {0, 1}


@pytest.mark.parametrize("projection", [None, PROJECTION])
def test_geojson_of_walls_and_rooms_is_split_by_level(tmp_path, projection):
    def build_feature(geometry, properties):
        if projection:
            geometry = shapely.transform(geometry, lambda xy: to_degrees(xy)[:, ::-1])
        mapping = shapely.force_3d(geometry).__geo_interface__
        return {"type": "Feature", "geometry": mapping, "properties": properties}

    features = [
        build_feature(shapely.box(0, 0, 40, 20).boundary, None),
        build_feature(shapely.box(0, 0, 10, 5), {"level": "0;1"}),
        build_feature(shapely.MultiPolygon([shapely.box(20, 0, 22, 5)]), {"Floor": 1}),
        build_feature(shapely.Point(1, 1), {}),
        {"type": "Feature", "geometry": None},
    ]
    path = tmp_path / "site.json"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    drawings = read_plans(tmp_path, build_floors([0, 1, 2], projection))
    assert [drawings[level].shapes.area for level in range(3)] == pytest.approx([50, 60, 0], 1e-3)
    assert drawings[2].shapes.bounds == pytest.approx((0, 0, 40, 20), abs=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1]", "not valid GeoJSON"),
        ('{"type": "Point", "coordinates": [1, 2]}', "needs lines or polygons"),
        ('{"type": "LineString", "coordinates": [[11, 49], [11.001, 49]]}', "are in degrees"),
    ],
)
def test_invalid_geojson(tmp_path, text, message):
    (tmp_path / "walls.geojson").write_text(text)
    with pytest.raises(InputError, match=message):
        read_plans(tmp_path / "walls.geojson")
