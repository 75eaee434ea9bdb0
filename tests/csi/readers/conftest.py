import numpy as np
import pytest

from indoorlab import ReadOptions, read_capture


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def read_content(tmp_path):
    """Provide a function that writes bytes or text to capture.dat and reads it as a capture."""

    def write_and_read(content, **options):
        path = tmp_path / "capture.dat"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_capture(path, ReadOptions(**options))

    return write_and_read
