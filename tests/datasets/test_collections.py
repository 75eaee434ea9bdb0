"""Tests of a local copy that holds the files of several datasets."""

import pytest

from indoorlab.datasets.fetch import fetch_dataset
from indoorlab.datasets.manifest import ManifestEntry
from indoorlab.datasets.registry import load_built_in_datasets


@pytest.mark.parametrize(("names", "expected"), [(["sod"], "sod"), (["sod", "syl"], "syl")])
def test_dataset_is_copied_from_its_own_directory_or_else_its_collection(tmp_path, names, expected):
    for name in names:
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.csv").write_text(name)
    manifest, output_directory = {"a.csv": ManifestEntry(3, "")}, tmp_path / "output"
    fetch_dataset(load_built_in_datasets()["syl"], manifest, output_directory, str(tmp_path))
    assert (output_directory / "a.csv").read_text() == expected
