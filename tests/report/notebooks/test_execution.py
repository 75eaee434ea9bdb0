"""The execution and the HTML export of notebooks."""

import json
import re
import sys
import tempfile
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from indoorlab import InputError
from indoorlab.report.exhibit_store import REBUILT_STORE
from indoorlab.report.notebooks.execution import execute_notebooks
from indoorlab.report.notebooks.export import render_notebook_html
from indoorlab.report.notebooks.sources import NotebookSource
from indoorlab.report.tables.markdown import escape_markdown

SPECIAL_CHARACTERS = r"=1|<i> \input{x} 5% & $a^b_c$ #~ --x"


def test_notebook_html_escapes_text_and_loads_no_external_resources():
    cell_output = new_output("execute_result", {"text/html": "<p>made</p>"})
    markdown_cell = new_markdown_cell(escape_markdown(f"{SPECIAL_CHARACTERS} ![a](b.png)"))
    html = render_notebook_html(
        new_notebook(cells=[markdown_cell, new_code_cell("# 1 < 2", outputs=[cell_output])]),
        NotebookSource("<T>", Path("t.py")),
        "../index.html",
    )
    assert r"=1|&lt;i&gt; \input{x} 5% &amp; $a^b_c$ #~ --x ![a](b.png)" in html
    assert "# 1 &lt; 2" in html
    assert "<p>made</p>" in html
    assert not re.search(r"src=|<link|@import|https?:", html)


def test_notebooks_run_in_this_interpreter_with_own_variables_under_long_tmpdir(
    tmp_path, monkeypatch
):
    (temporary_directory := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (kernel_directory := tmp_path / "kernels/python3").mkdir(parents=True)
    kernel_spec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    user_kernel = kernel_spec | {"argv": [str(tmp_path / "another-python"), "{connection_file}"]}
    (kernel_directory / "kernel.json").write_text(json.dumps(user_kernel))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    sources = [NotebookSource(name, Path(f"{name}.py")) for name in ("first", "second")]
    parameters_cell = '# %% tags=["parameters"]\nname = size = None\n\n# %%\n'
    sources[0].path.write_text(f"{parameters_cell}import sys; print(name, size, sys.prefix)\n")
    sources[1].path.write_text(f"{parameters_cell}sys.prefix\n")
    with pytest.raises(InputError, match=r"second\.py, in the cell .*`sys.prefix`: NameError"):
        execute_notebooks(sources, {"size": 3}, REBUILT_STORE)
    document = json.loads(REBUILT_STORE.get_notebook_path("first").read_text())
    assert document["cells"][-1]["outputs"][0]["text"] == [f"first 3 {sys.prefix}\n"]
