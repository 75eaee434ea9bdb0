"""LIB2: a second survey of LIB1's library. The copy is SURIMI's."""

from dataclasses import replace

from indoorlab.datasets.builtin import dsi1

DATASET = replace(
    dsi1.DATASET,
    name="lib2",
    credit="Mendoza-Silva, Richter, Torres-Sospedra et al., Data 3(1), 2018",
)
