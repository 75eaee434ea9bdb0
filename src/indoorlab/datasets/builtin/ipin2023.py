"""IPIN 2023 Track 3: a museum's three floors, from a third party's copy of the organisers' files.

The manifest lists the training logs, the testing logs and the plans. The scoring trials and their
evaluation, which the same repository holds, are never fetched.
"""

from indoorlab.datasets import Dataset, Git, Traits

DATASET = Dataset(
    name="ipin2023",
    kind="sites",
    source=Git(
        "https://github.com/Kenny5269/2023_IPIN_Competition_Track03",
        "a4d768b9daf53ce619d287fb4db1c204cf949461",
        files=None,
    ),
    credit="Torres-Sospedra et al., IPIN 2023 Track 3, doi:10.5281/zenodo.8362205",
    licence="none stated; a request to cite",
    traits=Traits(repeated_routes=True),
)
