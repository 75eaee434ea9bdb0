"""The names of the evaluation protocols and splits, as they appear in results and paths."""

from enum import StrEnum


class Protocol(StrEnum):
    """An evaluation protocol, which defines the test set that an error is measured on."""

    # Fingerprinting. docs/protocols.md defines each.
    LATER_SESSIONS = "later-sessions"
    LAST_SESSIONS = "last-sessions"
    OTHER_SESSIONS = "other-sessions"
    OTHER_STRETCHES = "other-stretches"
    UNSURVEYED = "unsurveyed"
    OTHER_CAPTURES = "other-captures"
    LATER_PACKETS = "later-packets"
    RANDOM = "random"
    OFFICIAL_SPLIT = "official-split"  # of an RSSI dataset or of IPIN's logs, as published

    # Traces: five-fold cross-validation, subsets of its waypoints, and multi-floor walks.
    FIVE_FOLDS = "five-folds"
    FOLDS_2_TO_4 = "folds-2-4"
    LONG_TRACES = "40-150-m"
    FROM_FIRST_SCAN = "from-first-scan"
    AFTER_30_S = "after-30-s"
    PUBLIC = "public"
    PRIVATE = "private"
    LATER_DAYS = "later-days"
    LATER_DAYS_BY_FOLDS = "later-days-by-folds"
    JOINED = "joined"
    ESCALATORS = "escalators"

    # Repeated routes: held-out routes, and held-out repetitions under training on one phone model.
    HELD_OUT_ROUTES = "held-out-routes"
    ONE_PHONE_MODEL = "one-phone-model"


class SplitName(StrEnum):
    """A division of a survey into training, validation and test data."""

    HELD_OUT = "held-out"  # rolling origins, test rows, later sessions or held-out points
    BESIDE = "beside"  # the complementary test: at reference points, or between them
    RANDOM = "random"  # the paper's random split of packets
