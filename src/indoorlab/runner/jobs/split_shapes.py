"""The number of folds and the size of each split of a CSI dataset, before its captures are read.

These decide how training is divided into jobs, and what each job is expected to cost. They never
change a result: the jobs of a method divide among them whichever folds the prepared split has.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from indoorlab.core.errors import InputError
from indoorlab.core.protocols import Protocol, SplitName

if TYPE_CHECKING:
    from indoorlab.csi.model_selection.split import Split
    from indoorlab.csi.sheets.sheet import Entry


@dataclass(frozen=True)
class SplitShape:
    """The size of one split. The defaults are the assumptions for an unknown one."""

    capture_count: int = 500  # that one training run reads
    fold_count: int = 1  # folds or origins that are tested; 0 if there are no test packets
    calibration_fold_count: int = 0  # folds that only select the epoch, decoder and radius
    is_unsurveyed: bool = False  # whether every test packet is at a held-out reference point
    link_count: int = 12
    subcarrier_count: int = 30


_EMPTY_SHAPE = SplitShape(0, 0)
# By dataset: the links and subcarriers, and the held-out, beside and random splits. A test compares
# these with the sheets of the datasets that are present.
_BUILT_IN_SHAPES = {
    "sim-lab": (3, 30, SplitShape(80), _EMPTY_SHAPE, SplitShape(120)),
    "sim-office": (12, 30, SplitShape(236), _EMPTY_SHAPE, SplitShape(354)),
    "polyu": (6, 30, SplitShape(640), SplitShape(512, 5, 0, True), SplitShape(912)),
    "csu": (1, 52, SplitShape(52, 1, 3, True), SplitShape(52), SplitShape(52)),
    "fudan": (10, 49, SplitShape(62, 5, 0, True), SplitShape(88), SplitShape(88)),
    "hwild-conference": (12, 30, SplitShape(5, 5), _EMPTY_SHAPE, SplitShape(9)),
    "hwild-laboratory": (12, 30, SplitShape(6, 5), _EMPTY_SHAPE, SplitShape(10)),
    "hwild-office": (12, 30, SplitShape(6, 5), _EMPTY_SHAPE, SplitShape(10)),
    "hwild-lounge": (12, 30, SplitShape(10, 8), _EMPTY_SHAPE, SplitShape(14)),
}
_SPLIT_NAMES = (SplitName.HELD_OUT, SplitName.BESIDE, SplitName.RANDOM)


def get_built_in_shapes(dataset_name: str, origin_count: int) -> dict[str, SplitShape]:
    """Return the shape of each split of a built-in dataset, whose files need not be present."""
    link_count, subcarrier_count, *shapes = _BUILT_IN_SHAPES[dataset_name]
    if origin_count:
        shapes[0] = SplitShape(shapes[0].capture_count * 2 // 3, origin_count)  # the mean origin
    return {
        name: replace(shape, link_count=link_count, subcarrier_count=subcarrier_count)
        for name, shape in zip(_SPLIT_NAMES, shapes, strict=True)
    }


def compute_shapes(entries: list[Entry], origin_count: int) -> dict[str, SplitShape]:
    """Return the shape of each split of a sheet's `entries`, with the default links and bins.

    An invalid split is omitted, since the job that prepares it reports the error.
    """
    from indoorlab.csi.sheets.reference_points import merge_remeasured_points
    from indoorlab.csi.steps.prepare import build_split

    entries, shapes = merge_remeasured_points(entries), dict[str, SplitShape]()
    for name in _SPLIT_NAMES:
        try:
            shapes[name] = _compute_shape(entries, build_split(entries, name, origin_count))
        except InputError:
            continue
    return shapes


def _compute_shape(entries: list[Entry], split: Split) -> SplitShape:
    from indoorlab.csi.data.dataset import FOLD_COUNT
    from indoorlab.csi.steps.trainer import CALIBRATION_FOLD_COUNT

    if not (protocols := split.list_test_protocols(entries)):
        return _EMPTY_SHAPE
    train_indices = [index for index in range(len(entries)) if "train" in split.get_parts(index)]
    shape = SplitShape(len(train_indices), is_unsurveyed=protocols == [Protocol.UNSURVEYED])
    if split.origins:
        return replace(shape, fold_count=split.origins.origin_count)
    if groups := split.walk_groups:
        fold_count = 1 + max(
            groups.first_groups[index] + _get_last_stretch(entries[index], stretch_length)
            for index, stretch_length in enumerate(groups.stretch_lengths)
        )
    else:
        fold_count = min(FOLD_COUNT, len({entries[index].position for index in train_indices}))
    if split.tests_on_folds:
        return replace(shape, fold_count=fold_count)
    if "by-points" in split.rules:
        return replace(shape, calibration_fold_count=min(fold_count, CALIBRATION_FOLD_COUNT))
    return shape


def _get_last_stretch(entry: Entry, stretch_length: int) -> int:
    """Return the index of the last stretch of the walk `entry`, or 0 if it is not divided."""
    if not stretch_length or (track := entry.track) is None:
        return 0
    return (len(track) - 1) // stretch_length
