"""Tests reading CSI from numpy, MATLAB and HDF5 arrays."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from indoorlab import InputError, ReadOptions, read_capture
from tests.helpers.capture_builders import draw_csi


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((20, 30, 9), "packets,subcarriers,links"), ((30, 3, 200), "subcarriers,links,packets")],
)
def test_ambiguous_array_shape_requires_axes_option(tmp_path, rng, shape, axes):
    np.save(tmp_path / "a.npy", array := rng.uniform(size=shape).astype("f4"))
    with pytest.raises(InputError, match="--axes"):
        read_capture(tmp_path / "a.npy")
    axis_order = [axes.split(",").index(axis) for axis in ("packets", "links", "subcarriers")]
    actual = read_capture(tmp_path / "a.npy", ReadOptions(axes=axes)).csi
    np.testing.assert_array_equal(actual, array.transpose(axis_order))


def test_plain_hdf5_keeps_axis_order(tmp_path, rng):
    csi = draw_csi(rng, 20, 3, 30)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/H"], file["times"] = csi, np.arange(20)
    np.testing.assert_array_equal(read_capture(tmp_path / "a.h5").csi, csi)


def test_archive_exceeding_decompressed_size_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr("indoorlab.csi.readers.arrays.reader.MAX_FILE_MB", 1)
    np.savez_compressed(tmp_path / "a.npz", csi=np.ones((9000, 30)))
    savemat(tmp_path / "a.mat", {"csi": np.ones((9000, 30))}, do_compression=True)
    for name in ("a.npz", "a.mat"):
        with pytest.raises(
            InputError,
            match=r"uncompressed size exceeds the limit of 1 MB; save the array as \.npy",
        ):
            read_capture(tmp_path / name)


def test_decibel_array_requires_axes_and_unit_options(tmp_path):
    decibels = np.full((3, 30, 100), 20.0)
    decibels[1, 4, :2] = -np.inf
    savemat(path := tmp_path / "point.mat", {"myData": decibels})
    with pytest.raises(InputError, match=r"point\.mat.*axes"):
        read_capture(path)
    with pytest.raises(InputError, match="decibels"):
        read_capture(path, ReadOptions(axes="links,subcarriers,packets"))
    capture = read_capture(path, ReadOptions(axes="links,subcarriers,packets", unit="dB"))
    assert (capture.csi.shape, capture.dropped) == ((98, 3, 30), {"not finite": 2})
    np.testing.assert_allclose(capture.csi, 10)


def test_pickled_array_is_rejected(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"a": 1}]))
    with pytest.raises(InputError, match="not a readable array"):
        read_capture(tmp_path / "a.npy")
