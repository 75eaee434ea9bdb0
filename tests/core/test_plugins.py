"""Tests parsing plugin specs, and loading objects from plugin files."""

from pathlib import Path

import pytest

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginSpec, load_object


@pytest.mark.parametrize("path", ["model.py", "my models/net.py", "run:1/net.py", r"C:\net.py"])
def test_spec_is_split_at_last_colon(path):
    assert PluginSpec.is_valid(f"{path}:Net")
    assert PluginSpec.parse(f"{path}:Net") == PluginSpec(Path(path), "Net")


@pytest.mark.parametrize("text", ["", "robust", "net.py", "net.py:", "net.txt:Net", "net.py:a b"])
def test_malformed_spec_is_rejected(text):
    assert not PluginSpec.is_valid(text)
    with pytest.raises(InputError, match=r"is not of the form FILE\.py:CLASS"):
        PluginSpec.parse(text)


def test_plugin_imports_resolve_in_its_own_directory(tmp_path):
    for name in ("one", "two"):
        (directory := tmp_path / name).mkdir()
        (directory / "helper.py").write_text(f"NAME = {name!r}")
        (directory / "plugin.py").write_text("from helper import NAME")
        assert load_object(f"{directory}/plugin.py:NAME") == name
