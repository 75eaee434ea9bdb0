"""A model of the wrong type is rejected with a message that names both types."""

import pytest

import indoorlab
from indoorlab.cli import main
from tests.helpers.paths import SAVED_MODELS_DIRECTORY

CSI_MODEL_PATH = SAVED_MODELS_DIRECTORY / "v2-knn.model"
SITE_MODEL_PATH = SAVED_MODELS_DIRECTORY / "v2-site.model"
WRONG_MODEL_PATHS = {"predict": SITE_MODEL_PATH, "locate": CSI_MODEL_PATH}


@pytest.mark.parametrize("function_name", WRONG_MODEL_PATHS)
def test_function_rejects_wrong_model(function_name):
    function, path = getattr(indoorlab, function_name), WRONG_MODEL_PATHS[function_name]
    for model in (path, str(path), indoorlab.load(path)):
        with pytest.raises(indoorlab.InputError, match=r"(?=.*a CSI model)(?=.*a site model)"):
            function(model, "input")
    with pytest.raises(indoorlab.InputError, match="not an object of type NoneType"):
        function(None, "input")


@pytest.mark.parametrize("command", ["predict", "locate"])
def test_command_rejects_wrong_model(tmp_path, capsys, command):
    path = WRONG_MODEL_PATHS[command]
    assert main([command, str(path), "input", "-o", str(tmp_path / "out.csv")]) == 1
    assert f"{path}: holds a " in capsys.readouterr().err
