"""The tolerance of each reference row, for a retraining that cannot be exact.

One rule covers every row, and no metric is listed by name. docs/check.md explains it.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.tables.tabular import write_table
from indoorlab.papers.registry import PaperEntry, compute_results
from indoorlab.papers.results.outcomes import Outcome, Outcomes
from indoorlab.papers.rows import DECIMALS, Result
from indoorlab.runner.regression.reference import REFERENCE_TOLERANCES

RowKey = tuple[str, ...]

# High, because each SD is estimated from few seeds, and hundreds of rows are compared at once.
SEED_SD_FACTOR = 8
_RESAMPLE_COUNT = 16
_KEY_COLUMNS = ("dataset", "protocol", "method", "metric")


class RowTolerance(NamedTuple):
    """The measured spreads of one row, and the tolerance that follows from them."""

    seed_sd: float  # the standard deviation of its value over training seeds
    half_interval: float  # half the width of its interval, or 0 if it has none
    tolerance: float


def compute_dataset_rows(outcomes: Outcomes, papers: list[PaperEntry]) -> dict[RowKey, Result]:
    """Return the rows that `outcomes` give on their own, without pooled or published rows."""
    rows = compute_results([outcomes], papers)
    return {row.key: row for row in rows if row.dataset == outcomes.subject.name}


def measure_tolerances(outcomes: Outcomes, papers: list[PaperEntry]) -> dict[RowKey, RowTolerance]:
    """Return the tolerance of each row of one dataset's `outcomes`."""
    rows = compute_dataset_rows(outcomes, papers)
    return derive_tolerances(rows, measure_seed_sds(outcomes, papers))


def derive_tolerances(
    rows: Mapping[RowKey, Result], seed_sds: Mapping[RowKey, float]
) -> dict[RowKey, RowTolerance]:
    """Apply the rule to one dataset's `rows`, whose standard deviations are `seed_sds`.

    A row's spread is the larger of `SEED_SD_FACTOR` seed SDs and half its interval. Two seeds can
    agree by chance, so its tolerance is at least the root mean square of the spreads of the same
    metric, and at least the effect of `SEED_SD_FACTOR` of its `n` samples moving by one unit.
    """
    half_widths = {
        key: (row.high - row.low) / 2 if math.isfinite(row.high - row.low) else 0.0
        for key, row in rows.items()
    }
    spreads = {key: max(SEED_SD_FACTOR * seed_sds.get(key, 0.0), half_widths[key]) for key in rows}
    variances_by_metric = defaultdict(list)
    for key, row in rows.items():
        if spreads[key] > 10**-DECIMALS:
            variances_by_metric[row.metric].append(spreads[key] ** 2)
    pooled_spreads = {
        metric: math.sqrt(fmean(variances)) for metric, variances in variances_by_metric.items()
    }
    tolerances = {
        key: max(
            spreads[key], pooled_spreads.get(row.metric, 0.0), SEED_SD_FACTOR / (row.n or math.inf)
        )
        for key, row in rows.items()
    }
    for key, row in rows.items():
        # A length without an interval, such as a percentile, varies at least as much as the mean.
        if row.metric.endswith("_m") and math.isnan(row.low):
            tolerances[key] = max(tolerances[key], tolerances.get((*key[:-1], "mean_m"), 0.0))
    return {
        key: RowTolerance(seed_sds.get(key, 0.0), half_widths[key], tolerances[key]) for key in rows
    }


def measure_seed_sds(outcomes: Outcomes, papers: list[PaperEntry]) -> dict[RowKey, float]:
    """Return each row's standard deviation over tables recomputed from resampled training seeds.

    The result is empty if no method has several seeds.
    """
    seed_count = max(
        _count_seeds(outcome)
        for protocol in outcomes.protocols.values()
        for outcome in protocol.methods.values()
    )
    if seed_count == 1:
        return {}
    rng, values_by_key = np.random.RandomState(0), defaultdict(list)
    for _ in range(_RESAMPLE_COUNT):
        for key, row in compute_dataset_rows(_resample_seeds(outcomes, rng), papers).items():
            if math.isfinite(row.value):
                values_by_key[key].append(row.value)
    bessel_factor = math.sqrt(seed_count / (seed_count - 1))
    return {
        key: bessel_factor * float(np.std(values, ddof=1))
        for key, values in values_by_key.items()
        if len(values) > 1
    }


def _count_seeds(outcome: Outcome) -> int:
    errors = outcome.arrays.get("error", np.empty(0))  # (seeds, samples) or (samples,)
    return len(errors) if errors.ndim == 2 else 1


def _resample_seeds(outcomes: Outcomes, rng: np.random.RandomState) -> Outcomes:
    """Return `outcomes` with each method's seeds drawn with replacement, independently."""

    def resample_outcome(outcome: Outcome) -> Outcome:
        seed_count = _count_seeds(outcome)
        seed_indices = rng.randint(seed_count, size=seed_count)
        arrays = {
            name: array[seed_indices] if array.ndim == 2 and len(array) == seed_count else array
            for name, array in outcome.arrays.items()
        }
        return replace(outcome, arrays=arrays)

    protocols = {
        name: replace(
            protocol,
            methods={
                method: resample_outcome(outcome) for method, outcome in protocol.methods.items()
            },
        )
        for name, protocol in outcomes.protocols.items()
    }
    return replace(outcomes, protocols=protocols)


def write_tolerances(tolerances: Mapping[RowKey, RowTolerance]) -> None:
    """Write the reference's tolerances.csv, with one line per row of `tolerances`."""
    rows = (
        dict(zip(_KEY_COLUMNS, key, strict=True))
        | {column: round(value, DECIMALS) for column, value in tolerance._asdict().items()}
        for key, tolerance in tolerances.items()
    )
    write_table(REFERENCE_TOLERANCES, rows)


def read_tolerances() -> dict[RowKey, float]:
    """Return the tolerance of each row in the reference's tolerances.csv, or {} without one."""
    if not REFERENCE_TOLERANCES.exists():
        return {}
    with REFERENCE_TOLERANCES.open(encoding="utf-8", newline="") as stream:
        try:
            return {
                tuple(row[column] for column in _KEY_COLUMNS): float(row["tolerance"])
                for row in csv.DictReader(stream)
            }
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{REFERENCE_TOLERANCES}: damaged; restore it") from error
