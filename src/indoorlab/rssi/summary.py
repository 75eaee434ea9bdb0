"""The summary of an RSSI table, for `indoorlab inspect`."""

from typing import Any

import numpy as np

from indoorlab.rssi.tables import categories
from indoorlab.rssi.tables.positions import parse_coordinates
from indoorlab.rssi.tables.reader import ScanTable


def summarise_table(scan_table: ScanTable) -> dict[str, Any]:
    """Return a JSON-serialisable summary, which shows how each column was interpreted."""
    table, rssi = scan_table.rows, scan_table.scans.rssi
    header, detected_mask = table.header, ~np.isnan(rssi)
    summary: dict[str, Any] = {
        "format": f"RSSI table, {'long' if header.is_long else 'wide'}",
        "scans": len(rssi),
        "access_points": rssi.shape[1],
        "readings": int(detected_mask.sum()),
        "scans_without_readings": int((~detected_mask.any(axis=1)).sum()),
    }
    if table.sources:
        summary["sources"] = list(table.sources)
    if detected_mask.any():
        summary |= {"min_dbm": float(np.nanmin(rssi)), "max_dbm": float(np.nanmax(rssi))}
    if header.has_coordinates and (table.get_cells("x") or table.get_cells("longitude")):
        coordinates = parse_coordinates(table)
        summary["positions"] = len(np.unique(coordinates.values[coordinates.labelled_mask], axis=0))
        summary["coordinates"] = "degrees" if coordinates.are_degrees else "metres"
        table = table.select_rows(coordinates.labelled_mask)
        if floors := categories.read_floors(table):
            summary["floors"] = list(floors[1].values())
        if building_cells := categories.read_labels(table, "building"):
            summary["buildings"] = list(categories.encode_labels(building_cells)[1].values())
    summary["columns"] = [
        f"{header.headings[columns[0]]} ({role})"
        for role, columns in header.columns_by_role.items()
    ]
    return summary | {"unused_columns": scan_table.unused_headings}
