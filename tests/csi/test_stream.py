"""A live ESP32 or Nexmon stream gives the rows of the finished file, however it is divided."""

import io
import sys
from pathlib import Path

import numpy as np
import pytest

from indoorlab.cli.capture_stream import predict_stdin, validate_capture_stream_outputs
from indoorlab.cli.outputs import PREDICTIONS
from indoorlab.core.errors import InputError
from indoorlab.core.overwrite_guard import OutputFile
from indoorlab.csi.inference.outlier_detection import OutlierDetector
from indoorlab.csi.predict import predict_rows
from indoorlab.csi.stream import Position, StreamingLocator
from tests.helpers import capture_builders as builders
from tests.helpers.csi_surveys import load_dataset, write_survey
from tests.helpers.model_fitting import fit_model

POINT_COUNT, PACKET_COUNT = 3, 20


def draw_spectra(point, seed, link_count=1):
    """Return integer CSI of shape (packets, links, 64 bins) for the channel of `point`."""
    taps = builders.draw_csi(np.random.default_rng(point), link_count, 3, max_value=25)
    noise = builders.draw_csi(
        np.random.default_rng(seed), PACKET_COUNT, link_count, 64, max_value=3
    )
    active_mask = np.isin(np.arange(64), builders.LEGACY % 64)
    return (np.fft.fft(taps, 64).round() + noise) * active_mask


def build_esp32_rows(points, seed=0, source=1, rssi=-60):
    return [
        builders.build_esp_csi_row(
            builders.interleave_esp_values(spectrum[0]), source=source, rssi=rssi
        )
        for point in points
        for spectrum in draw_spectra(point + 10 * source, seed)
    ]


def build_esp32_log(points, seed=0):
    """Return a log with boot messages, another sender's packets, and no final line ending."""
    rows = build_esp32_rows(points, seed)
    rows.insert(5, build_esp32_rows([0], source=2)[0])
    return "".join(["boot: ESP-IDF\r\n", builders.ESP_CSI_HEADER, *rows]).rstrip().encode()


def build_nexmon_frames(points, seed, link_count):
    spectra = np.vstack([draw_spectra(point, seed, link_count) for point in points])
    return [
        builders.build_nexmon_frame(builders.encode_int16(spectrum), link=link, rssi=-50)
        for packet in spectra
        for link, spectrum in enumerate(packet)
    ]


BUILDERS = {
    "esp32": build_esp32_log,
    "esp32-utf16": lambda *args: build_esp32_log(*args).decode().encode("utf-16"),
    "pcap": lambda *args: builders.build_pcap(build_nexmon_frames(*args, 1)),
    "pcap-3-links": lambda *args: builders.build_pcap(build_nexmon_frames(*args, 3)),
    "pcapng-2-links": lambda *args: builders.build_pcapng(build_nexmon_frames(*args, 2)),
}


def fit_on_captures(directory, builders_by_transmitter, model_name="knn"):
    lines = ["file,x_m,y_m,transmitter"]
    for point in range(POINT_COUNT):
        for name, build_capture in builders_by_transmitter.items():
            (directory / f"{name}{point}").write_bytes(build_capture([point], point))
            lines.append(f"{name}{point},{3 * point},0,{name}")
    (directory / "sheet.csv").write_text("\n".join(lines))
    dataset, _ = load_dataset(directory / "sheet.csv")
    locator = fit_model(model_name, dataset.train, dataset.validation, epochs=1)
    locator.outlier_detector = OutlierDetector.from_survey(dataset.train)
    return locator


@pytest.fixture(scope="module")
def esp32_locator(tmp_path_factory):
    return fit_on_captures(tmp_path_factory.mktemp("survey"), {"ap": build_esp32_log})


def stream_chunks(locator, content, chunk_size):
    follower = StreamingLocator(locator)
    chunks = (content[start : start + chunk_size] for start in range(0, len(content), chunk_size))
    return [position for chunk in chunks for position in follower.feed(chunk)] + follower.finish()


def predict_file(locator, path, content):
    path.write_bytes(content)
    rows = predict_rows(locator, [path], causal=True)
    return [Position(*(row[name] for name in Position._fields)) for row in rows]


@pytest.mark.parametrize("format_name", BUILDERS)
def test_stream_matches_the_file_and_follows_the_device(tmp_path, format_name):
    locator = fit_on_captures(tmp_path, {"ap": BUILDERS[format_name]})
    content = BUILDERS[format_name]([0, 2], 9)
    expected = predict_file(locator, tmp_path / "walk", content)
    assert [position.packet for position in expected] == list(range(2 * PACKET_COUNT))
    assert [expected[PACKET_COUNT - 1].x_m, expected[-1].x_m] == pytest.approx([0, 6], abs=0.3)
    for chunk_size in (171, len(content)):
        assert stream_chunks(locator, content, chunk_size) == expected


@pytest.mark.parametrize("packet_count", [2, 8])
def test_model_with_a_window_has_the_rows_of_the_file(tmp_path, packet_count):
    locator = fit_on_captures(tmp_path, {"ap": build_esp32_log}, "confi")
    content = "".join(build_esp32_rows([1])[:packet_count]).encode()
    expected = predict_file(locator, tmp_path / "walk", content)
    plain_rows = predict_rows(locator, [tmp_path / "walk"], per_packet=True)
    assert [position.packet for position in expected] == [row["packet"] for row in plain_rows]
    np.testing.assert_allclose(stream_chunks(locator, content, 300), expected, atol=2e-3)


def test_each_line_is_answered_at_once(esp32_locator):
    follower = StreamingLocator(esp32_locator)
    assert [len(follower.feed(row)) for row in build_esp32_rows([1])] == [1] * PACKET_COUNT


def test_transmitters_of_one_stream_are_paired_by_address(tmp_path):
    def build_log(source):
        return lambda points, seed: "".join(build_esp32_rows(points, seed, source)).encode()

    locator = fit_on_captures(tmp_path, {"a": build_log(1), "b": build_log(2)})
    row_pairs = zip(build_esp32_rows([2], 9, 2), build_esp32_rows([2], 9, 1), strict=True)
    positions = stream_chunks(locator, "".join(map("".join, row_pairs)).encode(), 500)
    assert [position.x_m for position in positions] == [6] * PACKET_COUNT


def test_transmitters_without_addresses_cannot_be_streamed(tmp_path):
    dataset, _ = load_dataset(write_survey(tmp_path, [(0, 0), (1, 0)], transmitters=(0, 1)))
    with pytest.raises(InputError, match="no distinct addresses"):
        StreamingLocator(fit_model("knn", dataset.train, dataset.validation))


def test_out_of_distribution_packets_are_marked_with_a_wide_radius(esp32_locator):
    with pytest.warns(UserWarning, match="out of distribution from packet 0 .signal level"):
        positions = StreamingLocator(esp32_locator).feed("".join(build_esp32_rows([1], rssi=-90)))
    assert all(position.out_of_distribution and position.radius_90_m > 6 for position in positions)


def test_stream_of_another_transmitter_warns_and_fails(esp32_locator):
    follower = StreamingLocator(esp32_locator)
    message = "has transmitter aa:bb:cc:00:00:02, but the model takes transmitter aa:bb:cc:00:00:01"
    with pytest.warns(UserWarning, match=message):
        assert follower.feed("".join(build_esp32_rows([0], source=2)) * 10) == []
    with pytest.raises(InputError, match=message):
        follower.finish()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"hello\n", "not an ESP32 log or a Nexmon pcap"),
        (builders.ESP_CSI_HEADER.encode(), "no usable CSI packets"),
        (builders.build_pcap([]) + b"\xff" * 40, "damaged at byte 24"),
    ],
)
def test_invalid_stream_names_the_cause(esp32_locator, content, message):
    with pytest.raises(InputError, match=f"stream: {message}"):
        stream_chunks(esp32_locator, content, 10)


def test_stdin_rows_are_printed_and_saved(esp32_locator, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(build_esp32_log([1]))))
    predict_stdin(esp32_locator, OutputFile(tmp_path / "rows.csv", PREDICTIONS))
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "file,x_m,y_m,radius_90_m,packet,out_of_distribution"
    assert len(lines) == 1 + PACKET_COUNT and lines[-1].startswith("stdin,3.0,0.0,")
    assert (tmp_path / "rows.csv").read_text().splitlines() == lines


def test_piped_capture_is_not_overwritten(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_bytes(build_esp32_log([1]))
    with pytest.raises(InputError, match=r"log\.csv: is a capture"):
        validate_capture_stream_outputs(OutputFile(Path("log.csv"), PREDICTIONS, force=True))
