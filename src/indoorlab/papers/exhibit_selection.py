"""Selection of an exhibit's rows of an error frame, and the caption notes about them."""

from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from indoorlab.papers.labels import get_protocol_label, join_names
from indoorlab.papers.paper import EmptyExhibitError

SIMPLE_BASELINES = ["knn", "wknn", "forest"]


def require_rows(frame: pd.DataFrame, empty_reason: str) -> pd.DataFrame:
    """Return `frame`, or raise `EmptyExhibitError` with `empty_reason` if it has no rows."""
    if frame.empty:
        raise EmptyExhibitError(empty_reason)
    return frame


def prefer_measured(errors: pd.DataFrame, empty_reason: str) -> pd.DataFrame:
    """Return the measured rows of `errors`, or else the simulated ones, as `require_rows` does."""
    is_measured = require_rows(errors, empty_reason)["origin"] == "measured"
    return errors[is_measured] if is_measured.any() and not is_measured.all() else errors


def select_tests_with(errors: pd.DataFrame, methods: Iterable[str]) -> pd.DataFrame:
    """Return the rows of the test sets on which at least one of `methods` ran."""
    has_method = errors["method"].isin(list(methods))
    return errors[has_method.groupby([errors["dataset"], errors["protocol"]]).transform("any")]


def select_methods(errors: pd.DataFrame, methods: Iterable[str]) -> pd.DataFrame:
    """Return the rows of `methods`, in that order within each test set."""
    ranks = {method: rank for rank, method in enumerate(dict.fromkeys(methods))}
    rows = errors[errors["method"].isin(list(ranks))]
    test_indices = rows.groupby(["dataset", "protocol"], sort=False).ngroup()
    sort_keys = test_indices * len(ranks) + rows["method"].map(ranks).astype(int)
    return rows.take(sort_keys.to_numpy().argsort(kind="stable"))


def unstack_level(cells: pd.Series, level: str, columns: Sequence[str] = ()) -> pd.DataFrame:
    """Return `cells.unstack(level)` in the order of `cells`, or with exactly `columns` if given."""
    return cells.unstack(level).reindex(
        index=cells.index.droplevel(level).unique(),
        columns=list(columns) or cells.index.unique(level),
    )


def describe_sample_sizes(errors: pd.DataFrame, get_label: Callable[[str], str] = str) -> list[str]:
    """Return a caption note with the packet count and the cluster count of each CSI test set."""
    first_rows = errors.drop_duplicates(["dataset", "protocol", "sample"])
    sizes = first_rows.groupby(["dataset", "protocol"], sort=False)["cluster"].agg(
        ["size", "nunique"]
    )
    sizes_text = "; ".join(
        f"{get_label(dataset)}, {get_protocol_label(protocol)}: "
        f"{packet_count:,} packets in {cluster_count:,} clusters"
        for (dataset, protocol), packet_count, cluster_count in sizes.itertuples()
    )
    return [f"Intervals are clustered by session, point, person or capture ({sizes_text})."]


def make_published_note(errors: pd.DataFrame, note: str) -> list[str]:
    """Return `[note]`, a note on published values, or [] if `errors` has only user data."""
    return [] if errors["is_user_data"].all() else [note]


def make_dataset_note(template: str, dataset_names: Iterable[str]) -> list[str]:
    """Return `template` with `dataset_names` in its braces, or [] if there are none."""
    names = list(dict.fromkeys(dataset_names))
    return [template.format(join_names(names))] if names else []
