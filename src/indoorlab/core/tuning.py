"""Hyperparameter search with Hyperopt's TPE over a discrete grid.

The search is deterministic and resumable, and never evaluates the same settings twice.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.files import read_json, write_json
from indoorlab.core.progress import track_progress

Hyperparameters = dict[str, Any]


class Trial(TypedDict):
    """One evaluation of the objective, as stored in the journal."""

    settings: Hyperparameters
    loss: float
    source: str  # how the settings were proposed: start, random or tpe
    errors: NotRequired[list[float]]  # the validation error per epoch, for models with epochs
    stopped: NotRequired[bool]  # True if the trial was pruned


# Random trials before TPE starts, including the initial one. With Hyperopt's default of 20, a small
# budget would be a plain random search.
STARTUP_TRIALS = 3
_MAX_DRAWS_PER_STAGE = 30
_WARMUP_FRACTION = 0.25  # of a trial's epochs, before it can be pruned


@dataclass
class MedianPruner:
    """The median stopping rule, applied to one trial."""

    completed_trials: Sequence[Sequence[float]]  # the errors per epoch of each unpruned trial
    validation_errors: list[float] = field(default_factory=list)
    is_pruned: bool = False

    def should_prune(self, validation_errors: Sequence[float], max_epochs: int) -> bool:
        """Return True if the best of `validation_errors` exceeds the median of completed trials.

        Trials are compared at the same epoch. None is pruned during the warm-up fraction of
        `max_epochs`, or at its last epoch.
        """
        self.validation_errors, epoch_count = list(validation_errors), len(validation_errors)
        if self.completed_trials and _WARMUP_FRACTION * max_epochs <= epoch_count < max_epochs:
            min_errors = [_get_min_error(errors[:epoch_count]) for errors in self.completed_trials]
            median_error = np.median(min_errors)
            self.is_pruned = bool(_get_min_error(validation_errors) > median_error)
        return self.is_pruned


def _get_min_error(errors: Sequence[float]) -> float:
    """Return the smallest finite value of `errors`, or infinity if there is none."""
    return min(filter(math.isfinite, errors), default=math.inf)


def tune_hyperparameters(
    objective: Callable[[Hyperparameters], float],
    space: Mapping[str, Sequence[Any]],
    initial_settings: Mapping[str, Any],
    max_trials: int,
    journal_path: Path | None = None,
    cache_key: str = "",
) -> list[Trial]:
    """Minimise `objective` over `space`, and return all trials in order.

    Args:
        objective: Returns the loss of the given settings.
        space: The candidate values of each hyperparameter, with numbers in sorted order.
        initial_settings: The settings of the first trial, which need not be on the grid.
        max_trials: The maximum trial count, which is also limited by the size of `space`.
        journal_path: A JSON file in which the trials are saved after each one.
        cache_key: Identifies the search. A journal saved with the same key is resumed.
    """
    return tune_with_pruning(
        lambda settings, _: objective(settings),
        space,
        initial_settings,
        max_trials,
        journal_path,
        cache_key,
    )


def tune_with_pruning(
    objective: Callable[[Hyperparameters, MedianPruner], float],
    space: Mapping[str, Sequence[Any]],
    initial_settings: Mapping[str, Any],
    max_trials: int,
    journal_path: Path | None = None,
    cache_key: str = "",
) -> list[Trial]:
    """Run `tune_hyperparameters` with an `objective` that also takes a `MedianPruner`.

    The objective should call the pruner's `should_prune` after each epoch.
    """
    trials: list[Trial] = []
    if journal_path and journal_path.exists():
        with suppress(InputError, KeyError, TypeError):
            journal = read_json(journal_path)
            trials = journal["trials"][:max_trials] if journal["identity"] == cache_key else []
    trial_count = min(max_trials, math.prod(map(len, space.values())))
    for _ in track_progress(range(len(trials), trial_count), "tuning"):
        start_settings = {name: initial_settings[name] for name in space}
        settings, source = _propose_settings(space, trials) if trials else (start_settings, "start")
        pruner = MedianPruner(
            [trial["errors"] for trial in trials if "errors" in trial and not trial["stopped"]]
        )
        loss = objective(settings, pruner)
        trials.append({"settings": settings, "loss": loss, "source": source})
        if pruner.validation_errors:
            trials[-1].update({"errors": pruner.validation_errors, "stopped": pruner.is_pruned})
        if journal_path:
            write_json(journal_path, {"identity": cache_key, "trials": trials})
    return trials


def get_best_settings(trials: list[Trial]) -> Hyperparameters:
    """Return the settings of the trial with the lowest loss, or {} if `trials` is empty."""
    return min(trials, key=_get_loss)["settings"] if trials else {}


def _get_loss(trial: Trial) -> float:
    return trial["loss"] if math.isfinite(trial["loss"]) else 1e30


def _propose_settings(
    space: Mapping[str, Sequence[Any]], trials: list[Trial]
) -> tuple[Hyperparameters, str]:
    """Return untried settings and their source, "tpe" or "random".

    Hyperopt's state is rebuilt from `trials`, because a pickled `Trials` object resumes with a
    different sequence.
    """
    from hyperopt import JOB_STATE_DONE, STATUS_OK, Domain, Trials, hp, rand, tpe
    from hyperopt.fmin import generate_trial

    # Numeric values are searched by rank, so that TPE models their order.
    rank_space = {
        name: hp.quniform(name, -0.499, len(values) - 0.501, 1)
        if all(isinstance(value, int | float) for value in values)
        else hp.randint(name, len(values))
        for name, values in space.items()
    }
    domain, history = Domain(lambda _: 0.0, rank_space), Trials()
    for trial_index, trial in enumerate(trials):
        point = {name: _find_rank(space[name], value) for name, value in trial["settings"].items()}
        record = generate_trial(trial_index, point)
        record.update(state=JOB_STATE_DONE, result={"status": STATUS_OK, "loss": _get_loss(trial)})
        history.insert_trial_doc(record)
    history.refresh()

    previous_settings = [trial["settings"] for trial in trials]
    rng = np.random.RandomState(len(trials))
    draw_count = 0
    while True:
        seed, trial_ids = int(rng.randint(2**31 - 1)), [len(trials)]
        if use_tpe := len(trials) >= STARTUP_TRIALS and draw_count < 10 * _MAX_DRAWS_PER_STAGE:
            # The best of TPE's 24 candidates is often a repeat. If that persists, draw fewer.
            candidate_count = 24 if draw_count < _MAX_DRAWS_PER_STAGE else 2
            options = {"n_startup_jobs": 0, "n_EI_candidates": candidate_count, "verbose": False}
            (suggestion,) = tpe.suggest(trial_ids, domain, history, seed, **options)
        else:
            (suggestion,) = rand.suggest(trial_ids, domain, history, seed)
        settings = {name: space[name][int(suggestion["misc"]["vals"][name][0])] for name in space}
        if settings not in previous_settings:
            return settings, "tpe" if use_tpe else "random"
        draw_count += 1


def _find_rank(values: Sequence[Any], value: Any) -> int:
    """Return the index of `value` in `values`, or of the nearest one if it is off the grid."""
    if value in values:
        return values.index(value)
    return int(np.abs(np.array(values) - value).argmin())
