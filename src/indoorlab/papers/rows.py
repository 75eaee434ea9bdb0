"""The rows of reports/results.csv."""

import csv
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from indoorlab.core.bootstrap import summarise_draws
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.core.tables.tabular import write_table
from indoorlab.papers.results.outcomes import DatasetInfo

DECIMALS = 5
COMPUTED_ORIGINS = ("measured", "simulated")  # the origins of the rows that a run computes
# The metrics of verdict rows, whose method is PAPER/CLAIM.
DIRECTION_METRIC, EFFECT_SIZE_METRIC, NULL_CONTROL_METRIC = "claim", "size", "null_control"
# The dataset and protocol columns of a test that is pooled over a claim's primary datasets.
POOLED_DATASET, PRIMARY_PROTOCOL = "pooled", "primary"

Metrics = Mapping[str, float | np.ndarray]


class Result(NamedTuple):
    """One row of results.csv: a number with its 95% interval, or a claim's verdict."""

    dataset: str
    origin: str  # published, recomputed, measured or simulated
    protocol: str
    method: str
    metric: str
    value: float
    low: float = math.nan
    high: float = math.nan
    n: int = 0  # the number of packets or waypoints scored
    verdict: str = ""
    note: str = ""  # why a claim was not decided, and a primary test's datasets and p-value

    @property
    def key(self) -> tuple[str, ...]:
        """The fields that identify the row: dataset, protocol, method and metric."""
        return self.dataset, self.protocol, self.method, self.metric


def build_results(
    dataset_info: DatasetInfo, protocol: str, method: str, sample_count: int, metrics: Metrics
) -> list[Result]:
    """Return one row for each of `metrics`, with `sample_count` in the column `n`.

    A metric's value is a number, or an array of bootstrap draws, which also gives an interval.
    """
    row_prefix = (dataset_info.name, dataset_info.origin, protocol, method)
    return [
        Result(*row_prefix, metric, *summarise_draws(value), int(sample_count))
        if isinstance(value, np.ndarray)
        else Result(*row_prefix, metric, float(value), n=int(sample_count))
        for metric, value in metrics.items()
    ]


def write_results(path: StrPath, results: list[Result]) -> None:
    """Write `results` as CSV, with floats rounded to `DECIMALS` and NaN as an empty cell."""

    def format_value(value: object) -> object:
        if not isinstance(value, float):
            return value
        # Adding 0.0 turns -0.0 into 0.0.
        return "" if math.isnan(value) else round(value, DECIMALS) + 0.0

    rows = [
        {column: format_value(value) for column, value in result._asdict().items()}
        | {"n": result.n or ""}
        for result in results
    ]
    write_table(path, rows)


def read_results(path: StrPath) -> list[Result]:
    """Read a file that `write_results` wrote, or raise `InputError` if it is missing or invalid."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file; run `snakemake --cores 8 reports/all` first")
    with Path(path).open(encoding="utf-8", newline="") as stream:
        try:
            return [_parse_row(row) for row in list(csv.reader(stream))[1:] if row]
        except (ValueError, IndexError, TypeError) as error:
            raise InputError(f"{path}: not a results table ({error})") from error


def _parse_row(cells: list[str]) -> Result:
    dataset, origin, protocol, method, metric = cells[:5]
    value, low, high = (float(cell or "nan") for cell in cells[5:8])
    sample_count, text_fields = int(cells[8] or 0), cells[9:]
    return Result(
        dataset, origin, protocol, method, metric, value, low, high, sample_count, *text_fields
    )
