"""The paper's findings, paraphrased, each with the statistic that tests it.

A measure takes a site's evidence and returns bootstrap draws, with the point estimate first.
"""

from functools import partial

import numpy as np

from indoorlab.core.protocols import Protocol
from indoorlab.papers.claims import Claim, Need, Size, compute_relative_reduction
from indoorlab.papers.competition import statistics
from indoorlab.papers.competition.statistics import (
    KNN,
    KNN_FLOOR,
    LSTM,
    MLP,
    TRACKED_KNN,
    compute_module_gain,
)
from indoorlab.papers.evidence import SiteEvidence
from indoorlab.traces.builtin_solutions import (
    GENERAL_MLP,
    MLP_PER_SITE,
    MLP_PER_SITE_CONTROL,
    OTHER_PHONE,
    PAPER_PIPELINE,
    SAME_PHONE,
    SAME_PHONE_CONTROL,
)
from indoorlab.traces.solution import Solution

SEVERAL_PHONES = Need("several phone models", lambda site: not site.subject.one_phone_model)
_MIN_TRACE_COUNT = 5  # a statistic of fewer traces is undefined
_UNDEFINED_DRAWS = np.full(2, np.nan)

# Every site runs every solution, so these claims need not list the ones that they read.
SiteClaim = partial(Claim, on="site", unit="m", primary=Need("the malls", lambda site: True))
_PhoneClaim = partial(
    Claim,
    on="routes",
    protocol=Protocol.ONE_PHONE_MODEL,
    unit="m",
    above=0,
    primary=Need("ipin2023", lambda site: site.subject.name == "ipin2023"),
)


def _compute_knn_advantage(site: SiteEvidence) -> np.ndarray:
    """Return the mean error of the MLP and the LSTM minus that of kNN, in metres.

    Only waypoints where all three have the correct floor count: they estimate floors in different
    ways, and the claim is about horizontal position.
    """
    wrong_floor_masks = [site.wrong_floor(solution) for solution in (KNN, MLP, LSTM)]
    correct_floor_mask = ~np.any(wrong_floor_masks, axis=0)
    error_differences = (site.errors(MLP) + site.errors(LSTM)) / 2 - site.errors(KNN)
    return site.mean(error_differences, correct_floor_mask)


def _compute_hard_zone_fraction(site: SiteEvidence) -> np.ndarray:
    """Return the fraction of large-error traces that lie in dead ends or corners."""
    large_error_mask = statistics.get_large_error_mask(site)
    if large_error_mask.sum() < _MIN_TRACE_COUNT:
        return _UNDEFINED_DRAWS
    hard_zone_mask = ~statistics.classify_trace_zones(site)["other"]
    return statistics.compute_trace_fraction(site, hard_zone_mask, large_error_mask)


def _compute_hard_zone_excess(site: SiteEvidence) -> np.ndarray:
    """Return `_compute_hard_zone_fraction` minus the same fraction over all traces."""
    hard_zone_mask = ~statistics.classify_trace_zones(site)["other"]
    overall_fraction = statistics.compute_trace_fraction(site, hard_zone_mask)
    large_error_fraction = _compute_hard_zone_fraction(site)
    if large_error_fraction is _UNDEFINED_DRAWS:
        return large_error_fraction
    return large_error_fraction - overall_fraction


def _compute_drift_reduction(site: SiteEvidence) -> np.ndarray:
    """Return the front-to-rear growth of the relative error minus that of the final error."""

    def compute_error_growth(relative: bool) -> np.ndarray:
        errors = statistics.average_solution_errors(site, relative)
        return site.mean(errors, site.third == 2) - site.mean(errors, site.third == 0)

    return compute_error_growth(relative=True) - compute_error_growth(relative=False)


def _compute_atrium_fraction(site: SiteEvidence) -> np.ndarray:
    """Return the fraction of floor errors that occur in atria."""
    floor_error_counts = statistics.count_floor_errors(site)
    if len(np.unique(site.trace[floor_error_counts > 0])) < _MIN_TRACE_COUNT:
        return _UNDEFINED_DRAWS
    return site.mean(statistics.classify_waypoint_zones(site)["atrium"], floor_error_counts)


def _compute_lstm_floor_advantage(site: SiteEvidence) -> np.ndarray:
    return site.mean(site.wrong_floor(KNN_FLOOR)) - site.mean(site.wrong_floor(LSTM))


CLAIMS = (
    SiteClaim(
        key="1-sufficient",
        section="Finding 1",
        words="Fingerprinting with tracking reaches a score under 3.7 m.",
        statistic="score of the paper's pipeline (m)",
        measure=lambda site: site.score(PAPER_PIPELINE),
        below=3.7,
        # An absolute error depends on the survey's density, and only mall1's is the competition's.
        primary=Need("mall1", lambda site: site.subject.name == "mall1"),
        published="at most 3.74 m for the top 18 teams, on the competition's own test set",
        exhibits=["competition-table-stages", "competition-table-long-traces"],
        main=True,
    ),
    SiteClaim(
        key="1-limit",
        section="Finding 1",
        words="Accuracy has not improved since 2014, and is near its limit.",
        untestable="The 2014 competition used other buildings, phones and rules.",
    ),
    SiteClaim(
        key="2-knn-wins",
        section="Finding 2",
        words="Tuned kNN positions better than neural networks.",
        statistic="mean error of the MLP and the LSTM minus that of kNN, on traces where all three "
        "estimate the correct floor (m)",
        measure=_compute_knn_advantage,
        above=0,
        exhibits=["competition-table-stages"],
        main=True,
    ),
    SiteClaim(
        key="2-per-site",
        section="Finding 2, section 3.3",
        words="A model per site beats one general model.",
        statistic="score of the general MLP minus the per-site MLPs (m)",
        measure=lambda sites: sites.score(GENERAL_MLP) - sites.score(MLP_PER_SITE),
        on="pooled",
        above=0,
        exhibits=["competition-table-general"],
    ),
    SiteClaim(
        key="3-ensemble",
        section="Finding 3",
        words="An ensemble gains under 0.1 m on its best member.",
        statistic="best member's score minus the ensemble's, all with the learned tracker (m)",
        measure=lambda site: statistics.compute_gains_by_baseline(site, "ensembling"),
        below=0.1,
        published="0.1 m, from 0.02 to 0.2",
        exhibits=["competition-table-3"],
    ),
    SiteClaim(
        key="4-tracking-decides",
        section="Finding 4",
        words="The score depends more on tracking than on positioning.",
        untestable="The paper correlates each module's error with the score across its teams, and "
        "their submissions are unpublished. Across our solutions, that correlation reflects how we "
        "composed them. Doubling each module's error measures sensitivity, which is another "
        "quantity.",
        published="correlations of 0.78 against 0.34",
        exhibits=["competition-table-degraded", "competition-table-2"],
        main=True,
    ),
    SiteClaim(
        key="4-learned-tracker",
        section="Finding 4, section 1",
        words="A learned tracker beats the organisers' dead reckoning.",
        statistic="1 minus the ratio of their segment errors",
        measure=lambda site: compute_relative_reduction(
            site.segment_error("learned"), site.segment_error("pdr")
        ),
        above=0,
        unit="share",
        size=Size(at_least=0.5, unit="share"),
        published="about 50%, and up to 60%",
        exhibits=["competition-table-tracking"],
        main=True,
    ),
    SiteClaim(
        key="5-linear-helps",
        section="Finding 5",
        words="Fusing positioning and tracking by Equation 2 helps.",
        statistic="score of kNN alone minus kNN with the learned tracker (m)",
        measure=lambda site: compute_module_gain(site, "positioning with tracking"),
        above=0,
        size=Size(at_least=0.4),
        published="0.6 m, from 0.4 to 0.9",
        exhibits=["competition-table-3"],
    ),
    SiteClaim(
        key="5-linear-suffices",
        section="Finding 5",
        words="Nothing more complex than Equation 2 is needed to fuse them.",
        statistic="score of Equation 2 minus a Kalman smoother, on the same fixes and track (m)",
        measure=lambda site: compute_module_gain(site, "Kalman smoother"),
        below=0.4,  # the smallest gain that the paper reports for any fusion
        exhibits=["competition-table-fusion"],
    ),
    SiteClaim(
        key="6-device",
        section="Finding 6",
        words="Knowing the device helps.",
        statistic="score without device identification minus with it (m)",
        measure=lambda site: compute_module_gain(site, "device identification"),
        needs=SEVERAL_PHONES,
        above=0,
        size=Size(at_least=0.03),
        published="0.3 m, from 0.03 to 0.4",
        exhibits=["competition-table-3", "competition-figure-5"],
    ),
    _PhoneClaim(
        key="6-same-phone",
        section="Finding 6",
        words="Training on the walker's own phone model helps.",
        statistic="mean error of kNN with the learned tracker when trained on the other phone "
        "model, minus when trained on the same one (m)",
        measure=lambda site: site.compute_score(OTHER_PHONE) - site.compute_score(SAME_PHONE),
        exhibits=["competition-table-routes"],
    ),
    SiteClaim(
        key="7-tuning",
        section="Finding 7",
        words="Tuning kNN for each floor helps.",
        statistic="score with one setting everywhere minus tuned per floor (m)",
        measure=lambda site: site.score(Solution("knn-untuned")) - site.score(KNN),
        above=0,
        exhibits=["competition-table-stages"],
    ),
    SiteClaim(
        key="7-tracker",
        section="Finding 7",
        words="Learned tracking improves the final score.",
        statistic="score with the organisers' dead reckoning minus with the learned tracker (m)",
        measure=lambda site: site.score(Solution("knn", "pdr")) - site.score(TRACKED_KNN),
        above=0,
        exhibits=["competition-table-field"],
    ),
    SiteClaim(
        key="7-floor-plan",
        section="Finding 7",
        words="Correcting by the floor plan helps.",
        statistic="score before the correction minus after it (m)",
        measure=lambda site: compute_module_gain(site, "floor plan"),
        above=0,
        exhibits=["competition-table-3"],
    ),
    SiteClaim(
        key="snapping",
        section="3.5",
        words="Snapping to landmarks helps.",
        statistic="score before snapping minus after it, for the ensemble (m)",
        measure=lambda site: compute_module_gain(site, "snapping to landmarks"),
        above=0,
        size=Size(at_least=0.3),
        published="0.8 m, from 0.3 to 1.4",
        exhibits=["competition-table-3"],
    ),
    SiteClaim(
        key="8-dead-ends",
        section="Finding 8",
        words="Large errors concentrate in dead ends and corners.",
        statistic="the fraction of traces with errors above 9 m that lie there, minus the fraction "
        "of all traces, given at least five such traces",
        measure=_compute_hard_zone_excess,
        above=0,
        unit="share",
        size=Size(
            statistic="the fraction of traces with errors above 9 m that lie there",
            measure=_compute_hard_zone_fraction,
            at_least=0.6,
            unit="share",
        ),
        published="61%, against under 20% of all traces",
        exhibits=["competition-table-4"],
    ),
    SiteClaim(
        key="drift-removed",
        section="4.3",
        words="Relative error grows along a trace, and final error does so less.",
        statistic="growth of the relative error from the front third to the rear third, minus that "
        "of the final error (m)",
        measure=_compute_drift_reduction,
        above=0,
        size=Size(at_least=1.53),
        published="1.64 m against 0.11 m",
        exhibits=["competition-figure-7"],
    ),
    SiteClaim(
        key="9-atria",
        section="Finding 9",
        words="Most floor errors are made in atria.",
        statistic="the fraction of floor errors made in atria, given at least five traces with a "
        "floor error",
        measure=_compute_atrium_fraction,
        above=0.5,
        unit="share",
        size=Size(at_least=0.73, unit="share"),
        published="73%",
        exhibits=["competition-table-5"],
    ),
    SiteClaim(
        key="9-deep-floors",
        section="Finding 9",
        words="An LSTM estimates floors better than kNN does.",
        statistic="floor accuracy of the LSTM minus that of kNN",
        measure=_compute_lstm_floor_advantage,
        above=0,
        unit="share",
        exhibits=["competition-table-floors", "competition-figure-8"],
    ),
)

NULL_CONTROLS = (
    SiteClaim(
        key="null-control",
        section="",
        words="The MLP for each site differs from itself under other seeds.",
        statistic="score of the per-site MLPs under other seeds, minus their score (m)",
        measure=lambda sites: sites.score(MLP_PER_SITE_CONTROL) - sites.score(MLP_PER_SITE),
        on="pooled",
        above=0,
        methods=[MLP_PER_SITE, MLP_PER_SITE_CONTROL],
    ),
    _PhoneClaim(
        key="null-control-phones",
        section="",
        words="Training on the same phone model differs from itself under other seeds.",
        statistic="mean error of same-phone training under other seeds, minus its mean error (m)",
        measure=lambda site: (
            site.compute_score(SAME_PHONE_CONTROL) - site.compute_score(SAME_PHONE)
        ),
        methods=[SAME_PHONE, SAME_PHONE_CONTROL],
    ),
)
