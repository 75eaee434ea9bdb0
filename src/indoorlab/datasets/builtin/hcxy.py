"""SODIndoorLoc's building HCXY: one floor, with 30 scans at each of 379 reference points."""

from dataclasses import replace

from indoorlab.datasets.builtin import cetc331

DATASET = replace(cetc331.DATASET, name="hcxy")
