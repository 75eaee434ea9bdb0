"""Tests that models of format version 1 read captures with the readers' version 1 behaviour.

Running this module with release 0.1.0 installed generates tests/data/version_1_readers.
"""

import io
import json
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

import indoorlab
from tests.helpers.capture_builders import (
    ESP_C6_HEADER,
    HT40,
    LEGACY,
    build_atheros_record,
    build_esp_c6_row,
    build_esp_csi_row,
    build_esp_tool_row,
    build_intel_record,
    build_nexmon_frame,
    build_pcap,
    build_spectrum,
    encode_int16,
    interleave_esp_values,
)
from tests.helpers.paths import TEST_DATA_DIRECTORY

MODELS_DIRECTORY = TEST_DATA_DIRECTORY / "version_1_readers"
PREDICTION_COLUMNS = ["x_m", "y_m", "radius_90_m"]


def encode_nexmon_bins(bins):
    return build_nexmon_frame(encode_int16(np.fft.ifftshift(bins)), rssi=-50)


def encode_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def encode_rows(rows):
    return "".join(rows).encode()


# Each case is the shape of one packet and a function that encodes packets as a capture file.
CASES = {
    "atheros-links-rssi-and-channels": (
        (56, 3, 2),
        lambda csi: b"".join(
            build_atheros_record(
                packet, rssi=128 if i == 3 else 40, centre_mhz=2412 if i == 5 else 2437
            )
            for i, packet in enumerate(csi)
        ),
    ),
    "intel-no-permutation": (
        (30, 3, 1),
        lambda csi: b"".join(
            build_intel_record(packet, (0, 0, 0) if i % 3 else (1, 0, 2))
            for i, packet in enumerate([*csi] * 3)
        ),
    ),
    "nexmon-status-words": (
        (114,),
        lambda csi: build_pcap(
            [
                encode_nexmon_bins(build_spectrum(128, HT40, packet * np.where(HT40 == 2, 9, 1)))
                for packet in csi
            ]
        ),
    ),
    "nexmon-20-in-40": (
        (52,),
        lambda csi: build_pcap(
            [encode_nexmon_bins(build_spectrum(128, LEGACY - 32, packet)) for packet in csi]
        ),
    ),
    "nexmon-snapshot-length": (
        (114,),
        lambda csi: build_pcap(
            [encode_nexmon_bins(build_spectrum(128, HT40, packet)) for packet in csi], snaplen=512
        ),
    ),
    "esp32-c6": (
        (114,),
        lambda csi: encode_rows(
            [
                ESP_C6_HEADER,
                *(
                    build_esp_c6_row(interleave_esp_values(build_spectrum(128, HT40, packet)))
                    for packet in csi
                ),
            ]
        ),
    ),
    "esp32-order-against-its-nulls": (
        (52,),
        lambda csi: encode_rows(
            build_esp_csi_row(interleave_esp_values(build_spectrum(64, LEGACY, packet)))
            for packet in csi
        ),
    ),
    "esp32-amplitudes": (
        (52,),
        lambda csi: encode_rows(
            build_esp_tool_row(
                2 * abs(build_spectrum(64, LEGACY, packet, True)).astype(int).tolist(), 256
            )
            for packet in csi
        ),
    ),
    "array-links-last": ((30, 9), lambda csi: encode_npy(np.vstack([csi, csi + 1]))),
}


def write_case_survey(directory, case):
    """Write a three-point survey and a capture that mixes its channels. Return both paths."""
    (shape, encode_capture), rng = CASES[case], np.random.RandomState(0)

    def draw_values(*size, max_value):
        return rng.randint(-max_value, max_value, size) + 1j * rng.randint(
            -max_value, max_value, size
        )

    channels = draw_values(3, *shape, max_value=40)
    for index, channel in enumerate(channels):
        (directory / f"p{index}").write_bytes(
            encode_capture(channel + draw_values(12, *shape, max_value=50))
        )
    (directory / "sheet.csv").write_text("file,x_m,y_m\np0,0,0\np1,2,0\np2,0,3\n")
    blended_channels = np.tensordot(rng.dirichlet([3, 3, 3], 12), channels, 1).round()
    (directory / "later").write_bytes(
        encode_capture(blended_channels + draw_values(12, *shape, max_value=30))
    )
    return directory / "sheet.csv", directory / "later"


def predict_rows(model, capture_path):
    tables = (
        indoorlab.predict(model, capture_path, per_packet=per_packet)
        for per_packet in (False, True)
    )
    return [row for table in tables for row in table[PREDICTION_COLUMNS].to_numpy().tolist()]


@pytest.mark.parametrize("case", CASES)
def test_version_1_model_reproduces_recorded_predictions(tmp_path, case):
    expected = json.loads((MODELS_DIRECTORY / "predictions.json").read_text())[case]
    capture_path = write_case_survey(tmp_path, case)[1]
    model = indoorlab.load(MODELS_DIRECTORY / f"{case}.model")
    model.save(tmp_path / "resaved.model")
    for model_or_path in (model, tmp_path / "resaved.model"):
        np.testing.assert_allclose(predict_rows(model_or_path, capture_path), expected, atol=2e-3)

    # Disabling the migration must change the predictions.
    model.model.layout = replace(model.model.layout, first_release=False)
    with pytest.raises((indoorlab.InputError, AssertionError)):
        np.testing.assert_allclose(predict_rows(model, capture_path), expected, atol=2e-3)


if __name__ == "__main__":
    predictions = {}
    for name in CASES:
        with TemporaryDirectory() as directory:
            sheet_path, capture_path = write_case_survey(Path(directory), name)
            indoorlab.train(sheet_path, "knn", trials=0, packets=4).save(
                MODELS_DIRECTORY / f"{name}.model"
            )
            predictions[name] = predict_rows(MODELS_DIRECTORY / f"{name}.model", capture_path)
    (MODELS_DIRECTORY / "predictions.json").write_text(json.dumps(predictions) + "\n")
