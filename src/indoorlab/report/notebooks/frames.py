"""A run's outcomes and results as tidy pandas frames, from which the notebooks start.

An error frame has one row per method, seed and test sample, with these columns besides its errors:

    dataset, protocol, method   identify the test and the method
    origin                      "measured" or "simulated"
    is_user_data, is_plugin     whether the dataset, and the method, are the user's
    is_headline                 whether the protocol is the dataset's strictest
    seed, sample                the indices of the training run and of the test sample
    cluster, fold, weight, seed_stream   the sampling design, as `core.bootstrap.Sample` takes it

The name of a length ends in `_m`. The frames are cached, so do not modify them in place.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from indoorlab.core.bootstrap import Sample
from indoorlab.papers.evidence import (
    PASSAGE_TYPES,
    CsiEvidence,
    Evidence,
    RssiEvidence,
    SiteEvidence,
    compute_seed_stream,
    list_evidence,
)
from indoorlab.papers.results.outcomes import Outcome
from indoorlab.papers.rows import Result
from indoorlab.papers.run import DatasetRun, Run
from indoorlab.traces.scoring.degradation import ERROR_SCALES

TEST = ["dataset", "protocol"]  # the columns that identify a test set
METHOD = [*TEST, "method"]  # the columns that identify one method's errors

# One method's constant columns, and its columns with a value for each seed and sample.
_Block = tuple[dict[str, Any], dict[str, np.ndarray]]
_LABEL_DTYPES = {
    **dict.fromkeys((*METHOD, "origin", "scene", "paper_size_of"), "category"),
    **dict.fromkeys(("is_user_data", "is_plugin", "is_variant", "is_headline", "has_cells"), bool),
    "seed_stream": np.uint32,
}
# Column names, by the name of the outcome array.
_CAPTURE_LENGTHS = {"best": "best_point_m", "centroid": "centroid_m", "radius": "radius_m"}
_WAYPOINT_LENGTHS = {
    "error": "error_m",
    "relative": "relative_m",
    "radius": "radius_m",
    "segment": "segment_m",
    **{variant: f"{variant}_m" for variant in ERROR_SCALES},
}
_WAYPOINT_GROUPS = {
    "length_m": "length_m",
    "time_s": "time_s",
    "name_rank": "name_rank",
    "heard": "is_after_first_scan",
    "visited": "is_surveyed",
    "atrium": "is_in_atrium",
}


@lru_cache(maxsize=1)
def load_csi_errors(run: Run) -> pd.DataFrame:
    """Return the error frame of the CSI datasets, whose samples are test packets.

    `error_m` is the distance to the true position. `reference_error_m` is MHSA-EC's metric, which
    on a dataset that `has_cells` is the distance to the centre of the true cell. `is_mismatch`
    marks an error above 75% of the survey's extent. `best_point_m`, `centroid_m`, `radius_m` and
    `point_accuracy` are stored as means over each `capture`. `scene` and `paper_size_of` are those
    of `DatasetInfo`, and `is_variant` marks an ablation or another variant of a model.
    """

    def build_block(evidence: CsiEvidence, method: str) -> _Block:
        outcome, captures = evidence[method], evidence.captures(method)
        columns = {
            "capture": captures,
            "error_m": outcome.get_metres("error"),
            "reference_error_m": evidence.get_reference_errors(method).values,
            "is_mismatch": evidence.mismatches(method).values,
        }
        if "session" in evidence.groups and "capture" not in outcome.arrays:
            columns["session"] = evidence.groups["session"]
        capture_means = _select_lengths(outcome, _CAPTURE_LENGTHS)
        if "right_point" in outcome.arrays:
            capture_means["point_accuracy"] = outcome.arrays["right_point"]
        inverse_indices = np.unique(captures, return_inverse=True)[1]
        columns |= {name: means[:, inverse_indices] for name, means in capture_means.items()}
        return _build_block(evidence, method, evidence.errors(method), columns)

    return _concatenate_blocks(
        starmap(build_block, _iter_methods(run.csi)),
        ("capture", "session", "reference_error_m", "is_mismatch", "point_accuracy"),
        _CAPTURE_LENGTHS.values(),
    )


@lru_cache(maxsize=2)
def load_site_errors(run: Run, is_pooled: bool = False) -> pd.DataFrame:
    """Return the error frame of the sites, or of the pooled sites. Its samples are waypoints.

    `cluster` is the trace, `step` the waypoint's index in it, and `third` is 0, 1 or 2. `error_m`
    is horizontal, `relative_m` is that error once the trace's start is aligned with the truth, and
    `floors_off` is the number of floors by which the prediction is wrong. A tracker has only
    `segment_m`, the error of its displacement from the previous waypoint.
    """

    def build_block(site: SiteEvidence, method: str) -> _Block:
        outcome, groups = site[method], site.groups
        columns = {"step": site.step, "third": site.third}
        columns |= {name: groups[key] for key, name in _WAYPOINT_GROUPS.items() if key in groups}
        columns |= _select_lengths(outcome, _WAYPOINT_LENGTHS)
        if "passage" in groups:
            columns["passage"] = groups["passage"]
        if "floors_off" in outcome.arrays:
            columns["floors_off"] = outcome.arrays["floors_off"]
        sample = site.build_sample(columns.get("error_m", site.step))
        return _build_block(site, method, sample, columns)

    frame = _concatenate_blocks(
        starmap(build_block, _iter_methods(run.pooled if is_pooled else run.sites)),
        ("step", "third", "passage", "floors_off", *_WAYPOINT_GROUPS.values()),
        _WAYPOINT_LENGTHS.values(),
    )
    passage_codes = frame["passage"].fillna(-1).astype(int)
    return frame.assign(passage=pd.Categorical.from_codes(passage_codes, pd.Index(PASSAGE_TYPES)))


@lru_cache(maxsize=1)
def load_route_errors(run: Run) -> pd.DataFrame:
    """Return the error frame of the sites of repeated routes, whose samples are waypoints.

    `cluster` is the log. `error_m`, `floors_off` and `radius_m` are as in `load_site_errors`.
    """

    def build_block(evidence: Evidence, method: str) -> _Block:
        columns = _select_lengths(evidence[method], {"error": "error_m", "radius": "radius_m"})
        columns["floors_off"] = evidence[method].arrays["floors_off"]
        sample = Sample(columns["error_m"], evidence.groups["trace"], fold=evidence.groups["fold"])
        return _build_block(evidence, method, sample, columns)

    blocks = starmap(build_block, _iter_methods(run.routes))
    return _concatenate_blocks(blocks, ("floors_off", "radius_m"))


@lru_cache(maxsize=1)
def load_rssi_errors(run: Run) -> pd.DataFrame:
    """Return the error frame of the RSSI datasets, whose samples are test scans.

    `error_m` is horizontal. `is_on_true_floor` is NaN on a dataset with one floor.
    """

    def build_block(evidence: RssiEvidence, method: str) -> _Block:
        columns = _select_lengths(evidence[method], {"error": "error_m", "radius": "radius_m"})
        if evidence.has_several_floors:
            columns["is_on_true_floor"] = evidence[method].arrays["floor_hit"]
        sample = Sample(columns["error_m"], evidence.groups["cluster"], compute_seed_stream(method))
        return _build_block(evidence, method, sample, columns)

    return _concatenate_blocks(
        starmap(build_block, _iter_methods(run.rssi)),
        ("is_on_true_floor",),
        ("radius_m",),
    )


@lru_cache(maxsize=1)
def load_results(run: Run) -> pd.DataFrame:
    """Return results.csv, with each row's value and interval also as a table `cell`."""
    frame = pd.DataFrame(list(run.numbers.rows.values()), columns=pd.Index(Result._fields))
    cells = [run.numbers.get_cell(*key) for key in run.numbers.rows]
    return frame.assign(cell=pd.Series(cells, dtype=object))


def _iter_methods(dataset_runs: Iterable[DatasetRun]) -> Iterator[tuple[Any, str]]:
    """Yield each protocol's evidence, with the name of each of its methods."""
    for dataset_run in dataset_runs:
        for evidence in list_evidence(dataset_run.outcomes):
            yield from ((evidence, method) for method in evidence.methods)


def _select_lengths(outcome: Outcome, column_names: Mapping[str, str]) -> dict[str, np.ndarray]:
    return {
        name: outcome.get_metres(key) for key, name in column_names.items() if key in outcome.arrays
    }


def _build_block(
    evidence: Evidence, method: str, sample: Sample, columns: dict[str, np.ndarray]
) -> _Block:
    """Return the rows of `method`, with the sampling design and the shape of `sample`."""
    dataset, record = evidence.subject, evidence[method].record
    labels = {
        "dataset": dataset.name,
        "protocol": str(evidence.protocol),
        "method": method,
        "origin": dataset.origin,
        "scene": dataset.scene,
        "paper_size_of": dataset.paper_size_of,
        "is_user_data": dataset.own,
        "is_plugin": record.is_plugin,
        "is_variant": record.family != method,
        "is_headline": evidence.is_headline,
        "has_cells": isinstance(evidence, CsiEvidence) and evidence.has_cell_errors,
        "seed_stream": sample.seed_stream,
    }
    shape = np.atleast_2d(sample.values).shape  # (seeds, samples)
    design = {
        "seed": np.arange(shape[0])[:, None],
        "sample": np.arange(shape[1]),
        "cluster": sample.cluster,
        "fold": 0 if sample.fold is None else sample.fold,
        "weight": sample.weight,
    }
    return labels, {
        name: np.broadcast_to(values, shape).ravel() for name, values in (design | columns).items()
    }


def _concatenate_blocks(blocks: Iterable[_Block], *column_groups: Iterable[str]) -> pd.DataFrame:
    """Stack `blocks`. A column of `column_groups` is NaN in the blocks that lack it."""
    block_list = list(blocks)
    row_counts = [len(columns["seed"]) for _, columns in block_list]
    labels = pd.DataFrame([labels for labels, _ in block_list], columns=pd.Index(_LABEL_DTYPES))
    frame = labels.astype(_LABEL_DTYPES).take(np.arange(len(labels)).repeat(row_counts))
    names = ["seed", "sample", "cluster", "fold", "weight", "error_m"]
    names += [name for group in column_groups for name in group]
    values = {
        name: np.concatenate(
            [
                columns[name] if name in columns else np.full(row_count, np.nan)
                for (_, columns), row_count in zip(block_list, row_counts, strict=True)
            ]
            or [np.empty(0)]
        )
        for name in dict.fromkeys(names)
    }
    return pd.concat([frame.reset_index(drop=True), pd.DataFrame(values, copy=False)], axis=1)
