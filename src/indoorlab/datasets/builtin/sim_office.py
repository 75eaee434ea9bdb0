"""A simulated office: 59 points 1.2 m apart, four transmitters and six sessions."""

from indoorlab.datasets import Dataset, Simulator, Traits

DATASET = Dataset(
    name="sim-office",
    kind="csi",
    source=Simulator("indoorlab.csi.simulate.survey:write_survey"),
    traits=Traits(several_transmitters=True, several_sessions=True, scene="office"),
)
