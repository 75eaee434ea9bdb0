"""`indoorlab survey`: fits, saves and loads the models of one or more sites."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

from indoorlab.core import overwrite_guard, serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath
from indoorlab.traces.inertial.learned_tracker import LearnedTracker
from indoorlab.traces.io.discovery import find_floors
from indoorlab.traces.io.frames import SiteFrame
from indoorlab.traces.io.site import read_floor
from indoorlab.traces.live.model import LiveParameters
from indoorlab.traces.maps.drawing import Drawing
from indoorlab.traces.model.floor_model import FloorModel
from indoorlab.traces.model.site_model import SiteModel, TrainingBudget
from indoorlab.traces.positioning import knn
from indoorlab.traces.radio.body_shadow import fit_forward_offset
from indoorlab.traces.radio.map_serialization import deserialize_radio_map, serialize_radio_map
from indoorlab.traces.radio.site_matching import TransmitterOverlap
from indoorlab.traces.search.settings import SiteSearchSettings
from indoorlab.traces.trace import Trace

logger = logging.getLogger(__name__)

FILE_TYPE = "site model"


@dataclass(frozen=True)
class MultiSiteModel:
    """The models of one or more sites, by site name."""

    sites: dict[str, SiteModel]  # each works north-up, in metres
    frames: dict[str, SiteFrame] = field(default_factory=dict)
    drawings: dict[tuple[str, int], Drawing] = field(default_factory=dict)  # by site and level

    def get_drawing(self, name: str, level: int) -> Drawing:
        """Return the user's plan of a floor of the site `name`, which is empty if there is none."""
        return self.drawings.get((name, level), Drawing())

    def get_frame(self, name: str) -> SiteFrame:
        """Return the frame of the ground truth of the site `name`, which the output is in."""
        return self.frames.get(name, SiteFrame())

    def identify_site(self, trace: Trace) -> str:
        """Return the name of the site whose survey shares the most transmitters with `trace`.

        A site with a sufficient overlap takes precedence over one without.
        """
        overlaps = {
            name: TransmitterOverlap.from_trace(trace, site.vocabulary)
            for name, site in self.sites.items()
        }
        return max(
            overlaps, key=lambda name: (overlaps[name].is_sufficient, overlaps[name].shared_count)
        )

    def select_site(self, name: str) -> SiteModel:
        """Return the model of the site `name`, and clear the caches of all other sites."""
        for inactive_name in self.sites.keys() - {name}:
            self.sites[inactive_name].clear_cache()
        return self.sites[name]

    def save(self, path: StrPath, *, force: bool = False) -> None:
        """Write the model to `path`. `force` disables the check against overwriting other files."""
        header, arrays = {}, {}
        for name, site in self.sites.items():
            floors = [
                {
                    "name": floor.name,
                    "level": floor.level,
                    "knn_settings": floor.knn_settings.to_dict(),
                }
                for floor in site.floors
            ]
            parameters = {
                "ahead_m": site.shadow_offset_m,
                "searches": site.search_settings.to_dict(),
                "stiffness": site.stiffness,
                "left_out_m": site.held_out_error_m,
            }
            header[name] = {
                "floors": floors,
                "chosen": parameters,
                "frame": self.get_frame(name).to_dict(),
            }
            arrays[f"{name}/known"] = site.vocabulary
            arrays |= serialization.add_prefix(f"{name}/tracker", site.tracker.to_arrays())
            arrays |= serialization.add_prefix(f"{name}/live", site.live_parameters.to_arrays())
            for floor in site.floors:
                arrays |= serialization.add_prefix(f"{name}/floors/{floor.name}", floor.arrays)
            # Deriving these takes most of `locate`, but many sites' maps would exhaust memory.
            if len(self.sites) == 1:
                parameters["similarity_threshold"] = site.site_similarity.threshold
                radio_maps = site.get_radio_maps(site.floors)
                for floor, radio_map in zip(site.floors, radio_maps, strict=True):
                    prefix = f"{name}/radio_maps/{floor.name}"
                    arrays |= serialization.add_prefix(prefix, serialize_radio_map(radio_map))
        for (name, level), drawing in self.drawings.items():
            arrays |= serialization.add_prefix(f"{name}/drawings/{level}", drawing.to_arrays())
        overwrite_guard.save_model(path, FILE_TYPE, header, arrays, force=force)

    @classmethod
    def load(cls, path: StrPath) -> MultiSiteModel:
        """Read the model that `save` wrote to `path`, in any format version."""
        header, arrays = serialization.read_arrays(path, FILE_TYPE)
        sites = {}
        for name, site_header in header.items():
            vocabulary = arrays[f"{name}/known"]
            floors = [
                FloorModel(
                    floor["name"],
                    floor["level"],
                    len(vocabulary),
                    knn.Settings.from_dict(floor["knn_settings"]),
                    serialization.extract_prefixed(f"{name}/floors/{floor['name']}", arrays),
                )
                for floor in site_header["floors"]
            ]
            tracker = LearnedTracker.from_arrays(
                serialization.extract_prefixed(f"{name}/tracker", arrays)
            )
            live_parameters = LiveParameters.from_arrays(
                serialization.extract_prefixed(f"{name}/live", arrays)
            )
            parameters = _migrate_parameters(site_header["chosen"], floors)
            map_arrays = {
                floor.name: serialization.extract_prefixed(
                    f"{name}/radio_maps/{floor.name}", arrays
                )
                for floor in floors
            }
            sites[name] = SiteModel(
                vocabulary,
                tracker,
                floors,
                live_parameters,
                shadow_offset_m=parameters["ahead_m"],
                search_settings=SiteSearchSettings.from_dict(parameters["searches"]),
                stiffness=parameters["stiffness"],
                held_out_error_m=parameters["left_out_m"],
                saved_similarity_threshold=parameters.get("similarity_threshold"),
                radio_maps={
                    floor_name: deserialize_radio_map(floor_arrays, parameters["ahead_m"])
                    for floor_name, floor_arrays in map_arrays.items()
                    if floor_arrays
                },
            )
        frames = {name: SiteFrame.from_dict(header[name].get("frame", {})) for name in sites}
        drawings = {
            (name, floor.level): Drawing.from_arrays(drawing_arrays)
            for name, site in sites.items()
            for floor in site.floors
            if (
                drawing_arrays := serialization.extract_prefixed(
                    f"{name}/drawings/{floor.level}", arrays
                )
            )
        }
        return cls(sites, frames, drawings)


def _migrate_parameters(parameters: dict[str, Any], floors: list[FloorModel]) -> dict[str, Any]:
    """Upgrade the parameters of format version 1, whose search weights no longer apply.

    Such a model gets the default search settings, and its shadow offset is fitted on loading.
    """
    if "searches" in parameters:
        return parameters
    shadow_offset_m = fit_forward_offset([floor.fingerprints for floor in floors])
    return {
        "ahead_m": shadow_offset_m,
        "searches": SiteSearchSettings().to_dict(),
        "stiffness": parameters["stiffness"],
        "left_out_m": None,
    }


def survey(
    folder: StrPath,
    *,
    floors: dict[str, int] | None = None,
    sites: Sequence[str] = (),
    plan: StrPath | Sequence[StrPath] = (),
    **budget: int,
) -> MultiSiteModel:
    """Fit a model to each site at or below the directory `folder`.

    Args:
        floors: The level of each floor by floor name, for names that do not imply one.
        sites: The names of the sites to fit. By default all are fitted.
        plan: One or more plans of a single site, as described in docs/plans.md. Each is an image
            with a calibration beside it, a GeoJSON file, or a directory of those.
        **budget: The fields of `TrainingBudget`.
    """
    # Imported lazily, so that loading a model does not import Pillow.
    from indoorlab.traces.io.plans.discovery import find_plan_files, validate_plan_files
    from indoorlab.traces.io.plans.reader import add_corridors, read_drawings

    site_models, frames = {}, {}
    drawings: dict[tuple[str, int], Drawing] = {}
    all_floors = find_floors(Path(folder), floors, sites)
    plan_paths = find_plan_files(map(Path, [plan] if isinstance(plan, str | PathLike) else plan))
    validate_plan_files(plan_paths, all_floors)
    for name, floor_directories in groupby(all_floors, lambda floor: floor.site):
        site_floors = list(map(read_floor, floor_directories))
        walk_count = sum(len(floor.walks) for floor in site_floors)
        logger.info("%s: fitting on %d traces, %d floors", name, walk_count, len(site_floors))
        frames[name] = SiteFrame.fit(site_floors)
        for message in frames[name].describe_orientations(site_floors):
            logger.info("%s: %s", name, message)
        if plan_paths:
            is_mirrored = any(item.is_mirrored for item in frames[name].orientations.values())
            site_drawings = read_drawings(plan_paths, site_floors, floors, is_mirrored)
            drawings |= {(name, level): drawing for level, drawing in site_drawings.items()}
            site_floors = [add_corridors(floor, site_drawings) for floor in site_floors]
        site_floors = list(map(frames[name].convert_floor, site_floors))
        try:
            site_models[name] = SiteModel.fit(site_floors, TrainingBudget(**budget))
        except InputError as error:
            raise InputError(f"{folder}: site {name}: {error}") from error
        site_models[name].clear_cache()
    return MultiSiteModel(site_models, frames, drawings)
