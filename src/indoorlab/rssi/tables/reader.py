"""Reading of an RSSI table as scans, or as a survey with positions."""

import logging
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from indoorlab.core.errors import InputError
from indoorlab.core.messages import join_truncated
from indoorlab.rssi.labels import SiteLabels, project_degrees
from indoorlab.rssi.scans import Layout, Scans, Survey
from indoorlab.rssi.tables import categories, readings
from indoorlab.rssi.tables.headerless import Part
from indoorlab.rssi.tables.headings import match_access_points, normalise_access_point
from indoorlab.rssi.tables.long_format import pivot_readings
from indoorlab.rssi.tables.positions import parse_coordinates
from indoorlab.rssi.tables.table import Table, TableSource, load_table, validate_cell_count

logger = logging.getLogger(__name__)

_MAX_LISTED_NAMES = 4
# Above this fraction, missing columns or readings of new access points get a warning.
_MAX_UNMATCHED_FRACTION = 0.05


@dataclass(frozen=True)
class ScanTable:
    """The scans of a table, with the access points that it names."""

    rows: Table  # a row per scan; for a long table, the scan's first row
    scans: Scans
    constant_marker: float | None  # a value, such as -100, that meant "not detected"

    @property
    def scan_ids(self) -> list[str] | list[int]:
        """The table's scan column if its values are distinct, and otherwise 1, 2, 3 and so on."""
        cells = self.rows.get_cells("scan")
        if cells and all(cells) and len(set(cells)) == len(cells):
            return cells
        return list(range(1, len(self.rows) + 1))

    @property
    def unused_headings(self) -> list[str]:
        """The headings that are neither access points nor the column of a role."""
        headings = self.rows.header.headings
        used_headings = {
            headings[column]
            for columns in self.rows.header.columns_by_role.values()
            for column in columns
        }
        used_headings |= {"", *self.scans.layout.access_points}
        return [heading for heading in headings if heading not in used_headings]

    def align_scans(self, layout: Layout) -> Scans:
        """Return the scans with the access points of `layout`, which are matched by name.

        Raises:
            InputError: If the table has none of them, unless it lists a single scan's readings.
        """
        name, actual_names = self.rows.name, self.scans.layout.access_points
        indices = np.array(match_access_points(layout.access_points, actual_names))
        if (indices < 0).all() and not (self.rows.header.is_long and len(self.scans) == 1):
            raise InputError(
                f"{name}: its access points ({_format_names(actual_names) or 'none'}) share no "
                f"name with the survey's ({_format_names(layout.access_points)})"
            )
        validate_cell_count(name, len(self.scans) * len(indices))
        rssi = np.full((len(self.scans), len(indices)), np.nan, np.float32)
        rssi[:, indices >= 0] = self.scans.rssi[:, indices[indices >= 0]]
        reading_counts = np.count_nonzero(~np.isnan(self.scans.rssi), axis=0)
        new_indices = np.setdiff1d(np.flatnonzero(reading_counts), indices)
        differences = []
        # A long table names only the access points that it detects.
        if not self.rows.header.is_long and np.mean(indices < 0) > _MAX_UNMATCHED_FRACTION:
            missing_names = [layout.access_points[index] for index in np.flatnonzero(indices < 0)]
            differences.append(
                f"lacks {len(missing_names):,} of the survey's {len(indices):,} access points "
                f"({_format_names(missing_names)}), which count as not detected"
            )
        new_fraction = reading_counts[new_indices].sum() / max(1, reading_counts.sum())
        if new_fraction > _MAX_UNMATCHED_FRACTION:
            new_names = [actual_names[index] for index in new_indices]
            differences.append(
                f"has {new_fraction:.0%} of its readings from access points that the survey lacks "
                f"({_format_names(new_names)}), which are ignored"
            )
        if differences:
            warnings.warn(f"{name}: {', and '.join(differences)}", stacklevel=2)
        return Scans(layout, rssi)


def _format_names(names: Sequence[str]) -> str:
    return join_truncated(names, _MAX_LISTED_NAMES)


def read_scan_table(
    source: TableSource,
    known_names: Sequence[str] = (),
    known_marker: float | None = None,
    part: Part = "training",
) -> ScanTable:
    """Read the scans of a wide or a long table.

    Args:
        source: The path of a CSV, xlsx or MAT file, or a DataFrame.
        known_names: Headings that are access points, whatever their values.
        known_marker: A constant that means "not detected", besides those found in the table.
        part: The scans to read from a MAT file that has both training and test scans.

    Raises:
        InputError: If the table is invalid.
    """
    table = load_table(source, known_names, part=part)
    header = table.header
    header.validate_roles(table.name)
    columns = (
        header.columns_by_role["rssi"] if header.is_long else _select_columns(table, known_names)
    )
    values = readings.parse_cells(table, columns)
    marker = readings.find_constant_marker(values)
    rssi = readings.convert_to_rssi(
        values, [marker, known_marker], lambda row, index: table.describe_cell(row, columns[index])
    )
    names = [header.headings[column] for column in columns]
    if header.is_long:
        table, names, rssi = pivot_readings(table, rssi[:, 0])
    return ScanTable(table, Scans(Layout(tuple(names)), rssi), marker)


def _select_columns(table: Table, known_names: Sequence[str]) -> list[int]:
    """Return the access point columns of a wide `table`, whose names must be distinct."""
    headings = table.header.headings
    known_columns = set(match_access_points(known_names, headings)) - {-1}
    columns = sorted(known_columns.union(readings.find_access_point_columns(table)))
    for column in columns:
        if not headings[column]:
            raise InputError(f"{table.name}: column {column + 1} has readings, but no heading")
    keys = [normalise_access_point(headings[column]) for column in columns]
    key_counts = Counter(keys)
    if repeated_names := [
        headings[column] for column, key in zip(columns, keys, strict=True) if key_counts[key] > 1
    ]:
        raise InputError(
            f"{table.name}: several columns name the same access point "
            f"({_format_names(repeated_names)}); give each a name of its own, such as its BSSID"
        )
    return columns


def read_survey(
    source: TableSource,
    known_names: Sequence[str] = (),
    part: Part = "training",
    keep_empty_scans: bool = False,
) -> tuple[Survey, SiteLabels]:
    """Read the scans of `source` with their positions, floors, buildings and groups.

    Scans without a position are omitted, and so are those without any reading unless
    `keep_empty_scans`. The other arguments are those of `read_scan_table`.

    Raises:
        InputError: If the table is invalid, or has no coordinates or no readings.
    """
    scan_table = read_scan_table(source, known_names, part=part)
    table, scans = scan_table.rows, scan_table.scans
    if table.sources:
        logger.info(f"reading {', '.join(table.sources)}")
    coordinates = parse_coordinates(table)
    if scan_table.unused_headings:
        logger.info(f"unused columns: {join_truncated(scan_table.unused_headings, 10)}")
    if unlabelled_count := np.count_nonzero(~coordinates.labelled_mask):
        warnings.warn(
            f"{table.name}: {unlabelled_count:,} scans have no position and are omitted (the "
            f"first is row {table.line_numbers[coordinates.labelled_mask.argmin()]})",
            stacklevel=2,
        )
    usable_mask = coordinates.labelled_mask & (keep_empty_scans | ~np.isnan(scans.rssi).all(axis=1))
    if not usable_mask.any():
        raise InputError(f"{table.name}: no scan with a position has a reading in dBm, such as -67")
    if empty_count := np.count_nonzero(coordinates.labelled_mask & ~usable_mask):
        logger.info(f"{empty_count:,} scans detect no access point and are omitted")
    table, positions = table.select_rows(usable_mask), coordinates.values[usable_mask]
    origin_degrees = None
    if coordinates.are_degrees:
        longitude, latitude = positions.min(axis=0).tolist()
        origin_degrees = latitude, longitude
        positions = project_degrees(positions, origin_degrees)
    no_categories: categories.Categories = np.zeros(len(table), int), {}
    floors, floor_names = categories.read_floors(table) or no_categories
    building_cells = categories.read_labels(table, "building")
    buildings, building_names = (
        categories.encode_labels(building_cells) if building_cells else no_categories
    )
    survey = Survey(
        scans[usable_mask],
        positions,
        floors,
        buildings,
        users=categories.read_group_codes(table, "user"),
        phones=categories.read_group_codes(table, "phone"),
        times_s=categories.read_times(table),
    )
    labels = SiteLabels(floor_names, building_names, origin_degrees, scan_table.constant_marker)
    return survey, labels
