"""The claims figures, the user's exhibits and those of our methods, in page order."""

from indoorlab.papers.paper import Figure, Table

_CLAIMS_CAPTION = (
    "A bold line is a claim's primary test, which pools its datasets and is corrected for the "
    "number of claims. The other lines are supporting evidence from one dataset, under its "
    "headline protocol unless another is named. One verdict is on the direction: whether the "
    "effect exists. The other is on the effect size: "
    "whether it is as large as published. Each claim has its own scale, where a percentage is a "
    "relative reduction in error. An arrowhead marks an interval that extends beyond the scale. "
    "An interval that excludes zero is still inconclusive if the correction or the survey's "
    "resolution outweighs it."
)
_CLAIMS_ALT = (
    "For each claim, the published effect as a diamond and our 95% interval on each real dataset "
    "as a line, with the verdicts on direction and effect size. The tables of verdicts give the "
    "same."
)

_VERDICT_EXHIBITS = (
    Figure(
        "claims-figure",
        "The main claims: published, and as we measured them",
        _CLAIMS_CAPTION,
        place="first",
        alt=_CLAIMS_ALT,
        from_outcomes=True,
    ),
    Figure(
        "leaderboard-figure",
        "Our methods beside the baselines",
        "Each public dataset's headline test, with 95% intervals. Lower is better. A diamond is "
        "the best figure in the IndoorLoc library's benchmarks.",
        place="ranking",
        prose="Which method should you use? Every figure here is measured, unless it is marked as "
        "published.",
        alt="For each dataset, the error of our method, of the best baseline and of the paper's "
        "method, with intervals. The leaderboard's table gives the same.",
        from_outcomes=True,
    ),
    Table(
        "leaderboard-table",
        "The leaderboard",
        "Mean error, measured with 95% intervals under each dataset's headline protocol; on "
        "traces, each floor missed adds 15 m. Ours is Robust for CSI, Fusion for RSSI and the "
        "whole-walk search for traces. The paper's method is our rebuild of MHSA-EC or of the "
        "competition's pipeline. The best baseline is chosen on the test data, which favours it. "
        "The malls' five folds include those that guided our design, and their test walks were "
        "recorded seconds from training walks. Rows marked waypoints may use the surveyors' "
        "waypoints, and rows marked live only the past. A published figure is the best in the "
        "IndoorLoc library's benchmarks (github.com/qdtiger/indoorloc), on the same split with "
        "other code and preprocessing.",
        place="ranking",
        prose="Our method is clearly ahead where the ratio's whole interval is below 1.",
        from_outcomes=True,
    ),
    Figure(
        "claims-figure-all",
        "Every claim: published, and as we measured it",
        _CLAIMS_CAPTION,
        place="verdicts",
        prose="This is the first figure again, with all the claims of each paper.",
        alt=_CLAIMS_ALT,
        from_outcomes=True,
    ),
    Table(
        "null-control-table",
        "Null controls: a model against itself",
        "Every null control that ran, with its 95% interval. The true difference is zero.",
        place="verdicts",
        prose="A null control compares a model with itself under other seeds, through the same "
        "code as a claim. It fails if it is decided after Holm's correction for the number of "
        "controls. No verdict under its protocol then stands.",
        from_outcomes=True,
    ),
)

# An author prints these titles and captions, so they address no reader and say nothing of ours.
_USER_EXHIBITS = (
    Table(
        "own-table",
        "Localization error from CSI",
        "Errors of single test packets, with the lowest of each column in bold. Brackets give 95% "
        "confidence intervals, and the differences of the means are paired.",
        place="own",
        prose="Every method is tested on the same captures. A difference is significant if its "
        "interval excludes zero. Each dataset's strictest protocol comes first.",
        from_outcomes=True,
    ),
    Figure(
        "own-figure-errors",
        "Distribution of the localization error from CSI",
        "Cumulative distribution of the errors of single test packets, over all training seeds.",
        place="own",
        prose="A curve that rises sooner is better. The `report` section of the config names the "
        "methods, and chooses the curves and the test.",
        alt="Cumulative curves of each method's errors.",
        from_outcomes=True,
    ),
    Figure(
        "own-figure-protocols",
        "Localization error from CSI, under each protocol",
        "Cumulative distribution of the errors of single test packets. In the panel beside it, the "
        "marker is a method's median, the bar ends at its 90th percentile and the line at its "
        "maximum.",
        place="own",
        prose="The random split tests on near duplicates of the training packets, so it flatters "
        "every method.",
        alt="Cumulative curves of each method's errors, and each one's median and maximum.",
        from_outcomes=True,
    ),
    Figure(
        "own-figure-map",
        "Localization error from CSI, by position",
        "Mean error at each test position. A larger and darker marker is a larger error, and the "
        "maps of one room share a scale. The last map shows the best baseline.",
        place="own",
        prose="Large errors often occur at the edge of a survey, or far from the transmitters.",
        alt="A plan of the room for each method, with a dot for the mean error at each position.",
    ),
    Table(
        "own-stage-table",
        "Localization error on phone traces",
        "Five-fold cross-validation over traces, with the lowest of each column in bold. The score "
        "is the mean error plus 15 m for each floor by which a prediction is wrong; the other "
        "metrics omit that penalty. Brackets give 95% confidence intervals, and the differences "
        "of the scores are paired.",
        place="own",
        prose="A stage of your own runs inside a complete solution, and the same solution without "
        "it is among the rows. A difference is significant if its interval excludes zero.",
        from_outcomes=True,
    ),
    Figure(
        "own-stage-figure-errors",
        "Distribution of the localization error on phone traces",
        "Cumulative distribution of the horizontal errors at the test waypoints.",
        place="own",
        prose="A curve that rises sooner is better.",
        alt="Cumulative curves of each solution's errors.",
        from_outcomes=True,
    ),
    Figure(
        "own-stage-figure-map",
        "Localization error on phone traces, by position",
        "Mean error at each waypoint of the most surveyed floor. A larger and darker marker is a "
        "larger error, and the maps of one site share a scale.",
        place="own",
        prose="Large errors often occur where few surveying walks passed.",
        alt="A floor plan for each solution, with a dot for the mean error at each waypoint.",
    ),
)

_METHOD_EXHIBITS = (
    Table(
        "robust-table",
        "Our CSI model against the best baseline",
        "Mean error, with the lower in bold. Intervals are 95%, and the difference and the ratio "
        "are paired. The baseline is whichever built-in method did best on that test.",
        place="lead",
        prose="Is Robust better than the best baseline? It has more input than they do: where a "
        "capture has phase, Robust uses it, while the baselines use amplitude alone.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-later-days",
        "Later days, beside five folds",
        "The score with its 95% interval, on the same waypoints. A waypoint is surveyed if a "
        "training walk has it too. The first day trains one model, so that interval leaves out "
        "training variance.",
        place="lead",
        prose="Under five folds, a test walk is often recorded seconds from a training walk. How "
        "does a survey of the first day serve the walks of later days? The two tests also differ "
        "in how much of the site the training walks cover.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-live",
        "Tracking live, beside whole walks",
        "From each trace's first scan on, with 95% intervals. Coverage is the fraction "
        "of true positions inside the predicted radius, with a target of 90%.",
        place="lead",
        prose="A phone cannot wait for the end of the walk. Live tracking is causal: it uses only "
        "past data, and no surveyed waypoints. The other rows show the gain from using the whole "
        "walk.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-floors",
        "Walks that change floor",
        "The score with its 95% interval. The loss is paired, against the same walks located "
        "separately.",
        place="folded",
        prose="The malls' recorded walks stay on one floor. So we join two test walks of "
        "neighbouring floors where one ends near the start of the other; nobody walked such a "
        "route. Walks on escalators are simulated.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-features",
        "The features, or the model?",
        "Mean error with its 95% interval, and the lowest of each row in bold.",
        place="folded",
        prose="Here the kNN vote and MHSA are given Robust's features, phase included. Their gain "
        "is due to the features, and only the remainder is due to Robust's model.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-parts",
        "Ablations of Robust",
        "Mean error with one component removed, and the paired loss, with 95% intervals.",
        place="folded",
        prose="A component is useful if the loss without it is above zero on some dataset.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-rssi",
        "Single RSSI scans",
        "Mean horizontal error on each dataset's official test. The ratio, with its 95% interval, "
        "the floor accuracy and the coverage of the 90% radius are those of Fusion.",
        prose="Most public data is a table of Wi-Fi signal strengths. Fusion is our model for it. "
        "Every method is tuned on the training file alone, by leaving out reference points.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-search",
        "Ablations of our system for walks",
        "The score with one component removed, and the paired loss, with 95% intervals.",
        prose="Our system searches the floor for the walk that best explains a whole trace. "
        "Surveyed waypoints help it because test walks often revisit them, which a real user's "
        "walk would not.",
        from_outcomes=True,
    ),
    Table(
        "robust-table-radius",
        "Robust's 90% radius",
        "Coverage is the fraction of true positions inside the predicted radius, with its 95% "
        "interval.",
        place="folded",
        prose="Each prediction has a radius that should contain the true position 90% of the time. "
        "A higher coverage is conservative, and makes the radius less informative.",
        from_outcomes=True,
    ),
    Figure(
        "robust-figure-drift",
        "Error from session to session",
        "Mean error of each tested session, with 95% intervals over its captures. Each is tested "
        "by models of earlier sessions.",
        place="folded",
        prose="A room changes from day to day, and some days are much harder than others.",
        alt="Each method's mean error in each tested session.",
    ),
    Figure(
        "robust-figure-survey-size",
        "Error against survey size",
        "Mean error with its 95% interval, when trained on each point's latest captures, or on "
        "fewer packets where it has one capture.",
        place="folded",
        prose="Surveying is the main cost of fingerprinting. A flat line means that a smaller "
        "survey would suffice.",
        alt="Each method's mean error against the fraction of the survey that it trained on.",
        from_outcomes=True,
    ),
)

EXHIBITS = (*_VERDICT_EXHIBITS, *_USER_EXHIBITS, *_METHOD_EXHIBITS)
