"""A simulated mall: three floors, and 60 walks by three phones."""

from indoorlab.datasets import Dataset, Simulator

DATASET = Dataset(
    name="sim-mall", kind="sites", source=Simulator("indoorlab.traces.simulate:write_site")
)
