"""The `Paper` definition of the competition paper."""

from indoorlab.core.protocols import Protocol
from indoorlab.papers.competition import solutions
from indoorlab.papers.competition.claims import CLAIMS, NULL_CONTROLS
from indoorlab.papers.competition.exhibits import EXHIBITS, SOURCE
from indoorlab.papers.competition.published import load_published_results
from indoorlab.papers.competition.scores import compute_scores
from indoorlab.papers.competition.single_scan_claims import SINGLE_SCAN_CLAIMS
from indoorlab.papers.labels import format_pipeline_label, get_stage_label
from indoorlab.papers.paper import Paper
from indoorlab.traces.builtin_solutions import (
    GENERAL_MLP,
    MLP_PER_SITE,
    MLP_PER_SITE_CONTROL,
    OTHER_PHONE,
    PAPER_PIPELINE,
    SAME_PHONE,
    SAME_PHONE_CONTROL,
    SCAN_KNN,
)

_SOLUTION_LABELS = {
    **{tracker: get_stage_label(tracker).capitalize() for tracker in solutions.TRACKERS},
    **{
        solution.name: format_pipeline_label(solution)
        for solution in (*solutions.POSITIONING_SOLUTIONS, *solutions.COMPOSED_SOLUTIONS)
    },
    PAPER_PIPELINE.name: "The paper's pipeline",
    GENERAL_MLP: "One MLP for all sites",
    MLP_PER_SITE: "An MLP for each site",
    MLP_PER_SITE_CONTROL: "An MLP for each site, under other seeds",
    SCAN_KNN: "Wi-Fi kNN on single scans",
    SAME_PHONE: "Trained on the same phone model",
    SAME_PHONE_CONTROL: "Trained on the same phone model, under other seeds",
    OTHER_PHONE: "Trained on the other phone model",
}

PAPER = Paper(
    key="competition",
    title="The competition",
    source=SOURCE,
    introduction="Hu et al., MobiCom 2023. The competition released its 60 GB of traces, but not "
    "the teams' submissions, so the solutions here are ours. We score them by five-fold "
    "cross-validation over traces, not on the competition's test set. Figure 1, the best score and "
    "the number of submissions by day, cannot be regenerated: it needs the unpublished log of "
    "submissions.",
    solutions=solutions.SOLUTIONS,
    scores=compute_scores,
    published=load_published_results,
    claims=(*CLAIMS, *SINGLE_SCAN_CLAIMS),
    null_controls=NULL_CONTROLS,
    exhibits=EXHIBITS,
    solution_labels=_SOLUTION_LABELS,
    headline_solutions={"knn": Protocol.FIVE_FOLDS, PAPER_PIPELINE.name: Protocol.FIVE_FOLDS},
)
