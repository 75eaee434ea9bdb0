"""The figures of `inspect --plot` and `score --plot`."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from indoorlab.api.scoring import ScoreResult
from indoorlab.core.figure_files import save_figure
from indoorlab.core.overwrite_guard import OutputFile
from indoorlab.csi.readers.capture import Capture
from indoorlab.rssi.tables.reader import ScanTable
from indoorlab.traces.trace import TraceFile

_MAX_PLOTTED_POINTS = 2000  # packets or predictions; larger inputs are subsampled


@rc_context({"text.parse_math": False})
def plot_files(contents: dict[str, Capture | ScanTable | TraceFile], output: OutputFile) -> None:
    """Save a figure with one row of two panels for each entry of `contents`, keyed by path."""
    figure = Figure((11, 3.2 * len(contents)), layout="constrained")
    axes_rows = figure.subplots(len(contents), 2, squeeze=False)
    for (left_axes, right_axes), (name, content) in zip(axes_rows, contents.items(), strict=True):
        left_axes.set_title(Path(name).name, loc="left")
        if isinstance(content, Capture):
            _plot_capture(left_axes, right_axes, content)
        elif isinstance(content, ScanTable):
            _plot_scans(left_axes, right_axes, content.scans.rssi)
        else:
            _plot_trace(left_axes, right_axes, content)
    save_figure(figure, output)


def _plot_capture(left_axes: Axes, right_axes: Axes, capture: Capture) -> None:
    """Plot amplitude quantiles per subcarrier on the left, and link 1 over time on the right."""
    amplitude = np.abs(capture.csi[:: 1 + len(capture.csi) // _MAX_PLOTTED_POINTS])
    low, median, high = np.quantile(amplitude, [0.1, 0.5, 0.9], axis=0)
    for link in range(len(median)):
        left_axes.plot(capture.subcarriers, median[link], label=f"link {link + 1}")
        left_axes.fill_between(capture.subcarriers, low[link], high[link], alpha=0.15)
    left_axes.set(xlabel="subcarrier", ylabel="amplitude: median, 80% of packets")
    left_axes.legend(fontsize=7, ncols=3)
    extent = (0, capture.packets, capture.subcarriers[0], capture.subcarriers[-1])
    image = right_axes.imshow(amplitude[:, 0].T, aspect="auto", origin="lower", extent=extent)
    right_axes.figure.colorbar(image, label="amplitude of link 1")
    right_axes.set(xlabel="packet", ylabel="subcarrier")


def _plot_scans(left_axes: Axes, right_axes: Axes, rssi: np.ndarray) -> None:
    """Plot the histogram of `rssi` on the left, and each scan's readings on the right."""
    left_axes.hist(rssi[~np.isnan(rssi)], bins=range(-110, 1, 2))
    left_axes.set(xlabel="RSSI (dBm)", ylabel="readings")
    extent = (0, len(rssi), 0, rssi.shape[1])
    readings = rssi[:: 1 + len(rssi) // _MAX_PLOTTED_POINTS].T
    image = right_axes.imshow(
        readings, aspect="auto", origin="lower", extent=extent, interpolation="nearest"
    )
    right_axes.figure.colorbar(image, label="RSSI (dBm)")
    right_axes.set(xlabel="scan", ylabel="access point")


def _plot_trace(left_axes: Axes, right_axes: Axes, trace_file: TraceFile) -> None:
    """Plot dead reckoning and waypoints on the left, and RSSI over time on the right."""
    from indoorlab.traces.inertial.dead_reckoning import run_dead_reckoning

    trace, waypoints = trace_file.walk.trace, trace_file.walk.waypoints
    start_position = waypoints[0] if len(waypoints) else 0
    left_axes.plot(*(run_dead_reckoning(trace).xy + start_position).T, label="dead reckoning")
    left_axes.plot(*waypoints.T, "o-", label="waypoints")
    left_axes.set(xlabel="x (m)", ylabel="y (m)")
    left_axes.set_aspect("equal", adjustable="datalim")
    left_axes.legend()
    right_axes.plot(trace.wifi_scan, trace.wifi_rssi, ".", ms=2, label="Wi-Fi")
    right_axes.plot(trace.beacon_time, trace.beacon_rssi, ".", ms=2, label="beacons")
    right_axes.set(xlabel="time (s)", ylabel="RSSI (dBm)")
    right_axes.legend(markerscale=4)


def plot_errors(score_result: ScoreResult, output: OutputFile) -> None:
    """Save a figure with the error CDF and a map of predicted against true positions."""
    figure = Figure((10, 4), layout="constrained")
    left_axes, right_axes = figure.subplots(1, 2)
    stride = 1 + len(score_result.truth) // _MAX_PLOTTED_POINTS
    left_axes.ecdf(np.sort(score_result.errors)[::-stride])  # descending, to keep the maximum
    left_axes.set(xlabel="error (m)", ylabel="fraction of predictions")
    truth = score_result.truth[::stride, -2:]
    predictions = score_result.predictions[::stride, -2:]
    error_segments = list(np.stack([truth, predictions], 1))
    right_axes.add_collection(LineCollection(error_segments, colors="0.8", lw=0.5))
    right_axes.plot(*predictions.T, ".", label="predicted")
    right_axes.plot(*truth.T, "k+", label="true")
    right_axes.set(xlabel="x (m)", ylabel="y (m)")
    right_axes.set_aspect("equal", adjustable="datalim")
    right_axes.legend()
    save_figure(figure, output)
