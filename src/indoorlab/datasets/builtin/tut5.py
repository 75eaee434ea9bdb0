"""TUT5: three floors, averaged on a 5 m grid. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="tut5",
    credit="Richter, Lohan and Talvitie, zenodo.org/record/1161525",
)
