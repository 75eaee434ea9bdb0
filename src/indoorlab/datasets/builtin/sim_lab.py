"""A simulated laboratory: 20 points 0.5 m apart, one transmitter and six sessions."""

from indoorlab.datasets import Dataset, Simulator, Traits

DATASET = Dataset(
    name="sim-lab",
    kind="csi",
    source=Simulator("indoorlab.csi.simulate.survey:write_survey"),
    traits=Traits(several_sessions=True, scene="lab"),
)
