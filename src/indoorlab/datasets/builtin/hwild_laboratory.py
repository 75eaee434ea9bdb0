"""H-WILD's laboratory, 9 x 10 m, walked by five people."""

from dataclasses import replace

from indoorlab.datasets.builtin import hwild_conference

_CONFERENCE_ROOM = hwild_conference.DATASET
DATASET = replace(
    _CONFERENCE_ROOM, name="hwild-laboratory", traits=replace(_CONFERENCE_ROOM.traits, scene="lab")
)
