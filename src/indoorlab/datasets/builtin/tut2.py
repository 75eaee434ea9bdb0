"""TUT2: three floors, with one scan at each of 584 points. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="tut2",
    credit="Shrestha, Talvitie and Lohan, ICL-GNSS 2013",
)
