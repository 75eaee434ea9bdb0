"""Tests that batched reads of records and files equal individual reads."""

from collections import Counter

import numpy as np
import pytest

from indoorlab import InputError, ReadOptions, read_capture
from indoorlab.csi.data.loading import ReadSummary, read_survey
from indoorlab.csi.readers.batch import scan_in_batches
from indoorlab.csi.sheets.sheet import Entry, Source
from tests.helpers.capture_builders import (
    ESP_CSI_HEADER,
    LEGACY,
    build_esp_csi_row,
    build_intel_record,
    build_nexmon_frame,
    build_pcap,
    build_picoscenes_frame,
    build_spectrum,
    draw_csi,
    encode_int16,
    interleave_esp_values,
)


def write_logs(directory, contents):
    paths = [directory / f"{index}.log" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    return paths, [Entry((Source(path.name, path, ReadOptions()),)) for path in paths]


def build_intel_log(rng, streams=(2, 2, 1, 2)):
    return b"".join(
        build_intel_record(draw_csi(rng, 30, 3, stream_count)) for stream_count in streams
    )


def build_nexmon_log(rng, **header):
    payloads = (encode_int16(draw_csi(rng, 64)) for _ in range(3))
    return build_pcap([build_nexmon_frame(payload, **header) for payload in payloads])


@pytest.mark.parametrize("build_log", [build_intel_log, build_nexmon_log])
def test_batch_read_equals_individual_reads(tmp_path, build_log):
    rng = np.random.default_rng(0)
    paths, entries = write_logs(tmp_path, [build_log(rng), build_log(rng)[:-5], build_log(rng)])
    assert all(scan_in_batches(paths, ReadOptions()))
    for path, recording in zip(paths, read_survey(entries, ReadSummary()), strict=True):
        single_capture = read_capture(path)
        np.testing.assert_array_equal(
            recording.read_packets(np.arange(len(recording))).csi, single_capture.csi
        )
        assert recording.dropped == single_capture.dropped


@pytest.mark.parametrize("header", [{"chip": 0x6A}, {"rssi": -50}])
def test_batch_read_detects_each_files_signal_independently(tmp_path, header):
    rng = np.random.default_rng(0)
    logs = [build_nexmon_log(rng), build_nexmon_log(rng), build_nexmon_log(rng, **header)]
    with pytest.raises(InputError, match=r"2\.log: has CSI from"):
        list(read_survey(write_logs(tmp_path, logs)[1], ReadSummary()))


def test_esp32_bulk_parser_validates_every_row(tmp_path):
    bins = draw_csi(np.random.default_rng(0), 60, 52, max_value=120)
    values = [interleave_esp_values(build_spectrum(64, LEGACY, packet, True)) for packet in bins]
    rows = [build_esp_csi_row(packet, rssi=-40 - i) for i, packet in enumerate(values)]
    rows[10] = build_esp_csi_row(values[10], source=2)
    rows[20] = build_esp_csi_row(values[20], rssi=-400)
    rows[30] = build_esp_csi_row(["1-2", *values[30][1:]])
    rows[40] = build_esp_csi_row(["", *values[40][1:]])
    (tmp_path / "log.csv").write_text(ESP_CSI_HEADER + "".join(rows))

    capture = read_capture(tmp_path / "log.csv")
    valid_indices = np.delete(np.arange(60), [10, 20, 30, 40])
    gain = 10 ** ((92 - 40 - valid_indices) / 20) / np.sqrt(
        (np.abs(bins[valid_indices]) ** 2).mean(axis=1)
    )
    np.testing.assert_allclose(capture.csi[:, 0], bins[valid_indices] * gain[:, None], rtol=1e-5)
    assert capture.dropped == Counter({"malformed row": 3, "other transmitter": 1})


def test_picoscenes_bulk_read_keeps_rssi_antennas_and_order_of_frames(tmp_path):
    rng = np.random.default_rng(0)
    frames = [
        build_picoscenes_frame(
            draw_csi(rng, 3, 1, 30), -40 - i, device=0x5300, antenna_order=antenna_order
        )
        for i, antenna_order in enumerate([(0, 1, 2), (2, 0, 1)] * 3)
    ]
    *frame_paths, combined_path = write_logs(tmp_path, [*frames, b"".join(frames)])[0]
    expected = np.concatenate([read_capture(path).csi for path in frame_paths])
    np.testing.assert_array_equal(read_capture(combined_path).csi, expected)
