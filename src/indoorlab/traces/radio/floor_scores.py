"""Scores each scan for each floor, from the radio maps and from the nearest surveyed scans.

The two sources fail in different cases. A radio map covers only the corridors, and smooths over
local detail. The nearest scan is on a wrong floor where only that floor's survey passed, but it is
then not very similar. So a surveyed scan counts only above `MIN_SCAN_COSINE`.
"""

import numpy as np

from indoorlab.traces.radio.radio_map import compute_similarity_scores

MIN_SCAN_COSINE = 0.8
MIN_FLOOR_MARGIN = 0.2  # in the mean score, between the estimated floor and the next best


def combine_floor_scores(map_scores: np.ndarray, scan_cosines: np.ndarray) -> np.ndarray:
    """Return the score (scans, floors) of each scan for each floor.

    A similar surveyed scan replaces a lower score of the map, and adds its excess over the
    threshold.

    Args:
        map_scores: The maximum `RadioMap.compute_similarity` on each floor, (scans, floors).
        scan_cosines: The cosine similarity to each floor's nearest surveyed scan, (scans, floors).
    """
    scan_scores = compute_similarity_scores(scan_cosines)
    excess_scores = scan_scores - compute_similarity_scores(np.array(MIN_SCAN_COSINE))
    return np.where(
        excess_scores > 0, np.maximum(map_scores, scan_scores) + excess_scores, map_scores
    )


def find_alternative_floor(scores: np.ndarray, floor_index: int) -> int | None:
    """Return the index of a floor that fits `scores` nearly as well as `floor_index`, or None.

    The margin is a mean over the scans of `scores` (scans, floors), and not a sum. The scans of a
    walk share their errors, so a long walk does not make a small margin reliable.
    """
    margins = (scores[:, [floor_index]] - scores).mean(axis=0)
    margins[floor_index] = np.inf
    return int(margins.argmin()) if margins.min() < MIN_FLOOR_MARGIN else None
