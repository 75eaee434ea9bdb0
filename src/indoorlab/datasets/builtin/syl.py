"""SODIndoorLoc's building SYL: one floor, with 30 scans at each of 296 reference points."""

from dataclasses import replace

from indoorlab.datasets.builtin import cetc331

DATASET = replace(cetc331.DATASET, name="syl")
