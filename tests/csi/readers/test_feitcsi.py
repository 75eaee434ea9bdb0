"""Tests the FeitCSI reader."""

import numpy as np
import pytest

from indoorlab import read_capture
from tests.helpers.capture_builders import (
    HT20,
    LEGACY,
    VHT80,
    build_feitcsi_record,
    mirror_subcarriers,
)
from tests.helpers.reader_checks import assert_subcarrier_order, draw_linear_channel, scale_to_rssi


@pytest.mark.parametrize(
    ("subcarriers", "is_he", "pilot_index"),
    [
        (LEGACY, False, 5),
        (HT20, False, 7),
        (VHT80, False, 19),
        (mirror_subcarriers(3, 244), True, 6),
    ],
)
def test_pilots_are_interpolated_and_invalid_records_dropped(
    read_content, rng, subcarriers, is_he, pilot_index
):
    csi = draw_linear_channel(subcarriers, rng, 2, 2)
    stored_csi = np.where(np.arange(len(subcarriers)) == pilot_index, 0, csi)
    other_source_record = build_feitcsi_record(stored_csi, source=2, is_he=is_he)
    capture = read_content(
        2 * build_feitcsi_record(stored_csi, is_he=is_he)
        + other_source_record
        + other_source_record[:300]
    )
    expected = scale_to_rssi(csi, -50)  # each antenna separately
    np.testing.assert_allclose(capture.csi[0], expected.reshape(4, -1), rtol=1e-4)
    np.testing.assert_array_equal(capture.subcarriers, subcarriers)
    assert capture.dropped == {"other transmitter": 1, "cut short": 1}
    assert capture.signal.spacing_hz == (78_125 if is_he else 312_500)


@pytest.mark.parametrize(
    ("rssi", "expected_db"), [((-40, -60), [52, 52, 32, 32]), ((-40, 0), [52, 52, 52, 52])]
)
def test_each_antenna_is_scaled_to_its_rssi_if_both_have_one(read_content, rssi, expected_db):
    capture = read_content(build_feitcsi_record(np.full((2, 2, 56), 30 + 40j), rssi))
    np.testing.assert_allclose(20 * np.log10(abs(capture.csi[0, :, 0])), expected_db, atol=1e-3)


def test_zero_address_is_not_attributed_to_a_transmitter(read_content):
    records = (build_feitcsi_record(np.ones((2, 1, 56)), source=source) for source in (0, 0, 0, 1))
    capture = read_content(b"".join(records))
    assert (capture.packets, capture.dropped) == (1, {"no transmitter address": 3})


def test_padding_of_160_mhz_record_is_removed(read_content):
    subcarriers = np.r_[mirror_subcarriers(2, 122) - 128, mirror_subcarriers(2, 122) + 128]
    padded_csi = np.insert(subcarriers + 40j, 242, np.full(14, 999))
    assert_subcarrier_order(
        read_content(build_feitcsi_record(padded_csi[None, None])), 1, subcarriers
    )


@pytest.mark.parametrize(
    ("name", "shape"), [("ht20", (48, 2, 56)), ("vht80", (40, 2, 242)), ("he40", (26, 2, 484))]
)
def test_public_samples_have_no_empty_pilots(shared_directory, name, shape):
    amplitude = np.abs(read_capture(shared_directory / f"samples/public/feitcsi-{name}.csi").csi)
    assert amplitude.shape == shape
    assert amplitude.mean(axis=0).min() > amplitude.mean() / 3
