"""`indoorlab.train`, for either signal and for any form of input."""

import warnings
from typing import TYPE_CHECKING, Any

import pandas as pd

from indoorlab.api import inputs
from indoorlab.core.errors import InputError
from indoorlab.core.plugins import PluginObject
from indoorlab.core.tables.tabular import MissingHeaderError
from indoorlab.csi.readers.capture import ReadOptions

if TYPE_CHECKING:
    from indoorlab.csi.inference.locator import Locator as CsiLocator
    from indoorlab.rssi.locator import Locator as RssiLocator


def train(
    sheet: Any,
    model: Any = None,
    *,
    positions: Any = None,
    trials: int | None = None,
    epochs: int | None = None,
    packets: int | None = None,
    seed: int = 0,
    device: str = "cpu",
    compare: bool = True,
    **read_options: Any,
) -> CsiLocator | RssiLocator:
    """Tune and fit a model, and measure its error on held-out data.

    Args:
        sheet: The survey. Without `positions`, a sheet of captures, a CSI survey matrix or an RSSI
            table, as a path or a DataFrame. With them, RSSI of shape (scans, access points), CSI
            of shape (packets, links, subcarriers), or a list of results of `read_capture`.
        model: A built-in model's name, `FILE.py:CLASS`, or an estimator with `fit` and `predict`.
            By default it is the signal's best model.
        positions: The x and y of each scan, packet or capture, in metres. For RSSI, the floor and
            the building may follow as further columns.
        trials: The maximum number of hyperparameter trials for each model.
        epochs: The maximum number of epochs. By default it depends on the survey's size.
        packets: For CSI, the maximum number of training packets per capture.
        seed: The seed for training.
        device: The torch device, such as "cpu" or "cuda".
        compare: Whether to fit the baselines too, for `report`.
        **read_options: `chip`, `axes` and `unit`, for CSI.

    Returns:
        The model, which has `report` and `save(path)`.

    Raises:
        InputError: If the survey or `model` is invalid.
    """
    name, options = resolve_model_name(model), ReadOptions(**read_options)
    if inputs.is_path(sheet) and positions is not None:
        raise InputError(f"{sheet}: a file has its own positions; positions= is for data in memory")
    if positions is None and not (inputs.is_path(sheet) or isinstance(sheet, pd.DataFrame)):
        raise InputError("training on arrays or captures needs positions=, in metres")
    training_options: dict[str, Any] = {"epochs": epochs, "seed": seed, "device": device}
    training_options |= {"compare": compare} | ({} if trials is None else {"trials": trials})
    if inputs.is_rssi(sheet, options, has_positions=positions is not None):
        if packets or options.unit:
            warnings.warn(
                "packets and unit are for CSI, and an RSSI table ignores them", stacklevel=2
            )
        return train_rssi(sheet, positions, name, **training_options)
    return train_csi(sheet, positions, name, options, packets=packets, **training_options)


def resolve_model_name(model: Any) -> str | None:
    """Return a name or None unchanged, and a user's estimator or class as a `PluginObject`."""
    if model is None or isinstance(model, str):
        return model
    if not (callable(model) or hasattr(model, "fit")):
        raise InputError(
            f"model must be a name or an estimator, not an object of type {type(model).__name__}. "
            "Pass the true positions as positions="
        )
    return PluginObject.from_value(model)


def train_rssi(data: Any, positions: Any, name: str | None, **options: Any) -> RssiLocator:
    """Train the RSSI model `name` on a table, or on readings and their `positions`."""
    from indoorlab.rssi import train as rssi_training
    from indoorlab.rssi.tables.frames import build_survey_frame

    table, known_names = (data, []) if positions is None else build_survey_frame(data, positions)
    return rssi_training.train_from_table(table, name, known_names, **options)


def train_csi(
    data: Any, positions: Any, name: str | None, read_options: ReadOptions, **options: Any
) -> CsiLocator:
    """Train the CSI model `name` on a sheet, or on packets and their `positions`."""
    from indoorlab.csi import train as csi_training

    options |= vars(read_options) | ({} if name is None else {"model": name})
    if positions is not None:
        return csi_training.train(
            inputs.build_csi_entries(data, positions, read_options), **options
        )
    with inputs.write_frame(data, "DataFrame", is_sheet=True) as path:
        try:
            return csi_training.train(path, **options)
        except MissingHeaderError as error:
            if error.path != path:  # a table that the sheet lists
                raise
            raise InputError(
                *error.args,
                f"{path}: is not an RSSI table either, which needs a header with access points "
                "such as WAP001 or BSSIDs, and coordinates such as x_m and y_m",
            ) from None
