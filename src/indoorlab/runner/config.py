"""The schema of config.yaml as Pydantic models, with defaults and validation."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginSpec
from indoorlab.csi.models import MAIN_MODELS, MODELS
from indoorlab.datasets.dataset import NAME_PATTERN
from indoorlab.datasets.manifest import get_manifest_path
from indoorlab.datasets.registry import load_built_in_datasets, load_datasets
from indoorlab.runner import name_collisions
from indoorlab.traces.plugins import validate_stage_name
from indoorlab.traces.solution import STAGES


def _validate_plugin_spec(text: str) -> str:
    if not PluginSpec.is_valid(text):
        message = "'{text}' is not of the form FILE.py:CLASS"
        raise PydanticCustomError("plugin_spec", message, {"text": text})
    return text


# Names are used as directory names and wildcard values.
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
METHOD_PATTERN = r"\w(?:[\w.+() -]*[\w+)])?"
MethodName = Annotated[str, StringConstraints(pattern=f"^{METHOD_PATTERN}$")]
PluginClassSpec = Annotated[str, AfterValidator(_validate_plugin_spec)]
DeviceName = Annotated[str, StringConstraints(pattern=r"(?i)^(cpu|cuda(:\d+)?)$", to_lower=True)]
Experiment = Literal[
    "random",
    "grid",
    "depths",
    "one-layer",
    "ablations",
    "null-control",
    "budget",
    "robust",
    "features",
    "survey-size",
]
type ModelName = Literal[tuple(MODELS)]  # type: ignore[valid-type]  # ty: ignore[invalid-type-form]


class Section(BaseModel):
    """An immutable config mapping that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_null_values(cls, data: Any) -> Any:
        """Treat a key without a value as absent, as when the lines under it are commented out."""
        if isinstance(data, dict):
            return {
                key: value
                for key, value in data.items()
                if value is not None or key not in cls.model_fields
            }
        return {} if data is None else data


class NetworkSettings(Section):
    """Fixed hyperparameters of the networks. One that is set is excluded from tuning."""

    epochs: PositiveInt = 20
    patience: PositiveInt = 5
    batch_size: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    heads: Literal[2, 3, 4, 5, 6] | None = None
    width: Annotated[int, Field(gt=0, multiple_of=60)] | None = None
    fusion_width: Annotated[int, Field(ge=2)] | None = None


class CsiDataset(Section):
    """An entry under `csi`: the captures, the training budget and the experiments."""

    sheet: str | None = None  # the path of a user's sheet; None for a pinned dataset
    like: Name | None = None  # another entry, whose captures and settings this one inherits
    paper_size_of: Name | None = None  # as `like`, with the paper's parameter counts
    transmitters: list[str] = []  # if not empty, use only these
    origins: NonNegativeInt = 0  # the number of origins for rolling-origin evaluation
    beside: bool = True  # also run the complementary split: held-out or surveyed points
    models: list[ModelName] | None = None  # run only these of the study's models
    train_packets: PositiveInt = 100  # the maximum per capture
    unsurveyed_packets: PositiveInt | None = None  # the same, when testing at held-out points
    tuning_packets: PositiveInt | None = None  # the same, in Hyperopt's trials
    test_packets: PositiveInt = 100
    validation_packets: PositiveInt = 30
    seeds: PositiveInt = 3  # training runs for each fold or origin
    first_seed: NonNegativeInt = 0
    trials: NonNegativeInt = 6  # the number of Hyperopt trials per model
    network: NetworkSettings = NetworkSettings()
    experiments: list[Experiment] = ["random", "grid", "ablations"]
    experiment_split: Literal["held-out", "beside"] = "held-out"  # the experiments' split
    random_experiments: list[Experiment] = []  # the experiments to run on the random split

    @property
    def base_dataset(self) -> str | None:
        """The entry whose captures and settings this one inherits, if any."""
        return self.like or self.paper_size_of


class Site(Section):
    """An entry under `sites`: the traces and the training budget."""

    site: str | None = None  # the path of a user's site directory; None for a pinned site
    floors: dict[str, int] = {}  # the levels of floors with non-standard names
    knn_trials: NonNegativeInt = 10
    tracker_epochs: PositiveInt = 40
    calibration_folds: Annotated[int, Field(ge=1, le=5)] = 5  # of the walks, to calibrate the radii
    network_epochs: PositiveInt = 100
    network_copies: PositiveInt = 3  # the ensemble size; members differ in their seed
    trees: PositiveInt = 200
    learner_trials: NonNegativeInt = 5
    joined_walks: NonNegativeInt = 10  # pairs of test walks per fold to join across floors
    escalator_walks: NonNegativeInt = 0  # simulated, so valid only for sim-mall

    @model_validator(mode="before")
    @classmethod
    def _drop_legacy_keys(cls, data: Any) -> Any:
        """Ignore `search_trials`, which the configs of release 0.1.0 contain."""
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if key != "search_trials"}
        return data


class RssiDataset(Section):
    """An entry under `rssi`: the training budget of a pinned table of signal strengths."""

    seeds: PositiveInt = 3
    trials: NonNegativeInt = 6  # the number of Hyperopt trials per baseline


class ReportOptions(Section):
    """The `report` section: how this run's tables and figures present a user's results."""

    names: dict[str, str] = {}  # display names, by the name of a method, solution or dataset
    curves: list[str] = []  # the methods or solutions whose CDFs are drawn; by default the best
    dataset: str = ""  # the dataset of the one-panel CDF; by default the first
    protocol: str = ""  # its protocol; by default the first


class Config(Section):
    """The top level of config.yaml. docs/running.md describes every key."""

    csi: dict[Name, CsiDataset] = {}
    sites: dict[Name, Site] = {}
    rssi: dict[Name, RssiDataset] = {}
    only: list[Name] = []  # if not empty, run only these datasets
    paper_size: bool = False  # also run the entries with `paper_size_of`
    models: list[ModelName] = list(MAIN_MODELS)
    own_models: dict[MethodName, PluginClassSpec] = {}
    own_stages: dict[Name, PluginClassSpec] = {}
    predictions: dict[Name, dict[MethodName, str]] = {}  # CSV paths, by dataset and method
    device: DeviceName = "cpu"
    report: ReportOptions = ReportOptions()

    @model_validator(mode="before")
    @classmethod
    def _add_plugin_datasets(cls, data: Any) -> Any:
        """Add each pinned dataset that the project defines, with default settings if unlisted."""
        data = {} if data is None else data
        if not isinstance(data, dict):
            return data
        for name, dataset in load_datasets().items():
            section = data.get(dataset.kind) or {}
            is_pinned_plugin = not dataset.built_in and get_manifest_path(name).exists()
            if is_pinned_plugin and isinstance(section, dict):
                data = data | {dataset.kind: section | {name: section.get(name)}}
        return data

    @model_validator(mode="before")
    @classmethod
    def _rename_colliding_datasets(cls, data: Any) -> Any:
        """Rename each user dataset that has a built-in name. plan.py does so for methods."""
        if not isinstance(data, dict):
            return data
        return name_collisions.rename_user_datasets(data, load_built_in_datasets())

    @field_validator("own_stages")
    @classmethod
    def _rename_colliding_stages(cls, stages: dict[str, str]) -> dict[str, str]:
        colliding_names = [name for name in stages if name in STAGES]
        new_names = name_collisions.assign_unique_names(colliding_names, stages, "stage")
        return name_collisions.rename_keys(stages, new_names)

    @field_validator("csi", mode="before")
    @classmethod
    def _inherit_settings(cls, data: Any) -> Any:
        """Merge the base entry's settings into each entry with `like` or `paper_size_of`."""
        if not isinstance(data, dict):
            return data
        sections = dict(data)
        for name, overrides in data.items():
            if isinstance(overrides, dict) and (
                base_name := overrides.get("like") or overrides.get("paper_size_of")
            ):
                base_settings = (data.get(base_name) or {}) if isinstance(base_name, str) else {}
                sections[name] = _merge_settings(base_settings, overrides)
        return sections

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        if errors := [*self._iter_dataset_errors(), *self._iter_method_errors()]:
            raise ValueError("\n".join(errors))
        return self

    def _iter_dataset_errors(self) -> Iterator[str]:
        registry = load_datasets()
        yield from (
            f"only: no dataset is called {dataset_name!r}"
            for dataset_name in self.only
            if dataset_name not in self.paths
        )
        yield from (
            f"{dataset_name} is under both csi and sites"
            for dataset_name in self.csi
            if dataset_name in self.sites
        )
        for name in self.rssi:
            if name not in registry or registry[name].kind != "rssi":
                yield f"rssi.{name}: no pinned RSSI dataset has this name"
        for name, path in self.paths.items():
            if name not in self.csi and name not in self.sites:
                continue
            section_name, key = ("csi", "sheet") if name in self.csi else ("sites", "site")
            if (source := self.get_source_dataset(name)) != name:
                if source not in self.csi or self.csi[source].base_dataset:
                    yield f"csi.{name}: {source!r} must name an entry that inherits from no other"
                elif name in registry:
                    yield f"csi.{name}: a pinned dataset has this name; rename the entry"
            elif path is None and (name not in registry or registry[name].kind != section_name):
                yield f"{section_name}.{name}: not a pinned dataset, so it needs `{key}:`"
            elif path is not None and name in registry:
                yield f"{section_name}.{name}: a pinned dataset has this name; rename the entry"

    def _iter_method_errors(self) -> Iterator[str]:
        """Yield errors in `predictions` and `own_stages`. plan.py checks for duplicate methods."""
        for name in self.predictions:
            if name not in self.csi:
                yield f"predictions: {name!r} is not under csi"
        for name in self.own_stages:
            try:
                validate_stage_name(name)
            except InputError as error:
                yield str(error)

    @property
    def paths(self) -> dict[str, str | None]:
        """Each entry's sheet path or site directory, or None for a pinned dataset."""
        raw_paths = {name: dataset.sheet for name, dataset in self.csi.items()}
        raw_paths |= {name: site.site for name, site in self.sites.items()}
        raw_paths |= dict.fromkeys(self.rssi)
        return {name: path and path.replace("\\", "/") for name, path in raw_paths.items()}

    @property
    def selected_datasets(self) -> list[str]:
        """The names of the entries that `only` and `paper_size` select, in config order."""
        if self.only:
            return [name for name in self.paths if name in self.only]
        paper_size_names = [name for name, section in self.csi.items() if section.paper_size_of]
        return [name for name in self.paths if self.paper_size or name not in paper_size_names]

    def get_source_dataset(self, name: str) -> str:
        """Return the name of the entry whose files the entry `name` reads."""
        return (self.csi[name].base_dataset if name in self.csi else None) or name


def _merge_settings(base: Any, override: Any) -> Any:
    """Merge mappings recursively. Any other `override`, such as a list, replaces `base`."""
    if isinstance(base, dict) and isinstance(override, dict):
        return base | {
            key: _merge_settings(base.get(key), value) for key, value in override.items()
        }
    return base if isinstance(base, dict) and override is None else override


def merge_overlay(path: Path, overlay: dict[str, Any]) -> dict[str, Any]:
    """Return the values of the valid config at `path`, with Snakemake's `overlay` merged in.

    A user dataset in `overlay` that has a built-in name is renamed first, so that it neither
    inherits from nor replaces the built-in dataset's entry.
    """
    from snakemake.utils import update_config

    values = yaml.safe_load(path.read_bytes()) or {}
    built_in_names = load_built_in_datasets().keys() - name_collisions.list_user_datasets(values)
    update_config(values, name_collisions.rename_user_datasets(overlay, built_in_names))
    return values


def parse_config(values: Any, source: str = "config.yaml") -> Config:
    """Validate the parsed YAML `values`, or raise `InputError` with each error under `source`."""
    try:
        return Config.model_validate(values)
    except ValidationError as error:
        raise InputError(
            *(f"{source}: {_format_validation_error(detail)}" for detail in error.errors())
        ) from None


def read_config(path: Path) -> Config:
    """Read and validate the YAML file at `path`, or raise `InputError` with every error."""
    try:
        root_node = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        if duplicate_errors := list(_find_duplicate_keys(root_node)):
            raise InputError(*(f"{path}, {message}" for message in duplicate_errors))
        return parse_config(yaml.safe_load(path.read_bytes()), str(path))
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None


def _find_duplicate_keys(node: Any, max_depth: int = 4) -> Iterator[str]:
    """Yield an error for each duplicate key, since YAML would silently keep only the last."""
    if isinstance(node, yaml.MappingNode) and max_depth:
        for index, (key, value) in enumerate(node.value):
            if any(key.value == previous_key.value for previous_key, _ in node.value[:index]):
                yield f"line {key.start_mark.line + 1}: {key.value} is given twice"
            yield from _find_duplicate_keys(value, max_depth - 1)


def _format_validation_error(detail: Any) -> str:
    key_path = ".".join(map(str, detail["loc"]))
    if detail["type"] == "string_pattern_mismatch" and "[key]" in detail["loc"]:
        key_path = key_path.removesuffix(".[key]")
        return f"{key_path}: invalid name; use letters, digits, _ and -"
    if detail["type"] != "extra_forbidden":
        return f"{key_path}: {detail['msg']}".removeprefix(": Value error, ")
    valid_keys = [key for section in Section.__subclasses__() for key in section.model_fields]
    suggestions = get_close_matches(str(detail["loc"][-1]).lower(), valid_keys, n=1)
    return f"{key_path}: unknown key" + (f"; did you mean {suggestions[0]}?" if suggestions else "")
