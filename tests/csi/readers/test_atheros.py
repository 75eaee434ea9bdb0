"""Tests the Atheros reader."""

import csiread
import numpy as np
import pytest

from indoorlab import read_capture
from tests.helpers.capture_builders import build_atheros_record, build_control_frame
from tests.helpers.reader_checks import assert_proportional, reshape_to_links

ATHEROS_CSI = np.ones((56, 1, 1)) * (100 * np.arange(1, 4)[:, None] + 10j * np.arange(1, 3))


def test_stream_index_varies_fastest_across_links(read_content):
    links = read_content(build_atheros_record(ATHEROS_CSI)).csi[0, :, 0]
    expected = [100 + 10j, 100 + 20j, 200 + 10j, 200 + 20j, 300 + 10j, 300 + 20j]
    np.testing.assert_allclose(links * 100 / links[0].real, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        ({"rssi": 128, "source": 1}, "no RSSI"),
        ({"centre_mhz": 2412, "source": 1}, "other channel or bandwidth"),
        ({"source": 2}, "other transmitter"),
        ({"frame": build_control_frame(11, source=2)}, "other transmitter"),  # RTS
        ({"frame": build_control_frame(13)}, "no transmitter address"),  # ACK
        ({"source": 0}, "no transmitter address"),
    ],
)
def test_packet_of_another_signal_is_dropped_with_reason(read_content, header, reason):
    capture = read_content(
        build_atheros_record(ATHEROS_CSI, **header)
        + 3 * build_atheros_record(ATHEROS_CSI, source=1)
    )
    assert (len(capture.csi), capture.dropped, capture.centre_hz) == (3, {reason: 1}, 2437e6)


def test_public_sample_matches_csiread(shared_directory):
    csiread_reader = csiread.Atheros(
        path := str(shared_directory / "samples/public/atheros.dat"), 3, 2, if_report=False
    )
    csiread_reader.read()
    assert csiread_reader.count == 401
    # csiread assumes that streams vary fastest, but in the tool's source antennas do.
    expected = csiread_reader.csi.reshape(401, 56, 2, 3).swapaxes(2, 3)
    assert_proportional(read_capture(path).csi, reshape_to_links(expected))
