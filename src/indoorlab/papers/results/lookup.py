"""Lookup and formatting of the rows of the results table."""

import math
from collections.abc import Iterable

from indoorlab.papers.evidence import Evidence, MethodLike, get_method_name
from indoorlab.papers.results.cells import NumericCell
from indoorlab.papers.rows import COMPUTED_ORIGINS, Result


class ResultLookup:
    """The rows of results.csv, indexed by the key (dataset, protocol, method, metric)."""

    def __init__(self, results: Iterable[Result]) -> None:
        self.rows = {row.key: row for row in results}
        computed_rows = [row for row in self.rows.values() if row.origin in COMPUTED_ORIGINS]
        computed_rows.sort(key=lambda row: row.origin)  # "measured" sorts before "simulated"
        self.origins = {row.dataset: row.origin for row in computed_rows}

    def get_row(self, *key: str) -> Result | None:
        """Return the row with the `key` (dataset, protocol, method, metric), or None."""
        return self.rows.get(key)

    def get_value(self, *key: str) -> float:
        """Return the value of the row with `key`, or NaN if there is no such row."""
        return self.rows[key].value if key in self.rows else math.nan

    def get_cell(
        self, *key: str, format_spec: str = ".2f", include_interval: bool = True
    ) -> NumericCell | None:
        """Return the row with `key` as a table cell, or None if it is missing or its value is NaN.

        The cell's unit is metres if the metric's name ends in `_m`.
        """
        row = self.get_row(*key)
        if row is None or math.isnan(row.value):
            return None
        bounds = (row.low, row.high) if include_interval else (math.nan, math.nan)
        return NumericCell(
            row.value, *bounds, format_spec, "m" if row.metric.endswith("_m") else ""
        )

    def of(
        self,
        evidence: Evidence,
        method: MethodLike,
        metric: str,
        style: str = ".2f",
        bare: bool = False,
    ) -> NumericCell | None:
        """Return the cell of `method` and `metric` under the dataset and protocol of `evidence`.

        `style` is a format specification, and `bare` omits the interval. The result is None if
        there is no such value.
        """
        key = evidence.subject.name, evidence.protocol, get_method_name(method), metric
        return self.get_cell(*key, format_spec=style, include_interval=not bare)

    def format_label(self, dataset: str) -> str:
        """Return `dataset` with its origin, such as "csu (measured)"."""
        return f"{dataset} ({self.origins[dataset]})"

    def list_protocols(self, dataset: str) -> list[str]:
        """Return the protocols of the CSI dataset `dataset`, with the headline protocol first."""
        scored_keys = (key for key in self.rows if key[0] == dataset and key[3] == "mean_m")
        return list(dict.fromkeys(key[1] for key in scored_keys))
