"""The competition's second sample site, sparsely surveyed: 261 of its traces, on seven floors."""

from dataclasses import replace

from indoorlab.datasets.builtin import mall1

# The repository, credit and phone model are those of mall1. Only the manifest differs.
DATASET = replace(mall1.DATASET, name="mall2")
