"""Parallel fitting of a model's folds, with results identical to those of a serial run."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from threadpoolctl import threadpool_limits

from indoorlab.core.parallel import map_parallel
from indoorlab.core.progress import track_progress
from indoorlab.csi.model_selection.cross_validation import FittedFold
from indoorlab.csi.models import MODELS, is_deterministic
from indoorlab.csi.models.base import Model


@contextmanager
def limit_to_one_thread(model_name: str) -> Generator[None]:
    """Limit torch, BLAS and OpenMP to one thread if `model_name` is a built-in model.

    Floating-point sums depend on the thread count. Plugin models are not limited.
    """
    with ExitStack() as stack:
        if model_name in MODELS and not is_deterministic(model_name):
            import torch

            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        if model_name in MODELS:
            stack.enter_context(threadpool_limits(1))
        yield


def map_folds(
    model_name: str, device: str, run_fold: Callable[[int], FittedFold], fold_indices: range
) -> list[FittedFold]:
    """Return `run_fold` of each of `fold_indices`, in order.

    The folds run in worker processes if `model_name` is built in and `device` is "cpu".
    """
    label = f"folds of {model_name}"
    if model_name not in MODELS or device != "cpu":  # plugins and GPUs may not be fork-safe
        return list(map(run_fold, track_progress(fold_indices, label)))

    def run_and_serialize_fold(fold_index: int) -> tuple[FittedFold, Callable[[], Model]]:
        """Run a fold, and return its model as arrays: torch would pickle shared memory."""
        fold = run_fold(fold_index)
        model = fold.locator.model
        unfitted_model = type(model)(model.layout, model.points, model.settings)
        load_model = partial(
            unfitted_model.from_state, model.layout, model.points, model.settings, model.get_state()
        )
        return replace(fold, locator=replace(fold.locator, model=unfitted_model)), load_model

    folds = map_parallel(run_and_serialize_fold, fold_indices, label)
    return [
        replace(fold, locator=replace(fold.locator, model=load_model()))
        for fold, load_model in folds
    ]
