"""Tests parsing and validation of survey sheets."""

import openpyxl
import pytest

from indoorlab import InputError
from indoorlab.csi.sheets.sheet import read_sheet

CANONICAL_SHEET = "file,x_m,y_m,role\nd/é.npy,1.5,-2,train\nd/b.npy,0,3.25,test\n"


@pytest.fixture
def parse_sheet(tmp_path):
    (tmp_path / "d").mkdir()
    for name in "ébcd":
        (tmp_path / f"d/{name}.npy").touch()

    def parse_text(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return read_sheet(tmp_path / "sheet.csv")

    return parse_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file;x_m;y_m;role\r\nd\\é.npy;1,5;-2;Train\r\nd\\b.npy;0;3,25;TEST\r\n", "cp1252"),
        ("Survey of room 4\n\n" + CANONICAL_SHEET.replace("\nd/b", "\n,,,\n\nd/b"), "utf-8-sig"),
        (CANONICAL_SHEET.replace("file,x_m,y_m,role", "File , X (m), Y (m),Role"), "utf-8"),
        (CANONICAL_SHEET.replace(",", "\t"), "utf-16"),
        (CANONICAL_SHEET.replace("role\n", "role\n,(m),(m),\n").replace("1.5", "１．５"), "utf-8"),
        (CANONICAL_SHEET.replace("1.5", '"1,5"').replace("\n", "\r"), "utf-8"),
    ],
)
def test_csv_variants_give_the_same_entries(parse_sheet, text, encoding):
    expected = parse_sheet(CANONICAL_SHEET)
    assert [entry.position for entry in expected] == [(1.5, -2), (0, 3.25)]
    assert parse_sheet(text, encoding) == expected


def test_xlsx_cover_worksheet_is_skipped(parse_sheet, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["notes"])
    worksheet = workbook.create_sheet()
    for row in (
        ["title"],
        ["file", "x_m", "y_m", "role"],
        ["d/é.npy", 1.5, -2, "train"],
        ["d/b.npy", 0, 3.25, "test"],
    ):
        worksheet.append(row)
    workbook.save(tmp_path / "sheet.xlsx")
    assert read_sheet(tmp_path / "sheet.xlsx") == parse_sheet(CANONICAL_SHEET)


def test_all_errors_are_reported_together(parse_sheet):
    text = (
        "file,x_m,y_m,role,sesion\nd/b.npy,1,2,train\ngone.npy,nan,2,tset\nd/../d/b.npy,1,2,test\n"
    )
    with pytest.raises(InputError) as error_info:
        parse_sheet(text)
    expected = (
        "did you mean 'session'",
        "row 3: no such file",
        "'tset'",
        "x_m is 'nan'",
        "as train, and here as test",
    )
    for substring, message in zip(expected, error_info.value.args, strict=True):
        assert substring in message


def test_unquoted_or_ambiguous_decimal_comma_is_rejected(parse_sheet):
    with pytest.raises(InputError, match="row 2: more cells"):
        parse_sheet("file,x_m,y_m\nd/b.npy,1,5,2,5\n")
    with pytest.raises(InputError, match="row 2: 1,234 is ambiguous"):
        parse_sheet('file,x_m,y_m\nd/b.npy,"1,234",0\nd/c.npy,2.5,0\n')


def test_transmitters_are_stacked_in_natural_sort_order(parse_sheet):
    text = "file,x_m,y_m,transmitter\nd/b.npy,0,0,ap10\nd/c.npy,0,0,AP2\n"
    (entry,) = parse_sheet(text)
    assert [source.name for source in entry.sources] == ["d/c.npy", "d/b.npy"]
    with pytest.raises(InputError, match="needs every transmitter"):
        parse_sheet(text + "d/d.npy,1,0,ap2\n")


def test_session_dates_are_normalised_and_ambiguous_order_is_rejected(parse_sheet):
    text = "file,x_m,y_m,session\nd/b.npy,0,0,{}\nd/c.npy,1,0,{}\n"
    entries = parse_sheet(text.format("30.01.2027", "30 Jan 2027"))
    assert {entry.session for entry in entries} == {"2027-01-30"}
    entries = parse_sheet(text.format("01/03/2027", "1.3.27"))
    assert len({entry.session for entry in entries}) == 1
    with pytest.raises(InputError, match=r"sheet\.csv: session '02/01/2027' is before.*YYYY"):
        parse_sheet(text.format("01/02/2027", "02/01/2027"))


@pytest.mark.parametrize("name", ["p0_90°.dat", "µ.dat", "Raum_ä.dat", "点1.dat", "½.dat"])
def test_short_utf_8_sheet_is_decoded_as_utf_8(parse_sheet, tmp_path, name):
    (tmp_path / name).touch()
    assert parse_sheet(f"file,x,y\n{name},0,0\n")[0].name == name


@pytest.mark.parametrize(
    ("header", "x", "y"),
    [("x_cm,y_cm", 304.8, -152.4), ("X (ft),Y (ft)", 10, -5), ("x_mm,y [inches]", 3048, -60)],
)
def test_length_units_are_converted_to_metres(parse_sheet, header, x, y):
    assert parse_sheet(f"file,{header}\nd/b.npy,{x},{y}\n")[0].position == (3.048, -1.524)
    with pytest.raises(InputError, match="3,048 is ambiguous"):
        parse_sheet(f'file,{header}\nd/b.npy,"3,048",0\n')


@pytest.mark.parametrize("header", ["lat,lon", "Latitude (deg),Longitude (deg)", "x_m,y_m"])
def test_geographic_coordinates_are_rejected_by_header_or_values(parse_sheet, header):
    with pytest.raises(InputError, match="latitude and longitude, but positions must be metres"):
        parse_sheet(f"file,{header}\nd/b.npy,22.30451,114.17972\nd/c.npy,22.30455,114.17961\n")


@pytest.mark.parametrize(
    ("column", "first_value", "second_value", "is_multi_floor"),
    [
        ("floor", "1", "2", True),
        ("Floor No", "G", "1", True),
        ("storey", "0", "-1", True),
        ("BUILDINGID", "A", "B", True),
        ("z", "0", "1", True),
        ("z (m)", "1.2", "4.2", True),
        ("level", "1", "1.0", False),
        ("z_m", "1", "2", False),
        ("height_cm", "80", "150", False),
        ("noise_level", "3", "9", False),
        ("level", "B1", "2F", True),
        ("level", "G", "1", True),
        ("level", "low", "high", False),
        ("level", "-48", "-61", False),
        ("level", "0.5", "0.75", False),
        ("height", "1", "2", False),
        ("height", "165", "182.5", False),
        ("height", "800", "1500", False),
        ("height", "desk", "hand", False),
        ("height", "1.2", "4.2", True),
        ("height", "100", "400", True),
    ],
)
def test_sheet_is_rejected_only_if_a_column_indicates_several_floors(
    parse_sheet, column, first_value, second_value, is_multi_floor
):
    text = f"file,x_m,y_m,{column}\nd/b.npy,0,0,{first_value}\nd/c.npy,0,1,{second_value}\n"
    if is_multi_floor:
        with pytest.raises(InputError, match="a model covers one floor"):
            parse_sheet(text)
    else:
        assert len(parse_sheet(text)) == 2


def test_integer_levels_are_floors_only_if_they_share_a_position(parse_sheet):
    with pytest.warns(UserWarning, match="column 'level' has several values .* is ignored"):
        assert len(parse_sheet("file,x,y,level\nd/b.npy,0,0,1\nd/c.npy,0,1,2\n")) == 2
    with pytest.raises(InputError, match="a model covers one floor"):
        parse_sheet("file,x,y,level\nd/b.npy,0,0,1\nd/c.npy,0,0,2\n")


def test_floor_column_takes_precedence_over_level_and_height(parse_sheet):
    text = "file,x,y,floor,level,height\nd/b.npy,0,0,3,1,0\nd/c.npy,0,0,3,2,3\n"
    assert len(parse_sheet(text)) == 2
