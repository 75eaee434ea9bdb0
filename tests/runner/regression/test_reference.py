"""The size and contents of the committed reference outcomes."""

from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.runner.regression import reference
from tests.helpers.paths import REPOSITORY_ROOT


def test_reference_outcomes_are_small_and_contain_no_positions():
    files = list((REPOSITORY_ROOT / reference.REFERENCE_OUTCOMES).glob("*.npz"))
    assert 0 < sum(file.stat().st_size for file in files) < 5e6
    error_arrays = {"error", "relative", "segment", "floors_off", "best", "centroid"}
    error_arrays |= {"intact", "positioning-doubled", "tracking-doubled"}  # Finding 4
    error_arrays |= {"cell_error", "window_cell_error"}  # walking surveys
    joined_walk_arrays = {"trace", "heard", "row_apart"}
    for outcomes in map(Outcomes.load, files):
        for protocol in outcomes.protocols.values():
            assert all(values.dtype.kind in "ib" for values in protocol.groups.values())
            for outcome in protocol.methods.values():
                # Strip prefixes such as "joined/".
                array_names = {name.rpartition("/")[2] for name in outcome.arrays}
                assert (
                    array_names
                    <= error_arrays | {"right_point", "radius", "covered"} | joined_walk_arrays
                )
