"""Rolling-origin evaluation: train on the earlier sessions, test on the next block, and advance."""

from dataclasses import dataclass

from indoorlab.core.errors import InputError

MAX_VALIDATION_SESSIONS = 2


@dataclass(frozen=True)
class Origin:
    """The boundaries of one split, as chronological session ranks.

    Sessions before `validation_start` are training data, and `test_stop` is exclusive.
    """

    validation_start: int
    test_start: int
    test_stop: int


@dataclass(frozen=True)
class RollingOrigins:
    """A sequence of `origin_count` origins over the sessions of a sheet."""

    session_ranks: list[int]  # the chronological rank of each sheet entry's session
    origin_count: int

    def __post_init__(self) -> None:
        if (session_count := max(self.session_ranks) + 1) < self.origin_count + 2:
            raise InputError(
                f"{self.origin_count} origins need {self.origin_count + 2} sessions, "
                f"and the sheet has {session_count}"
            )

    def __getitem__(self, index: int) -> Origin:
        """Return origin `index`.

        The test blocks have equal size, and at least two blocks of sessions precede the first.
        """
        session_count = max(self.session_ranks) + 1
        block_size = session_count // (self.origin_count + 2)
        test_start = session_count - block_size * (self.origin_count - index)
        return Origin(
            test_start - min(block_size, MAX_VALIDATION_SESSIONS),
            test_start,
            test_start + block_size,
        )
