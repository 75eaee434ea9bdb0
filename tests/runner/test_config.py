"""Tests validation of the workflow config."""

import pytest

from indoorlab import InputError
from indoorlab.runner.config import parse_config, read_config


def test_config_errors_are_reported_together_with_suggestions():
    with pytest.raises(InputError) as error_info:
        parse_config({"csi": {"polyu": {"seed": 2, "trials": -1}}, "devise": "cpu"})
    assert len(error_info.value.args) == 3
    assert "csi.polyu.seed: unknown key; did you mean seeds?" in str(error_info.value)
    with pytest.raises(InputError, match="needs `sheet:`"):
        parse_config({"csi": {"my-room": {}}})


def test_duplicate_config_key_is_rejected(tmp_path):
    (tmp_path / "config.yaml").write_text("csi:\n  polyu: {}\ncsi:\n  csu: {}\n")
    with pytest.raises(InputError, match="line 3: csi is given twice"):
        read_config(tmp_path / "config.yaml")
