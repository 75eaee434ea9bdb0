"""Tests of the registry of built-in and project datasets."""

from indoorlab.datasets.registry import find_dataset, load_datasets
from tests.helpers.upstreams import write_dataset_definition


def test_project_definition_survives_a_new_built_in_dataset_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "workflow/sources").mkdir(parents=True)
    path = write_dataset_definition(f"Git('.', {'0' * 40!r})", "hwild-office")
    assert find_dataset("hwild-office").defined_in == path
    assert not load_datasets()["hwild-office"].built_in
    assert find_dataset("hwild-lounge").built_in
