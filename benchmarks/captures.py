"""Times of reading capture files as scaled amplitudes, against csiread or CSIKit plus numpy.

Each baseline is given the packet shape in advance, and is checked to return the same values.
"""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import csiread
import numpy as np

from benchmarks.timing import compare_timings
from indoorlab import read_capture
from indoorlab.csi.data.loading import ReadSummary, read_survey
from indoorlab.csi.sheets.sheet import read_sheet
from tests.helpers import capture_builders

DISTINCT_PACKET_COUNT = 100  # the length of a small capture; a large file repeats these packets
LEGACY_SUBCARRIERS = np.r_[-26:0, 1:27]
HT20_PILOT_INDICES = [7, 21, 34, 48]
NOISE_DBM = -92


class CaptureFormat(NamedTuple):
    """A capture file format, with its generator and baseline reader."""

    name: str
    build_record: Callable  # takes a function that draws random CSI of a given shape
    read_baseline: Callable  # takes a path, and returns (packets, links, subcarriers)
    large_packet_count: int
    library: str = "csiread"
    build_file: Callable = b"".join


def _scale_to_level(csi, level_db):
    """Return the amplitudes of `csi`, scaled so that each packet's RMS is `level_db`."""
    amplitude = np.abs(csi).astype(np.float32).reshape(len(csi), -1, csi.shape[-1])
    gain = 10 ** (level_db / 20) / np.sqrt((amplitude**2).mean(axis=(1, 2)))
    return amplitude * gain[:, None, None].astype(np.float32)


def _interpolate_pilots(csi):
    neighbours = (csi[..., np.add(HT20_PILOT_INDICES, offset)] for offset in (-1, 1))
    csi[..., HT20_PILOT_INDICES] = sum(neighbours) / 2
    return csi


def _read_intel(path):
    log = csiread.Intel(str(path), 3, 2, if_report=False)
    log.read()
    amplitude = np.abs(log.get_scaled_csi(inplace=True)).astype(np.float32)
    return amplitude.transpose(0, 2, 3, 1).reshape(-1, 6, 30)


def _read_nexmon(path):
    log = csiread.NexmonPull46(str(path), "43455c0", 20, if_report=False)
    log.read()
    return _scale_to_level(log.csi[:, LEGACY_SUBCARRIERS], log.rssi.astype(np.int8) - NOISE_DBM)


def _read_atheros(path):
    log = csiread.Atheros(str(path), 3, 2, if_report=False)
    log.read()
    stream_csi = log.csi.reshape(-1, 56, 2, 3)  # csiread assumes that streams vary fastest
    return _scale_to_level(stream_csi.transpose(0, 3, 2, 1), log.rssi)


def _read_esp32(path):
    log = csiread.ESP32(str(path), if_report=False)
    log.read()
    return _scale_to_level(
        log.csi[:, LEGACY_SUBCARRIERS[LEGACY_SUBCARRIERS != 1]], log.rssi - NOISE_DBM
    )


def _read_picoscenes(path):
    log = csiread.Picoscenes(str(path), {"CSI": [30, 3, 2]}, if_report=False)
    log.read()
    csi = log.raw["CSI"]["CSI"].transpose(0, 2, 3, 1)
    return _scale_to_level(csi, log.raw["RxSBasic"]["RSSI"].astype(int) - NOISE_DBM)


def _read_feitcsi(path):
    from CSIKit.reader import FeitCSIBeamformReader

    frames = FeitCSIBeamformReader().read_file(str(path), interpolate=False).frames
    csi = np.array([frame.csi_matrix for frame in frames]).transpose(0, 2, 3, 1)
    return _scale_to_level(
        _interpolate_pilots(csi), -np.array([frame.rssi_1 for frame in frames]) - NOISE_DBM
    )


def _build_esp32_row(sample_csi):
    bins = capture_builders.build_spectrum(64, LEGACY_SUBCARRIERS, sample_csi(52), fft_order=True)
    return capture_builders.build_esp_tool_row(
        capture_builders.interleave_esp_values(bins)
    ).encode()


FORMATS = [
    CaptureFormat(
        "Intel",
        lambda sample_csi: capture_builders.build_intel_record(sample_csi(30, 3, 2)),
        _read_intel,
        100_000,
    ),
    CaptureFormat(
        "Nexmon",
        lambda sample_csi: capture_builders.build_nexmon_frame(
            capture_builders.encode_int16(sample_csi(64)), rssi=-50
        ),
        _read_nexmon,
        100_000,
        build_file=capture_builders.build_pcap,
    ),
    CaptureFormat(
        "Atheros",
        lambda sample_csi: capture_builders.build_atheros_record(sample_csi(56, 3, 2)),
        _read_atheros,
        30_000,
    ),
    CaptureFormat("ESP32", _build_esp32_row, _read_esp32, 20_000),
    CaptureFormat(
        "PicoScenes",
        lambda sample_csi: capture_builders.build_picoscenes_frame(
            sample_csi(3, 2, 30), version=2, device=0x5300
        ),
        _read_picoscenes,
        30_000,
    ),
    CaptureFormat(
        "FeitCSI",
        lambda sample_csi: capture_builders.build_feitcsi_record(sample_csi(2, 2, 56)),
        _read_feitcsi,
        3_000,
        "CSIKit",
    ),
]


def _build_records(capture_format):
    rng = np.random.default_rng(0)
    return [
        capture_format.build_record(lambda *shape: capture_builders.draw_csi(rng, *shape))
        for _ in range(DISTINCT_PACKET_COUNT)
    ]


def benchmark_large_file(directory, capture_format):
    """Time reading one large file of `capture_format`."""
    path = directory / f"{capture_format.name}.log"
    repeat_count = capture_format.large_packet_count // DISTINCT_PACKET_COUNT
    path.write_bytes(capture_format.build_file(_build_records(capture_format) * repeat_count))

    def read_amplitudes():
        return np.abs(read_capture(path).csi)

    np.testing.assert_allclose(
        read_amplitudes()[:DISTINCT_PACKET_COUNT],
        capture_format.read_baseline(path)[:DISTINCT_PACKET_COUNT],
        rtol=1e-4,
    )
    name = f"a large {capture_format.name} file, against {capture_format.library}"
    compare_timings(
        name,
        read_amplitudes,
        lambda: capture_format.read_baseline(path),
        capture_format.large_packet_count,
        "packets",
        target_speedup=2,
        round_count=3,
        warm_up=False,
    )


def benchmark_small_files(directory, capture_format, file_count=1000):
    """Time reading a survey of `file_count` small files of `capture_format`."""
    content = capture_format.build_file(_build_records(capture_format))
    paths = [directory / f"{index}.log" for index in range(file_count)]
    for path in paths:
        path.write_bytes(content)
    rows = (f"{path.name},{index},0\n" for index, path in enumerate(paths))
    (directory / "sheet.csv").write_text("file,x_m,y_m\n" + "".join(rows))
    entries = read_sheet(directory / "sheet.csv")

    shape = (file_count, *capture_format.read_baseline(paths[0]).shape)

    def read_with_indoorlab():
        survey = np.empty(shape, np.float32)
        for output, recording in zip(survey, read_survey(entries, ReadSummary()), strict=True):
            np.abs(recording.read_packets(np.arange(len(recording))).csi, out=output)
        return survey

    def read_with_baseline():
        survey = np.empty(shape, np.float32)
        for output, path in zip(survey, paths, strict=True):
            output[:] = capture_format.read_baseline(path)
        return survey

    np.testing.assert_allclose(
        read_with_indoorlab()[-1], capture_format.read_baseline(paths[-1]), rtol=1e-4
    )
    name = (
        f"a survey of {capture_format.name} captures of {DISTINCT_PACKET_COUNT} packets, "
        f"against {capture_format.library}"
    )
    compare_timings(name, read_with_indoorlab, read_with_baseline, file_count, "files", 2, 3)


def run_large_file_benchmarks(directory):
    """Time a large file of each format whose baseline library is installed."""
    for capture_format in FORMATS:
        if find_spec(capture_format.library):
            benchmark_large_file(directory, capture_format)
        else:
            print(
                f"the {capture_format.name} row needs `pip install {capture_format.library}`",
                file=sys.stderr,
            )


def run_small_file_benchmarks(directory):
    """Time a survey of small files for Intel and Nexmon, which are decoded in batches."""
    for capture_format in FORMATS[:2]:
        benchmark_small_files(directory, capture_format)
