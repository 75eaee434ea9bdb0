"""TUT7: three floors, with 2,787 densely spaced scans. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="tut7",
    credit="Lohan, doi:10.5281/zenodo.3819917",
)
