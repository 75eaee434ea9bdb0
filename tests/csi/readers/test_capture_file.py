"""Tests chunked reading and inspection of capture files."""

from dataclasses import replace

import numpy as np
import pytest

from indoorlab import InputError, ReadOptions, inspect
from indoorlab.csi.readers import capture_file
from indoorlab.csi.readers.capture_file import CaptureFile
from indoorlab.csi.readers.selected_packets import SelectedPackets
from tests.helpers.capture_builders import (
    ESP_CSI_HEADER,
    LEGACY,
    build_atheros_record,
    build_esp_csi_row,
    build_feitcsi_record,
    build_intel_record,
    build_pcap,
    build_pcapng,
    build_picoscenes_frame,
    build_spectrum,
    draw_csi,
    interleave_esp_values,
)
from tests.helpers.reader_checks import drop_first_column, encode_nexmon_bins, format_csv


def build_long_files():
    rng = np.random.default_rng(1)
    frames = [encode_nexmon_bins(draw_csi(rng, 64), source=1 + (i % 5 == 0)) for i in range(60)]
    rows = [
        build_esp_csi_row(interleave_esp_values(draw_csi(rng, 64)), rssi=-30 - i) for i in range(60)
    ]
    # The majority shape of the first chunk differs from that of the file.
    stream_counts = [1 + (i < 20) for i in range(60)]
    atheros_records = [build_atheros_record(draw_csi(rng, 56, 2, 1)) for _ in stream_counts]
    feitcsi_records = [build_feitcsi_record(draw_csi(rng, 2, 1, 56)) for _ in stream_counts]
    return {
        "intel": b"".join(
            build_intel_record(draw_csi(rng, 30, 3, stream_count)) for stream_count in stream_counts
        ),
        "atheros": b"\0" + b"".join(atheros_records),
        "pcap": build_pcap(frames) + bytes(9000),
        "pcapng": build_pcapng(frames),
        "feitcsi": b"".join(feitcsi_records)[:-9],
        "picoscenes": b"".join(
            build_picoscenes_frame(draw_csi(rng, 2, 1, 56)) for _ in stream_counts
        ),
        "esp32": drop_first_column(ESP_CSI_HEADER + "".join(rows)).encode(),
        "utf-16": (ESP_CSI_HEADER + "".join(rows)).encode("utf-16"),
        "matrix": format_csv(rng.uniform(size=(60, 30)).round(2)).encode(),
    }


LONG_FILES = build_long_files()


@pytest.mark.parametrize("file_type", LONG_FILES)
def test_chunked_uncached_read_equals_single_read(read_content, tmp_path, monkeypatch, file_type):
    expected = read_content(LONG_FILES[file_type])
    monkeypatch.setattr(capture_file, "CHUNK_BYTES", 4000)
    file = CaptureFile(tmp_path / "capture.dat", ReadOptions(), cache_bytes=0)
    selection = SelectedPackets(file, file.select_dominant_signal(), cache_bytes=0)
    row_indices = np.arange(0, expected.packets, 3)
    assert len(file.chunk_scanners) > 3
    actual = selection.to_capture(row_indices)
    assert replace(actual, csi=0, subcarriers=0) == replace(expected, csi=0, subcarriers=0)
    np.testing.assert_array_equal(selection.read_csi(row_indices), expected.csi[row_indices])


def test_corruption_in_later_chunk_reports_absolute_offset(read_content, monkeypatch):
    monkeypatch.setattr(capture_file, "CHUNK_BYTES", 4000)
    with pytest.raises(InputError, match=f"damaged at byte {len(LONG_FILES['intel']):,},"):
        read_content(LONG_FILES["intel"] + b"\xff" * 99)


def test_inspect_reports_packet_count_and_signal(tmp_path):
    (tmp_path / "a.pcap").write_bytes(
        build_pcap(2500 * [encode_nexmon_bins(build_spectrum(64, LEGACY))])
    )
    summary = inspect(tmp_path / "a.pcap")
    assert (summary["packets"], summary["channel_mhz"]) == (2500, 5240)
    assert summary["transmitter"] == "00:00:00:00:00:01"
