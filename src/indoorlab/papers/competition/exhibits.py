"""The competition paper's citation, and its tables and figures in page order."""

from indoorlab.papers.paper import Figure, Source, Table

SOURCE = Source(
    "The Wisdom of 1,170 Teams: Lessons and Experiences from a Large Indoor Localization "
    "Competition",
    "Hu et al.",
    "ACM MobiCom 2023",
    "https://doi.org/10.1145/3570361.3592507",
    "Lessons from a 2021 contest to locate walking phones in shopping malls.",
)

_RESULT_EXHIBITS = (
    Table(
        "competition-table-stages",
        "Figure 4's system, stage by stage",
        "The score over five folds of traces, with 95% intervals and the best of each approach in "
        "bold. The paper's pipeline is the ensemble, the learned tracker, the floor plan and "
        "snapping. It and our system use surveyed waypoints, which a real user would not revisit.",
        place="lead",
        prose="How accurately can a phone's walk be located? The score is the paper's Equation 1: "
        "the mean error, plus 15 m for each floor by which a prediction is wrong. Its Equation 2 "
        "is a least-squares fit of the path to both the radio positions and the tracked "
        "displacements.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-3",
        "Table 3: the gain of each module",
        "The paired reduction in the score, with its 95% interval; positive is better.",
        place="lead",
        prose="Which of the winners' techniques matter? Each row adds one module to a solution, "
        "and scores both on the same traces.",
        from_outcomes=True,
    ),
    Figure(
        "competition-figure-walks",
        "True and estimated walks",
        "The traces at the median, the 75th and the 95th percentile of our system's mean error, "
        "which each title gives. Markers are the waypoints.",
        place="lead",
        prose="What does an error look like? These are a typical walk, a poor one and a bad one, "
        "selected by the rank of their error.",
        alt="Floor plans with a true walk as a broad band, and two estimates of it as thin lines.",
    ),
    Table(
        "competition-table-routes",
        "Another building, with two phone models",
        "The score and its third quartile, which is the IPIN competition's metric, with 95% "
        "intervals and the best in bold. Coverage is the fraction of true positions inside the "
        "predicted 90% radius.",
        prose="Do the methods carry over to a site that is not a mall? These logs are from the "
        "IPIN 2023 competition, in a museum. Two phone models walked the same routes, so the last "
        "rows can compare training on the walker's own model with training on the other.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-long-traces",
        "Scores on longer traces, and on held-out folds",
        "The score with its 95% interval.",
        place="folded",
        prose="Most of the competition's test traces were 40 to 150 m long, and most of these "
        "sites' are shorter. We chose our designs on folds 0 and 1, so the others are the fairer "
        "test.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-tracking",
        "Tracking",
        "Mean error of the displacement from one waypoint to the next, with 95% intervals and the "
        "best in bold.",
        place="folded",
        prose="A tracker estimates displacement from the phone's motion sensors alone. Dead "
        "reckoning is the organisers' step-counting routine.",
        from_outcomes=True,
    ),
)

_ANALYSIS_EXHIBITS = (
    Table(
        "competition-table-degraded",
        "Sensitivity to positioning and tracking errors",
        "Mean error of the paper's pipeline on the true floor, and the paired loss, with 95% "
        "intervals. Each variant has its weights refitted on the other folds.",
        place="folded",
        prose="Which matters more, the radio positions or the tracked displacements? We double the "
        "errors of one and leave the other unchanged. This measures sensitivity, and not the "
        "paper's correlation across teams, so it gives no verdict.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-fusion",
        "Equation 2 against a Kalman smoother",
        "The score and its paired gain, with 95% intervals and the best in bold.",
        place="folded",
        prose="Every row uses kNN's positions, and both fusions use the learned tracker's "
        "displacements. The Kalman smoother also estimates a walk's heading and scale errors.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-floors",
        "Floor accuracy",
        "The fraction of waypoints on the correct floor, with 95% intervals.",
        place="folded",
        prose="The first three rows estimate the floor themselves. The other solutions use a "
        "separate floor estimator.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-general",
        "One model for all sites, or one for each",
        "The score over the sites together, with 95% intervals and the better in bold.",
        place="folded",
        prose="The paper finds that the best teams trained a model for each site.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-1",
        "Table 1: the top 18 teams",
        "Transcribed from the paper. An empty cell is a value that the paper does not give.",
        place="folded",
        prose="The public score is on 15% of the competition's test set, and the private one on "
        "the rest.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-1-statistics",
        "Table 1's statistics, recomputed",
        'The paper\'s "standard error" of ranks 6 to 15 is their standard deviation, and rank 18 '
        "scores above the stated 3.7 m. Its text also gives both 626 traces at 26 sites and 625 "
        'at 24, and both 38.9% and 37.8% for Table 4\'s "other".',
        place="folded",
        prose="These are the only numbers of the paper that can be recomputed from what it prints.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-field",
        "Our solutions, with public and private ranks",
        "Scores with 95% intervals. 15% of the traces serve as the public leaderboard.",
        place="folded",
        prose="The competition released its traces, but not the teams' submissions. In their place "
        "we use a set of solutions composed from the stages that the paper describes.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-2",
        "Table 2: correlation with the score",
        "Across our solutions, with 95% intervals. Input type is 1 with signals beyond "
        "Wi-Fi, and optimisation method 1 with steps beyond Equation 2, so a negative value means "
        "that they help. The paper does not say how it coded those two.",
        place="folded",
        prose="These correlations depend on which solutions we composed, so no verdict uses them.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-4",
        "Table 4: where traces with errors above 9 m lie",
        "By each trace's mean error over our solutions, with 95% intervals.",
        place="folded",
        prose="A zone type is difficult if its fraction of the large errors exceeds its fraction "
        "of all traces.",
        from_outcomes=True,
    ),
    Table(
        "competition-table-5",
        "Table 5: where floor errors are made",
        "Counted over the floors that kNN, the MLP and the LSTM estimate, with 95% intervals.",
        place="folded",
        prose="In an atrium, signals of other floors arrive with no ceiling in their way.",
        from_outcomes=True,
    ),
    Figure(
        "competition-figure-2",
        "Figure 2: waypoints on a floor",
        "Each site's most surveyed floor, with the zone types that Tables 4 and 5 use.",
        published="Waypoints on one floor plan.",
        place="folded",
        prose="A waypoint is a ground-truth position that the surveyor marked during a walk.",
        alt="A floor plan of each site, with its waypoints marked by zone type.",
    ),
    Figure(
        "competition-figure-3",
        "Figure 3: trace lengths",
        "Measured along the waypoints.",
        place="folded",
        prose="A longer trace gives a solution more scans and more turns to fit.",
        alt="A histogram of trace lengths for each site.",
        from_outcomes=True,
    ),
    Figure(
        "competition-figure-5",
        "Figure 5: accelerometer sampling intervals",
        "Each trace's mean interval, in ascending order.",
        published="Steps between several devices.",
        place="folded",
        prose="Teams identified phones by their sensor clocks. A step in the curve marks another "
        "handset, even of the same model.",
        alt="The traces' sampling intervals in ascending order, for each site.",
    ),
    Figure(
        "competition-figure-6",
        "Figure 6: scores, final and relative error, and error by trace",
        "First, each of our solutions. Second, the cumulative distribution of each trace's error, "
        "averaged over the solutions.",
        place="folded",
        prose="Final error is the score without its floor penalty. Relative error is what remains "
        "once each trace's start is aligned with the ground truth.",
        alt="For each site, our solutions' errors by rank, and a cumulative curve of trace errors.",
        from_outcomes=True,
    ),
    Figure(
        "competition-figure-7",
        "Figure 7: front, middle and rear",
        "The mean error of our solutions in each third of a trace, with 95% intervals.",
        place="folded",
        prose="Tracking drifts, so error relative to a trace's start grows. Radio positions should "
        "keep the final error from growing with it.",
        alt="For each site, final and relative error at the front, middle and rear of a trace.",
        from_outcomes=True,
    ),
    Figure(
        "competition-figure-8",
        "Figure 8: floor errors",
        "The fraction of waypoints on a wrong floor, with its 95% interval, and their number in "
        "brackets.",
        place="folded",
        prose="Most solutions share a floor estimator, so one is drawn for each estimator.",
        alt="For each site, each floor estimator's fraction of waypoints on a wrong floor.",
        from_outcomes=True,
    ),
)

EXHIBITS = (*_RESULT_EXHIBITS, *_ANALYSIS_EXHIBITS)
