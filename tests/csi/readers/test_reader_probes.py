"""Tests the files in workflow/probes, and uses them to fuzz the readers."""

import numpy as np
import pytest

from indoorlab import InputError, read_capture
from indoorlab.csi.readers.capture_file import FORMATS
from tests.helpers.reader_probes import PROBE_DIRECTORY, build_probes

TRIAL_COUNT = 25
# One has a checksum and the other a single row, so corruption leaves no readable packet.
UNRECOVERABLE_PROBES = {"array.npz", "esp32-c5-he20.csv"}


def test_committed_probes_match_generator_and_cover_every_reader(tmp_path):
    generated_probes, formats = build_probes(), set()
    assert {path.name for path in PROBE_DIRECTORY.glob("[!.]*")} == set(generated_probes)
    for name, content in generated_probes.items():
        (tmp_path / name).write_bytes(content)
        # Libraries may serialize a container differently, so compare values instead of bytes.
        committed_capture = read_capture(PROBE_DIRECTORY / name)
        np.testing.assert_array_equal(read_capture(tmp_path / name).csi, committed_capture.csi)
        formats.add(committed_capture.format)
    assert formats == {getattr(reader, "NAME", "array") for reader in FORMATS}


@pytest.mark.parametrize("name", sorted(path.name for path in PROBE_DIRECTORY.glob("[!.]*")))
def test_corrupted_probe_gives_finite_csi_or_input_error(tmp_path, name):
    rng, original_content = np.random.default_rng(0), (PROBE_DIRECTORY / name).read_bytes()
    readable_count = 0
    for _ in range(TRIAL_COUNT):
        content = bytearray(original_content)
        # Cubing biases the offsets towards the headers.
        for offset in (len(content) * rng.uniform(size=3) ** 3).astype(int):
            content[offset : offset + rng.choice([1, 1, 1, 1, 0, 9])] = rng.bytes(1)
        (tmp_path / name).write_bytes(content[: rng.integers(1, 4 * len(content))])
        try:
            capture = read_capture(tmp_path / name)
        except InputError as error:
            assert name in str(error)
        else:
            readable_count += 1
            assert len(capture.csi) > 0
            assert np.isfinite(capture.csi).all()
    # A reader that rejects every file would otherwise pass.
    assert readable_count > 0 or name in UNRECOVERABLE_PROBES
