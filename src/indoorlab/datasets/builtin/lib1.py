"""LIB1: two floors of a library, with 48 reference points. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="lib1",
    credit="Mendoza-Silva, Richter, Torres-Sospedra et al., Data 3(1), 2018",
)
