"""Tests the readers on random captures, both valid and corrupted."""

import io

import csiread
import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from scipy.io import savemat

from indoorlab import InputError, read_capture
from tests.helpers.capture_builders import (
    build_atheros_record,
    build_esp_csi_row,
    build_intel_record,
    build_nexmon_frame,
    build_pcap,
    build_pcapng,
    draw_csi,
    encode_int16,
)
from tests.helpers.reader_checks import assert_proportional, reshape_to_links

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("stream_count", [1, 2, 3])
def test_intel_matches_csiread(read_content, tmp_path, stream_count):
    antenna_orders = [(0, 1, 2), (2, 0, 1), (1, 2, 0)]
    records = [
        build_intel_record(draw_csi(RNG, 30, 3, stream_count), order, noise=-80)
        for order in antenna_orders
    ]
    capture = read_content(b"".join(records))
    csiread_reader = csiread.Intel(str(tmp_path / "capture.dat"), 3, stream_count, if_report=False)
    csiread_reader.read()
    np.testing.assert_allclose(
        capture.csi, reshape_to_links(csiread_reader.get_scaled_csi()), rtol=1e-5
    )


@pytest.mark.parametrize(("bin_count", "subcarrier_count"), [(128, 114), (256, 242)])
def test_nexmon_amplitude_scales_with_rssi(read_content, bin_count, subcarrier_count):
    payload = encode_int16(draw_csi(RNG, bin_count))
    capture = read_content(
        build_pcap([build_nexmon_frame(payload, rssi=rssi) for rssi in (-70, -50)])
    )
    assert capture.csi.shape == (2, 1, subcarrier_count)
    np.testing.assert_allclose(capture.csi[1], 10 * capture.csi[0], rtol=1e-5)


@pytest.mark.parametrize(("byte_order", "marker"), [("<", b""), (">", b""), (">", b"\xff")])
def test_atheros_is_read_in_either_byte_order(read_content, byte_order, marker):
    csi = draw_csi(RNG, 2, 56, 3, 2, max_value=500)
    capture = read_content(
        marker + b"".join(build_atheros_record(packet, byte_order) for packet in csi)
    )
    assert capture.format == "atheros"
    assert_proportional(capture.csi, reshape_to_links(csi))


def test_array_is_read_from_every_container(tmp_path):
    csi = draw_csi(RNG, 20, 3, 30)
    np.save(tmp_path / "a.npy", csi)
    np.savez(tmp_path / "a.npz", csi=csi, times=np.ones((20, 2)))
    savemat(tmp_path / "a.mat", {"myData": csi, "rate": 10, "note": "text"})
    savemat(tmp_path / "c.mat", {"s": {"a": 1}, "csi": csi.astype("c8")}, do_compression=True)
    with h5py.File(tmp_path / "b.mat", "w", userblock_size=512) as file:
        file["H"] = csi.T.copy().view([("real", "f8"), ("imag", "f8")])
    with (tmp_path / "b.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for name in ("a.npy", "a.npz", "a.mat", "b.mat", "c.mat"):
        np.testing.assert_array_equal(read_capture(tmp_path / name).csi, csi)


def build_mat_file():
    savemat(stream := io.BytesIO(), {"x": draw_csi(RNG, 4, 2, 10)})
    return b"MATLAB 5.0".ljust(116) + stream.getvalue()[116:]


VALID_FILES = {
    "intel": b"".join(build_intel_record(draw_csi(RNG, 30, 3, 1)) for _ in range(6)),
    "nexmon": build_pcap(
        [build_nexmon_frame(encode_int16(draw_csi(RNG, 64)), i // 2, i % 2, -50) for i in range(6)]
    ),
    "pcapng": build_pcapng([build_nexmon_frame(encode_int16(draw_csi(RNG, 64)), chip=0x6A)] * 4),
    "atheros": b"".join(build_atheros_record(draw_csi(RNG, 56, 2, 1)) for _ in range(5)),
    "mat": build_mat_file(),
    "esp32": (3 * build_esp_csi_row(range(128))).encode(),
}


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"some notes\n" * 9, "not an Intel")]
    + [
        (VALID_FILES[file_type][:500] + VALID_FILES[file_type][537:], "damaged at byte")
        for file_type in ("intel", "nexmon", "atheros")
    ],
)
def test_invalid_file_error_names_file_and_cause(read_content, content, cause):
    with pytest.raises(InputError, match=rf"capture\.dat: .*{cause}"):
        read_content(content)


@settings(
    max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.sampled_from(sorted(VALID_FILES)),
    st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 3), st.binary(max_size=3)), max_size=4),
    st.integers(0, 3000),
)
@example(file_type="intel", edits=[], end=3000)
def test_corrupted_file_gives_finite_csi_or_input_error(read_content, file_type, edits, end):
    content = bytearray(VALID_FILES[file_type])
    for offset, length, replacement in edits:
        content[offset : offset + length] = replacement
    try:
        capture = read_content(bytes(content[:end]))
    except InputError as error:
        assert content[:end] != VALID_FILES[file_type]
        assert "capture.dat" in str(error)
    else:
        assert len(capture.csi) > 0
        assert np.isfinite(capture.csi).all()
