"""Tests arrays that hold real and imaginary parts in alternate columns."""

import numpy as np
import pytest

from indoorlab import InputError, ReadOptions, read_capture


@pytest.mark.parametrize("unit", ["", "db"])
@pytest.mark.parametrize("dtype", [np.int8, np.float64])
def test_interleaved_pairs_with_null_bins_are_rejected_in_any_unit(tmp_path, rng, unit, dtype):
    values = rng.integers(-40, 40, (20, 128)).astype(dtype)
    values[:, 54:76] = 0
    np.savez(tmp_path / "a.npz", csi=values)
    with pytest.raises(InputError, match="interleaved real and imaginary parts") as error:
        read_capture(tmp_path / "a.npz", ReadOptions(unit=unit))
    assert "--unit" not in str(error.value)


def test_signed_integers_without_null_bins_may_be_pairs_or_decibels(tmp_path, rng):
    values = rng.integers(-40, 40, (20, 104))
    np.save(tmp_path / "a.npy", values)
    with pytest.raises(InputError, match=r"real and imaginary parts.*--unit db"):
        read_capture(tmp_path / "a.npy")
    capture = read_capture(tmp_path / "a.npy", ReadOptions(unit="db"))
    np.testing.assert_allclose(capture.csi[:, 0], 10 ** (values / 20), rtol=1e-5)
