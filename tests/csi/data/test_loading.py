"""Tests loading surveys: signal selection, stacked transmitters and survey matrices."""

import json

import numpy as np
import pytest
from scipy.io import savemat

import indoorlab
from indoorlab import InputError, ReadOptions
from indoorlab.csi.data.loading import ReadSummary, read_entry, read_survey
from indoorlab.csi.data.packets import Layout
from indoorlab.csi.sheets.sheet import read_entries, read_sheet
from tests.helpers.capture_builders import (
    LEGACY,
    build_atheros_record,
    build_esp_csi_row,
    build_intel_record,
    build_nexmon_frame,
    build_pcap,
    build_spectrum,
    draw_csi,
    encode_int16,
    interleave_esp_values,
)

RNG = np.random.default_rng(0)


def build_esp32_log(packet_count, level=40, **row_fields):
    values = interleave_esp_values(build_spectrum(64, LEGACY, LEGACY + 1j * level, fft_order=True))
    return (packet_count * build_esp_csi_row(values, **row_fields)).encode()


def build_intel_log(packet_count, antenna_order, stream_count=1):
    return packet_count * build_intel_record(
        draw_csi(RNG, 30, len(antenna_order), stream_count), antenna_order
    )


def build_nexmon_log(packet_count, **header):
    return build_pcap(
        packet_count * [build_nexmon_frame(encode_int16(draw_csi(RNG, 64)), **header)]
    )


def read_all_csi(recording):
    return recording.read_packets(np.arange(len(recording))).csi


def read_recordings(sheet_path):
    summary = ReadSummary()
    return list(read_survey(read_sheet(sheet_path), summary)), summary


@pytest.fixture
def load_survey(tmp_path):
    def load_captures(*captures):
        for index, content in enumerate(captures):
            (tmp_path / f"p{index}").write_bytes(content)
        rows = "".join(f"p{index},{index},0\n" for index in range(len(captures)))
        (tmp_path / "sheet.csv").write_text("file,x_m,y_m\n" + rows)
        return read_recordings(tmp_path / "sheet.csv")

    return load_captures


@pytest.fixture
def read_query(load_survey, tmp_path):
    """Provide a function that reads a capture with a survey's serialized and restored layout."""

    def read_with_layout(content, *survey_logs):
        layout = load_survey(*survey_logs)[0][0].layout
        restored_layout = Layout.from_dict(json.loads(json.dumps(layout.to_dict())))
        assert restored_layout == layout
        (tmp_path / "later").write_bytes(content)
        (entry,) = read_entries(tmp_path / "later", ReadOptions())
        return read_entry(entry, 0, restored_layout)

    return read_with_layout


def test_one_transmitter_is_selected_for_all_captures(load_survey):
    typical_log = build_esp32_log(16) + build_esp32_log(12, level=9, source=2)
    recordings, summary = load_survey(
        typical_log, typical_log, build_esp32_log(12) + build_esp32_log(16, level=9, source=2)
    )
    assert (summary.packet_count, summary.drop_counts) == (44, {"other transmitter": 40})
    np.testing.assert_array_equal(read_all_csi(recordings[2]), read_all_csi(recordings[0])[:12])


def test_survey_with_two_access_points_keeps_every_capture(load_survey, read_query):
    captures = [
        build_nexmon_log(5, source=source, channel=32 + 4 * source) for source in (1, 1, 2, 2, 2)
    ]
    with pytest.warns(UserWarning, match="00:00:00:00:00:02 in 3, 00:00:00:00:00:01 in 2"):
        assert load_survey(*captures)[1].packet_count == 25
        assert len(read_query(build_nexmon_log(7, source=1, channel=36), *captures)) == 7
        with pytest.raises(InputError, match="later: has transmitter 00:00:00:00:00:03"):
            read_query(build_nexmon_log(7, source=3, channel=36), *captures)


def test_randomised_mac_addresses_count_as_one_transmitter(read_query):
    survey_logs = [build_esp32_log(5, source=source) for source in range(1, 6)]
    with pytest.warns(UserWarning, match="no transmitter is observed in every capture"):
        assert len(read_query(build_esp32_log(3, source=9), *survey_logs)) == 3


MISMATCHED_LOGS = {
    "antennas B and C": (build_intel_log(5, (0, 1)), build_intel_log(5, (1, 2))),
    "3 spatial streams": (
        build_intel_log(5, (0, 1, 2), stream_count=2),
        build_intel_log(5, (0, 1), stream_count=3),
    ),
    "transmitter aa:bb:cc:00:00:02": (build_esp32_log(5), build_esp32_log(5, source=2)),
    "the channel at 2412 MHz": (build_esp32_log(5), build_esp32_log(5, channel=1)),
    "the channel at 5180 MHz": (build_nexmon_log(5), build_nexmon_log(5, channel=36)),
    "the channel at 2462 MHz": tuple(
        build_atheros_record(draw_csi(RNG, 56, 2, 1), centre_mhz=centre_mhz)
        for centre_mhz in (2437, 2462)
    ),
    "CSI from a Nexmon 43455c0 without RSSI": (build_nexmon_log(5, rssi=-50), build_nexmon_log(5)),
    "3 links x 30": (build_intel_log(5, (0, 1)), build_intel_log(5, (0, 1, 2))),
}


@pytest.mark.parametrize("cause", MISMATCHED_LOGS)
def test_mismatched_signal_is_rejected_in_survey_and_at_prediction(load_survey, read_query, cause):
    matching_log, mismatched_log = MISMATCHED_LOGS[cause]
    with pytest.raises(
        InputError, match=f"p2: has {cause}.*, but most captures have"
    ) as error_info:
        load_survey(matching_log, matching_log, mismatched_log)
    assert len(error_info.value.args) == 1
    with pytest.raises(InputError, match=f"later: has {cause}.*, but the model takes"):
        read_query(mismatched_log, matching_log, matching_log)
    if not matching_log.startswith(build_pcap([])):
        mixed_recording = read_query(3 * mismatched_log + matching_log, matching_log, matching_log)
        assert len(mixed_recording) == len(read_query(matching_log, matching_log, matching_log))


def test_survey_keeps_intersection_of_subcarriers(load_survey):
    recordings, _ = load_survey(
        build_esp32_log(4), build_esp32_log(4), build_esp32_log(4, first_word=1)
    )
    assert recordings[0].layout.subcarrier_count == 51
    np.testing.assert_allclose(read_all_csi(recordings[0]), read_all_csi(recordings[2]), rtol=1e-5)


def test_subcarrier_missing_at_prediction_is_interpolated(read_query):
    actual, expected = (
        read_query(
            build_esp32_log(4, first_word=first_word), build_esp32_log(4), build_esp32_log(4)
        )
        for first_word in (1, 0)
    )
    np.testing.assert_allclose(read_all_csi(actual), read_all_csi(expected), rtol=1e-5)


def test_array_exported_from_log_matches_model_layout(read_query, tmp_path):
    np.save(tmp_path / "a.npy", csi := draw_csi(RNG, 20, 2, 30))
    recording = read_query(
        (tmp_path / "a.npy").read_bytes(), build_intel_log(5, (0, 1)), build_intel_log(5, (0, 1))
    )
    np.testing.assert_array_equal(read_all_csi(recording), csi)


@pytest.fixture
def stacked_sheet_path(tmp_path):
    """Write two points with three transmitters. Each value is packet number times transmitter."""
    lines = ["file,x_m,y_m,transmitter"]
    for point in range(2):
        for ap in (1, 2, 3):
            np.save(tmp_path / f"p{point}_{ap}.npy", np.outer(np.arange(1.0, 7), np.full(8, ap)))
            lines.append(f"p{point}_{ap}.npy,{point + ap / 1000},0,ap{ap}")
    (tmp_path / "sheet.csv").write_text("\n".join(lines))
    return tmp_path / "sheet.csv"


def test_stacked_transmitters_count_once_and_remain_aligned(stacked_sheet_path, tmp_path):
    np.save(tmp_path / "p0_2.npy", np.outer([2, 0, 6, 8, 10, 12], np.ones(8)))
    recordings, summary = read_recordings(stacked_sheet_path)
    assert (summary.capture_count, summary.packet_count) == (2, 11)
    assert summary.to_dict()["formats"] == ["array"]
    np.testing.assert_array_equal(
        read_all_csi(recordings[0])[..., 0], np.outer([1, 3, 4, 5, 6], [1, 2, 3])
    )


def test_recording_may_lack_a_transmitter_at_prediction(stacked_sheet_path, tmp_path):
    layout = read_recordings(stacked_sheet_path)[0][0].layout

    def read_recording(*rows):
        (tmp_path / "later.csv").write_text("\n".join(["file,transmitter", *rows]))
        (entry,) = read_entries(tmp_path / "later.csv", ReadOptions())
        return read_entry(entry, 0, layout)

    (tmp_path / "empty.dat").touch()
    for recording in (
        read_recording("p0_3.npy,ap3", "p0_1.npy,AP1"),
        read_recording("p0_1.npy,ap1", "empty.dat,ap2", "p0_3.npy,ap3"),
    ):
        assert recording.present_mask == (True, False, True)
        np.testing.assert_array_equal(read_all_csi(recording)[0, :, 0], [1, 0, 3])
    with pytest.raises(InputError, match=r"has transmitters \['ap1', 'ap7'\]"):
        read_recording("p0_1.npy,ap1", "p0_2.npy,ap7")
    with pytest.raises(InputError, match="needs a point column"):
        read_recording("p0_1.npy,ap1", "p1_1.npy,ap1", "p0_2.npy,ap2")


POSITIONS = np.array([[0, 0], [0, 0], [1.5, 2], [0, 0], [1.5, 2], [3, 2]])
MATRIX = np.arange(1.0, 61).reshape(6, 10)


def save_csv(path, *arrays, header=""):
    np.savetxt(path, np.hstack(arrays), delimiter=",", header=header, comments="")


def assert_grouped_by_position(recordings, entries, link_count=1):
    assert [entry.position for entry in entries] == [(0, 0), (1.5, 2), (3, 2)]
    for recording, row_indices in zip(recordings, ([0, 1, 3], [2, 4], [5]), strict=True):
        expected = MATRIX[row_indices, None] * np.arange(1, link_count + 1)[:, None]
        np.testing.assert_allclose(read_all_csi(recording), expected, rtol=1e-5)


@pytest.mark.parametrize("name", ["all.csv", "all.mat", "all.npz"])
def test_matrix_with_positions_is_accepted_as_sheet_or_sheet_row(tmp_path, name):
    header = ",".join(["X (cm)", "Y (cm)", *(f"s{i}" for i in range(10))])
    save_csv(tmp_path / "all.csv", 100 * POSITIONS, MATRIX, header=header)
    savemat(tmp_path / "all.mat", {"H": MATRIX, "position": POSITIONS})
    np.savez(tmp_path / "all.npz", amplitude=MATRIX, x=POSITIONS[:, 0], y=POSITIONS[:, 1])
    (tmp_path / "sheet.csv").write_text(f"file,role\n{name},train\n")
    for sheet_path in (tmp_path / name, tmp_path / "sheet.csv"):
        assert_grouped_by_position(
            read_recordings(sheet_path)[0], entries := read_sheet(sheet_path)
        )
        assert [entry.name for entry in entries] == [f"{name}#1", f"{name}#3", f"{name}#6"]
    assert len(read_entries(tmp_path / name, ReadOptions())) == 3


@pytest.mark.parametrize("positions_file", ["at.mat", "at.npy", "at.csv", "bare.csv"])
def test_access_point_matrices_share_a_positions_file(tmp_path, positions_file):
    savemat(tmp_path / "at.mat", {"anything": POSITIONS})
    np.save(tmp_path / "at.npy", POSITIONS.T)
    save_csv(tmp_path / "at.csv", POSITIONS, header="x,y")
    save_csv(tmp_path / "bare.csv", POSITIONS)
    for ap in (1, 2):
        savemat(tmp_path / f"ap{ap}.mat", {"CSI": np.log10(ap * MATRIX)})
    rows = "".join(f"ap{ap}.mat,{positions_file},ap{ap},log10\n" for ap in (1, 2))
    (sheet_path := tmp_path / "sheet.csv").write_text("file,positions,transmitter,unit\n" + rows)
    assert_grouped_by_position(
        read_recordings(sheet_path)[0], entries := read_sheet(sheet_path), link_count=2
    )
    assert entries[0].sources[1].input_paths == (tmp_path / "ap2.mat", tmp_path / positions_file)
    savemat(tmp_path / "ap2.mat", {"CSI": MATRIX[1:]})
    with pytest.raises(
        InputError, match=r"ap2\.mat: has 5 rows, but .* positions for 6"
    ) as error_info:
        read_recordings(sheet_path)
    assert len(error_info.value.args) == 1


def test_matrix_with_two_floors_is_rejected(tmp_path):
    header = ",".join(["x", "y", "floor", *(f"s{i}" for i in range(10))])
    save_csv(tmp_path / "all.csv", POSITIONS, np.arange(6)[:, None] // 3, MATRIX, header=header)
    with pytest.raises(InputError, match="column 'floor' has several values"):
        read_sheet(tmp_path / "all.csv")


@pytest.mark.parametrize(
    "extra_arrays", [{"position": np.ones((6, 2))}, {"x": [1, 2], "y": [3, 4]}]
)
def test_single_point_capture_keeps_its_name_despite_extra_arrays(tmp_path, extra_arrays):
    np.savez(path := tmp_path / "p.npz", csi=MATRIX, **extra_arrays)
    assert [entry.name for entry in read_entries(path, ReadOptions())] == [path.as_posix()]


def test_train_predict_and_score_accept_a_single_matrix(tmp_path):
    """Each subcarrier's level falls with the distance from its own corner of a 4 x 3 grid."""
    points = np.indices((4, 3)).reshape(2, -1).T.repeat(8, axis=0)
    corners = np.array([[-1, -1], [4, -1], [-1, 3], [4, 3]]).repeat(3, axis=0)
    levels = 100 / np.linalg.norm(points[:, None] - corners, axis=2)
    header = ",".join(["x", "y", *(f"s{i}" for i in range(12))])
    for name in ("survey.csv", "later.csv"):
        save_csv(tmp_path / name, points, RNG.normal(levels, 0.1), header=header)
    model = indoorlab.train(tmp_path / "survey.csv", "knn", trials=0)
    predictions = indoorlab.predict(model, tmp_path / "later.csv")
    metrics = indoorlab.score(predictions, tmp_path / "later.csv")
    assert (len(predictions), metrics["n"]) == (12, 12)
    assert metrics["mean_m"] < 0.5
