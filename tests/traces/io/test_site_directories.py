"""Site directories with hidden copies, traces in other formats, or a plan of wall lines."""

import json
import shutil

import pytest

import indoorlab
from indoorlab import InputError
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.site import read_floor
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

MODEL_PATH = SAVED_MODELS_DIRECTORY / "v2-site.model"
RECORD = "1600000000000\tTYPE_WAYPOINT\t1\t2\n"


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_survey_ignores_hidden_directories_below_site(tmp_path):
    site_directory = tmp_path / ".cache/site"
    for directory in ("F1", "F1/.ipynb_checkpoints", ".ipynb_checkpoints", ".backup/F2"):
        write_file(site_directory / directory / "walk.txt", RECORD)
    (floor,) = find_floors(site_directory)
    assert floor.trace_paths == [site_directory / "F1/walk.txt"]


def test_locate_ignores_hidden_directories(mall_directory, tmp_path):
    trace_path = max(mall_directory.glob("F1/*/*.txt"))
    for directory in ("F1", "F1/.ipynb_checkpoints"):
        write_file(tmp_path / directory / trace_path.name, trace_path.read_text())
    assert indoorlab.locate(MODEL_PATH, tmp_path).equals(indoorlab.locate(MODEL_PATH, trace_path))


@pytest.mark.parametrize(
    ("name", "text", "pattern"),
    [
        ("F1/walk.txt", "0.1,0,0,9.8\n", r"F1/walk\.txt is in another format"),
        ("F1/walk.csv", "time,x,y\n0,1,2\n", r"F1/walk\.csv is in another format"),
        ("F1/walk.log", RECORD, r"walk\.log: has trace records, but only \.txt"),
        ("walk.txt", RECORD, r"walk\.txt must be in SITE/FLOOR/"),
        ("F1/floor_info.json", "{}", r"no \.txt traces inside"),
    ],
)
def test_survey_without_traces_names_cause(tmp_path, name, text, pattern):
    write_file(tmp_path / name, text)
    with pytest.raises(InputError, match=pattern):
        find_floors(tmp_path)


def test_traces_that_name_their_floors_need_no_floor_directories(tmp_path):
    for name in ("F2", "B1"):
        write_file(tmp_path / f"{name}.txt", f"#\tSiteID:1\tFloorName:{name}\r\n{RECORD}")
    floors = [(floor.level, floor.trace_paths) for floor in find_floors(tmp_path)]
    assert floors == [(-1, [tmp_path / "B1.txt"]), (1, [tmp_path / "F2.txt"])]


def test_unknown_site_is_named(mall_directory):
    with pytest.raises(InputError, match="no site named annex"):
        find_floors(mall_directory, sites=["annex"])


def test_locate_names_file_in_another_format(tmp_path):
    write_file(tmp_path / "walk.csv", "time,x,y\n0,1,2\n")
    with pytest.raises(InputError, match=r"walk\.csv is in another format"):
        indoorlab.locate(MODEL_PATH, tmp_path)


@pytest.mark.parametrize("first_wall", [[[0, 0], [70, 0]], [[0, 0], [70, 0], [70, 44]]])
def test_plan_of_wall_lines_is_ignored_with_warning(mall_directory, tmp_path, first_wall):
    shutil.copytree(mall_directory / "F1", tmp_path / "F1")
    walls = [first_wall, [[0, 0], [0, 44]]]
    features = [{"geometry": {"type": "LineString", "coordinates": wall}} for wall in walls]
    (tmp_path / "F1/geojson_map.json").write_text(json.dumps({"features": features}))
    with pytest.warns(UserWarning, match=r"geojson_map\.json: .* LineString, .* plan is ignored"):
        floor = read_floor(find_floors(tmp_path)[0])
    assert (floor.plan, len(floor.walks)) == (None, 20)
