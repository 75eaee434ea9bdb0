"""Tests reading CSI matrices from delimited text."""

import numpy as np
import pytest

from indoorlab import InputError
from tests.helpers.capture_builders import mirror_subcarriers
from tests.helpers.reader_checks import format_csv


def test_log10_amplitudes_require_unit_option(read_content):
    text = 3 * (",".join(["-2"] * 10) + "\n")
    with pytest.raises(InputError, match="--unit log10"):
        read_content(text)
    np.testing.assert_allclose(
        read_content(text, unit="log10").csi, np.full((3, 1, 10), 0.01), rtol=1e-6
    )


MATRIX = np.arange(1, 121).reshape(12, 10) % 37 + 0.5


def make_column_names(pattern):
    return [pattern.format(index) for index in range(10)]


@pytest.mark.parametrize(
    "text",
    [
        format_csv(MATRIX),
        format_csv(MATRIX, separator=" "),
        format_csv(MATRIX, make_column_names("sub_{}"), ";").replace(".", ","),
        format_csv(MATRIX, make_column_names("{}")),
        format_csv(MATRIX[:, ::-1], make_column_names("sub_{}")[::-1]),
        format_csv(MATRIX, [f"sc{index}" for index in mirror_subcarriers(1, 5)]),
        format_csv([[i, *row] for i, row in enumerate(MATRIX)], ["", *make_column_names("{}")]),
        format_csv([[1700 + i, *row] for i, row in enumerate(MATRIX)]),
        "Room 4\n\n"
        + format_csv(
            [["a", *row, -50] for row in MATRIX], ["id", *make_column_names("H{}"), "rssi"]
        ),
        format_csv(MATRIX, make_column_names("sub_{}"), "\t").encode("utf-16"),
    ],
)
def test_csv_variants_give_the_same_matrix(read_content, text):
    np.testing.assert_array_equal(read_content(text).csi, MATRIX[:, None])


def test_column_names_select_links_or_complex_components(read_content):
    stacked_matrix, second_matrix = np.hstack([MATRIX, MATRIX / 8]), MATRIX[:, None] / 8
    two_link_csi = read_content(
        format_csv(stacked_matrix, make_column_names("ant1_sc{}") + make_column_names("ant2_sc{}"))
    ).csi
    np.testing.assert_array_equal(two_link_csi, np.hstack([MATRIX[:, None], second_matrix]))
    cartesian_csi = read_content(
        format_csv(stacked_matrix, make_column_names("real_{}") + make_column_names("imag_{}"))
    ).csi
    np.testing.assert_array_equal(cartesian_csi, MATRIX[:, None] + 1j * second_matrix)
    polar_csi = read_content(
        format_csv(stacked_matrix, make_column_names("amp{}") + make_column_names("phase{}"))
    ).csi
    np.testing.assert_allclose(polar_csi, MATRIX[:, None] * np.exp(1j * second_matrix), rtol=1e-5)
    np.testing.assert_array_equal(
        read_content(format_csv([["1.5-2i"] * 8])).csi, np.full((1, 1, 8), 1.5 - 2j)
    )


def test_truncated_row_is_counted_as_dropped(read_content):
    capture = read_content(format_csv(MATRIX) + "1,2,3")
    assert (capture.packets, capture.dropped) == (12, {"not finite": 1})
