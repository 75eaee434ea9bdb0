"""H-WILD's lounge, 11 x 14 m, walked by eight people."""

from dataclasses import replace

from indoorlab.datasets.builtin import hwild_conference

# Only the manifest differs from the conference room's definition.
DATASET = replace(hwild_conference.DATASET, name="hwild-lounge")
