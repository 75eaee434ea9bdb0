"""The training, validation and test packets of a split, and their folds of held-out points."""

from dataclasses import asdict, dataclass

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.files import StrPath
from indoorlab.csi.data.packets import Layout, Packets, Survey
from indoorlab.fingerprinting.model_selection.rolling_origin import RollingOrigins

PARTS = ("train", "validation", "test")
FOLD_COUNT = 5
GROUP_COUNT = 2 * FOLD_COUNT  # a fold holds out two groups of points, and may validate on a third
NO_GROUP = -1
MAX_GROUPED_POINTS = 500  # a larger survey's other points are training data in every fold


@dataclass(frozen=True)
class Fold:
    """One cross-validation fold, whose held-out points are excluded from `train`."""

    index: int
    train: Survey
    validation: Survey
    test: Packets  # at the held-out points
    held_out: Survey  # also at the held-out points; it may calibrate only the other folds' radii


@dataclass(frozen=True)
class Dataset:
    """The packets of one split. The test packets have no positions, so a model cannot read them."""

    train: Survey
    validation: Survey
    test: Packets
    groups: np.ndarray  # (entries,): the group of each entry's point, or `NO_GROUP`
    # If True, `validation` samples the training captures and may be used only through folds.
    validates_by_points: bool = False
    # If True, predictions are made for each fold's test packets instead of `test`.
    tests_on_folds: bool = False
    # If set, the parts overlap and may be used only through `slice_at_origin`.
    origins: RollingOrigins | None = None
    # For a walking survey, (entries,): the rows in each stretch of an entry, or 0 if it is not
    # divided. Its stretches have consecutive groups, from that in `groups`.
    stretch_lengths: np.ndarray | None = None

    @property
    def is_empty(self) -> bool:
        """Whether there are no packets to test on."""
        return not (self.tests_on_folds or len(self.test))

    @property
    def fold_count(self) -> int:
        if self.stretch_lengths is None:
            return min(FOLD_COUNT, int(self.groups.max()) + 1)
        return int(self.compute_groups(self.train.packets).max()) + 1

    def compute_groups(self, packets: Packets) -> np.ndarray:
        """Return the group of each of `packets`, or `NO_GROUP`."""
        groups = self.groups[packets.capture_indices]
        if self.stretch_lengths is None:
            return groups
        lengths = self.stretch_lengths[packets.capture_indices]
        return groups + np.where(lengths, packets.packet_indices // np.maximum(lengths, 1), 0)

    def count_packets(self) -> dict[str, int]:
        """Return the packet count of each part. With `tests_on_folds`, "test" sums the folds."""
        folds = map(self.build_fold, range(self.fold_count))
        test_count = (
            sum(len(fold.test) for fold in folds) if self.tests_on_folds else len(self.test)
        )
        packet_counts = len(self.train.packets), len(self.validation.packets), test_count
        return dict(zip(PARTS, packet_counts, strict=True))

    def get_tuning_split(self) -> tuple[Survey, Survey]:
        """Return the training and validation data for the hyperparameter search."""
        if self.origins:
            # Use the first origin, so that no test session influences the settings.
            return self.slice_at_origin(0).get_tuning_split()
        train, validation = self.train, self.validation
        grouped_mask = self.groups[train.packets.capture_indices] != NO_GROUP
        if self.validates_by_points:
            validation_mask = self._compute_fold_mask(validation.packets, 0)
            train_mask = grouped_mask & ~self._compute_fold_mask(train.packets, 0)
            return train[train_mask], validation[validation_mask]
        validation_mask = self.groups[validation.packets.capture_indices] != NO_GROUP
        if grouped_mask.all() or not validation_mask.any():
            return train, validation
        return train[grouped_mask], validation[validation_mask]

    def slice_at_origin(self, origin_index: int) -> Dataset:
        """Return the training, validation and test sessions of rolling origin `origin_index`."""
        assert self.origins
        origin, session_ranks = self.origins[origin_index], np.array(self.origins.session_ranks)

        def compute_session_mask(packets: Packets, start: int, stop: int) -> np.ndarray:
            packet_ranks = session_ranks[packets.capture_indices]
            return (start <= packet_ranks) & (packet_ranks < stop)

        train_mask = compute_session_mask(self.train.packets, 0, origin.validation_start)
        validation_mask = compute_session_mask(
            self.validation.packets, origin.validation_start, origin.test_start
        )
        test_mask = compute_session_mask(self.test, origin.test_start, origin.test_stop)
        return Dataset(
            self.train[train_mask],
            self.validation[validation_mask],
            self.test[test_mask],
            self.groups,
        )

    def is_tuning_fold(self, fold: Fold) -> bool:
        """Return True if tuning validates on the test packets of `fold`.

        Such a fold must not use the tuned settings.
        """
        return self.validates_by_points and fold.index == 0

    def build_fold(self, fold_index: int) -> Fold:
        """Return fold `fold_index`, which is in `range(fold_count)`."""
        train = self.train[~self._compute_fold_mask(self.train.packets, fold_index)]
        held_out_mask = self._compute_fold_mask(self.validation.packets, fold_index)
        held_out = self.validation[held_out_mask]
        if self.validates_by_points:
            validation_group = (fold_index + 1) % self.fold_count
            packet_groups = self.compute_groups(self.validation.packets)
            validation = self.validation[packet_groups == validation_group]
            train = train[self.compute_groups(train.packets) != validation_group]
            return Fold(fold_index, train, validation, held_out.packets, held_out)
        # Prefer test captures at the held-out points: they are from a new day as well.
        has_grouped_test = (self.groups[self.test.capture_indices] >= 0).any()
        test_pool = self.test if has_grouped_test else self.train.packets
        test = test_pool[self._compute_fold_mask(test_pool, fold_index)]
        validation = self.validation if held_out_mask.all() else self.validation[~held_out_mask]
        if self.stretch_lengths is not None:  # separate validation walks are in no fold
            held_out = self.train[self._compute_fold_mask(self.train.packets, fold_index)]
        return Fold(fold_index, train, validation, test, held_out)

    def _compute_fold_mask(self, packets: Packets, fold_index: int) -> np.ndarray:
        """Return a mask of the `packets` at the held-out points of fold `fold_index`."""
        groups = self.compute_groups(packets)
        return (groups != NO_GROUP) & (groups % self.fold_count == fold_index)

    def save(self, path: StrPath) -> None:
        """Write the dataset to `path` as a safetensors file."""
        arrays = {"groups": self.groups, "train/positions": self.train.positions}
        arrays["validation/positions"] = self.validation.positions
        parts = (self.train.packets, self.validation.packets, self.test)
        for name, packets in zip(PARTS, parts, strict=True):
            arrays |= serialization.add_prefix(name, packets.columns)
        if self.stretch_lengths is not None:
            arrays["stretch_lengths"] = self.stretch_lengths
        origins = self.origins and asdict(self.origins)
        split_header = {
            "by_points": self.validates_by_points,
            "tests_folds": self.tests_on_folds,
            "origins": origins,
            "cell_size_m": self.train.cell_size_m,
        }
        serialization.write_arrays(
            path, "CSI dataset", {"layout": self.test.layout.to_dict(), **split_header}, arrays
        )

    @classmethod
    def load(cls, path: StrPath) -> Dataset:
        """Read the dataset that `save` wrote to `path`."""
        header, arrays = serialization.read_arrays(path, "CSI dataset")
        layout = Layout.from_dict(header["layout"])
        positions = [arrays.pop(f"{part}/positions") for part in PARTS[:2]]
        train, validation, test = (
            Packets(layout, **serialization.extract_prefixed(part, arrays)) for part in PARTS
        )
        cell_size_m = header["cell_size_m"]
        origins = (origins_header := header["origins"]) and RollingOrigins(**origins_header)
        return cls(
            Survey(train, positions[0], cell_size_m),
            Survey(validation, positions[1], cell_size_m),
            test,
            arrays["groups"],
            validates_by_points=header["by_points"],
            tests_on_folds=header["tests_folds"],
            origins=origins,
            stretch_lengths=arrays.get("stretch_lengths"),
        )


def group_points(positions: np.ndarray, train_mask: np.ndarray) -> np.ndarray:
    """Assign the training points to `GROUP_COUNT` groups at random, with a fixed seed.

    Args:
        positions: The position of each entry, (entries, 2).
        train_mask: Whether each entry has training packets, (entries,).

    Returns:
        The group of each entry's point. It is `NO_GROUP` for a point without training packets, and
        for those beyond `MAX_GROUPED_POINTS`.
    """
    points, point_indices = np.unique(positions, axis=0, return_inverse=True)
    shuffled_indices = np.random.RandomState(0).permutation(np.unique(point_indices[train_mask]))
    grouped_indices = shuffled_indices[:MAX_GROUPED_POINTS]
    groups = np.full(len(points), NO_GROUP)
    groups[grouped_indices] = np.arange(len(grouped_indices)) % GROUP_COUNT
    return groups[point_indices]


def subsample_evenly(rows: np.ndarray, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced `rows`, since adjacent packets are redundant."""
    if len(rows) <= max_count:
        return rows
    return rows[np.linspace(0, len(rows) - 1, max_count).round().astype(int)]
