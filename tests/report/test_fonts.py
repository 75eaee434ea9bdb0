"""Font fallback for characters that the default font lacks."""

import warnings

import pytest

from indoorlab.papers.plotting import Panels
from indoorlab.report import fonts
from indoorlab.report.figures import save_figure, set_style


@pytest.fixture(autouse=True)
def figure_style():
    set_style()


def test_chinese_label_uses_fallback_font_or_code_points(tmp_path, monkeypatch):
    def render_label():
        figure = Panels(1)
        figure.add_legend_entry("实验室", color="k")
        saved_figure = save_figure(figure.add_legend(), tmp_path, "name")
        return figure.legends[0].get_texts()[0].get_text(), saved_figure.notes

    with monkeypatch.context() as patch:
        patch.setattr(fonts, "_find_font_family", lambda character: "")
        text, (note,) = render_label()
    assert text == "[U+5B9E][U+9A8C][U+5BA4]"
    assert note.startswith("No installed font has 实 室 验")
    if not fonts._find_font_family("实"):
        pytest.skip("no Chinese font is installed")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # matplotlib warns about each missing glyph.
        assert render_label() == ("实验室", [])
