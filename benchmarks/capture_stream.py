"""The time to turn one streamed packet into a position, with `robust` and the causal filter."""

import numpy as np

from benchmarks.timing import Timing, print_timing, time_call
from indoorlab.csi.stream import StreamingLocator
from indoorlab.csi.train import train
from tests.helpers import capture_builders

POINT_COUNT, PACKETS_PER_POINT = 8, 250
STREAMED_PACKET_COUNT, ROUND_COUNT = 256, 5
TARGET_S = 0.002


def _encode_esp32(spectrum):
    values = capture_builders.interleave_esp_values(spectrum)
    return capture_builders.build_esp_csi_row(values).encode()


def _encode_nexmon(spectrum):
    frame = capture_builders.build_nexmon_frame(capture_builders.encode_int16(spectrum), rssi=-50)
    return capture_builders.build_pcap([frame]).removeprefix(capture_builders.build_pcap([]))


# The file header and the packet encoder of each format.
FORMATS = {
    "ESP32": (capture_builders.ESP_CSI_HEADER.encode(), _encode_esp32),
    "Nexmon": (capture_builders.build_pcap([]), _encode_nexmon),
}


def _draw_spectra():
    """Return 64-bin spectra with one random channel a point, (points x packets, bins)."""
    rng = np.random.default_rng(0)
    channels = np.fft.fft(capture_builders.draw_csi(rng, POINT_COUNT, 3, max_value=25), 64).round()
    spectra = channels.repeat(PACKETS_PER_POINT, axis=0)
    spectra += capture_builders.draw_csi(rng, *spectra.shape, max_value=3)
    return spectra * np.isin(np.arange(64), capture_builders.LEGACY % 64)


def _write_point_survey(directory, header, records):
    lines = ["file,x_m,y_m"]
    for point in range(POINT_COUNT):
        point_records = records[point * PACKETS_PER_POINT : (point + 1) * PACKETS_PER_POINT]
        (directory / f"point{point}").write_bytes(header + b"".join(point_records))
        lines.append(f"point{point},{point % 4},{point // 4}")
    (directory / "sheet.csv").write_text("\n".join(lines))


def _write_walking_survey(directory, header, records):
    angles = np.linspace(0, 8 * np.pi, len(records))
    track = np.column_stack([4 * np.cos(angles), 3 * np.sin(1.25 * angles)])
    np.savetxt(directory / "track.csv", track, delimiter=",", header="x,y", comments="")
    (directory / "walk").write_bytes(header + b"".join(records))
    (directory / "sheet.csv").write_text("file,positions\nwalk,track.csv")


def _time_packet(model, header, records):
    """Return the mean time of a packet in the fastest round, including the outlier tests."""
    follower = StreamingLocator(model)
    follower.feed(header)

    def feed_records():
        for record in records:
            (_,) = follower.feed(record)

    timing = min(time_call(feed_records) for _ in range(ROUND_COUNT))
    return Timing(*(seconds / len(records) for seconds in timing))


def benchmark_streamed_packet(directory):
    """Time `feed` on one packet at a time, for each format and each type of survey."""
    surveys = {"points": _write_point_survey, "a walk": _write_walking_survey}
    for format_name, (header, encode_packet) in FORMATS.items():
        records = list(map(encode_packet, _draw_spectra()))
        for survey_name, write_survey in surveys.items():
            write_survey(directory, header, records)
            model = train(directory / "sheet.csv", trials=0, epochs=1, compare=False)
            timing = _time_packet(model, header, records[:STREAMED_PACKET_COUNT])
            name = f"a streamed {format_name} packet, `robust` trained on {survey_name}"
            print_timing(name, timing, 1, "packet", TARGET_S)
