"""Plots of cumulative error distributions."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from indoorlab.papers.plotting import Panels, error_distributions
from indoorlab.report.figures import set_style
from tests.helpers.exhibit_outcomes import MODELS


@pytest.fixture(autouse=True)
def figure_style():
    set_style()


def test_curves_use_packet_weights_and_distinct_styles():
    figure = Panels(1)
    styles = {name: figure.get_method_style(name) for name in (*MODELS, "a", "b")}
    errors = pd.DataFrame({"error_m": [1.0, 1, 1, 2], "weight": [1, 1, 1, 3]})
    errors = errors.merge(pd.Series(list(styles), name="method"), "cross")
    sns.ecdfplot(errors, x="error_m", weights="weight", hue="method", ax=figure.panels[0])
    error_distributions.style_cdfs(figure, figure.panels[0], styles, "packets")
    cdf = np.interp([0.5, 1.5, 2], *figure.panels[0].lines[0].get_data())
    assert cdf.tolist() == [0, 0.5, 1]
    for first_line, second_line in combinations(figure.panels[0].lines, 2):
        assert first_line.get_marker() != second_line.get_marker()
        assert first_line.get_color() != second_line.get_color()
        assert first_line.get_markevery() != second_line.get_markevery()
