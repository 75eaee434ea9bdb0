"""The outcome of the regression check, which the command prints and the page displays."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one part of the check."""

    question: str
    scope_text: str  # what was compared, such as "10 rows"
    failures: list[str]
    not_run_count: int = 0  # the number of `failures` that only report a method that did not run


@dataclass(frozen=True)
class CheckStatus:
    """The outcome of the whole check. `str` gives the text that the command prints."""

    checks: list[CheckResult]
    retrained_datasets: list[str] = field(default_factory=list)  # by this project's jobs
    recomputed_datasets: list[str] = field(default_factory=list)  # the reference's other datasets
    pending_datasets: list[str] = field(default_factory=list)
    user_items: list[str] = field(default_factory=list)  # user datasets and plugin methods

    @property
    def failures(self) -> list[str]:
        return [failure for check in self.checks for failure in check.failures]

    @property
    def is_partial_run(self) -> bool:
        """Whether the check failed only because some of the reference's methods did not run."""
        return 0 < len(self.failures) == sum(check.not_run_count for check in self.checks)

    @property
    def scope_sentences(self) -> list[str]:
        """Sentences that say which datasets were retrained, and which were not."""
        names_by_label = {
            "Retrained here": self.retrained_datasets,
            "Not retrained here, only recomputed from stored errors": self.recomputed_datasets,
            "Pending a rerun, so any stored errors may be out of date": self.pending_datasets,
            "Yours, so not compared": self.user_items,
        }
        return [f"{label}: {', '.join(names)}." for label, names in names_by_label.items() if names]

    @property
    def conclusion(self) -> str:
        if self.is_partial_run:
            return f"FAILED: {len(self.failures)} methods did not run; all that ran agrees"
        return f"FAILED: {len(self.failures)} differences" if self.failures else "ok"

    def __str__(self) -> str:
        answers = [
            f"{check.question} {'NO' if check.failures else 'Yes'}: {check.scope_text}."
            for check in self.checks
        ]
        return "\n".join([*self.failures, *answers, *self.scope_sentences, self.conclusion])
