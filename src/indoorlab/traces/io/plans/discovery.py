"""Finding the plan files that `survey --plan` names."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from indoorlab.core.errors import InputError
from indoorlab.traces.io.discovery import is_hidden
from indoorlab.traces.io.floor_directory import FloorDirectory
from indoorlab.traces.io.plans.calibration import (
    build_missing_calibration_error,
    iter_calibration_files,
)
from indoorlab.traces.io.plans.geojson import GEOJSON_SUFFIXES, is_geojson
from indoorlab.traces.io.plans.image import IMAGE_SUFFIXES

_COMPETITION_PLAN_NAME = "geojson_map.json"  # read with the floor's traces, by `read_plan`


def find_plan_files(paths: Iterable[Path]) -> list[Path]:
    """Return the images and GeoJSON files that `paths` name, or hold in their directories.

    A directory without any is searched one level deeper, for a directory per floor.

    Raises:
        InputError: If a path is missing, is of another type, or holds no plan.
    """
    plan_paths = []
    for path in paths:
        if path.is_dir():
            if not (matches := _list_plan_files(path, "*") or _list_plan_files(path, "*/*")):
                raise InputError(f"{path}: holds no PNG, JPEG or GeoJSON file")
            plan_paths += matches
        elif not path.exists():
            raise InputError(f"{path}: no such file or directory")
        elif path.suffix.lower() in (*IMAGE_SUFFIXES, *GEOJSON_SUFFIXES):
            plan_paths.append(path)
        else:
            raise InputError(f"{path}: a plan must be a PNG or JPEG image, or GeoJSON")
    return list(dict.fromkeys(plan_paths))


def validate_plan_files(plan_paths: list[Path], floors: list[FloorDirectory]) -> None:
    """Raise `InputError` if `floors` span several sites, or no image has a calibration file.

    This takes no time, unlike reading the survey, which precedes reading the plans.
    """
    if plan_paths and len(sites := sorted({floor.site for floor in floors})) > 1:
        raise InputError(
            f"{plan_paths[0]}: a plan needs a survey of one site, but this has {len(sites)}; "
            f"choose one, as in --site {sites[0]}"
        )
    image_paths = list(filter(is_image, plan_paths))
    if image_paths and not any(list(iter_calibration_files(path)) for path in image_paths):
        raise build_missing_calibration_error(image_paths[0], floors[0].projection)


def iter_plan_inputs(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield every file that `read_drawings` may read for `paths`."""
    for path in find_plan_files(paths):
        yield path
        yield from (calibration_path for calibration_path, _ in iter_calibration_files(path))


def _list_plan_files(directory: Path, pattern: str) -> list[Path]:
    return [
        path
        for path in sorted(directory.glob(pattern))
        if path.is_file() and not is_hidden(path, directory) and path.name != _COMPETITION_PLAN_NAME
        if is_image(path) or is_geojson(path)
    ]


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES
