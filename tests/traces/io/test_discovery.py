"""Floor levels derived from directory names."""

import pytest

from indoorlab import InputError
from indoorlab.traces.io.floor_levels import parse_floor_level


def test_floor_names_map_to_levels():
    levels = [parse_floor_level(name) for name in ("F1", "1F", "b1", "1B", "F10")]
    assert levels == [0, 0, -1, -1, 9]
    assert parse_floor_level("LG", {"lg": -1}) == -1
    with pytest.raises(InputError, match="mapping, such as --floor LM="):
        parse_floor_level("LM")
