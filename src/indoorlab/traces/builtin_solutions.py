"""The built-in solutions that scoring and the papers refer to by name."""

from dataclasses import replace

from indoorlab.traces.search.ablations import ABLATION_SUFFIXES
from indoorlab.traces.solution import Solution

# The pipeline of the competition paper: least-squares fusion, floor-plan constraints and snapping.
PAPER_PIPELINE = Solution("ensemble", "learned", ("plan", "snap"))

# Our system, which searches over a whole walk. The study runs the solutions in this order.
RADIO_MAP = Solution("radio-map")
SYSTEM_WITHOUT_WAYPOINTS = Solution("radio-map", "learned", ("search",))
SYSTEM = Solution("radio-map", "learned", ("search", "waypoints"))
SYSTEM_ABLATIONS = tuple(replace(SYSTEM, without=component) for component in ABLATION_SUFFIXES)
WHOLE_WALK_SOLUTIONS = (RADIO_MAP, SYSTEM_WITHOUT_WAYPOINTS, SYSTEM, *SYSTEM_ABLATIONS)

# Live tracking, which uses past measurements only.
CAUSAL = Solution("live")
LIVE_SOLUTIONS = (CAUSAL,)

# The solutions that are also trained on a site's first day alone.
LATER_DAYS_SOLUTIONS = (Solution("knn"), SYSTEM_WITHOUT_WAYPOINTS, SYSTEM)

# The method names of the pooled experiment: one MLP for all sites, and one MLP per site.
GENERAL_MLP, MLP_PER_SITE = "mlp-general", "mlp-per-site"
MLP_PER_SITE_CONTROL = "mlp-per-site-other-seeds"

# The solutions that run on a site of repeated routes, and the name of its baseline.
ROUTE_SOLUTIONS = (CAUSAL, SYSTEM_WITHOUT_WAYPOINTS)
SCAN_KNN = "knn-scan"
# The method names of training on the test walk's phone model, and on the other one.
SAME_PHONE, OTHER_PHONE, SAME_PHONE_CONTROL = "same-phone", "other-phone", "same-phone-other-seeds"
