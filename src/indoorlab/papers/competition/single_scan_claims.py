"""Four of the paper's findings, tested on public RSSI tables.

The competition located whole walks. These tests locate single scans, so each is a separate claim.
"""

from functools import partial

import numpy as np

from indoorlab.papers.claims import Claim, Need
from indoorlab.papers.evidence import RssiEvidence
from indoorlab.rssi.steps.methods import DEVICE_METHOD, ENSEMBLE_MEMBERS, ENSEMBLE_METHOD

_SEVERAL_PHONES = Need(
    "RSSI tables that name their phones", lambda evidence: "phone" in evidence.groups
)
_SEVERAL_FLOORS = Need(
    "RSSI tables of several floors", lambda evidence: evidence.has_several_floors
)

_ScanClaim = partial(Claim, on="rssi", unit="m", primary=Need("RSSI tables", lambda _: True))


def _subtract_errors(first: str, second: str, evidence: RssiEvidence) -> np.ndarray:
    return evidence.compute_mean_error(first) - evidence.compute_mean_error(second)


def _compute_ensemble_gains(evidence: RssiEvidence) -> np.ndarray:
    """Return the draws of each member's error minus the ensemble's. A claim takes their minimum."""
    return np.array(
        [_subtract_errors(name, ENSEMBLE_METHOD, evidence) for name in ENSEMBLE_MEMBERS]
    )


SINGLE_SCAN_CLAIMS = (
    _ScanClaim(
        key="2-knn-wins-scans",
        section="Finding 2",
        words="From single scans: tuned kNN positions better than a neural network.",
        statistic="mean error of the MLP minus that of tuned weighted kNN (m)",
        measure=partial(_subtract_errors, "mlp", "wknn"),
        above=0,
    ),
    _ScanClaim(
        key="3-ensemble-scans",
        section="Finding 3",
        words="From single scans: an ensemble gains under 0.1 m on its best member.",
        statistic="best mean error of kNN, trees and the MLP minus that of their average (m)",
        measure=_compute_ensemble_gains,
        below=0.1,
        published="0.1 m, from 0.02 to 0.2",
    ),
    _ScanClaim(
        key="6-device-scans",
        section="Finding 6",
        words="From single scans: knowing the device helps.",
        statistic="mean error of weighted kNN minus that with each phone's gain removed (m)",
        measure=partial(_subtract_errors, "wknn", DEVICE_METHOD),
        needs=_SEVERAL_PHONES,
        primary=_SEVERAL_PHONES,
        above=0,
    ),
    _ScanClaim(
        key="9-deep-floors-scans",
        section="Finding 9",
        words="From single scans: a network estimates floors better than kNN does.",
        statistic="floor accuracy of the MLP minus that of weighted kNN",
        measure=lambda evidence: (
            evidence.compute_floor_accuracy("mlp") - evidence.compute_floor_accuracy("wknn")
        ),
        needs=_SEVERAL_FLOORS,
        primary=_SEVERAL_FLOORS,
        above=0,
        unit="share",
    ),
)
