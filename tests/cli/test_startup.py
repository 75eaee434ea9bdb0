"""Tests the imports that the command line needs at start-up."""

import os
import subprocess
import sys
from contextlib import redirect_stdout

from indoorlab.cli import main
from tests.helpers.paths import SAVED_MODELS_DIRECTORY


def test_building_the_parser_does_not_import_numpy():
    script = (
        "import sys, indoorlab.cli; indoorlab.cli.build_parser(); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_wrong_inputs_fail_before_heavy_imports(tmp_path):
    (tmp_path / "notes.txt").write_text("not a trace")
    model = str(SAVED_MODELS_DIRECTORY / "v2-site.model")
    commands = [
        ["inspect", "missing"],
        ["train", "missing", "-o", "out"],
        ["predict", model, "notes.txt", "-o", "out"],
        ["survey", "missing", "-o", "out"],
        ["survey", ".", "-o", "out"],
        ["locate", "notes.txt", "notes.txt", "-o", "out"],
        ["locate", model, "missing", "-o", "out"],
        ["locate", model, "notes.txt", "-o", "out"],
        ["score", "notes.txt", "missing"],
    ]
    script = (
        f"import sys, indoorlab.cli; print(set(map(indoorlab.cli.main, {commands})), "
        "sys.modules.keys() & {'pandas', 'scipy', 'torch'})"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert result.stdout == "{1} set()\n"
    assert len(result.stderr.splitlines()) == len(commands)


def test_closed_pipe_is_not_an_error(tmp_path, capsys):
    (path := tmp_path / "rows.csv").write_text("site_path_timestamp,floor,x,y\na_b_1,0,1,2\n")
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    with os.fdopen(write_descriptor, "w") as stream, redirect_stdout(stream):
        assert main(["score", str(path), str(path)]) == 0
    assert capsys.readouterr().err == ""
