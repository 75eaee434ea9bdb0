"""Tests the layouts, spellings and conventions of RSSI tables."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from indoorlab import InputError
from indoorlab.rssi.scans import Layout
from indoorlab.rssi.tables import table as table_module
from indoorlab.rssi.tables.detection import is_rssi_table
from indoorlab.rssi.tables.reader import read_scan_table, read_survey

pytestmark = pytest.mark.filterwarnings("error")

EXPECTED_RSSI = [[-50, nan], [-61, -72], [nan, -40]]
EXPECTED_POSITIONS = [[0, 1.5], [10, 2], [20, 30]]


@pytest.fixture
def write_csv(tmp_path):
    def write_lines(*lines):
        (path := tmp_path / "table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path

    return write_lines


def build_lines(header="WAP001,WAP002,x,y", marker="100"):
    return [header, f"-50,{marker},0,1.5", "-61,-72,10,2", f"{marker},-40,20,30"]


def assert_expected_survey(source):
    assert is_rssi_table(source)
    survey, _ = read_survey(source)
    assert_array_equal(survey.scans.rssi, EXPECTED_RSSI)
    assert_array_equal(survey.positions, EXPECTED_POSITIONS)


@pytest.mark.parametrize(
    "header",
    [
        "WAP001,WAP002,LONGITUDE,LATITUDE",
        "MAC1,MAC2,ECoord,NCoord",
        "00:1a:2b:3c:4d:5e,lab (00-1A-2B-3C-4D-5F),Pos_x,Pos_y",
        "RSSI A,RSSI B,X (m),Y (m)",
        "eduroam,Café guest,easting,northing",
        "b3001,b3002,posX,posY",
    ],
)
def test_heading_spellings(write_csv, header):
    assert_expected_survey(write_csv(*build_lines(header)))


@pytest.mark.parametrize("marker", ["100", "", "NaN", "0", "-110", "-200", "-100", "-105", "N/A"])
def test_markers_for_not_detected(write_csv, marker):
    assert_expected_survey(write_csv(*build_lines(marker=marker)))


def test_frequent_low_constant_is_a_marker_but_a_rare_one_is_a_reading(write_csv):
    lines = ["AP1,AP2,x,y", *(f"{-40 - index},-95,{index},0" for index in range(12))]
    survey, labels = read_survey(write_csv(*lines))
    assert labels.constant_marker == -95
    assert np.isnan(survey.scans.rssi[:, 1]).all()
    assert read_survey(write_csv(*lines[:3]))[0].scans.rssi[0, 1] == -95
    assert read_survey(write_csv(*lines[:2], "-100,100,5,5"))[0].scans.rssi[1, 0] == -100


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
def test_separators_titles_units_and_repeated_headers(write_csv, separator):
    header, *rows = (line.replace(",", separator).replace(".", ",") for line in build_lines())
    units = separator.join(["dBm", "dBm", "m", "m"])
    assert_expected_survey(
        write_csv("Survey, day 1", "", header, units, rows[0], "", header, *rows[1:])
    )


def test_workbook_and_data_frame(write_csv, tmp_path):
    frame = pd.read_csv(write_csv(*build_lines(marker="")))
    assert_expected_survey(frame)
    workbook = openpyxl.Workbook()
    workbook.worksheets[0].append(["name", "x", "y"])  # the access points' own positions
    sheet = workbook.create_sheet()
    for row in [
        ["Survey"],
        list(frame),
        *frame.astype(object).where(frame.notna(), None).to_numpy().tolist(),
    ]:
        sheet.append(row)
    workbook.save(tmp_path / "table.xlsx")
    assert_expected_survey(tmp_path / "table.xlsx")


def test_other_columns_are_not_access_points(write_csv):
    header, *rows = build_lines("home,office,x,y")
    lines = [
        f",{header},mag_x,SPACEID,note",
        *(f"{index},{row},-35.5,106,ok" for index, row in enumerate(rows)),
    ]
    assert_expected_survey(write_csv(*lines))


def test_coordinates_in_centimetres(write_csv):
    survey, _ = read_survey(write_csv(*build_lines("AP1,AP2,pos_x (cm),pos_y (cm)")))
    assert_allclose(survey.positions, np.array(EXPECTED_POSITIONS) / 100)


def test_true_degrees_become_metres(write_csv):
    survey, labels = read_survey(
        write_csv("AP1,AP2,lat,lon", "-50,-60,45,10", "-60,-50,45.001,10.001")
    )
    assert labels.origin_degrees == (45, 10)
    # The published lengths of a degree at 45 degrees are 78,847 m and 111,132 m.
    assert_allclose(survey.positions, [[0, 0], [78.847, 111.132]], atol=1e-3)


@pytest.mark.parametrize(
    ("column", "cells", "expected_floors", "expected_names"),
    [
        ("FloorID", ["2.0", "-1", "2"], [2, -1, 2], ["-1", "2"]),
        ("floor", ["F2", "B1", "f2"], [2, -1, 2], ["B1", "F2"]),
        ("level", ["2nd", "Ground", "basement"], [2, 0, -1], ["basement", "Ground", "2nd"]),
        ("floor", ["roof", "lobby", "roof"], [1, 0, 1], ["lobby", "roof"]),
        ("z", ["3.7", "0", "7.4"], [1, 0, 2], ["0", "3.7", "7.4"]),
        ("z", ["1", "0", "1"], [1, 0, 1], ["0", "1"]),
        ("z", ["1.2", "0.8", "1.5"], [0, 0, 0], []),
    ],
)
def test_floors(write_csv, column, cells, expected_floors, expected_names):
    lines = map(",".join, zip(build_lines(), [column, *cells], strict=True))
    survey, labels = read_survey(write_csv(*lines))
    assert survey.floors.tolist() == expected_floors
    assert list(labels.floor_names.values()) == expected_names


@pytest.mark.parametrize("time", ["1371713733", "1371713733000", "2013-06-20 07:35:33"])
def test_groups(write_csv, time):
    header, *rows = build_lines()
    lines = [f"{row},{name},7,{name},{time}" for row, name in zip(rows, "bab", strict=True)]
    survey, labels = read_survey(write_csv(f"{header},Building,USERID,device,TIMESTAMP", *lines))
    assert labels.building_names == {0: "a", 1: "b"}
    assert survey.buildings.tolist() == survey.phones.tolist() == [1, 0, 1]
    assert survey.users.tolist() == [7] * 3
    assert survey.times_s.tolist() == [1371713733] * 3


@pytest.mark.parametrize(
    "lines",
    [
        # The rows of a scan need not be adjacent, and a repeated reading is averaged.
        "scan,bssid,rssi,x,y a,A,-49,0,1.5 b,B,-72,10,2 a,A,-51,0,1.5 b,A,-61,10,2 c,B,-40,20,30",
        # Scan numbers restart at each point.
        "x,y,scan_id,AP,level 0,1.5,1,A,-50 10,2,1,A,-61 10,2,1,B,-72 20,30,1,B,-40",
        # Only a scan's first row has its cells.
        "scan,x,y,mac,RSS 1,0,1.5,A,-50 2,10,2,A,-61 ,,,B,-72 3,20,30,B,-40",
        "time,x,y,ssid,bssid,rssi 5,0,1.5,w,A,-50 5,0,1.5,w,B,100 6,10,2,w,A,-61 6,10,2,w,B,-72 "
        "7,20,30,w,B,-40 7,20,30,w,A,100",
    ],
)
def test_long_tables(write_csv, lines):
    assert_expected_survey(write_csv(*lines.split()))


def test_long_table_without_scans_is_split_where_an_access_point_repeats(write_csv):
    path = write_csv("bssid,rssi", "A,-50", "A,-61", "B,-72", "B,-40")
    with pytest.warns(UserWarning, match="3 scans of 4 readings"):
        assert_array_equal(read_scan_table(path).scans.rssi, EXPECTED_RSSI)


def read_scans(path, layout):
    return read_scan_table(path, layout.access_points).align_scans(layout)


def test_access_points_are_matched_by_name(write_csv):
    layout = Layout(("WAP001", "00:1a:2b:3c:4d:5e", "Lab", "lab"))
    path = write_csv("lab,001A.2B3C.4D5E,wap_1,Lab", "-40,-50,-60,-70")
    assert read_scans(path, layout).rssi.tolist() == [[-60, -50, -70, -40]]
    with pytest.warns(UserWarning, match=r"lacks 2 of .*\(WAP001, lab\).*33% .*\(WAP002\)"):
        scans = read_scans(write_csv("WAP002,00-1A-2B-3C-4D-5E,Lab", "-40,-50,-60"), layout)
    assert_array_equal(scans.rssi, [[nan, -50, -60, nan]])
    with pytest.raises(InputError, match="share no name"):
        read_scans(write_csv("MAC1,MAC2", "-40,-50"), layout)


def test_scans_without_position_or_readings_are_omitted(write_csv):
    with pytest.warns(UserWarning, match="1 scans have no position .* row 5"):
        assert_expected_survey(write_csv(*build_lines(), "-40,-40,,", "100,100,3,3"))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("AP1,AP2,x,y -50,6o,0,0 -60,-70,1,1", "row 2: AP2 is '6o'"),
        ("AP1,AP2,x,y -50,65,0,0 -60,-70,1,1", "row 2: AP2 is '65'"),
        ("AP1,AP2,x,y 50,65,0,0", "Convert them to dBm"),
        ("AP1,AP2,x,y -50,-60,0,", "row 2: y is '', not a number"),
        ("AP1,AP2,x,y -50,-60,0,1,5", "row 2: more cells"),
        ("AP1,AP2,x,y", "no rows"),
        ("AP1,AP2,room -50,-60,a", "no coordinates"),
        ("AP1,AP01,x,y -50,-60,0,0", "same access point"),
        ("AP1,AP2,x,pos_x,y -50,-60,0,0,0", "both mean x"),
        ("AP1,AP2,x,y,floor -50,-60,0,0,1 -50,-60,1,0,", "row 3: floor is ''"),
        ("AP1,AP2,x,y -50,-60,10,45 -50,-60,10.001,45", "look like degrees"),
        ("AP1,AP2,lat,lon -50,-60,120,45 -50,-60,120.001,45", "swapped"),
        ("AP1,AP2,lat,lon -5,-6,45,9 -5,-6,45,9.01 -5,-6,45,9.02 -5,-6,0,0", "row 5: lon is '0'"),
        ("AP1,AP2,x,y,AP3 -50,-60,0,0,-70 AP1,AP2,x,y,AP4", "a second header"),
        ("scan,bssid,rssi,x,y 1,,-50,0,0", "no access point"),
    ],
)
def test_invalid_tables(write_csv, lines, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read_survey(write_csv(*lines.split()))


def test_cell_limit(write_csv, monkeypatch):
    monkeypatch.setattr(table_module, "MAX_CELLS", 11)
    with pytest.raises(InputError, match="limit of 11 cells"):
        read_survey(write_csv(*build_lines()))


@pytest.mark.parametrize("template", ["csi_{}", "ap1_sc{}", "f{}", "{}"])
def test_csi_in_decibels_is_not_rssi(write_csv, template):
    values = np.random.default_rng(0).integers(-80, -40, (20, 30))
    values[:, 15] = values[3] = -120  # a null subcarrier, and a lost packet
    header = ",".join([*map(template.format, range(30)), "x", "y"])
    assert not is_rssi_table(
        write_csv(header, *(",".join(map(str, [*row, 1, 2])) for row in values))
    )


def test_numbered_columns_with_undetected_readings_are_rssi(write_csv):
    values = np.random.default_rng(0).choice([-50, -60, -70, 100], (20, 30))
    header = ",".join([*map(str, range(30)), "x", "y"])
    assert is_rssi_table(write_csv(header, *(",".join(map(str, [*row, 1, 2])) for row in values)))


def test_sheet_and_csi_with_rssi_columns_are_not_rssi(write_csv):
    names = [f"{part}{index}" for part in "ri" for index in range(30)]
    assert not is_rssi_table(write_csv(",".join(["rssi_a", "rssi_b", *names]), "-40," * 61 + "0"))
    assert not is_rssi_table(write_csv("file,x,y,offset,gain", "a.dat,1,2,-30,-40"))
    assert not is_rssi_table(write_csv("type,mac,rssi,len,data", "CSI_DATA,a,-50,2,[1 2]"))


def test_spellings_within_a_scan_are_merged_and_a_contradiction_is_reported(write_csv):
    lines = ["scan,bssid,rssi,x,y,floor", "1,A,-50,0,1.5,G", "2,A,-61,10,2,G", "3,B,-40,20,30,G"]
    assert_expected_survey(write_csv(*lines, "2,B,-72,10.0,2,g"))
    with pytest.warns(UserWarning, match="row 5: scan is '2' as in row 3"):
        assert len(read_survey(write_csv(*lines, "2,B,-72,11,2,G"))[0]) == 4


def test_row_of_totals_is_skipped(write_csv):
    lines = map(",".join, zip(["point", "a", "b", "c"], build_lines(), strict=True))
    with pytest.warns(UserWarning, match="row 5: 'Total' is a summary"):
        assert_expected_survey(write_csv(*lines, "Total,-11,-12,30,33.5"))


def test_separate_date_and_time_identify_a_scan(write_csv):
    rows = [f"{time},2024-03-15,{name},-50,1,2" for time in ("9:00", "9:01") for name in "AB"]
    survey, _ = read_survey(write_csv("time,date,bssid,rssi,x,y", *rows))
    assert survey.times_s.tolist() == [1710460800] * 2


def test_spreadsheet_serial_dates_are_read_as_times(write_csv):
    path = write_csv("WAP001,WAP002,x,y,date", "-50,-60,0,0,45365", "-51,-61,1,0,45366.5")
    expected = np.array(["2024-03-14T00", "2024-03-15T12"], "datetime64[s]").astype(float)
    assert_array_equal(read_survey(path)[0].times_s, expected)
