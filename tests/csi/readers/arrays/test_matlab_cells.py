"""Tests reading CSI from MATLAB cell arrays."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from indoorlab import read_capture
from tests.helpers.capture_builders import build_intel_record, draw_csi


def make_cell_array(items):
    cell_array = np.empty((len(items), 1), object)
    for index, item in enumerate(items):
        cell_array[index, 0] = item
    return cell_array


def test_cell_array_of_matrices_is_read_as_packets(tmp_path, rng):
    # Each packet has the Intel tool's shape: (streams, antennas, subcarriers).
    packets = draw_csi(rng, 3, 2, 3, 30)
    savemat(
        tmp_path / "a.mat", {"data": make_cell_array([*packets, packets[0, :1], np.empty((0, 0))])}
    )
    with h5py.File(tmp_path / "b.mat", "w", userblock_size=512) as file:
        compound_arrays = [
            packet.T.copy().view([("real", "f8"), ("imag", "f8")]) for packet in packets
        ]
        references = [
            file.create_dataset(f"#refs#/{i}", data=array).ref
            for i, array in enumerate(compound_arrays)
        ]
        file.create_dataset("data", data=[references], dtype=h5py.ref_dtype)
    with (tmp_path / "b.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for name in ("b.mat", "a.mat"):
        capture = read_capture(tmp_path / name)
        np.testing.assert_array_equal(capture.csi, packets.swapaxes(1, 2).reshape(3, 6, 30))
    assert capture.dropped == {"other shape": 1, "no CSI": 1}


def test_cell_array_of_intel_structs_matches_binary_log(read_content, tmp_path, rng):
    packets = draw_csi(rng, 3, 30, 3, 2)
    header = {"rssi_a": 40, "rssi_b": 40, "rssi_c": 40, "noise": -127.0, "agc": 30}
    savemat(
        tmp_path / "a.mat",
        {"csi_trace": make_cell_array([header | {"csi": packet.T} for packet in packets])},
    )
    expected = read_content(b"".join(map(build_intel_record, packets))).csi
    np.testing.assert_allclose(read_capture(tmp_path / "a.mat").csi, expected, rtol=1e-5)


@pytest.mark.parametrize("field_name", ["CSI", "Csi", "csi_matrix"])
def test_csi_field_is_found_in_any_case(tmp_path, rng, field_name):
    packets = draw_csi(rng, 4, 3, 30)
    structs = [{"timestamp": 1.0, "csi_len": 90, field_name: packet} for packet in packets]
    savemat(tmp_path / "a.mat", {"packets": make_cell_array(structs)})
    np.testing.assert_array_equal(read_capture(tmp_path / "a.mat").csi, packets)


def test_version_7_3_struct_array_matches_binary_log(read_content, tmp_path, rng):
    packets = draw_csi(rng, 3, 30, 3, 2)
    header = {"RSSI_A": 40, "rssi_b": 40, "rssi_c": 40, "noise": -127.0, "agc": 30}
    fields = {name: np.full((3, 1, 1), value) for name, value in header.items()}
    fields["csi"] = packets.view([("real", "f8"), ("imag", "f8")])
    with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
        for name, values in fields.items():
            references = [
                [file.create_dataset(f"#refs#/{name}{index}", data=value).ref]
                for index, value in enumerate(values)
            ]
            file.create_dataset(f"csi_trace/{name}", data=references, dtype=h5py.ref_dtype)
    with (tmp_path / "a.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    expected = read_content(b"".join(map(build_intel_record, packets))).csi
    np.testing.assert_allclose(read_capture(tmp_path / "a.mat").csi, expected, rtol=1e-5)
