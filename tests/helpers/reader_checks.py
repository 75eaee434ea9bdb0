"""Assertions and input builders shared by the tests of the capture readers."""

import numpy as np

from tests.helpers.capture_builders import build_nexmon_frame, draw_csi, encode_int16


def assert_subcarrier_order(capture, packet_count, subcarriers):
    """Assert the packet count, and that subcarrier k is proportional to k + 40j."""
    np.testing.assert_array_equal(capture.subcarriers, subcarriers)
    assert len(capture.csi) == packet_count
    decoded_indices = 40 * capture.csi.real / capture.csi.imag
    np.testing.assert_allclose(
        decoded_indices, np.broadcast_to(subcarriers, decoded_indices.shape), atol=1e-3
    )


def scale_to_rssi(csi, rssi):
    """Scale each packet to the mean power of `rssi`, relative to a noise floor of -92 dBm."""
    power = np.mean(np.abs(csi) ** 2, axis=(1, 2), keepdims=True)
    return csi * 10 ** ((rssi + 92) / 20) / np.sqrt(power)


def drop_first_column(text):
    return "".join(line.split(",", 1)[1] for line in text.splitlines(keepends=True))


def encode_nexmon_bins(bins, **header):
    return build_nexmon_frame(encode_int16(np.fft.ifftshift(bins)), rssi=-52, **header)


def draw_linear_channel(subcarriers, rng, *link_shape):
    """Draw a channel that is linear in the subcarrier index, so pilots interpolate exactly."""
    return draw_csi(rng, *link_shape, 1) + draw_csi(rng, *link_shape, 1, max_value=9) * subcarriers


def format_csv(rows, header=(), separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header, *rows] if len(row))


def reshape_to_links(csi):
    """Convert (packets, subcarriers, antennas, streams) to (packets, links, subcarriers)."""
    return csi.transpose(0, 2, 3, 1).reshape(len(csi), -1, csi.shape[1])


def assert_proportional(actual, expected, tolerance=1e-5):
    """Assert equality up to one positive scale factor per packet."""
    actual, expected = (x.reshape(len(x), -1) for x in (actual, expected))
    unit_vectors = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in (actual, expected)]
    np.testing.assert_allclose(*unit_vectors, atol=tolerance)
