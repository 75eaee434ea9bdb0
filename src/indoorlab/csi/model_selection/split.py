"""Assignment of a sheet's captures to the training, validation and test parts."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.protocols import Protocol
from indoorlab.csi.data.dataset import subsample_evenly
from indoorlab.csi.model_selection.walk_groups import MIN_SESSIONS_FOR_FOLDS, WalkGroups
from indoorlab.csi.sheets.sheet import Entry
from indoorlab.csi.sheets.walks import has_walks
from indoorlab.fingerprinting.model_selection.rolling_origin import RollingOrigins
from indoorlab.fingerprinting.sheets.sessions import sort_sessions

# In order of precedence: the first protocol that has test packets gives the primary result.
PROTOCOL_DESCRIPTIONS = {
    Protocol.LATER_SESSIONS: "sessions that training never saw",
    Protocol.LAST_SESSIONS: "the last origin's sessions, on which external predictions are scored",
    Protocol.OTHER_SESSIONS: "the walks of a session or person that training left out",
    Protocol.OTHER_STRETCHES: "walks, or long stretches of a walk, that training left out",
    Protocol.UNSURVEYED: "captures at held-out reference points",
    Protocol.OTHER_CAPTURES: "separate captures at the surveyed points",
    Protocol.LATER_PACKETS: "later packets of the training captures",
    Protocol.RANDOM: "the paper's random 70/20/10 split of packets",
}
MIN_POINTS_FOR_FOLDS = 4  # one for testing, one for validation and two for training

# For each split rule, the fraction of a capture that each part takes, as (start, stop). The gaps
# keep adjacent packets out of different parts.
_FULL_INTERVAL = (0.0, 1.0)
_INTERVALS_BY_RULE: dict[str, dict[str, tuple[float, float]]] = {
    "": {},
    "train": {"train": _FULL_INTERVAL},
    "validation": {"validation": _FULL_INTERVAL},
    "test": {"test": _FULL_INTERVAL},
    # Each fold uses a "by-points" capture for one part only.
    "by-points": {"train": _FULL_INTERVAL, "validation": _FULL_INTERVAL},
    # Each origin uses a "before-origins" or "rolling" capture for one part only.
    "before-origins": {"train": _FULL_INTERVAL, "validation": _FULL_INTERVAL},
    "rolling": {"train": _FULL_INTERVAL, "validation": _FULL_INTERVAL, "test": _FULL_INTERVAL},
    "by-time": {"train": (0.0, 0.6), "validation": (0.64, 0.76), "test": (0.8, 1.0)},
    "by-time-no-validation": {"train": (0.0, 0.76), "test": (0.8, 1.0)},
    "by-time-no-test": {"train": (0.0, 0.76), "validation": (0.8, 1.0)},
    "at-random": {"train": (0.0, 0.7), "test": (0.7, 0.9), "validation": (0.9, 1.0)},
}
_HELD_OUT_FRACTION = 0.3
# With fewer held-out captures there are enough for testing, but not for validation as well.
_MIN_HELD_OUT_PER_POINT = 0.5
_MIN_CAPTURES_PER_PART = 2
_MIN_SURVEYED_FRACTION = 0.8  # of the held-out captures, or of the points, that training covers


@dataclass(frozen=True)
class Split:
    """The split rule of each entry of a sheet.

    A rule is a key of `_INTERVALS_BY_RULE`: the name of a part, a way to divide the entry's packets
    between parts, or "" if the entry is unused.
    """

    rules: list[str]
    tests_on_folds: bool = False  # the test predictions come from folds of held-out points
    origins: RollingOrigins | None = None
    walk_groups: WalkGroups | None = None  # if set, the folds hold these out instead of points

    @property
    def fold_protocol(self) -> Protocol:
        """The protocol of the packets that a fold holds out."""
        if not self.walk_groups:
            return Protocol.UNSURVEYED
        is_by_session = self.walk_groups.is_by_session
        return Protocol.OTHER_SESSIONS if is_by_session else Protocol.OTHER_STRETCHES

    def get_parts(self, entry_index: int) -> set[str]:
        """Return the names of the parts that take packets from entry `entry_index`."""
        return set(_INTERVALS_BY_RULE[self.rules[entry_index]])

    def sample_packets(
        self, entry_index: int, packet_count: int, packet_limits: Mapping[str, int]
    ) -> dict[str, tuple[np.ndarray, range]]:
        """Select the packets that one entry contributes to each part.

        Args:
            entry_index: The entry's index in the sheet, which also seeds the random split.
            packet_count: The number of packets in the entry's recording.
            packet_limits: The maximum packet count by part. The random split uses only "train".

        Returns:
            By part, the sorted packet indices and the range of packets that their windows may use.
        """
        intervals = _INTERVALS_BY_RULE[self.rules[entry_index]]
        if self.rules[entry_index] != "at-random":
            spans = {
                part: _to_packet_range(interval, packet_count)
                for part, interval in intervals.items()
            }
            return {
                part: (subsample_evenly(np.array(span, int), packet_limits[part]), span)
                for part, span in spans.items()
            }
        # The training limit sizes all three parts, so that they keep the paper's proportions.
        pool_indices = subsample_evenly(
            np.arange(packet_count), 10 * math.ceil(packet_limits["train"] / 7)
        )
        pool_indices = np.random.RandomState(entry_index).permutation(pool_indices)
        return {
            part: (
                np.sort(pool_indices[_to_packet_range(interval, len(pool_indices))]),
                range(packet_count),
            )
            for part, interval in intervals.items()
        }

    def assign_protocols(self, entries: list[Entry]) -> list[Protocol]:
        """Return the protocol of the test packets of each of `entries`, for scoring only."""
        if self.tests_on_folds:
            return [self.fold_protocol] * len(entries)
        if self.origins:
            return [Protocol.LATER_SESSIONS] * len(entries)
        train_entries = [
            entry for index, entry in enumerate(entries) if "train" in self.get_parts(index)
        ]
        train_points = {entry.position for entry in train_entries}
        train_sessions = {entry.session for entry in train_entries}

        def get_protocol(entry: Entry, rule: str) -> Protocol:
            if rule != "test":
                return Protocol.RANDOM if rule == "at-random" else Protocol.LATER_PACKETS
            if self.walk_groups:
                is_new_session = entry.session not in train_sessions
                return Protocol.OTHER_SESSIONS if is_new_session else Protocol.OTHER_STRETCHES
            if entry.position not in train_points:
                return Protocol.UNSURVEYED
            if entry.session in train_sessions:
                return Protocol.OTHER_CAPTURES
            return Protocol.LATER_SESSIONS

        return list(map(get_protocol, entries, self.rules, strict=True))

    def list_test_protocols(self, entries: list[Entry]) -> list[Protocol]:
        """Return the protocols that have test packets among `entries`, in order of precedence."""
        test_protocols = {
            protocol
            for index, protocol in enumerate(self.assign_protocols(entries))
            if self.tests_on_folds or "test" in self.get_parts(index)
        }
        return [protocol for protocol in PROTOCOL_DESCRIPTIONS if protocol in test_protocols]


def _to_packet_range(interval: tuple[float, float], packet_count: int) -> range:
    return range(round(interval[0] * packet_count), round(interval[1] * packet_count))


def build_rolling_split(entries: list[Entry], origin_count: int) -> Split:
    """Return a split of `entries` with `origin_count` rolling origins, ignoring their roles.

    Raises:
        InputError: If there are too few sessions, or a point is absent from the first origin's
            training sessions.
    """
    if has_walks(entries):
        raise InputError(f"{entries[0].name}: is a walk, and rolling origins need reference points")
    session_ranks = list(_rank_sessions(entries, ["train"] * len(entries)).values())
    origins = RollingOrigins(session_ranks, origin_count)
    first_origin = origins[0]
    surveyed_points = {
        entry.position
        for entry, rank in zip(entries, session_ranks, strict=True)
        if rank < first_origin.validation_start
    }
    if unsurveyed_entries := [entry for entry in entries if entry.position not in surveyed_points]:
        raise InputError(
            f"{unsurveyed_entries[0].name}: its point is in none of the first "
            f"{first_origin.validation_start} sessions, and a rolling origin tests at surveyed "
            "points; use fewer origins, or none"
        )
    rules = [
        "rolling" if rank >= first_origin.test_start else "before-origins" for rank in session_ranks
    ]
    return Split(rules, origins=origins)


def build_random_split(entries: list[Entry]) -> Split:
    """Return the paper's random split of packets, over all `entries` at surveyed points.

    Adjacent packets fall into different parts, so training data leaks into the test.
    """
    surveyed_points = {entry.position for entry in entries if entry.role in ("", "train")}
    return Split(["at-random" if entry.position in surveyed_points else "" for entry in entries])


def build_held_out_split(entries: list[Entry], *, test_repeats: bool = False) -> Split:
    """Return the primary split of `entries`, which respects their explicit roles.

    The test set is the rows marked as test, else later sessions, else folds of held-out points.
    With too few points for folds, it is repeated captures or the end of each capture. Validation
    uses later sessions if there are enough, and otherwise held-out points.

    With `test_repeats`, and no later session, the last repeated capture of each point is reserved
    as a second test set in addition to the held-out points.
    """
    roles = [entry.role or "train" for entry in entries]
    if has_walks(entries):
        return _build_walk_split(entries, roles)
    if rules := _hold_out_by_rank(entries, roles, _rank_sessions(entries, roles)):
        return Split(rules, tests_on_folds="test" not in rules)

    rules = list(roles)
    if "test" not in roles:
        repeat_indices = _find_last_repeat_indices(entries, roles) if test_repeats else []
        for index in _find_revisit_indices(entries, roles) or repeat_indices:
            rules[index] = "test"
    if not can_hold_out_points(entries, rules):
        return _split_at_surveyed_points(entries, rules)
    if "validation" not in roles:
        rules = ["by-points" if rule == "train" else rule for rule in rules]
    return Split(rules, tests_on_folds="test" not in rules)


def _build_walk_split(entries: list[Entry], roles: list[str]) -> Split:
    """Return a split whose folds hold out sessions or stretches of the training walks.

    Of exactly two sessions, the later is the test set unless the sheet has one.
    """
    ranks = _rank_sessions(entries, roles)
    session_count = len(set(ranks.values()))
    if "test" not in roles and 1 < session_count < MIN_SESSIONS_FOR_FOLDS:
        roles = [
            "test" if ranks.get(index) and not entry.role else role
            for index, (entry, role) in enumerate(zip(entries, roles, strict=True))
        ]
    train_indices = [index for index, role in enumerate(roles) if role == "train"]
    walk_groups = WalkGroups.from_entries(entries, train_indices)
    if "validation" not in roles:
        roles = ["by-points" if role == "train" else role for role in roles]
    return Split(roles, tests_on_folds="test" not in roles, walk_groups=walk_groups)


def build_complementary_split(entries: list[Entry]) -> Split:
    """Return the split of `entries` that tests what the primary split does not.

    It tests at held-out points if the primary split tests only at surveyed points, and vice versa.
    If neither is possible, every entry is unused.
    """
    if has_walks(entries):
        return Split([""] * len(entries))
    primary_split = build_held_out_split(entries)
    test_protocols = primary_split.list_test_protocols(entries)
    tests_held_out_points = Protocol.UNSURVEYED in test_protocols
    if not tests_held_out_points and can_hold_out_points(entries, primary_split.rules):
        return Split(primary_split.rules, tests_on_folds=True)
    if test_protocols == [Protocol.UNSURVEYED]:
        rules_without_test = [
            "" if entry.role == "test" else entry.role or "train" for entry in entries
        ]
        return _split_at_surveyed_points(entries, rules_without_test)
    return Split([""] * len(entries))


def can_hold_out_points(entries: list[Entry], rules: list[str]) -> bool:
    """Return True if `rules` leave enough training points among `entries` for cross-validation."""
    entry_rules = zip(entries, rules, strict=True)
    points = {entry.position for entry, rule in entry_rules if rule in ("train", "by-points")}
    return has_walks(entries) or len(points) >= MIN_POINTS_FOR_FOLDS


def _split_at_surveyed_points(entries: list[Entry], rules: list[str]) -> Split:
    """Hold out repeated captures or, if there are too few, the end of every capture."""
    held_out_rules = _hold_out_by_rank(entries, rules, _rank_repeats(entries, rules))
    if held_out_rules and "test" in held_out_rules:
        return Split(held_out_rules)
    time_rule = "by-time"
    if "validation" in rules:
        time_rule = "by-time-no-validation"
    elif "test" in rules:
        time_rule = "by-time-no-test"
    return Split([time_rule if rule == "train" else rule for rule in rules])


def _rank_sessions(entries: list[Entry], rules: list[str]) -> dict[int, int]:
    """Map each training entry's index to the chronological rank of its session, from 0."""
    train_indices = [index for index, rule in enumerate(rules) if rule == "train"]
    sorted_sessions = sort_sessions(entries[index].session for index in train_indices)
    rank_by_session = {session: rank for rank, session in enumerate(sorted_sessions)}
    return {index: rank_by_session[entries[index].session] for index in train_indices}


def _rank_repeats(entries: list[Entry], rules: list[str]) -> dict[int, int]:
    """Map each training entry's index to its rank among the captures of its point, from 0.

    Ranks are clipped below the median count of captures per point, taken as at least 2.
    """
    repeat_counts: Counter[tuple[float, float] | None] = Counter()
    ranks, session_ranks = {}, _rank_sessions(entries, rules)
    for index in sorted(session_ranks, key=session_ranks.__getitem__):
        ranks[index] = repeat_counts[entries[index].position]
        repeat_counts[entries[index].position] += 1
    median_count = max(2, int(np.median(list(repeat_counts.values()) or [0])))
    return {index: min(rank, median_count - 1) for index, rank in ranks.items()}


def _find_revisit_indices(entries: list[Entry], rules: list[str]) -> list[int]:
    """Return the entry indices of the last session that revisits any earlier session's point.

    A session is skipped if the other sessions would leave too few of the points for training.
    """
    ranks = _rank_sessions(entries, rules)
    first_ranks: dict[tuple[float, float] | None, int] = {}
    indices_by_rank: dict[int, list[int]] = {}
    for index in sorted(ranks, key=ranks.__getitem__):
        first_ranks.setdefault(entries[index].position, ranks[index])
        indices_by_rank.setdefault(ranks[index], []).append(index)
    for rank, indices in reversed(indices_by_rank.items()):
        revisit_count = sum(first_ranks[entries[index].position] < rank for index in indices)
        remaining_point_count = sum(first_rank != rank for first_rank in first_ranks.values())
        if revisit_count and remaining_point_count >= _MIN_SURVEYED_FRACTION * len(first_ranks):
            return indices
    return []


def _find_last_repeat_indices(entries: list[Entry], rules: list[str]) -> list[int]:
    """Return the index of the last training entry of each point that has several."""
    ranks = _rank_repeats(entries, rules)
    last_index_by_point = {entries[index].position: index for index, rank in ranks.items() if rank}
    return sorted(last_index_by_point.values())


def _hold_out_by_rank(entries: list[Entry], rules: list[str], ranks: dict[int, int]) -> list[str]:
    """Return `rules` with the highest `ranks` assigned to the missing validation and test parts.

    The result is empty if those ranks have too few captures, or too few at training points.
    """
    missing_parts = [part for part in ("validation", "test") if part not in rules]
    has_explicit_roles = all(entries[index].role for index in ranks) and "validation" in rules
    if not missing_parts or (has_explicit_roles and can_hold_out_points(entries, rules)):
        return rules
    rank_count = max(ranks.values(), default=0) + 1
    default_count = max(1, round(_HELD_OUT_FRACTION * rank_count * len(missing_parts) / 2))
    # If the last ranks have too few captures, retry with one more rank.
    for held_out_count in range(default_count, min(default_count + 2, rank_count)):
        held_out_parts = _assign_held_out_parts(
            ranks, rank_count - held_out_count, held_out_count, missing_parts
        )
        train_points = {entries[index].position for index in ranks if index not in held_out_parts}
        surveyed_fraction = np.mean(
            [entries[index].position in train_points for index in held_out_parts]
        )
        has_enough_captures = len(held_out_parts) >= max(
            len(missing_parts) * _MIN_CAPTURES_PER_PART, _MIN_HELD_OUT_PER_POINT * len(train_points)
        )
        if has_enough_captures and surveyed_fraction >= _MIN_SURVEYED_FRACTION:
            return [held_out_parts.get(index, rule) for index, rule in enumerate(rules)]
    return []


def _assign_held_out_parts(
    ranks: dict[int, int], first_rank: int, rank_count: int, parts: list[str]
) -> dict[int, str]:
    """Assign the entries of `rank_count` ranks from `first_rank` to `parts`, in rank order."""
    held_out_indices = [index for index, rank in ranks.items() if rank >= first_rank]
    if rank_count == 1:  # the captures of a single rank alternate between the parts
        return {index: parts[i % len(parts)] for i, index in enumerate(held_out_indices)}
    last_validation_rank = first_rank + max(1, rank_count // 3) - 1
    return {
        index: parts[0 if ranks[index] <= last_validation_rank else -1]
        for index in held_out_indices
    }
