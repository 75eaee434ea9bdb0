"""Detection of out-of-date outcomes, and the list of datasets that are allowed to be."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from indoorlab.core.errors import InputError
from indoorlab.core.files import write_text
from indoorlab.core.messages import join_truncated
from indoorlab.core.regression_signature import RegressionSignatures, find_changed_parts
from indoorlab.papers.registry import PaperEntry
from indoorlab.papers.results.outcomes import Outcomes
from indoorlab.runner.config import Config
from indoorlab.runner.regression import budgets
from indoorlab.runner.regression.reference import MAX_LISTED_NAMES, PENDING_PATH


def find_stale_methods(
    outcomes: Outcomes, current_signatures: RegressionSignatures, dataset_hash: str = ""
) -> dict[str, list[str]]:
    """Return, for each stale method in `outcomes`, what has changed since it ran.

    Args:
        outcomes: One dataset's outcomes, which record the signatures and hash that produced them.
        current_signatures: The signatures of the current code.
        dataset_hash: The current `compute_dataset_hash`, or "" to compare only the signatures.
    """
    causes_by_method: dict[str, dict[str, None]] = defaultdict(dict)
    for method, record in outcomes.records:
        for name, recorded_signature in record.signatures.items():
            if find_changed_parts(recorded_signature, current_signatures.get(name, {})):
                causes_by_method[method][name] = None
        if dataset_hash and record.config_hash != dataset_hash:
            causes_by_method[method]["the dataset's files or budget"] = None
    return {method: list(causes) for method, causes in causes_by_method.items()}


def find_out_of_date_datasets(
    reference_outcomes: Mapping[str, Outcomes],
    current_signatures: RegressionSignatures,
    config: Config,
    papers: list[PaperEntry],
) -> dict[str, str]:
    """Return the reason why each dataset's reference outcomes are stale, incomplete or absent."""
    reasons = {}
    for name, outcomes in reference_outcomes.items():
        dataset_hash = budgets.compute_dataset_hash(config, name)
        causes_by_method = find_stale_methods(outcomes, current_signatures, dataset_hash)
        planned_methods = budgets.list_planned_methods(config, name, papers)
        missing_methods = {method.name for _, method in planned_methods}
        missing_methods -= {method for method, _ in outcomes.records}
        if causes_by_method:
            causes = {cause for causes in causes_by_method.values() for cause in causes}
            reasons[name] = (
                f"{_join_names(causes)} changed after {_join_names(causes_by_method)} ran"
            )
        elif missing_methods:
            reasons[name] = f"it has no outcomes of {_join_names(missing_methods)}"
    for name in budgets.list_built_in_entries(config):
        if name not in reference_outcomes:
            reasons[name] = "it has no outcomes"
    return reasons


def _join_names(names: Collection[str]) -> str:
    return join_truncated(sorted(names), MAX_LISTED_NAMES)


def read_pending_names() -> list[str]:
    """Return the dataset names in pending.txt, which has one per line and `#` comments."""
    return list(dict.fromkeys(filter(None, map(_parse_name, _read_pending_lines()))))


def remove_pending_names(names: Collection[str]) -> None:
    """Delete the lines of `names` from pending.txt, and the file itself if no name remains."""
    lines = [line for line in _read_pending_lines() if _parse_name(line) not in names]
    if any(map(_parse_name, lines)):
        write_text(PENDING_PATH, "".join(f"{line}\n" for line in lines))
    else:
        PENDING_PATH.unlink(missing_ok=True)


def _read_pending_lines() -> list[str]:
    try:
        return PENDING_PATH.read_text("utf-8-sig").splitlines() if PENDING_PATH.exists() else []
    except UnicodeDecodeError as error:
        raise InputError(f"{PENDING_PATH}: not UTF-8 text") from error


def _parse_name(line: str) -> str:
    return line.partition("#")[0].strip()
