"""Tests the PicoScenes reader."""

import csiread
import numpy as np
import pytest

from indoorlab import InputError, read_capture
from indoorlab.csi.readers.signal_selection import find_mismatches
from tests.helpers.capture_builders import (
    HT20,
    HT40,
    LEGACY,
    build_control_frame,
    build_mac_header,
    build_picoscenes_basic_segment,
    build_picoscenes_frame,
    draw_csi,
)
from tests.helpers.reader_checks import draw_linear_channel, scale_to_rssi

RTS, CTS, BLOCK_ACK = 11, 12, 9  # subtypes of control frames
FLAT_CSI = np.full((1, 1, 56), 3 + 4j)


def test_builder_matches_struct_sizes_of_parsing_core():
    sizes = [len(build_picoscenes_basic_segment(version, -50, -90)) for version in range(1, 7)]
    assert sizes == [26, 28, 32, 40, 47, 77]


@pytest.mark.parametrize("frame_version", [1, 2])
@pytest.mark.parametrize("version", range(1, 8))
def test_ax200_frames_are_read_in_every_segment_version(read_content, rng, version, frame_version):
    csi = draw_linear_channel(HT20, rng, 2, 1)
    capture = read_content(
        2 * build_picoscenes_frame(csi, version=version, frame_version=frame_version)
        + build_picoscenes_frame(csi, centre_mhz=2437)
    )
    np.testing.assert_allclose(
        capture.csi[:1], scale_to_rssi(csi.reshape(1, 2, -1), -50), rtol=1e-4
    )
    assert (capture.centre_hz, capture.dropped) == (2412e6, {"other channel or bandwidth": 1})


def test_5300_antennas_are_sorted_and_unsupported_device_is_rejected(read_content, rng):
    csi = draw_csi(rng, 3, 2, 30)
    capture = read_content(build_picoscenes_frame(csi, device=0x5300, antenna_order=(2, 0, 1)))
    expected = scale_to_rssi(csi[[1, 2, 0]].reshape(1, 6, 30), -50)
    np.testing.assert_allclose(capture.csi, expected, rtol=1e-5)
    with pytest.raises(InputError, match="from a USRP, which is not supported"):
        read_content(build_picoscenes_frame(csi, device=0x1234))


@pytest.mark.parametrize("version", [2, 7])
@pytest.mark.parametrize("subcarriers", [HT20, HT40], ids=["20 MHz", "40 MHz"])
def test_qca9300_links_are_ordered_by_antenna_and_stream(read_content, rng, subcarriers, version):
    csi = draw_csi(rng, 3, 2, len(subcarriers), max_value=512)
    capture = read_content(2 * build_picoscenes_frame(csi, device=0x9300, version=version))
    expected = scale_to_rssi(csi.reshape(1, 6, -1), -50)
    np.testing.assert_allclose(capture.csi, expected.repeat(2, axis=0), rtol=1e-5)
    np.testing.assert_array_equal(capture.subcarriers, subcarriers)
    assert capture.stream_count == 2


@pytest.mark.parametrize("noise", [-127, -92, -85])
def test_5300_level_is_independent_of_noise_field(read_content, rng, noise):
    csi = draw_csi(rng, 1, 1, 30)
    capture = read_content(build_picoscenes_frame(csi, device=0x5300, version=1, noise=noise))
    np.testing.assert_allclose(capture.csi, scale_to_rssi(csi, -50), rtol=1e-5)


@pytest.mark.parametrize("frame_version", [1, 2])
def test_control_frames_are_grouped_by_transmitter(read_content, frame_version):
    mpdus = [
        build_control_frame(RTS, 10),
        build_control_frame(RTS, 10 | 1 << 40),  # The group bit signals a bandwidth.
        build_control_frame(BLOCK_ACK, 10) + bytes(12),
        build_mac_header(10),
        *2 * [build_control_frame(RTS, 11)],
    ]
    capture = read_content(
        b"".join(
            build_picoscenes_frame(FLAT_CSI, mpdus=[mpdu], frame_version=frame_version)
            for mpdu in mpdus
        )
    )
    assert (capture.packets, capture.signal.address) == (4, "00:00:00:00:00:0a")
    assert capture.dropped == {"other transmitter": 2}


@pytest.mark.parametrize("frame_version", [1, 2])
@pytest.mark.parametrize(
    "mpdus",
    [
        [],
        [build_control_frame(CTS)],
        [build_control_frame(CTS) + b"\1" * 20],
        [build_mac_header(0)],
    ],
    ids=["null data packet", "CTS", "padded CTS", "zero address"],
)
def test_frames_without_transmitter_are_not_attributed_to_one(read_content, mpdus, frame_version):
    unaddressed_frames = 5 * build_picoscenes_frame(
        FLAT_CSI, mpdus=mpdus, frame_version=frame_version
    )
    capture = read_content(unaddressed_frames + 3 * build_picoscenes_frame(FLAT_CSI))
    assert (capture.packets, capture.dropped) == (3, {"no transmitter address": 5})
    # One incidental frame does not displace a capture of acknowledgements.
    addressed_signal = capture.signal
    capture = read_content(6 * unaddressed_frames + build_picoscenes_frame(FLAT_CSI))
    assert capture.packets == 30
    mismatches = find_mismatches(capture.signal, addressed_signal)
    assert [mismatch.field for mismatch in mismatches] == ["address"]


def test_subcarrier_offset_separates_subchannels(read_content):
    lower_frame, upper_frame = (
        build_picoscenes_frame(FLAT_CSI, centre_mhz=5190, subcarrier_offset=offset)
        for offset in (-32, 32)
    )
    capture = read_content(3 * lower_frame + 2 * upper_frame)
    assert (capture.packets, capture.centre_hz) == (3, 5180e6)
    assert capture.dropped == {"other channel or bandwidth": 2}


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (build_picoscenes_frame(FLAT_CSI, frame_version=3), "frame version 3"),
        (build_picoscenes_frame(FLAT_CSI, version=8), "CSI segment version 8"),
        (build_picoscenes_frame(FLAT_CSI, basic_version=7), "RxSBasic segment version 7"),
        (
            build_picoscenes_frame(FLAT_CSI).replace(b"Basic\0\4", b"Basic\0\3"),
            "40 bytes in RxSBasic segment version 3",
        ),
        (build_picoscenes_frame(FLAT_CSI, packet_format=5), "packet format 5"),
        (build_picoscenes_frame(LEGACY[None, None] + 0j), "52 subcarriers in packet format 1"),
        (build_picoscenes_frame(FLAT_CSI[..., :52], device=0x9300), "52 subcarriers at 20 MHz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unknown_layout_is_rejected_by_name(read_content, frame, cause):
    with pytest.raises(InputError, match=rf"capture\.dat: .*{cause}"):
        read_content(frame)


def test_public_ax200_level_matches_rssi_from_csiread(shared_directory):
    path = str(shared_directory / "samples/public/picoscenes-ax200.csi")
    csiread_reader = csiread.Picoscenes(path, {"CSI": [56, 2, 2]}, if_report=False)
    csiread_reader.read()
    rssi = csiread_reader.raw["RxSBasic"]["RSSI"]
    level_db = 10 * np.log10(np.mean(np.abs(read_capture(path).csi) ** 2, axis=(1, 2)))
    # The selected transmitter is about 30 dB stronger than the others.
    np.testing.assert_allclose(level_db, rssi[rssi > -50] + 92, atol=1e-3)


@pytest.mark.parametrize(("name", "packet_count"), [("ax200", 700), ("iwl5300", 95)])
def test_public_samples_match_csiread(shared_directory, name, packet_count):
    capture = read_capture(path := str(shared_directory / f"samples/public/picoscenes-{name}.csi"))
    csiread_reader = csiread.Picoscenes(path, {"CSI": [56, 2, 2]}, if_report=False)
    csiread_reader.read()
    assert capture.packets == packet_count
    assert capture.packets + capture.dropped.total() == len(csiread_reader.raw)
    if name == "ax200":
        # csiread reads the real part first, whereas PicoScenes writes the imaginary part first.
        # Only its subcarriers below the first pilot have the correct index on every link.
        actual = capture.csi[0, :, :5]
        expected = 1j * csiread_reader.raw["CSI"]["CSI"][0, :5, :, 0].T.conj()
    else:
        headers = csiread_reader.raw["CSI"]["Info"].tolist()
        row_index = next(i for i, header in enumerate(headers) if header[8:] == (1, 2, 0, 1, 18))
        # The chains are on antennas C and A. csiread keeps that order, and indoorlab sorts them.
        actual = capture.csi[0]
        expected = csiread_reader.raw["CSI"]["CSI"][row_index, :30, ::-1, 0].T
    np.testing.assert_allclose(
        actual / abs(actual[0, 0]), expected / abs(expected[0, 0]), rtol=1e-5
    )
