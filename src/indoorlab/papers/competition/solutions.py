"""The solutions that we compose from the stages, in place of the teams' unreleased submissions."""

from indoorlab.traces.builtin_solutions import (
    LIVE_SOLUTIONS,
    PAPER_PIPELINE,
    SYSTEM,
    SYSTEM_WITHOUT_WAYPOINTS,
    WHOLE_WALK_SOLUTIONS,
)
from indoorlab.traces.solution import Solution

POSITIONING_SOLUTIONS = (
    Solution("knn"),
    Solution("knn-untuned"),
    Solution("knn-ble"),
    Solution("knn-magnetic"),
    Solution("knn-floor"),
    Solution("lightgbm"),
    Solution("mlp"),
    Solution("lstm"),
    Solution("ensemble"),
)
TRACKERS = ("pdr", "pdr-scaled", "learned")

KALMAN = Solution("knn", "learned", ("kalman",))

COMPOSED_SOLUTIONS = (
    Solution("knn", "pdr"),
    Solution("knn", "pdr-scaled"),
    Solution("knn", "learned"),
    Solution("knn-ble", "learned"),
    Solution("knn-magnetic", "pdr-scaled"),
    Solution("lightgbm", "pdr"),
    Solution("lightgbm", "learned"),
    Solution("mlp", "pdr"),
    Solution("mlp", "learned"),
    Solution("lstm", "pdr-scaled"),
    Solution("lstm", "learned"),
    Solution("ensemble", "pdr"),
    Solution("ensemble", "learned"),
    KALMAN,
    Solution("knn", "learned", ("device",)),
    Solution("knn", "learned", ("retrain",)),
    Solution("knn", "learned", ("plan",)),
    Solution("knn", "learned", ("plan", "snap")),
    Solution("knn", "pdr", ("plan", "snap")),
    Solution("lstm", "learned", ("plan", "snap")),
    Solution("ensemble", "learned", ("plan",)),
    PAPER_PIPELINE,
)
# The complete solutions, which replace the teams in the paper's analyses.
RANKED_SOLUTIONS = (*COMPOSED_SOLUTIONS, SYSTEM_WITHOUT_WAYPOINTS, SYSTEM)
# Every solution that the study runs on each site.
SOLUTIONS = (*POSITIONING_SOLUTIONS, *COMPOSED_SOLUTIONS, *WHOLE_WALK_SOLUTIONS, *LIVE_SOLUTIONS)
