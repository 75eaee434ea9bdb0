"""The paths that make up one floor of a survey."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from indoorlab.core.geodesy import LocalProjection


@dataclass(frozen=True)
class FloorDirectory:
    """The paths of one floor's traces and metadata."""

    site: str
    name: str
    level: int
    trace_paths: list[Path]
    metadata_directory: Path  # for floor_info.json and geojson_map.json, which may be absent
    projection: LocalProjection | None = None  # the site's, if its waypoints are in degrees
    log_file_paths: tuple[Path, ...] = ()  # of apps' logs: their files and tables of waypoints

    @property
    def input_paths(self) -> list[Path]:
        """The paths of all the files from which the floor is read."""
        return [*(self.log_file_paths or self.trace_paths), *self.plan_paths]

    @property
    def plan_paths(self) -> list[Path]:
        """The paths of the two floor plan files, or an empty list if either is missing."""
        paths = [
            self.metadata_directory / "floor_info.json",
            self.metadata_directory / "geojson_map.json",
        ]
        return paths if all(path.exists() for path in paths) else []
