"""TUT6: four floors, with 3,116 densely spaced scans. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="tut6",
    credit="Lohan, doi:10.5281/zenodo.3819917",
)
