"""Cross-validation folds that leave out phones, days or reference points, never random scans."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from indoorlab.core.errors import InputError
from indoorlab.rssi.models.locations import (
    compute_neighbour_distance,
    get_locations,
    label_cells,
    label_rows,
    separate_floors,
)
from indoorlab.rssi.scans import Survey

MIN_POINT_COUNT = 3
_MAX_FOLDS, _MIN_FOLDS = 6, 3
_SUFFICIENT_POINT_COUNT = 360  # held out over all folds; further folds would add only time
_MAX_FOLD_SCANS = 400
_PARTITION_COUNT = 8  # A fold leaves out one partition of the points, and one of the regions.
_MIN_REGION_COUNT = 24
_REGION_SIZE_M, _REGION_SIZE_SPACINGS = 6.0, 2.5
_MIN_OVERLAP = 0.7  # the fraction of a survey that two groups must cover, to leave out groups
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Fold:
    """Row indices of a survey. No held-out scan is at a reference point of a training scan."""

    train_rows: np.ndarray
    validation_rows: np.ndarray
    # Scans in whole regions that are left out. Adjacent scans of one walk are more alike than those
    # of two visits, so these show how the error grows when no training scan is that similar.
    region_rows: np.ndarray
    # In a fold that leaves out groups, the other groups' scans at points that are left out. These
    # show how the error shrinks for a phone or a day that the survey includes.
    known_group_rows: np.ndarray


@dataclass(frozen=True)
class Split:
    """The folds of a survey, and a description of what they leave out."""

    description: str
    folds: list[Fold]


def build_split(survey: Survey, seed: int) -> Split:
    """Return folds that leave out reference points, and phones, days or users where possible.

    A group is left out only if others cover the same area, since otherwise the folds would measure
    extrapolation to an area that was never surveyed.

    Raises:
        InputError: If `survey` has fewer than `MIN_POINT_COUNT` distinct positions.
    """
    if len(survey.points) < MIN_POINT_COUNT:
        raise InputError(
            f"training needs scans that detect an access point at {MIN_POINT_COUNT} or more "
            f"distinct positions, but the survey has {len(survey.points)}"
        )
    builder = _FoldBuilder(survey, seed)
    for noun, groups in _iter_groupings(survey):
        if builder.compute_overlap(groups) >= _MIN_OVERLAP and (
            folds := builder.select_folds(builder.iter_group_folds(groups))
        ):
            return Split(f"{len(folds)} folds that leave out {noun} and reference points", folds)
    folds = builder.select_folds(builder.iter_point_folds())
    return Split(f"{len(folds)} folds that leave out reference points", folds)


def _iter_groupings(survey: Survey) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the name and the consecutive labels of each grouping that has several groups."""
    days = None if survey.times_s is None else np.nan_to_num(survey.times_s) // _SECONDS_PER_DAY
    for noun, values in (("phones", survey.phones), ("days", days), ("users", survey.users)):
        if values is not None and (groups := np.unique(values, return_inverse=True)[1]).any():
            yield noun, groups


class _FoldBuilder:
    def __init__(self, survey: Survey, seed: int) -> None:
        self.survey, self.rng = survey, np.random.default_rng(seed)
        self.locations = get_locations(survey)
        self.coordinates = separate_floors(self.locations)
        self.point_indices = label_rows(self.locations)
        self.points = self.locations[np.unique(self.point_indices, return_index=True)[1]]
        spacing_m = compute_neighbour_distance(self.points)
        self.region_size_m = max(_REGION_SIZE_M, _REGION_SIZE_SPACINGS * spacing_m)

    def compute_overlap(self, groups: np.ndarray) -> float:
        """Return the fraction of scans whose region also has scans of another of `groups`."""
        regions = label_cells(self.locations, 2 * self.region_size_m)
        visit_regions = np.unique(np.column_stack([regions, groups]), axis=0)[:, 0]
        return float((np.bincount(visit_regions)[regions] > 1).mean())

    def iter_group_folds(self, groups: np.ndarray) -> Iterator[Fold]:
        """Yield folds that validate on some of `groups`, at points that no training scan has."""
        # Dealing the groups in order of size balances the folds.
        ranks = (-np.bincount(groups)).argsort(kind="stable").argsort()
        partitions = ranks[groups] % _MAX_FOLDS
        partition_count = partitions.max() + 1
        for fold_index in range(max(partition_count, _MIN_FOLDS + 1)):
            group_mask = partitions == fold_index % partition_count
            points = self.rng.permutation(np.unique(self.point_indices[group_mask]))
            point_count = max(1, len(self.points) // _PARTITION_COUNT)
            point_mask = np.isin(self.point_indices, points[:point_count])
            # The points of a group may have no other scans, so a few more points are left out.
            point_mask |= self._partition(self.point_indices, 2 * _PARTITION_COUNT) == 1
            train_mask = ~group_mask & ~point_mask
            validation_rows = np.flatnonzero(group_mask & point_mask)
            # Omit the scans in areas that only the held-out groups surveyed.
            fold_gaps_m, survey_gaps_m = (
                KDTree(np.unique(self.coordinates[mask], axis=0)).query(
                    self.coordinates[validation_rows]
                )[0]
                for mask in (train_mask, ~point_mask)
            )
            covered_mask = fold_gaps_m <= survey_gaps_m + 2 * self.region_size_m
            yield Fold(
                np.flatnonzero(train_mask),
                self._subsample_rows(validation_rows[covered_mask]),
                region_rows=validation_rows[:0],
                known_group_rows=self._subsample_rows(np.flatnonzero(~group_mask & point_mask)),
            )

    def iter_point_folds(self) -> Iterator[Fold]:
        """Yield folds that leave out single reference points, and regions of a large survey."""
        regions = label_cells(self.locations, self.region_size_m)
        has_regions = regions.max() >= _MIN_REGION_COUNT
        point_partitions = self._partition(self.point_indices)
        region_partitions = self._partition(regions)
        for partition in range(point_partitions.max() + 1):
            region_mask = (region_partitions == partition) & has_regions
            point_mask = (point_partitions == partition) & ~region_mask
            yield Fold(
                np.flatnonzero(~point_mask & ~region_mask),
                self._subsample_rows(np.flatnonzero(point_mask)),
                region_rows=self._subsample_rows(np.flatnonzero(region_mask)),
                known_group_rows=np.empty(0, int),
            )

    def select_folds(self, folds: Iterator[Fold]) -> list[Fold]:
        """Return the first usable `folds`, until they hold out enough reference points."""
        selected_folds: list[Fold] = []
        point_count = 0
        for fold in folds:
            train_positions = self.survey.positions[fold.train_rows]
            if len(fold.validation_rows) and (train_positions != train_positions[:1]).any():
                selected_folds.append(fold)
                point_count += len(np.unique(self.point_indices[fold.validation_rows]))
            if len(selected_folds) >= (
                _MIN_FOLDS if point_count >= _SUFFICIENT_POINT_COUNT else _MAX_FOLDS
            ):
                break
        return selected_folds

    def _partition(self, labels: np.ndarray, count: int = _PARTITION_COUNT) -> np.ndarray:
        return self.rng.permutation(labels.max() + 1)[labels] % count

    def _subsample_rows(self, rows: np.ndarray) -> np.ndarray:
        return np.sort(self.rng.permutation(rows)[:_MAX_FOLD_SCANS])
