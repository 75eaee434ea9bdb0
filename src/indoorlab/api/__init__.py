"""The Python API of the commands that read or write tables, with DataFrames for CSV files."""

from collections.abc import Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from indoorlab.core import serialization
from indoorlab.core.errors import InputError
from indoorlab.core.files import StrPath

if TYPE_CHECKING:
    from indoorlab.csi.inference.locator import Locator as CsiLocator

_DESCRIPTIONS = {
    "CSI model": "a CSI model from `train`",
    "RSSI model": "an RSSI model from `train`",
    "site model": "a site model from `survey`",
}


def load(path: StrPath, plugin: Any = "") -> Any:
    """Load a model that `train` or `survey` saved at `path`.

    A model trained from a user's class or estimator needs it again as `plugin`: either
    `FILE.py:CLASS`, or the object, which need not be fitted.
    """
    from indoorlab.api.training import resolve_model_name

    file_type, plugin_name = serialization.read_file_type(path), resolve_model_name(plugin) or ""
    if file_type == "site model":
        from indoorlab.traces.model.multi_site_model import MultiSiteModel

        return MultiSiteModel.load(path)
    if file_type == "RSSI model":
        from indoorlab.rssi.locator import Locator as RssiLocator

        return RssiLocator.load(path, plugin_name)
    from indoorlab.csi.inference.locator import Locator as CsiLocator

    return CsiLocator.load(path, plugin_name)


def resolve_model(model: Any, *file_types: str) -> Any:
    """Return `model`, loaded if it is a path. Raise `InputError` unless it is of `file_types`."""
    model = load(model) if isinstance(model, str | PathLike) else getattr(model, "model_", model)
    if (file_type := _get_file_type(model)) not in file_types:
        expected = " or ".join(_DESCRIPTIONS[name] for name in file_types)
        actual = _DESCRIPTIONS.get(file_type, f"an object of type {type(model).__name__}")
        raise InputError(f"model must be {expected}, or its path, not {actual}")
    return model


def _get_file_type(model: Any) -> str:
    if file_type := getattr(model, "file_type", ""):
        return file_type
    from indoorlab.traces.model.multi_site_model import FILE_TYPE, MultiSiteModel

    return FILE_TYPE if isinstance(model, MultiSiteModel) else ""


def predict(model: Any, *inputs: Any, **options: Any) -> pd.DataFrame:
    """Predict the positions of CSI captures or RSSI scans.

    Args:
        model: A model returned by `train`, or the path of a saved one.
        *inputs: For CSI: sheets as paths or DataFrames, capture files, results of `read_capture`,
            or arrays of shape (packets, links, subcarriers). For RSSI: tables as paths or
            DataFrames, or arrays of shape (scans, access points) with the survey's columns.
        **options: For CSI, `per_packet=True` gives one row per packet (or window) instead of one
            per recording, and `causal=True` filters those rows over the packets so far. `chip`,
            `axes` and `unit` override the model's read options.

    Returns:
        The table that `indoorlab predict` writes, with `file`, `x_m`, `y_m` and `radius_90_m`. For
        RSSI it also has `scan`, `floor` and `building`.
    """
    from indoorlab.api.inputs import is_path

    locator = resolve_model(model, "CSI model", "RSSI model")
    # A list of paths or of captures is several inputs. A list of numbers is one array.
    items = [item for data in inputs for item in (data if _is_input_list(data) else [data])]
    if locator.file_type == "CSI model":
        return pd.DataFrame(_predict_csi_rows(locator, items, **options))

    from indoorlab.rssi.predict import predict_rows, validate_options
    from indoorlab.rssi.tables.frames import build_scan_frame

    validate_options(options)
    names = locator.model.layout.access_points
    tables = (item if is_path(item) else build_scan_frame(item, names) for item in items)
    return pd.DataFrame(predict_rows(locator, tables))


def _is_input_list(data: Any) -> bool:
    from indoorlab.api.inputs import is_path, is_recording_list

    return is_recording_list(data) or (isinstance(data, list | tuple) and any(map(is_path, data)))


def _predict_csi_rows(locator: CsiLocator, items: list[Any], **options: Any) -> Iterator[Any]:
    from indoorlab.api.inputs import convert_to_recording, is_path, write_frame
    from indoorlab.csi.predict import override_read_options, predict_rows
    from indoorlab.csi.sheets.in_memory import build_entry

    read_options = override_read_options(locator, {"unit": options.get("unit")})
    with ExitStack() as stack:
        sources = [
            stack.enter_context(write_frame(item, "DataFrame", is_sheet=True))
            if is_path(item) or isinstance(item, pd.DataFrame)
            else build_entry(convert_to_recording(item), f"capture {index}", read_options)
            for index, item in enumerate(items)
        ]
        temporary_prefixes = [
            f"{source.parent.as_posix()}/"
            for item, source in zip(items, sources, strict=True)
            if isinstance(item, pd.DataFrame) and isinstance(source, Path)
        ]
        for row in predict_rows(locator, sources, **options):
            for prefix in temporary_prefixes:
                row["file"] = row["file"].removeprefix(prefix)
            yield row


def locate(model: Any, *traces: StrPath, **options: Any) -> pd.DataFrame:
    """Estimate the floor and position along smartphone traces.

    Args:
        model: A model returned by `survey`, or the path of a saved one.
        *traces: Paths of traces in any format, or of directories that contain them.
        **options: `at` is the path of a submission table whose ids select the timestamps.
            `causal=True` uses only the data recorded up to each timestamp. `waypoints=True` states
            that the timestamps are at the surveyors' landmarks, as in the Kaggle competition.

    Returns:
        The table that `indoorlab locate` writes, with `x`, `y` and `radius_90_m` in metres. If
        the survey's ground truth was in degrees, it also has `latitude` and `longitude`.
    """
    from indoorlab.traces.locate import locate_traces

    return pd.DataFrame(locate_traces(resolve_model(model, "site model"), traces, **options))


def follow(model: Any, site: str | None = None, **read_options: Any) -> Any:
    """Return a locator that estimates positions from CSI or trace records as they are fed to it.

    Args:
        model: A CSI model from `train` or a site model from `survey`, or the path of a saved one.
        site: The name of one of a site model's sites. By default the first scans identify it.
        **read_options: For a CSI model, `chip` overrides the one that it was trained with.
    """
    locator = resolve_model(model, "CSI model", "site model")
    if _get_file_type(locator) == "CSI model":
        from indoorlab.csi import stream as csi_stream

        if site is not None:
            raise InputError(f"site is {site!r}, but a CSI model has no sites")
        return csi_stream.StreamingLocator(locator, **read_options)
    from indoorlab.traces import stream as trace_stream

    if read_options:
        raise InputError(f"a site model takes no {' or '.join(read_options)}")
    return trace_stream.StreamingLocator(locator, site)


def score(
    predictions: Any,
    truth: Any,
    floors: dict[str, int] | None = None,
    *,
    partial: bool = False,
) -> dict[str, float]:
    """Return the error metrics of `predictions`, as described in docs/scoring.md.

    Args:
        predictions: A DataFrame from `predict` or `locate`, the path of such a table, a list of
            the positions from `follow`, or an array of positions.
        truth: A sheet for captures, or an RSSI table for scans, as a path or a DataFrame. For
            traces, a trace, a directory of them, or a table of true positions. An array of
            positions is matched row by row.
        floors: The levels of floors with non-standard names, such as `{"LG": -1}`.
        partial: Whether to accept missing rows with a warning, instead of raising `InputError`.
    """
    from indoorlab.api.scoring import score_tables

    return score_tables(predictions, truth, floors, partial).compute_metrics()
