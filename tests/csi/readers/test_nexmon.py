"""Tests the Nexmon reader."""

import csiread
import numpy as np
import pytest

from indoorlab import InputError, read_capture
from tests.helpers.capture_builders import (
    HT40,
    LEGACY,
    NEXMON_GAIN_HEADER,
    VHT80,
    build_nexmon_frame,
    build_pcap,
    build_pcapng,
    build_spectrum,
    draw_csi,
    encode_int16,
    mirror_subcarriers,
)
from tests.helpers.reader_checks import (
    assert_proportional,
    assert_subcarrier_order,
    encode_nexmon_bins,
    scale_to_rssi,
)


@pytest.mark.parametrize(("bin_count", "subcarriers"), [(128, HT40), (256, VHT80)])
def test_status_words_are_replaced_before_scaling(read_content, bin_count, subcarriers):
    values = build_spectrum(bin_count, subcarriers)
    values[bin_count // 2 : bin_count // 2 + 3] = [14373, -14848 - 32640j, 1152]
    np.testing.assert_allclose(
        read_content(build_pcap([encode_nexmon_bins(values)])).csi,
        scale_to_rssi(subcarriers[None, None] + 40j, -52),
        rtol=1e-5,
    )


@pytest.mark.parametrize("max_noise", [3, 150])
@pytest.mark.parametrize(
    ("bin_count", "subcarriers", "centre_bin"),
    [(256, LEGACY, -96), (256, LEGACY, 32), (256, HT40, 64), (128, LEGACY, 32)],
)
def test_narrowband_frames_are_extracted_from_wide_channel(
    read_content, rng, bin_count, subcarriers, centre_bin, max_noise
):
    values = draw_csi(rng, bin_count, max_value=max_noise)
    values[subcarriers + centre_bin + bin_count // 2] = 20 * (subcarriers + 40j)
    capture = read_content(build_pcap(3 * [encode_nexmon_bins(values)]))
    assert_subcarrier_order(capture, 3, subcarriers)
    assert capture.centre_hz == 5240e6 + centre_bin * 312_500


def test_faded_half_band_is_not_treated_as_empty(read_content):
    faded_csi = (HT40 + 40j) * np.where(HT40 < 0, 1, 10)
    frame = encode_nexmon_bins(build_spectrum(128, HT40, faded_csi))
    assert_subcarrier_order(read_content(build_pcap([frame])), 1, HT40)


def test_beacon_among_wideband_frames_is_dropped(read_content):
    wideband_frame = encode_nexmon_bins(build_spectrum(256, VHT80))
    beacon_frame = encode_nexmon_bins(build_spectrum(256, LEGACY - 96))
    capture = read_content(build_pcap([wideband_frame, beacon_frame, *2 * [wideband_frame]]))
    assert_subcarrier_order(capture, 3, VHT80)
    assert capture.dropped == {"other channel or bandwidth": 1}


def test_frames_truncated_by_snapshot_length_are_rejected(read_content):
    with pytest.raises(InputError, match="3 cut short by the snapshot length"):
        read_content(build_pcap(3 * [encode_nexmon_bins(build_spectrum(256, VHT80))], snaplen=512))


@pytest.mark.parametrize(
    "build_container", [build_pcap, build_pcapng, lambda frames: build_pcap(frames, ">")]
)
def test_null_bins_are_dropped_and_subcarriers_sorted(read_content, build_container):
    bins = np.fft.fftfreq(64, 1 / 64)
    csi = np.where((abs(bins) > 26) | (bins == 0), 30_000, 100 + bins) + 0j
    frames = [build_nexmon_frame(encode_int16(csi), trailer=bytes(length)) for length in (0, 4)]
    capture = read_content(build_container(frames))
    assert capture.csi.shape == (2, 1, 52)
    np.testing.assert_array_equal(capture.csi[1, 0], 100 + np.r_[-26:0, 1:27])


LEGACY_PAYLOAD = encode_int16(build_spectrum(64, LEGACY, fft_order=True))


@pytest.mark.parametrize("trailer", [b"", bytes(4)])
@pytest.mark.parametrize(("bin_count", "subcarriers"), [(64, LEGACY), (256, VHT80)])
def test_gain_header_is_skipped(read_content, bin_count, subcarriers, trailer):
    payload = encode_int16(build_spectrum(bin_count, subcarriers, fft_order=True))
    frames = [
        build_nexmon_frame(extension + payload, rssi=-52, trailer=trailer)
        for extension in (NEXMON_GAIN_HEADER, b"")
    ]
    assert_subcarrier_order(read_content(build_pcap(frames)), 2, subcarriers)


@pytest.mark.parametrize("excess_bytes", [2, 12, 52, 100])
def test_unknown_excess_is_rejected(read_content, excess_bytes):
    with pytest.raises(InputError, match=f"{excess_bytes} extra bytes, which is no known Nexmon"):
        read_content(build_pcap([build_nexmon_frame(b"\1" * excess_bytes + LEGACY_PAYLOAD)]))


def test_truncated_frame_with_gain_header_is_rejected(read_content):
    frame = build_nexmon_frame(NEXMON_GAIN_HEADER + LEGACY_PAYLOAD)
    with pytest.raises(InputError, match="cut short by the snapshot length"):
        read_content(build_pcap([frame], snaplen=len(frame) - 8))


def test_only_frames_of_different_links_are_merged(read_content):
    def build_frame(level, link, sequence=7):
        return build_nexmon_frame(encode_int16(np.full(64, level + 0j)), sequence, link)

    assert read_content(build_pcap([build_frame(1, 0)] * 5)).csi.shape == (5, 1, 52)
    frames = [build_frame(2, 1), build_frame(1, 0), build_frame(3, 0), build_frame(4, 1)]
    capture = read_content(build_pcap([*frames, build_frame(9, 0, 8)]))
    assert capture.csi[:, :, 0].real.tolist() == [[1, 2], [3, 4]]
    assert capture.dropped == {"other shape": 1}


def test_packed_floats_match_hand_calculation(read_content):
    word = (1 << 22 | 3 << 14) | (4 << 5) | 0b11111  # (-3 + 4j) / 2
    capture = read_content(
        build_pcap([build_nexmon_frame(np.full(64, word, "<u4").tobytes(), chip=0xDEAD)])
    )
    assert capture.csi[0, 0, 0] == -1.5 + 2j


def test_unknown_chip_requires_valid_chip_option(read_content):
    content = build_pcap([build_nexmon_frame(encode_int16(np.full(64, 5 + 0j)), chip=0x1234)])
    assert read_content(content, chip="BCM43455c0").csi[0, 0, 0] == 5
    with pytest.raises(InputError, match="0x1234"):
        read_content(content)
    with pytest.raises(InputError, match="bcm9999"):
        read_content(content, chip="bcm9999")


@pytest.mark.parametrize(
    ("chip", "shape", "occupied_bins"),
    [
        ("43455c0", (566, 1), mirror_subcarriers(2, 58) - 64),
        ("4358", (1, 4), mirror_subcarriers(2, 122)),
        ("4366c0", (293, 1), mirror_subcarriers(1, 26) - 96),
    ],
)
def test_public_samples_match_csiread(shared_directory, chip, shape, occupied_bins):
    path = str(shared_directory / f"samples/public/nexmon-{chip}.pcap")
    csiread_reader = csiread.Nexmon(path, chip, 80, if_report=False)
    csiread_reader.read()
    actual = read_capture(path).csi
    assert actual.shape == (*shape, len(occupied_bins))
    # csiread rounds packed floats to 11 bits.
    assert_proportional(
        actual.reshape(-1, len(occupied_bins)), csiread_reader.csi[:, occupied_bins], 1e-3
    )
