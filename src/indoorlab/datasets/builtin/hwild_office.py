"""H-WILD's office, 9 x 11 m, walked by five people."""

from dataclasses import replace

from indoorlab.datasets.builtin import hwild_conference

# Only the manifest differs from the conference room's definition.
DATASET = replace(hwild_conference.DATASET, name="hwild-office")
