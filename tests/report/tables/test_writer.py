"""Tables exported as CSV, Markdown and LaTeX."""

import csv
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from indoorlab.papers.paper import ExhibitContent, Table
from indoorlab.papers.results.cells import NumericCell
from indoorlab.report.exhibit_store import ExhibitStore
from indoorlab.report.tables.writer import save_table
from indoorlab.runner.steps.notebooks import rebuild_reference_exhibits

SPECIAL_CHARACTERS = r"=1|<i> \input{x} 5% & $a^b_c$ #~ --x"
_MIN_TABLE_SCALE = 0.6  # relative to 8 pt type; a smaller scale means too many columns


def export_table(directory, rows, groups=(), key="table"):
    table = Table(key, "A title", f"The caption of {SPECIAL_CHARACTERS}.", list)
    save_table(ExhibitStore(directory), table, ExhibitContent(rows, ["A note."], groups))
    files = (directory / "tables").glob(f"{key}.*")
    return {path.suffix: path.read_text(encoding="utf-8") for path in files}


def test_special_characters_are_escaped_in_every_format(tmp_path):
    contents = export_table(tmp_path, [{"=a_b": SPECIAL_CHARACTERS}])
    assert contents[".csv"].startswith("'=a_b\n'=1")
    assert r"=1\|\<i\>" in contents[".md"]
    assert r"\input" not in contents[".tex"]


def test_csv_has_raw_numbers_and_other_formats_have_rounded_numbers(tmp_path):
    rows = [
        {
            "room": "a",
            "method": "x",
            "mean": NumericCell(-1.23456, -2, 0.5, unit="m", is_best=True),
        },
        {
            "room": "a",
            "method": "y",
            "right": NumericCell(0.256, format_spec=".0%"),
            "unused": None,
        },
    ]
    contents = export_table(tmp_path, rows, ["room"])
    assert list(csv.reader(contents[".csv"].splitlines())) == [
        ["room", "method", "mean (m)", "mean low (m)", "mean high (m)", "right"],
        ["a", "x", "-1.23456", "-2", "0.5", ""],
        ["a", "y", "", "", "", "0.256"],
    ]
    assert "| a | x | **−1.23** [−2.00, 0.50] |  |" in contents[".md"]
    for expected in (r"\textbf{$-$1.23}", r"26\%", "mean (m)", r"\caption{A title. ", "A note.}"):
        assert expected in contents[".tex"]


def compile_latex(directory, files, engine="pdflatex", preamble=""):
    """Compile an article that includes the tables in `files`; return its log and its text."""
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"needs {engine} and pdftotext")
    # Log the natural width and the target width of each resized table.
    logging_macro = (
        r"\renewcommand\resizebox[3]{\typeout{shrunk \the\wd0 to \the#1}\shrink{#1}{#2}{#3}}"
    )
    inputs = "".join(rf"\input{{{file.as_posix()}}}\clearpage" for file in files)
    (directory / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{array,booktabs,graphicx}}{preamble}"
        rf"\NewCommandCopy\shrink\resizebox{logging_macro}\begin{{document}}{inputs}\end{{document}}"
    )
    command = [engine, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    result = subprocess.run(
        command, cwd=directory, capture_output=True, text=True, errors="replace"
    )
    assert result.returncode == 0, result.stdout
    assert not re.findall(r"Overfull.*|Float too large.*|Missing character.*", result.stdout)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=directory)
    return result.stdout, text.decode()


@pytest.mark.slow
def test_long_wide_table_compiles_and_fits_page(tmp_path):
    cells = {f"a long heading {i}": NumericCell(10.5, 9.25, 12.75, unit="m") for i in range(8)}
    rows = [{"group": f"g{i // 50}", "name": f"[row{i}]", **cells} for i in range(120)]
    export_table(tmp_path, rows, ["group"])
    _, text = compile_latex(tmp_path, [tmp_path / "tables/table.tex"])
    assert all(f"[row{i}]" in text for i in range(120))


@pytest.mark.slow
def test_special_characters_in_names_compile_verbatim(tmp_path):
    font_list = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh", "file"])
    if not font_list:
        pytest.skip("needs a Chinese font")
    font_path = Path(font_list.decode().partition(":")[0])
    names = ["_我的模型", "*star", r"\input{x}", "5%&$#~^", "a--b<c>|"]
    export_table(tmp_path, [{"名字": name} for name in names])
    preamble = rf"\usepackage{{fontspec}}\setmainfont{{{font_path.name}}}[Path={font_path.parent}/]"
    _, text = compile_latex(tmp_path, [tmp_path / "tables/table.tex"], "lualatex", preamble)
    assert [name for name in ["名字", *names] if name not in text] == []


@pytest.mark.slow
def test_every_reference_table_fits_article_page(project_directory):
    rebuild_reference_exhibits()
    files = sorted(Path("reports").glob("*/tables/*.tex"))
    assert len(files) > 10
    log, _ = compile_latex(project_directory, files)
    scales = [
        float(target_width) / float(natural_width)
        for natural_width, target_width in re.findall(r"shrunk (\S+)pt ?to (\S+)pt", log)
    ]
    assert min(scales, default=1) >= _MIN_TABLE_SCALE
