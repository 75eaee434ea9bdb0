"""Tests which columns of a CSV matrix are CSI, and how they are matched by name."""

import json

import numpy as np
import pytest

from indoorlab import InputError, ReadOptions, read_capture
from indoorlab.csi.data.loading import ReadSummary, read_entry, read_survey
from indoorlab.csi.data.packets import Layout
from indoorlab.csi.sheets.sheet import read_entries, read_sheet


def write_matrix(path, columns):
    """Write `columns`, a mapping of names to values, as three equal rows."""
    path.write_text(",".join(columns) + 3 * ("\n" + ",".join(map(str, columns.values()))))
    return path


def build_columns(indices, template="WAP{:03}"):
    return {template.format(index): 100 + index for index in indices}


def read_first_packet(recording):
    return recording.read_packets(np.arange(1)).csi.ravel().tolist()


@pytest.fixture
def read_captures(tmp_path):
    def read_recordings(*captures):
        lines = ["file,x,y"]
        for index, columns in enumerate(captures):
            lines.append(f"{write_matrix(tmp_path / f'p{index}.csv', columns).name},{index},0")
        (tmp_path / "sheet.csv").write_text("\n".join(lines))
        return list(read_survey(read_sheet(tmp_path / "sheet.csv"), ReadSummary()))

    return read_recordings


@pytest.fixture
def read_query(tmp_path, read_captures):
    def read_with_saved_layout(survey_columns, query_columns, has_saved_names=True):
        header = json.loads(json.dumps(read_captures(survey_columns)[0].layout.to_dict()))
        if not has_saved_names:
            del header["receptions"][0]["columns"]
        (entry,) = read_entries(write_matrix(tmp_path / "query.csv", query_columns), ReadOptions())
        return read_first_packet(read_entry(entry, 0, Layout.from_dict(header)))

    return read_with_saved_layout


@pytest.mark.parametrize("label_columns", [{}, {"x": 1, "y": 2}])
def test_replaced_column_is_imputed_with_warning(read_query, label_columns):
    query_columns = {name: 2 * value for name, value in build_columns(range(2, 12)).items()}
    with pytest.warns(UserWarning, match=r"query.csv: lacks 1 .*\(WAP001\).*\(WAP011\)"):
        packet = read_query(build_columns(range(1, 11)), query_columns | label_columns)
    assert packet == [101, *range(204, 222, 2)]


def test_missing_column_of_complex_matrix_has_phase_of_nearest_column(read_query):
    survey_columns = {f"sc{index}": "3+4j" for index in range(9)}
    with pytest.warns(UserWarning, match="lacks 1 of the survey's 9 columns"):
        packet = read_query(survey_columns, {f"sc{index}": "2j" for index in range(8)})
    np.testing.assert_allclose(packet, [*8 * [2j], 5j], atol=1e-5)


def test_case_separators_and_padding_of_names_are_ignored(read_query):
    packet = read_query(build_columns(range(9)), build_columns(range(9), "wap_{}"))
    assert packet == list(range(100, 109))


def test_signed_columns_in_another_order_are_matched(read_query):
    survey_columns = build_columns(range(-4, 5), "sc_{}")
    assert read_query(survey_columns, dict(reversed(survey_columns.items()))) == [*range(96, 105)]


def test_file_that_lacks_most_columns_is_rejected(read_query):
    with pytest.raises(InputError, match="lacks 10 of the survey's 10 columns"):
        read_query(build_columns(range(10)), build_columns(range(20, 30)))


def test_other_naming_scheme_is_matched_by_position_with_warning(read_query):
    with pytest.warns(UserWarning, match="matched by position"):
        packet = read_query(build_columns(range(9)), build_columns(range(9), "sub_{}"))
    assert packet == list(range(100, 109))


def test_layout_without_names_matches_by_position(read_query):
    packet = read_query(build_columns(range(9)), build_columns(range(1, 10)), has_saved_names=False)
    assert packet == list(range(101, 110))


def test_captures_of_one_survey_are_matched_by_name(read_captures):
    columns = build_columns(range(1, 10))
    with pytest.warns(UserWarning, match=r"p0.csv: has columns that the survey lacks \(WAP000\)"):
        recordings = read_captures(build_columns(range(10)), columns, columns)
    assert list(map(read_first_packet, recordings)) == 3 * [list(range(101, 110))]


@pytest.mark.parametrize("label_columns", [{"time": 5}, {"packet": 1, "rssi": 40, "noise": 2}])
def test_seven_numbered_columns_are_rejected(tmp_path, label_columns):
    path = write_matrix(tmp_path / "a.csv", label_columns | build_columns(range(7)))
    with pytest.raises(InputError, match="has 7 numbered columns, but CSI needs at least 8"):
        read_capture(path)


def test_time_column_among_unnumbered_columns_is_removed(tmp_path):
    path = write_matrix(tmp_path / "a.csv", dict.fromkeys("abcdefgh", 2) | {"Time (s)": 5})
    np.testing.assert_array_equal(read_capture(path).csi, np.full((3, 1, 8), 2))


def test_unix_times_without_header_are_removed(tmp_path):
    (tmp_path / "a.csv").write_text("".join(f"170000000{row}{8 * ',2'}\n" for row in range(3)))
    np.testing.assert_array_equal(read_capture(tmp_path / "a.csv").csi, np.full((3, 1, 8), 2))
