"""Tests the Intel 5300 reader."""

import csiread
import numpy as np
import pytest

from indoorlab import read_capture
from tests.helpers.capture_builders import build_intel_record, draw_csi
from tests.helpers.reader_checks import reshape_to_links


def test_chain_order_is_kept_without_antenna_permutation(read_content, rng):
    csi = draw_csi(rng, 30, 3, 1)
    actual = read_content(3 * build_intel_record(csi, antenna_order=(0, 0, 0))).csi
    np.testing.assert_array_equal(actual, read_content(3 * build_intel_record(csi)).csi)


ANTENNA_RAMP_CSI = np.ones((30, 1, 1)) * np.array([10, 20, 30])[:, None] + 0j


def test_antenna_permutation_is_inverted(read_content):
    amplitude = np.abs(
        read_content(build_intel_record(ANTENNA_RAMP_CSI, antenna_order=(2, 1, 0))).csi[0, :, 0]
    )
    np.testing.assert_allclose(amplitude / amplitude[2], [3, 2, 1], rtol=1e-5)


def test_amplitude_compensates_for_agc(read_content):
    records = [build_intel_record(ANTENNA_RAMP_CSI, agc=agc, rssi=5, noise=-60) for agc in (46, 40)]
    weak_amplitude, strong_amplitude = np.abs(read_content(b"".join(records)).csi)
    np.testing.assert_allclose(strong_amplitude / weak_amplitude, 10 ** (6 / 20), rtol=1e-3)


@pytest.mark.parametrize(
    ("last_record", "reason"),
    [
        (build_intel_record(ANTENNA_RAMP_CSI)[:100], "cut short"),
        (bytes(50), "cut short"),
        (build_intel_record(ANTENNA_RAMP_CSI.repeat(2, axis=2)), "other shape"),
        (build_intel_record(ANTENNA_RAMP_CSI[:, :2], antenna_order=(2, 0)), "other shape"),
        (build_intel_record(0 * ANTENNA_RAMP_CSI), "all zero"),
        (build_intel_record(ANTENNA_RAMP_CSI, antenna_order=(0, 0, 1)), "other shape"),
    ],
)
def test_invalid_record_is_dropped_with_reason(read_content, last_record, reason):
    capture = read_content(2 * build_intel_record(ANTENNA_RAMP_CSI) + last_record)
    assert (capture.csi.shape, capture.dropped) == ((2, 3, 30), {reason: 1})


def test_links_option_selects_shape_in_mixed_file(read_content):
    two_stream_record = build_intel_record(ANTENNA_RAMP_CSI.repeat(2, axis=2))
    content = 2 * build_intel_record(ANTENNA_RAMP_CSI) + two_stream_record
    assert read_content(content, links=6).csi.shape == (1, 6, 30)


@pytest.mark.parametrize(
    ("name", "packet_count", "stream_count"), [("intel-2x3", 26, 2), ("intel-1x3-monitor", 2998, 1)]
)
def test_public_samples_match_csiread(shared_directory, name, packet_count, stream_count):
    path = str(shared_directory / f"samples/public/{name}.dat")
    csiread_reader = csiread.Intel(path, 3, stream_count, if_report=False)
    csiread_reader.read()
    assert csiread_reader.count == packet_count
    np.testing.assert_allclose(
        read_capture(path).csi, reshape_to_links(csiread_reader.get_scaled_csi()), rtol=1e-5
    )
