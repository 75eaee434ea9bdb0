"""The `Paper` contract: a paper's methods, scores, claims, exhibits and published numbers."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from indoorlab.core.errors import InputError
from indoorlab.csi.method import Method
from indoorlab.papers.claims import Claim
from indoorlab.papers.evidence import Evidence
from indoorlab.papers.findings import Finding, RunSummary
from indoorlab.papers.rows import DIRECTION_METRIC, Result
from indoorlab.traces.solution import Solution

# The placement of an exhibit in the report:
#   first     on the first screen
#   ranking   in the leaderboard, which follows the first screen
#   verdicts  with the verdicts of all the papers
#   own       before everything else, and only if the run has a plugin method or user data
#   lead      at the start of its paper's section, because it answers a question
#   body      in its paper's section, after the lead exhibits
#   folded    at the end of its paper's section, collapsed until the reader opens it
Placement = Literal["first", "ranking", "verdicts", "own", "lead", "body", "folded"]


@dataclass(frozen=True)
class Nothing:
    """The result of `Exhibit.make` when the run has no data for the exhibit."""

    why: str  # one sentence, which replaces the exhibit and its caption


class EmptyExhibitError(Exception):
    """Raised while an exhibit is built, with the same effect as returning `Nothing(message)`."""


@dataclass(frozen=True)
class ExhibitContent:
    """The result of `Exhibit.make`, with caption notes that apply to this run only."""

    content: Any  # a table's rows, or a matplotlib figure
    notes: Sequence[str] = ()  # sentences that follow the caption
    # A table's leading columns, displayed once as a title above consecutive rows that share them.
    group_columns: Sequence[str] = ()


@dataclass(frozen=True)
class Exhibit:
    """A table or figure of the report, which `make` or a cell of a notebook builds."""

    key: str
    title: str
    caption: str  # must be true of every run that has data for the exhibit
    # Takes the `Run`, and returns rows, a figure or `Nothing`. None if a notebook builds it.
    make: Callable[[Any], Any] | None = None
    published: str = ""  # the paper's result, if the exhibit itself cannot display it
    _: KW_ONLY
    place: Placement = "body"
    prose: str = ""  # a paragraph before the exhibit, on its question and how to read it
    alt: str = ""  # the alternative text of a figure
    from_outcomes: bool = False  # True if it reads nothing in results/, so the reference suffices

    def build_content(self, run: Any) -> ExhibitContent | Nothing:
        """Call `make` on `run`, and return `Nothing` if it gives None or a table without rows."""
        if not self.make:
            raise InputError(f"exhibit {self.key}: has no `make`, and no notebook cell builds it")
        try:
            result = self.make(run)
        except EmptyExhibitError as error:
            return Nothing(str(error))
        if isinstance(result, Nothing):
            return result
        exhibit_content = result if isinstance(result, ExhibitContent) else ExhibitContent(result)
        if exhibit_content.content is None or (
            isinstance(self, Table) and not len(exhibit_content.content)
        ):
            return Nothing("No dataset of this run has what it needs.")
        return exhibit_content


class Table(Exhibit):
    """An exhibit whose `make` returns rows, which map column names to text or `NumericCell`s."""


class Figure(Exhibit):
    """An exhibit whose `make` returns a matplotlib figure."""


@dataclass(frozen=True)
class Source:
    """The publication that a paper replicates."""

    title: str
    authors: str
    venue: str  # with its year
    link: str
    about: str = ""  # what it is, in one plain sentence


@dataclass(frozen=True, kw_only=True)
class Paper:
    """Everything that a paper adds to the study and the report.

    Raises:
        InputError: If a key is malformed or duplicated, or a claim names an unknown exhibit.
    """

    key: str
    title: str
    source: Source | None = None
    introduction: str = ""
    methods: Sequence[Method] = ()  # run on every CSI dataset, under its headline protocol
    experiments: Mapping[str, Sequence[Method]] = field(default_factory=dict)  # enabled by config
    solutions: Sequence[Solution] = ()  # run on every site
    scores: Callable[[Evidence], list[Result]] = lambda evidence: []
    published: Callable[[], list[Result]] = list
    claims: Sequence[Claim] = ()
    # Claims that are false by construction, such as one model beating itself under other seeds.
    null_controls: Sequence[Claim] = ()
    exhibits: Sequence[Exhibit] = ()
    caveat: str = ""  # a limit of its verdicts, which the report's first screen states
    method_labels: Mapping[str, str] = field(default_factory=dict)  # by CSI method name
    solution_labels: Mapping[str, str] = field(default_factory=dict)  # by solution or tracker name
    findings: Sequence[Callable[[RunSummary], Finding | None]] = ()  # None if it does not apply
    headline_methods: Sequence[str] = ()  # its columns in the headline table of CSI errors
    # Its columns in the headline table of sites: the protocol to show, by solution name.
    headline_solutions: Mapping[str, str] = field(default_factory=dict)
    # By model, the settings that give the published parameter count under `paper_size_of`.
    paper_size_settings: Mapping[str, Mapping[str, int | float | str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        exhibit_keys = [exhibit.key for exhibit in self.exhibits]
        claim_keys = [claim.key for claim in (*self.claims, *self.null_controls)]
        errors = [
            f"{key!r} is not a valid key: use letters, digits and hyphens"
            for key in (self.key, *exhibit_keys, *claim_keys)
            if not re.fullmatch(r"\w[\w-]*", key)
        ]
        for category, keys in (("exhibits", exhibit_keys), ("claims", claim_keys)):
            errors += [
                f"two {category} are called {key}"
                for key, key_count in Counter(keys).items()
                if key_count > 1
            ]
        errors += [
            f"claim {claim.key} names the exhibit {key}, which the paper lacks"
            for claim in self.claims
            for key in claim.exhibits
            if key not in exhibit_keys
        ]
        if errors:
            raise InputError(*(f"paper {self.key}: {error}" for error in errors))

    @property
    def all_methods(self) -> list[Method]:
        """The `methods`, followed by the methods of every experiment."""
        return [
            *self.methods,
            *(method for methods in self.experiments.values() for method in methods),
        ]

    def get_claim_name(self, claim: Claim) -> str:
        """Return `PAPER/CLAIM`, which names `claim` in results.csv even if two papers share its
        key.
        """
        return f"{self.key}/{claim.key}"

    def compute_results(self, evidence: Evidence) -> list[Result]:
        """Return the score rows for `evidence`, followed by its evidence on every claim."""
        verdicts = [
            row
            for claim in self.claims
            for row in claim.evaluate(self.get_claim_name(claim), evidence)
        ]
        return [*self.scores(evidence), *verdicts]

    def get_published_results(self) -> list[Result]:
        """Return the published numbers, followed by one verdict row per untestable claim."""
        row_prefix = (self.key, "published", "stated")
        return self.published() + [
            Result(
                *row_prefix,
                self.get_claim_name(claim),
                DIRECTION_METRIC,
                math.nan,
                verdict="untestable",
                note=claim.untestable,
            )
            for claim in self.claims
            if claim.untestable
        ]
