"""An example paper. Copy this directory into papers/, next to the Snakefile, and run the study."""

from indoorlab.csi.method import Method
from indoorlab.papers.claims import Claim
from indoorlab.papers.paper import Figure, Nothing, Paper, Table

VOTE = Method("knn", "vote-of-25", {"neighbours": 25})  # runs as knn-vote-of-25


def compute_gain(csi):
    """Return kNN's mean error minus the vote's. Bootstrap draws are paired, giving an interval."""
    return csi.errors("knn").mean() - csi.errors(VOTE).mean()


def build_error_table(run):
    """Return one row per dataset. Each cell keeps its value, interval and unit for every format."""
    return [
        {
            "dataset": dataset.subject.label,
            "kNN": run.numbers.of(dataset.headline, "knn", "mean_m"),
            "the vote": run.numbers.of(dataset.headline, VOTE, "mean_m"),
        }
        for dataset in run.csi
        if VOTE in dataset.headline
    ]


def plot_errors(run):
    """Plot the empirical CDF of the vote's errors, with one panel per dataset."""
    # Imported here, so that planning a run stays fast. Any matplotlib figure can be returned.
    from indoorlab.papers.plotting import Panels

    test_sets = [dataset.headline for dataset in run.csi if VOTE in dataset.headline]
    if not test_sets:
        return Nothing("The vote did not run on any dataset.")
    figure = Panels(len(test_sets))  # stacked vertically on narrow screens
    for axis, csi in zip(figure.panels, test_sets, strict=True):
        axis.ecdf(csi.errors(VOTE).values.ravel())
        axis.set(title=csi.subject.label, xlabel="error (m)", ylabel="fraction of packets")
    return figure


PAPER = Paper(
    key="vote",
    title="A vote of 25 neighbours",
    introduction="An example of a paper, with one method, one claim, one table and one figure.",
    methods=[VOTE],
    claims=[
        Claim(
            key="larger-vote",
            section="1",
            words="A vote of 25 neighbours beats the tuned kNN.",
            statistic="mean error of kNN minus that of the vote (m)",
            measure=compute_gain,  # its mean over the public datasets is the primary test
            methods=["knn", VOTE],
            above=0,
            headline_only=True,
            exhibits=["vote-errors"],
        )
    ],
    exhibits=[
        Table(
            "vote-errors",
            "The vote beside kNN",
            "Mean error, with its 95% interval.",
            build_error_table,
            place="lead",
            prose="Does a larger vote smooth kNN's mistakes away?",
        ),
        Figure(
            "vote-curves",
            "Errors of the vote",
            "Over the test packets.",
            plot_errors,
            alt="A cumulative curve of the vote's errors for each dataset.",
        ),
    ],
)
