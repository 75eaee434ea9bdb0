"""The planned number of folds is the number that the prepared split has."""

from contextlib import chdir

import pytest

from indoorlab.cli import main
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.probe.rooms import write_sheets
from indoorlab.csi.sheets.sheet import read_sheet
from indoorlab.csi.steps.prepare import prepare_dataset
from indoorlab.datasets.registry import load_built_in_datasets
from indoorlab.datasets.sheets import write_sheet
from indoorlab.datasets.verification import get_status
from indoorlab.runner.jobs.split_shapes import compute_shapes, get_built_in_shapes
from indoorlab.runner.launch import load_study
from tests.helpers.csi_surveys import write_random_survey
from tests.helpers.paths import REPOSITORY_ROOT
from tests.helpers.upstreams import commit_all, write_dataset_definition

CSI_NAMES = [name for name, dataset in load_built_in_datasets().items() if dataset.kind == "csi"]


def summarise_shapes(shapes):
    return [(shape.fold_count, shape.calibration_fold_count) for shape in shapes.values()]


def test_every_built_in_dataset_has_a_shape_with_test_packets():
    assert all(get_built_in_shapes(name, 0)["held-out"].fold_count for name in CSI_NAMES)


@pytest.mark.slow
@pytest.mark.parametrize("name", CSI_NAMES)
def test_built_in_shapes_match_the_sheet(name, tmp_path):
    with chdir(REPOSITORY_ROOT):
        if not get_status(name).is_ready:
            pytest.skip(f"{name} is not in data/")
        write_sheet(name, str(tmp_path / "sheet.csv"))
    expected = compute_shapes(read_sheet(tmp_path / "sheet.csv"), 0)
    assert summarise_shapes(get_built_in_shapes(name, 0)) == summarise_shapes(expected)


def test_one_walk_has_a_fold_for_each_stretch_and_no_beside_split(tmp_path):
    sheet_path = write_sheets(tmp_path)["walks"]
    sheet_path.write_text("".join(sheet_path.read_text().splitlines(keepends=True)[:2]))
    limits = dict.fromkeys(("train", "validation", "test"), 100)
    prepare_dataset(str(sheet_path), "held-out", limits, str(tmp_path / "d"), str(tmp_path / "t"))
    fold_count = Dataset.load(tmp_path / "d").fold_count
    assert fold_count > 1
    shapes = compute_shapes(read_sheet(sheet_path), 0)
    assert summarise_shapes(shapes) == [(fold_count, 0), (0, 0), (1, 0)]


@pytest.mark.usefixtures("project_directory")
def test_pinned_dataset_of_a_project_is_planned_from_its_sheet(tmp_path):
    directory = write_random_survey(tmp_path / "published").parent
    source = f"Git({directory.as_uri()!r}, {commit_all(directory)!r})"
    assert main(["data", "pin", str(write_dataset_definition(source))]) == 0
    shapes = load_study({"only": ["hall"]}).raw_data["hall"].split_shapes
    assert summarise_shapes(shapes) == [(1, 0), (5, 0), (1, 0)]
