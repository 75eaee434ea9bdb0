"""Tests that a model of format version 2 receives captures as release 0.2.0 read them."""

import numpy as np
import pytest

import indoorlab
from indoorlab import ReadOptions, read_capture
from tests.helpers.capture_builders import (
    HT40,
    LEGACY,
    NEXMON_GAIN_HEADER,
    build_control_frame,
    build_esp_csi_row,
    build_feitcsi_record,
    build_nexmon_frame,
    build_pcap,
    build_picoscenes_frame,
    build_spectrum,
    draw_csi,
    encode_int16,
    interleave_esp_values,
)
from tests.helpers.paths import SAVED_MODELS_DIRECTORY
from tests.helpers.reader_checks import scale_to_rssi

FLAT_CSI = np.full((2, 1, 56), 3 + 4j)
FLAT_PACKET = FLAT_CSI.reshape(1, 2, 56)
RANDOM_BINS = draw_csi(np.random.default_rng(0), 64)
NOISY_HT40_BINS = build_spectrum(128, HT40, fft_order=True) + 1
GAIN_PAYLOAD = NEXMON_GAIN_HEADER + encode_int16(RANDOM_BINS)

# Each value is a file's content and the CSI that 0.2.0 returns for it.
CASES = {
    "PicoScenes RSSI of the second chain": (
        build_picoscenes_frame(FLAT_CSI, -50),
        scale_to_rssi(FLAT_PACKET, -54),
    ),
    "PicoScenes unmeasured noise": (
        build_picoscenes_frame(FLAT_CSI[..., :30], -50, version=2, device=0x5300, noise=-127),
        scale_to_rssi(FLAT_PACKET[..., :30], -85),
    ),
    "PicoScenes merged transmitters and subchannels": (
        b"".join(
            build_picoscenes_frame(
                FLAT_CSI,
                version=2,
                mpdus=[build_control_frame(11, source)],
                subcarrier_offset=offset,
            )
            for source, offset in [(1, -32), (2, 32)]
        ),
        scale_to_rssi(FLAT_PACKET.repeat(2, axis=0), -50),
    ),
    "FeitCSI common gain": (
        build_feitcsi_record(FLAT_CSI, (-40, -60)),
        scale_to_rssi(FLAT_PACKET, 10 * np.log10((1e-4 + 1e-6) / 2)),
    ),
    "ESP32 HT field as legacy field": (
        build_esp_csi_row(interleave_esp_values(NOISY_HT40_BINS), secondary_channel=2).encode(),
        scale_to_rssi(NOISY_HT40_BINS[None, None, LEGACY + 32], -60),
    ),
    "Nexmon gain header as bins": (
        build_pcap([build_nexmon_frame(GAIN_PAYLOAD)]),
        (np.frombuffer(GAIN_PAYLOAD, "<i2").reshape(-1, 2) @ [1, 1j])[None, None, LEGACY % 64],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_options_of_version_2_model_reproduce_its_readers(tmp_path, case):
    content, expected = CASES[case]
    (tmp_path / "capture").write_bytes(content)
    indoorlab.load(SAVED_MODELS_DIRECTORY / "v2-knn.model").save(tmp_path / "again.model")
    options = indoorlab.load(tmp_path / "again.model").options
    np.testing.assert_allclose(read_capture(tmp_path / "capture", options).csi, expected, rtol=1e-5)


def test_new_options_select_current_readers_after_serialization():
    assert not ReadOptions.from_dict(ReadOptions().to_dict()).second_release


@pytest.mark.filterwarnings("ignore:holding out reference points")
@pytest.mark.parametrize(("second_release", "subcarrier_count"), [(False, 114), (True, 52)])
def test_prediction_uses_readers_of_training(tmp_path, second_release, subcarrier_count):
    rng = np.random.default_rng(0)
    for index, channel in enumerate(draw_csi(rng, 3, 114)):
        packets = channel + draw_csi(rng, 12, 114, max_value=5)
        rows = (interleave_esp_values(build_spectrum(128, HT40, csi, True) + 1) for csi in packets)
        (tmp_path / f"p{index}").write_text(
            "".join(build_esp_csi_row(values, secondary_channel=2) for values in rows)
        )
    sheet_path = tmp_path / "sheet.csv"
    sheet_path.write_text("file,x_m,y_m\np0,0,0\np1,2,0\np2,0,3\n")
    model = indoorlab.train(sheet_path, "knn", trials=0, packets=4, second_release=second_release)
    assert model.model.layout.subcarrier_count == subcarrier_count
    model.save(tmp_path / "a.model")
    assert len(indoorlab.predict(tmp_path / "a.model", sheet_path)) == 3
