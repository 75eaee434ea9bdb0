"""Tests the ESP32 reader."""

import csiread
import numpy as np
import pytest

from indoorlab import InputError, read_capture
from tests.helpers.capture_builders import (
    ESP_C6_HEADER,
    ESP_CSI_HEADER,
    HT20,
    HT40,
    LEGACY,
    VHT80,
    build_esp_c6_row,
    build_esp_csi_row,
    build_esp_radar_row,
    build_esp_tool_row,
    build_spectrum,
    draw_csi,
    interleave_esp_values,
    pack_esp_12_bit_values,
)
from tests.helpers.reader_checks import (
    assert_proportional,
    assert_subcarrier_order,
    drop_first_column,
    scale_to_rssi,
)

FFT_ROW = interleave_esp_values(build_spectrum(64, LEGACY, fft_order=True))
PAIRED_ROW = interleave_esp_values(build_spectrum(64, LEGACY))


@pytest.mark.parametrize("header", ["", ESP_C6_HEADER, ESP_CSI_HEADER])
@pytest.mark.parametrize("fft_order", [False, True])
@pytest.mark.parametrize(
    ("bin_count", "subcarriers"),
    [(53, LEGACY), (57, HT20), (64, HT20), (117, HT40), (128, HT40), (245, VHT80), (256, VHT80)],
)
def test_c5_and_c6_subcarriers_are_decoded_in_order(
    read_content, header, fft_order, bin_count, subcarriers
):
    row = build_esp_c6_row(
        interleave_esp_values(build_spectrum(bin_count, subcarriers, fft_order=fft_order))
    )
    assert_subcarrier_order(read_content(header + 3 * row), 3, subcarriers)


def test_wifi_6_row_without_null_subcarriers_is_rejected(read_content):
    with pytest.raises(InputError, match="490 values in no known order"):
        read_content(build_esp_c6_row([5] * 490))


def test_invalid_first_word_drops_its_subcarriers_on_c5(read_content):
    values = [9] * 4 + interleave_esp_values(build_spectrum(117, HT40))[4:]
    assert_subcarrier_order(read_content(build_esp_c6_row(values, first_word=1)), 1, HT40[2:])


EVEN_SUBCARRIERS = LEGACY[LEGACY % 2 == 0]
# Two paths. The components change sign several times.
MULTIPATH_CSI = np.round(
    300 * np.exp(0.15j * EVEN_SUBCARRIERS) + 90 * np.exp(-0.2j * EVEN_SUBCARRIERS)
)


@pytest.mark.parametrize(
    "encode_values",
    [
        pack_esp_12_bit_values,
        lambda csi: [value % 256 for value in pack_esp_12_bit_values(csi)],
        interleave_esp_values,
    ],
    ids=["signed bytes", "unsigned bytes", "unpacked"],
)
def test_12_bit_rows_are_decoded(read_content, rng, encode_values):
    csi = np.array(
        [
            10 * EVEN_SUBCARRIERS + 400j,
            MULTIPATH_CSI,
            np.full(26, 200 + 200j),
            draw_csi(rng, 26, max_value=2048),
        ]
    )
    capture = read_content("".join(build_esp_c6_row(encode_values(packet)) for packet in csi))
    np.testing.assert_array_equal(capture.subcarriers, EVEN_SUBCARRIERS)
    np.testing.assert_allclose(capture.csi, scale_to_rssi(csi[:, None], -52), rtol=1e-5)


def test_invalid_first_word_drops_one_12_bit_subcarrier(read_content):
    values = [-99] * 4 + pack_esp_12_bit_values(10 * EVEN_SUBCARRIERS + 400j)[4:]
    capture = read_content(build_esp_c6_row(values, first_word=1))
    assert_subcarrier_order(capture, 1, EVEN_SUBCARRIERS[1:])


@pytest.mark.parametrize("gain", [0.5, 0.7, 0.9, 1.1, 2])
def test_12_bit_row_with_scaled_bytes_is_rejected(read_content, gain):
    values = [int(gain * value) for value in pack_esp_12_bit_values(MULTIPATH_CSI)]
    with pytest.raises(InputError, match=r"neither 8-bit nor 12-bit .* gain compensation"):
        read_content(build_esp_c6_row(values))


def test_weak_8_bit_row_is_not_decoded_as_12_bit(read_content):
    values = interleave_esp_values(build_spectrum(53, LEGACY, 7 + 9j))
    assert_proportional(read_content(build_esp_c6_row(values)).csi, np.full((1, 1, 52), 7 + 9j))


def build_noisy_field(bin_count, subcarriers, fft_order):
    spectrum = build_spectrum(bin_count, subcarriers, fft_order=fft_order)
    return interleave_esp_values(np.where(spectrum == 0, 1 - 2j, spectrum))


@pytest.mark.parametrize(("bin_count", "field_count"), [(128, 1), (121, 1), (121, 2)])
def test_40_mhz_row_without_legacy_field_gives_ht_field(read_content, bin_count, field_count):
    values = field_count * build_noisy_field(bin_count, HT40, fft_order=True)
    assert_subcarrier_order(read_content(build_esp_csi_row(values, secondary_channel=2)), 1, HT40)
    assert_subcarrier_order(read_content(f'rssi,data\n-52,"{values}"\n'), 1, HT40)


def test_two_20_mhz_fields_are_not_decoded_as_one_40_mhz_field(read_content):
    values = build_noisy_field(64, LEGACY, False) + build_noisy_field(64, HT20, False)
    assert_subcarrier_order(read_content(build_esp_csi_row(values, secondary_channel=2)), 1, LEGACY)


def test_first_half_of_40_mhz_ht_field_is_rejected(read_content):
    values = build_noisy_field(128, HT40, fft_order=True)[:128]
    with pytest.raises(InputError, match="128 values in no known order"):
        read_content(build_esp_csi_row(values, secondary_channel=2))


LOG_VARIANTS = {
    "few columns": "type,mac,rssi,channel,len,first_word,data\n"
    + 3 * f'CSI_DATA,02:00:00:00:00:01,-52,6,128,0,"{PAIRED_ROW}"\n',
    "reordered": ",data,rssi,first_word\n" + 3 * f'0,"{PAIRED_ROW}",-52.0,0\n',
    "no type": drop_first_column(ESP_CSI_HEADER + 3 * build_esp_csi_row(FFT_ROW)),
    "no brackets": ESP_CSI_HEADER
    + 3 * build_esp_csi_row(FFT_ROW).replace("[", "").replace("]", ""),
    "semicolons": "rssi;first_word;data\n" + 3 * f"-52;0;{str(FFT_ROW)[1:-1]}\n",
    "base64": 3 * build_esp_radar_row(interleave_esp_values(LEGACY + 40j)),
    "unsigned": 3 * build_esp_csi_row([value % 256 for value in FFT_ROW]),
    "timestamped": 3 * ("[12:00:01] " + build_esp_csi_row(FFT_ROW)),
    "utf-16": (ESP_CSI_HEADER + 3 * build_esp_csi_row(FFT_ROW)).encode("utf-16"),
}


@pytest.mark.parametrize("variant", LOG_VARIANTS)
def test_log_variants_are_read_without_dropped_rows(read_content, variant):
    capture = read_content(LOG_VARIANTS[variant])
    assert_subcarrier_order(capture, 3, LEGACY)
    assert not capture.dropped


@pytest.mark.parametrize("value_count", [64, 128])
def test_amplitude_rows_are_not_parsed_as_complex_pairs(read_content, value_count):
    amplitudes = build_spectrum(64, LEGACY, LEGACY + 50, fft_order=True).real.astype(int).tolist()
    capture = read_content(build_esp_tool_row((2 * amplitudes)[:value_count], declared_length=256))
    np.testing.assert_allclose(
        capture.csi, scale_to_rssi(LEGACY[None, None] + 50.0, -60), rtol=1e-5
    )


def test_value_pairs_first_word_flag_and_invalid_rows_are_handled(read_content):
    values = [99] * 4 + [3, 4] * 62
    text = (
        "ets Jun 8 2016 boot\n"
        + build_esp_tool_row(values, 384)
        + build_esp_tool_row(values)[:200]
        + "\n"
    )
    capture = read_content(text + build_esp_tool_row(values))
    assert capture.dropped == {"not a CSI row": 1, "cut short": 1}
    assert_proportional(capture.csi, np.full((2, 1, 51), 4 + 3j))
    assert_proportional(
        read_content(build_esp_csi_row(values, first_word=1)).csi, np.full((1, 1, 51), 4 + 3j)
    )
    assert read_content(build_esp_csi_row(values, first_word=0)).csi.shape == (1, 1, 52)


def test_boot_output_is_not_detected_as_intel_log(read_content):
    capture = read_content(b"\r\n\xff\xbb\x01\n" + build_esp_csi_row(range(128)).encode())
    assert capture.format == "esp32"


def test_half_of_40_mhz_channel_is_read_in_frequency_order(read_content):
    values = [part for index in range(64) for part in (0, index)]
    assert_proportional(
        read_content(build_esp_csi_row(values, secondary_channel=1)).csi, np.r_[6:32, 33:59][None]
    )


def test_public_sample_matches_csiread(shared_directory, tmp_path):
    path = shared_directory / "samples/public/esp32.csv"
    (tmp_path / "rows.csv").write_text(path.read_text().split("\n", 1)[1])
    csiread_reader = csiread.ESP32(str(tmp_path / "rows.csv"), if_report=False, csi_only=True)
    csiread_reader.read()
    assert len(csiread_reader.csi) == 60
    assert_proportional(read_capture(path).csi, csiread_reader.csi[:, np.r_[-26:0, 2:27]])
