"""Display names, and the conversion of a pandas frame to a table of the report."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import groupby
from numbers import Real

import pandas as pd

from indoorlab.papers import labels
from indoorlab.papers.paper import ExhibitContent
from indoorlab.papers.results.cells import Cell, NumericCell, Row, mark_column_minima, mark_minimum
from indoorlab.papers.run import Run


@dataclass(frozen=True)
class Options:
    """The `report` section of the config, which docs/report.md describes."""

    names: Mapping[str, str] = field(default_factory=dict)
    curves: Sequence[str] = ()
    dataset: str = ""
    protocol: str = ""


class Presenter:
    """Labels the datasets and methods of `run`, preferring the names in `options`."""

    def __init__(self, run: Run, options: Options | None = None) -> None:
        self.run, self.options = run, options or Options()
        self.names = dict(self.options.names)
        self.omits_measured = False  # if True, only a simulated dataset is labelled by its origin
        # Each lookup loads the plugin papers.
        self._get_method_label = cache(labels.get_method_label)
        self._get_solution_label = cache(labels.get_solution_label)

    def label_dataset(self, name: str) -> str:
        """Return `name` with its origin, such as "csu (measured)", if it is one of the run's."""
        label, origin = self.names.get(name, name), self.run.numbers.origins.get(name)
        is_omitted = not origin or (origin == "measured" and self.omits_measured)
        return label if is_omitted else f"{label} ({origin})"

    def label_method(self, name: str) -> str:
        """Return the display name of a CSI method."""
        return self.names.get(name) or self._get_method_label(name)

    def label_solution(self, name: str) -> str:
        """Return the display name of a trace solution or tracker."""
        return self.names.get(name) or self._get_solution_label(name)

    def make_table(
        self,
        frame: pd.DataFrame,
        group_by: Sequence[str] = (),
        *,
        best_in_column: Iterable[str] = (),
        best_in_row: Iterable[str] = (),
        formats: Mapping[str, str] | None = None,
        without_interval: Collection[str] = (),
        notes: Sequence[str] = (),
    ) -> ExhibitContent:
        """Format `frame`, whose named index levels become its first columns.

        The values of the columns `dataset`, `site`, `sites`, `protocol`, `method`, `solution` and
        `tracker` are replaced by their display names. A column of floats is in metres if its name
        ends in " (m)".

        Args:
            frame: Text, floats and `Estimate`s. NaN leaves a cell empty.
            group_by: Leading columns, displayed once as a title above the rows that share them.
            best_in_column: Columns whose minimum within each group is set in bold.
            best_in_row: Columns among which each row's minimum is set in bold.
            formats: Format specifications by column. The default is ".2f".
            without_interval: Columns that display only their point estimates.
            notes: Sentences that follow the caption.
        """
        label_functions: dict[str, Callable[[str], str]] = {
            **dict.fromkeys(("dataset", "site", "sites"), self.label_dataset),
            **dict.fromkeys(("solution", "tracker"), self.label_solution),
            "protocol": labels.get_protocol_label,
            "method": self.label_method,
        }

        def format_cell(column: str, value: object) -> Cell:
            if isinstance(value, str):
                return label_functions.get(column, str)(value)
            if isinstance(value, Real):
                value = NumericCell(float(value), unit="m" if column.endswith(" (m)") else "")
            if not isinstance(value, NumericCell) or math.isnan(value.value):
                return None
            if column in without_interval:
                value = replace(value, low=math.nan, high=math.nan)
            return replace(value, format_spec=(formats or {}).get(column, value.format_spec))

        frame = frame.reset_index(drop=frame.index.names == [None])
        rows: list[Row] = [
            {column: format_cell(column, value) for column, value in zip(frame, row, strict=True)}
            for row in frame.itertuples(index=False)
        ]
        row_columns, ranked_columns = list(best_in_row), list(best_in_column)
        for row in rows:
            cells = mark_minimum([row[column] for column in row_columns])
            row.update(zip(row_columns, cells, strict=True))
        rows = [
            {column.removesuffix(" (m)"): cell for column, cell in row.items()}
            for _, group in groupby(rows, lambda row: [row[column] for column in group_by])
            for row in mark_column_minima(list(group), *ranked_columns)
        ]
        return ExhibitContent(rows, list(notes), tuple(group_by))
