"""Generates workflow/probes: one small file per format variant, for the readers' signatures.

Run `python -m tests.helpers.reader_probes` after adding a format. The values are random and
asymmetric, so a change of sign, order or scale in a reader changes its output.
"""

import io
import zipfile

import h5py
import numpy as np
from scipy.io import savemat

from tests.helpers.capture_builders import (
    ESP_C6_HEADER,
    ESP_CSI_HEADER,
    HT40,
    LEGACY,
    VHT80,
    build_atheros_record,
    build_esp_c6_row,
    build_esp_csi_row,
    build_esp_radar_row,
    build_esp_tool_row,
    build_feitcsi_record,
    build_intel_record,
    build_nexmon_frame,
    build_pcap,
    build_pcapng,
    build_picoscenes_frame,
    build_spectrum,
    encode_int16,
    interleave_esp_values,
    pack_esp_12_bit_values,
)
from tests.helpers.paths import REPOSITORY_ROOT

PROBE_DIRECTORY = REPOSITORY_ROOT / "workflow/probes"


def build_probes():
    rng = np.random.RandomState(0)  # Its stream is stable across numpy versions.

    def draw_values(*shape, max_value=60):
        return rng.randint(-max_value, max_value, shape) + 1j * rng.randint(
            -max_value // 2, max_value, shape
        )

    return (
        _build_intel_probes(draw_values)
        | _build_nexmon_probes(draw_values, rng)
        | _build_esp32_probes(draw_values)
        | _build_other_probes(draw_values)
        | _build_layout_variant_probes(draw_values)
    )


def _build_intel_probes(draw_values):
    def build_log(chain_count, stream_count, antenna_orders):
        return b"".join(
            build_intel_record(
                draw_values(30, chain_count, stream_count),
                antenna_order,
                28 + i,
                35 + 2 * i,
                (-127, -85)[i % 2],
            )
            for i, antenna_order in enumerate(antenna_orders)
        )

    return {
        "intel-3x2.dat": build_log(3, 2, [(2, 0, 1), (1, 2, 0), (0, 2, 1)])
        + build_log(3, 1, [(0, 1, 2)]),
        "intel-3x3.dat": build_log(3, 3, [(1, 0, 2), (2, 1, 0)]),
        "intel-2x1.dat": build_log(2, 1, 4 * [(2, 0), (0, 2)]),
        "intel-3x1-40mhz.dat": b"".join(
            build_intel_record(draw_values(30, 3, 1), (1, 2, 0), 20 + i, rate=0x900)
            for i in range(5)
        ),
        "intel-no-permutation.dat": build_log(3, 1, 5 * [(0, 0, 0)]),
    }


def _build_nexmon_probes(draw_values, rng):
    def build_frame(bins, i=0, **header):
        return build_nexmon_frame(encode_int16(np.fft.ifftshift(bins)), i, **header)

    def draw_narrowband_bins():
        return draw_values(256, max_value=4) + build_spectrum(
            256, LEGACY + 32, draw_values(52, max_value=900)
        )

    def build_packed_frame(chip, bit_count, link):
        packed_floats = rng.randint(0, 2**bit_count, 64).astype("<u4") & ~np.uint32(0x3C)
        return build_nexmon_frame(packed_floats.tobytes(), 3, link, chip=chip)

    other_transmitter_frames = [build_frame(draw_values(64), source=2)]
    return {
        "nexmon-20-no-rssi.pcap": build_pcap(
            [build_frame(draw_values(64, max_value=900)) for _ in range(4)]
            + other_transmitter_frames
        ),
        "nexmon-40.pcapng": build_pcapng(
            [build_frame(draw_values(128), i, rssi=-50 - i) for i in range(3)]
        ),
        "nexmon-80.pcap": build_pcap(
            [build_frame(draw_values(256), i, rssi=-60 + i) for i in range(2)], ">"
        ),
        "nexmon-20-in-80.pcap": build_pcap(
            [build_frame(draw_narrowband_bins(), i, rssi=-55 - i) for i in range(2)]
        ),
        "nexmon-4358.pcap": build_pcap(
            [build_packed_frame(0xDEAD, 23, link) for link in (9, 0, 8, 1)]
        ),
        "nexmon-4366c0.pcap": build_pcap(
            [build_packed_frame(0x6A, 30, link) for link in (2, 0, 3, 1)]
        ),
    }


def _build_esp32_probes(draw_values):
    def draw_field(bin_count, subcarriers, fft_order=False):
        return interleave_esp_values(
            build_spectrum(bin_count, subcarriers, draw_values(len(subcarriers)), fft_order)
        )

    def draw_amplitudes():
        return np.abs(build_spectrum(64, LEGACY, draw_values(52), True)).astype(int).tolist()

    logs = {
        "tool": [
            build_esp_tool_row([83, -80, 4, 0, *draw_field(64, LEGACY, True)[4:]], 384)
            for _ in "123"
        ],
        "tool-amplitudes": [build_esp_tool_row(draw_amplitudes()) for _ in range(5)],
        "paired": [ESP_CSI_HEADER]
        + [
            build_esp_csi_row(draw_field(64, LEGACY), secondary_channel=1, rssi=-50 - i)
            for i in range(3)
        ],
        "c6-ht40": [ESP_CSI_HEADER] + [build_esp_c6_row(draw_field(128, HT40)) for _ in range(2)],
        "c5-ht40": [ESP_C6_HEADER] + [build_esp_c6_row(draw_field(117, HT40)) for _ in range(2)],
        "c5-he20": [build_esp_c6_row(draw_field(245, VHT80))],
        "radar": [build_esp_radar_row(interleave_esp_values(draw_values(52))) for _ in range(5)],
    }
    return {f"esp32-{name}.csv": "".join(rows).encode() for name, rows in logs.items()}


def _build_other_probes(draw_values):
    def build_atheros_log(subcarrier_count, antenna_count, stream_count, byte_order):
        csi = draw_values(2, subcarrier_count, antenna_count, stream_count, max_value=500)
        return b"".join(
            build_atheros_record(csi[i], byte_order, 30 + 5 * i, source=7) for i in range(2)
        )

    def save_to_bytes(save, *args, **options):
        save(stream := io.BytesIO(), *args, **options)
        return stream.getvalue()

    def build_mat(**variables):
        # The replaced header text contains the current date.
        return b"MATLAB 5.0".ljust(116) + save_to_bytes(savemat, variables)[116:]

    def save_npz(stream, array):
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo("csi.npy"), save_to_bytes(np.save, array))

    def save_hdf5(stream, array):
        with h5py.File(stream, "w") as file:
            file.create_dataset("csi", data=array, track_times=False)

    structs = np.empty((2, 1), object)
    for i in range(2):
        header = {"rssi_a": 40, "rssi_b": 35 + i, "rssi_c": 0, "noise": -88, "agc": 30}
        structs[i, 0] = header | {"csi": draw_values(2, 3, 30).astype("c8")}
    columns = [f"{part}_{i}" for part in ("real", "imag") for i in range(16)]
    table = [["time", *columns], *([i, *draw_values(32).real.astype(int)] for i in range(9))]
    iwl5300_options = {"device": 0x5300, "antenna_order": (2, 0, 1), "version": 2}
    return {
        "atheros-3x2.dat": build_atheros_log(56, 3, 2, "<"),
        "atheros-40mhz-big-endian.dat": b"\xff" + build_atheros_log(114, 2, 1, ">"),
        "feitcsi-ht20.csi": b"".join(
            build_feitcsi_record(draw_values(2, 2, 56), -40 - i) for i in range(2)
        ),
        "feitcsi-he20.csi": build_feitcsi_record(draw_values(2, 1, 242), is_he=True),
        "picoscenes-ax200.csi": b"".join(
            build_picoscenes_frame(draw_values(2, 2, 56), -i) for i in (45, 51)
        ),
        "picoscenes-5300.csi": b"".join(
            build_picoscenes_frame(draw_values(3, 2, 30), -i, **iwl5300_options) for i in (45, 51)
        ),
        "array.npy": save_to_bytes(np.save, draw_values(5, 3, 12).astype("c8")),
        "array.npz": save_to_bytes(save_npz, np.abs(draw_values(20, 14).real).astype("f4")),
        "array.mat": build_mat(H=draw_values(5, 3, 12).astype("c8")),
        "array.h5": save_to_bytes(save_hdf5, draw_values(4, 2, 12).astype("c8")),
        "array-intel-structs.mat": build_mat(csi_trace=structs),
        "array.csv": "".join(",".join(map(str, row)) + "\n" for row in table).encode(),
    }


def _build_layout_variant_probes(draw_values):
    def draw_ht40_bins():
        noise = draw_values(128, max_value=2)
        return noise + build_spectrum(128, HT40, draw_values(114), fft_order=True)

    qca9300_options = {"device": 0x9300, "version": 7, "frame_version": 2, "subcarrier_offset": 32}
    return {
        "picoscenes-qca9300.csi": b"".join(
            build_picoscenes_frame(draw_values(3, 2, 56, max_value=500), -i, **qca9300_options)
            for i in (45, 51)
        ),
        "esp32-c5-12-bit.csv": "".join(
            build_esp_c6_row(pack_esp_12_bit_values(draw_values(26, max_value=500)))
            for _ in range(4)
        ).encode(),
        "esp32-ht40-only.csv": "".join(
            build_esp_csi_row(interleave_esp_values(draw_ht40_bins()), secondary_channel=2)
            for _ in range(3)
        ).encode(),
    }


if __name__ == "__main__":
    for name, content in build_probes().items():
        (PROBE_DIRECTORY / name).write_bytes(content)
