"""Statistics of the groups of an error frame, with the intervals that results.csv has."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy

from indoorlab.core.bootstrap import Sample, compute_minimum_draws, summarise_draws
from indoorlab.papers.results.cells import NumericCell

_DESIGN_COLUMNS = ("seed", "sample", "cluster", "fold", "weight", "seed_stream")
# Takes one group's sample, and the mask of its selected rows if there is one.
type _Statistic[T] = Callable[[Sample, np.ndarray | None], T]


@dataclass(frozen=True)
class Estimate(NumericCell):
    """A table cell that keeps its bootstrap draws, so that `a - b` and `a / b` are paired."""

    draws: np.ndarray = field(kw_only=True, repr=False, compare=False)

    @classmethod
    def from_draws(cls, draws: np.ndarray, unit: str = "") -> Estimate:
        return cls(*summarise_draws(draws), unit=unit, draws=draws)

    def __sub__(self, other: Estimate | float) -> Estimate:
        return Estimate.from_draws(self.draws - _get_draws(other), self.unit)

    def __rsub__(self, other: float) -> Estimate:
        return Estimate.from_draws(other - self.draws, self.unit)

    def __truediv__(self, other: Estimate | float) -> Estimate:
        divisor = _get_draws(other)  # a ratio that may be unbounded gets no interval
        return Estimate.from_draws(self.draws / np.where(divisor > 0, divisor, np.nan))

    def __rtruediv__(self, other: float) -> Estimate:
        return Estimate.from_draws(other / np.where(self.draws > 0, self.draws, np.nan))


def _get_draws(operand: Estimate | float) -> np.ndarray:
    return operand.draws if isinstance(operand, Estimate) else np.asarray(operand)


def estimate_mean(groups: DataFrameGroupBy, column: str, where: str = "") -> pd.Series:
    """Return the `Estimate` of the mean of `column` in each of `groups`.

    Args:
        groups: An error frame, grouped so that each group is one method on one test set.
        column: A length, whose name ends in `_m`, or a boolean, whose name starts with `is_`.
        where: A boolean column that selects samples. Unlike filtering the frame, this keeps the
            estimate paired with those on the other samples.
    """

    return _estimate_groups(groups, column, Sample.mean, where)


def estimate_std(groups: DataFrameGroupBy, column: str) -> pd.Series:
    """Return the `Estimate` of the standard deviation within a seed, as `estimate_mean` does."""
    return _estimate_groups(groups, column, lambda sample, _: sample.std())


def estimate_rms(groups: DataFrameGroupBy, column: str) -> pd.Series:
    """Return the `Estimate` of the root mean square, as `estimate_mean` does."""
    return _estimate_groups(groups, column, lambda sample, _: sample.rms())


def compute_quantile(groups: DataFrameGroupBy, column: str, probability: float) -> pd.Series:
    """Return the weighted quantile of `column` over all seeds of each group, as a float."""
    return _map_samples(groups, column, lambda sample, _: sample.quantile(probability))


def estimate_minimum(estimates: Iterable[Estimate]) -> Estimate:
    """Return the minimum of paired `estimates`, whose interval allows for choosing among them."""
    estimate_list = list(estimates)
    draws = compute_minimum_draws(np.array([estimate.draws for estimate in estimate_list]))
    return Estimate.from_draws(draws, estimate_list[0].unit)


def get_values(cells: pd.Series) -> pd.Series:
    """Return the point estimates of `cells` as floats, with NaN for a missing cell."""
    return cells.map(lambda cell: getattr(cell, "value", math.nan)).astype(float)


def get_intervals(cells: pd.Series) -> pd.DataFrame:
    """Return the columns `value`, `low` and `high` of `cells`, for plotting."""
    return pd.DataFrame(
        {
            name: [getattr(cell, name, math.nan) for cell in cells]
            for name in ("value", "low", "high")
        },
        cells.index,
    )


def _estimate_groups(
    groups: DataFrameGroupBy, column: str, compute_draws: _Statistic[np.ndarray], where: str = ""
) -> pd.Series:
    def estimate_group(sample: Sample, mask: np.ndarray | None) -> Estimate | float:
        if np.isnan(sample.values).any():  # the method does not have this column
            return math.nan
        unit = "m" if column.endswith("_m") else ""
        return Estimate.from_draws(compute_draws(sample, mask), unit)

    return _map_samples(groups, column, estimate_group, where).astype(object)


def _map_samples(
    groups: DataFrameGroupBy, column: str, statistic: _Statistic[Any], where: str = ""
) -> pd.Series:
    """Return `statistic` of each group's `column`, indexed by plain labels in `groups`' order.

    Raises:
        ValueError: If a group does not hold one method's errors on one test set.
    """
    # Slicing arrays is several times as fast as iterating over `groups`.
    arrays = {
        name: groups.obj[name].to_numpy() for name in (*_DESIGN_COLUMNS, column, where) if name
    }
    sizes, sorted_indices = groups.size(), np.argsort(groups.ngroup().to_numpy(), kind="stable")
    values = []
    for end_index, size in zip(sizes.cumsum(), sizes, strict=True):
        indices = sorted_indices[end_index - size : end_index]
        seed_count = int(np.count_nonzero(np.diff(arrays["seed"][indices]))) + 1
        first_indices = indices[: size // seed_count]  # the rows of the first seed
        sample_indices = arrays["sample"][first_indices]
        is_complete = np.array_equal(arrays["sample"][indices], np.tile(sample_indices, seed_count))
        if not (is_complete and (np.diff(sample_indices) > 0).all()):
            raise ValueError(
                "each group must hold one method on one test set, sorted by `seed` and `sample`; "
                "group by dataset, protocol and method"
            )
        sample = Sample(
            arrays[column][indices].astype(float).reshape(seed_count, -1),
            arrays["cluster"][first_indices],
            int(arrays["seed_stream"][indices[0]]),
            arrays["weight"][first_indices],
            arrays["fold"][first_indices],
            is_fraction=column.startswith("is_"),
        )
        values.append(statistic(sample, arrays[where][first_indices] == 1 if where else None))
    labels = sizes.index.to_frame().astype(object)
    index = pd.MultiIndex.from_frame(labels)
    return pd.Series(values, index if index.nlevels > 1 else index.get_level_values(0))
