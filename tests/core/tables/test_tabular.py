"""Tests size limits, encodings and escaping of tables."""

import pytest

from indoorlab import InputError
from indoorlab.core.tables import cell_reader
from indoorlab.core.tables.tabular import read_table, write_table
from tests.helpers.files import write_file


def test_table_exceeding_size_limit_is_rejected(tmp_path):
    long_table_path = write_file(tmp_path / "long.csv", "file\n" + "a\n" * cell_reader.MAX_LINES)
    with pytest.raises(InputError, match="limit of 5,000,000 lines"):
        read_table(long_table_path, ["file"])
    with pytest.raises(InputError, match="a line exceeds the limit"):
        read_table(write_file(tmp_path / "wide.csv", "file\n" + "," * 2**21), ["file"])
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_table(write_file(tmp_path / "three.csv", "file\na\nb\nc\n"), ["file"], max_rows=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding_is_detected_from_the_end_of_a_long_table(tmp_path, encoding):
    text = "file\n" + ("a" * 999 + "\n") * 1500 + "salle é 90°.dat\n"
    (tmp_path / "t.csv").write_text(text, encoding)
    assert read_table(tmp_path / "t.csv", ["file"])[-1].get_text("file") == "salle é 90°.dat"


def test_formulas_are_escaped_and_round_trip(tmp_path):
    write_table(tmp_path / "t.csv", [{"file": "=SUM(A1).dat", "x_m": -1.5}])
    assert (tmp_path / "t.csv").read_text() == "file,x_m\n'=SUM(A1).dat,-1.5\n"
    assert read_table(tmp_path / "t.csv", ["file"])[0].get_text("file") == "=SUM(A1).dat"
