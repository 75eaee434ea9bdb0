"""The input of tables and figures: a finished run's results table, outcomes and files."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from indoorlab.core import serialization
from indoorlab.core.files import StrPath, read_json
from indoorlab.core.protocols import Protocol, SplitName
from indoorlab.core.tuning import Trial
from indoorlab.csi.data.dataset import Dataset
from indoorlab.csi.data.packets import snap_to_cells
from indoorlab.csi.models.base import Settings
from indoorlab.csi.steps.study import RunRecord
from indoorlab.papers.evidence import CsiEvidence, SiteEvidence
from indoorlab.papers.results.csi_outcomes import HEADLINE_SPLIT, GroundTruth
from indoorlab.papers.results.lookup import ResultLookup
from indoorlab.papers.results.outcomes import DatasetInfo, Outcomes
from indoorlab.papers.results.site_outcomes import FoldPredictions
from indoorlab.papers.rows import read_results
from indoorlab.traces.io.discovery import FOLD_COUNT
from indoorlab.traces.io.site import Floor


@dataclass(frozen=True)
class Training:
    """The settings of a trained method, and the record of each of its training runs."""

    settings: Settings
    runs: list[RunRecord]  # one for each seed or fold


@dataclass(frozen=True)
class DatasetRun:
    """One dataset's outcomes, with access to its files under results/."""

    outcomes: Outcomes

    @property
    def subject(self) -> DatasetInfo:
        return self.outcomes.subject


class CsiRun(DatasetRun):
    """The run of a CSI dataset."""

    @property
    def folder(self) -> Path:
        """The directory of the dataset's splits and tuning results."""
        return Path("results/csi", self.subject.name)

    @property
    def protocols(self) -> list[CsiEvidence]:
        """The evidence of each protocol, with the headline protocol first."""
        return [CsiEvidence(self.outcomes, protocol) for protocol in self.outcomes.protocols]

    @property
    def headline(self) -> CsiEvidence:
        return self.protocols[0]

    @cached_property
    def truth(self) -> GroundTruth:
        """The ground truth of the headline split."""
        return GroundTruth.read(self.folder / HEADLINE_SPLIT)

    @property
    def prediction_files(self) -> list[str]:
        """The paths of the predictions of the methods that were trained on the headline split."""
        trained_methods = (
            method
            for method, outcome in self.headline.methods.items()
            if outcome.record.parameter_count is not None
        )
        return [
            str(self.folder / HEADLINE_SPLIT / f"{method}.predictions")
            for method in trained_methods
        ]

    def dataset(self) -> Dataset:
        """Load the packets of the headline split."""
        return Dataset.load(self.folder / HEADLINE_SPLIT / "dataset.safetensors")

    def get_test_points(self, evidence: CsiEvidence, method: str) -> np.ndarray:
        """Return the true point of each test packet of `method`, with the shape (packets, 2).

        For a walk, that is the centre of the packet's cell.
        """
        capture_indices, truth = evidence.captures(method), self.truth
        if not truth.tracks:
            return truth.positions[capture_indices]
        if (row_indices := evidence[method].arrays.get("packet")) is None:
            split = SplitName.RANDOM if evidence.protocol == Protocol.RANDOM else HEADLINE_SPLIT
            path = self.folder / split / f"{method}.predictions"
            arrays = serialization.read_arrays(path, "prediction file")[1]
            row_indices = arrays["packet"][np.isin(arrays["capture"], capture_indices)]
        positions, _ = truth.get_targets(capture_indices, row_indices, evidence.protocol)
        return snap_to_cells(positions, truth.cell_size_m)

    def training(self, method: str) -> Training | None:
        """Return the training of `method` on the headline split, or None if this run has none."""
        path = self.folder / HEADLINE_SPLIT / f"{method}.predictions"
        if str(path) not in self.prediction_files:
            return None
        header = serialization.read_arrays(path, "prediction file")[0]
        return Training(header["settings"], [RunRecord(**run) for run in header["runs"]])

    def trials(self, method: str) -> list[Trial]:
        """Return the tuning trials of `method` on the headline split, or [] if it was not tuned."""
        path = self.folder / "tuning" / HEADLINE_SPLIT / f"{method}.json"
        is_tuned = method in self.headline and path.exists()
        return read_json(path)["trials"] if is_tuned else []


class SiteRun(DatasetRun):
    """The run of a site, or of several pooled sites."""

    @cached_property
    def evidence(self) -> SiteEvidence:
        return SiteEvidence(self.outcomes, Protocol.FIVE_FOLDS)

    @property
    def prediction_files(self) -> list[str]:
        return [
            f"results/sites/{self.subject.name}/fold-{fold}.predictions"
            for fold in range(FOLD_COUNT)
        ]

    @cached_property
    def folds(self) -> FoldPredictions:
        """The site's floors and the predictions of all folds, read from results/."""
        return FoldPredictions.read(
            f"results/sites/{self.subject.name}/floors.json", self.prediction_files
        )

    @property
    def most_surveyed_floor(self) -> Floor:
        """The floor with the most walks."""
        return max(self.folds.floors, key=lambda floor: len(floor.walks))


class Run:
    """A finished run: its results table `numbers`, and a list of datasets for each type.

    Datasets are in the order of the report: user data, then measured, then simulated. Within each
    of these, datasets that represent one of a paper's scenes come first.
    """

    def __init__(self, outcomes: Iterable[Outcomes], numbers: ResultLookup) -> None:
        def get_sort_key(dataset_outcomes: Outcomes) -> tuple[bool, str, bool]:
            dataset = dataset_outcomes.subject
            return not dataset.own, dataset.origin, not dataset.scene

        outcomes_by_type: dict[str, list[Outcomes]] = defaultdict(list)
        for dataset_outcomes in sorted(outcomes, key=get_sort_key):
            outcomes_by_type[dataset_outcomes.subject.kind].append(dataset_outcomes)
        self.numbers = numbers
        self.csi = [CsiRun(dataset) for dataset in outcomes_by_type["csi"]]
        self.sites = [SiteRun(dataset) for dataset in outcomes_by_type["site"]]
        self.pooled = [SiteRun(dataset) for dataset in outcomes_by_type["pooled"]]
        self.rssi = [DatasetRun(dataset) for dataset in outcomes_by_type["rssi"]]
        self.routes = [DatasetRun(dataset) for dataset in outcomes_by_type["routes"]]

    @property
    def datasets(self) -> list[DatasetRun]:
        """The runs of all the datasets, whatever their type."""
        return [*self.csi, *self.sites, *self.pooled, *self.routes, *self.rssi]

    @classmethod
    def read(cls, outcomes: Iterable[StrPath], results: StrPath) -> Run:
        """Load a run from the outcomes files `outcomes` and the results.csv at `results`."""
        return cls(map(Outcomes.load, outcomes), ResultLookup(read_results(results)))
