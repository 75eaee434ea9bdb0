"""`indoorlab train` for an RSSI table."""

import logging
from collections.abc import Sequence
from os import PathLike
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.fingerprinting.model_selection.error_report import format_error_line
from indoorlab.rssi.locator import Locator
from indoorlab.rssi.model_selection.training import train_locator
from indoorlab.rssi.models import DEFAULT_MODEL, REGISTRY
from indoorlab.rssi.tables.reader import read_survey
from indoorlab.rssi.tables.table import TableSource

logger = logging.getLogger(__name__)


def train_from_table(
    table: TableSource, model: str | None = None, known_names: Sequence[str] = (), **options: Any
) -> Locator:
    """Fit a model to the scans of `table`, and measure its error on held-out groups of them.

    Args:
        table: The path of an RSSI table, or a DataFrame.
        model: A built-in model's name or a plugin. The default is `DEFAULT_MODEL`.
        known_names: Headings that are access points, whatever their values.
        **options: The keyword arguments of `train_locator`.
    """
    model = model or DEFAULT_MODEL
    REGISTRY.load_model_class(model)  # An invalid name fails before the table is read.
    survey, labels = read_survey(table, known_names)
    logger.info(
        f"{len(survey):,} scans of {len(survey.scans.layout.access_points):,} access points at "
        f"{len(survey.points):,} positions; floors: {len(labels.floor_names) or 1}, "
        f"buildings: {len(labels.building_names) or 1}"
    )
    if labels.origin_degrees:
        latitude, longitude = labels.origin_degrees
        logger.info(f"x_m and y_m are metres east and north of {latitude:.7f}, {longitude:.7f}")
    if labels.constant_marker is not None:
        logger.info(f"a reading of {labels.constant_marker:g} counts as not detected")
    try:
        locator = train_locator(survey, model, **options)
    except InputError as error:
        if model in REGISTRY.entries and isinstance(table, str | PathLike):
            raise InputError(*(f"{table}: {message}" for message in error.args)) from error
        raise
    locator.labels = labels
    return locator


def format_summary(locator: Locator) -> str:
    """Format `locator.report`, with a line for each model that was validated."""
    report, labels = locator.report, locator.labels
    lines = [f"split: {report['split']}; {report['scans']:,} scans, measured"]
    name_width = max(map(len, report["errors"]))
    for name, errors in report["errors"].items():
        accuracies = "".join(
            f", {errors[f'{noun}_accuracy']:.1%} of {noun}s"
            for noun, names in (("floor", labels.floor_names), ("building", labels.building_names))
            if len(names) > 1
        )
        lines.append(format_error_line(f"{name:{name_width}}", errors, accuracies))
    return "\n".join([*lines, "The saved model was then refitted on all scans."])
