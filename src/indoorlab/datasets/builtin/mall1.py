"""The competition's first sample site, densely surveyed: 462 of its traces, on four floors."""

from indoorlab.datasets import Dataset, Git, Traits

DATASET = Dataset(
    name="mall1",
    kind="sites",
    source=Git(
        "https://github.com/location-competition/indoor-location-competition-20",
        "8ab177cd7be2700442714b7d13fa452bedc685f5",
        files=None,  # the manifest selects the floors and traces
    ),
    credit="XYZ10 and Microsoft; Hu et al., MobiCom 2023",
    licence="MIT",
    traits=Traits(one_phone_model=True),
)
