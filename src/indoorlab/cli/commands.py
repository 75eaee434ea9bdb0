"""One function per command, which calls the library and prints the result.

Each takes the parsed arguments, and returns an exit status or None for success. Imports are
deferred, so that a command loads only the libraries that it uses.
"""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indoorlab.cli import STANDARD_STREAM, outputs
from indoorlab.core.errors import InputError
from indoorlab.core.figure_files import SURVEY_PLOT, WALK_PLOT, prepare_plot_file, save_figure
from indoorlab.core.overwrite_guard import OutputFile, OutputType, get_model_output_type

if TYPE_CHECKING:
    from indoorlab.traces.model.multi_site_model import MultiSiteModel

_MAX_PLOTTED_FILES = 12


def _get_read_options(args: Namespace) -> dict[str, Any]:
    return {"axes": args.axes, "unit": args.unit, "chip": args.chip}


def _get_prediction_options(args: Namespace) -> dict[str, Any]:
    return {"per_packet": args.per_packet, "causal": args.causal} | _get_read_options(args)


def _get_stream_output(args: Namespace, output_type: OutputType) -> OutputFile | None:
    """Return the file that a stream's rows are saved to, besides being printed."""
    has_output_file = args.output not in (None, STANDARD_STREAM, Path("/dev/stdout"))
    return OutputFile(args.output, output_type, args.force) if has_output_file else None


def _prepare_output(
    args: Namespace, output_type: OutputType, *input_paths: Iterable[Path]
) -> OutputFile:
    """Return the output file, validated before any work so that a wrong path fails early."""
    output = OutputFile(args.output, output_type, args.force)
    output.validate(chain(*input_paths))
    return output


def _prepare_plot_output(
    args: Namespace, output_type: OutputType, *input_paths: Iterable[Path]
) -> OutputFile | None:
    """Return the validated output file of `--plot`, or None without that option."""
    if args.output is None:
        return None
    return prepare_plot_file(args.output, output_type, args.force, chain(*input_paths))


def _prepare_second_output(
    args: Namespace, output_type: OutputType, input_paths: Iterable[Path]
) -> OutputFile | None:
    """Return the validated file of `--plot` in a command that also has `-o`, or None."""
    if args.plot is None:
        return None
    if args.output and args.output.resolve() == args.plot.resolve():
        raise InputError(f"{args.plot}: is named by both --plot and -o; name two files")
    return prepare_plot_file(args.plot, output_type, args.force, input_paths)


def _format_summary(summary: dict[str, Any]) -> str:
    def format_value(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{count} {label}" for label, count in value.items()) or "none"
        if isinstance(value, list):
            return ", ".join(value) or "none"
        if value is None:
            return "none"
        return f"{value:.3f}" if isinstance(value, float) else str(value)

    return "\n".join(f"{key}: {format_value(value)}" for key, value in summary.items())


def run_inspect(args: Namespace) -> None:
    """Print a summary of each readable file, and then raise the errors of the others."""
    from indoorlab.api.inspection import read_input, summarise_file
    from indoorlab.csi.readers.capture import ReadOptions

    plot_output = _prepare_plot_output(args, outputs.FILE_PLOT, map(Path, args.files))
    plot_contents: dict[str, Any] = {}
    errors: list[str] = []
    for file in args.files:
        try:
            content = read_input(file, ReadOptions(**_get_read_options(args)))
        except InputError as error:
            errors += error.args
            continue
        summary = summarise_file(file, content)
        print(json.dumps(summary) if args.json else _format_summary(summary) + "\n")
        if plot_output and len(plot_contents) < _MAX_PLOTTED_FILES:
            plot_contents[file] = content
    if plot_output and plot_contents:
        from indoorlab.api.plots import plot_files

        plot_files(plot_contents, plot_output)
    if errors:
        raise InputError(*errors)


def run_train(args: Namespace) -> None:
    """Train a model on a sheet or an RSSI table, save it, and print its evaluation."""
    from indoorlab.api.inputs import is_rssi
    from indoorlab.api.training import train
    from indoorlab.csi.readers.capture import ReadOptions

    format_summary: Callable[[Any], str]
    read_options = _get_read_options(args)
    if is_rssi(args.sheet, ReadOptions(**read_options)):
        from indoorlab.rssi import locator as rssi_locator
        from indoorlab.rssi import train as rssi_training
        from indoorlab.rssi.tables.headerless import list_input_paths

        file_type, format_summary = rssi_locator.FILE_TYPE, rssi_training.format_summary
        input_paths = iter(list_input_paths([args.sheet]))
    else:
        from indoorlab.csi import train as csi_training
        from indoorlab.csi.inference import locator as csi_locator
        from indoorlab.csi.sheets.sheet import read_sheet

        file_type, format_summary = csi_locator.FILE_TYPE, csi_training.format_summary
        input_paths = outputs.iter_sheet_inputs([args.sheet], read_sheet)
    plugin_paths = outputs.get_plugin_paths(args.model or "")
    _prepare_output(args, get_model_output_type(file_type), input_paths, plugin_paths)
    training_options = {
        key: getattr(args, key) for key in ("trials", "epochs", "packets", "seed", "device")
    }
    model: Any = train(args.sheet, args.model, **training_options, **read_options)
    model.save(args.output, force=args.force)
    print(format_summary(model))


def run_predict(args: Namespace) -> None:
    """Write the predicted positions of CSI captures or RSSI scans to a table."""
    from indoorlab.core.serialization import read_file_type

    if read_file_type(args.model) == "RSSI model":
        _predict_scans(args)
    elif STANDARD_STREAM in args.inputs:
        _predict_from_stdin(args)
    else:
        _predict_captures(args)


def _predict_scans(args: Namespace) -> None:
    from indoorlab.rssi.locator import Locator
    from indoorlab.rssi.predict import predict_rows, validate_options
    from indoorlab.rssi.tables.headerless import list_input_paths

    if STANDARD_STREAM in args.inputs:
        raise InputError(f"{args.model}: is an RSSI model, and - streams only CSI; name a table")
    validate_options(_get_prediction_options(args))
    plugin_paths = outputs.get_plugin_paths(args.plugin)
    input_paths = [args.model, *list_input_paths(args.inputs), *plugin_paths]
    output = _prepare_output(args, outputs.PREDICTIONS, input_paths)
    outputs.write_rows(output, predict_rows(Locator.load(args.model, args.plugin), args.inputs))


def _predict_captures(args: Namespace) -> None:
    from indoorlab.csi.inference.locator import Locator
    from indoorlab.csi.predict import predict_rows
    from indoorlab.csi.readers.capture import ReadOptions
    from indoorlab.csi.sheets.sheet import read_entries

    input_paths = outputs.iter_sheet_inputs(
        args.inputs, lambda path: read_entries(path, ReadOptions())
    )
    output = _prepare_output(
        args, outputs.PREDICTIONS, [args.model], input_paths, outputs.get_plugin_paths(args.plugin)
    )
    model = Locator.load(args.model, args.plugin)
    rows = predict_rows(model, args.inputs, **_get_prediction_options(args))
    outputs.write_rows(output, rows)


def _predict_from_stdin(args: Namespace) -> None:
    from indoorlab.cli.capture_stream import predict_stdin, validate_capture_stream_outputs
    from indoorlab.csi.inference.locator import Locator

    if len(args.inputs) > 1:
        raise InputError("- streams one capture from standard input: pass it as the only input")
    output = _get_stream_output(args, outputs.PREDICTIONS)
    validate_capture_stream_outputs(output)
    if output:
        output.validate([args.model, *outputs.get_plugin_paths(args.plugin)])
    predict_stdin(Locator.load(args.model, args.plugin), output, **_get_read_options(args))


def run_survey(args: Namespace) -> None:
    """Fit and save a site model, and print each site's held-out error."""
    iter_inputs = partial(outputs.iter_survey_inputs, args.directory, args.plan)
    _prepare_output(args, outputs.SITE_MODEL, iter_inputs())
    plot_output = _prepare_second_output(args, SURVEY_PLOT, iter_inputs())

    from indoorlab.traces.model.multi_site_model import survey

    model = survey(args.directory, floors=dict(args.floor), sites=args.site, plan=args.plan)
    model.save(args.output, force=args.force)
    for name, site_model in model.sites.items():
        if (error_m := site_model.held_out_grid_error_m) is not None:
            print(
                f"{name}: {error_m:.2f} m on training traces held out from "
                "the radio map in turn. This is optimistic, as their floors were known. "
                "For an unbiased estimate, locate and score other traces."
            )
    if plot_output:
        from indoorlab.api.trace_plots.survey import draw_survey

        save_figure(draw_survey(model), plot_output)


def run_locate(args: Namespace) -> None:
    """Write the estimated positions along traces to a table, or stream them from stdin."""
    if STANDARD_STREAM in args.inputs:
        return _locate_from_stdin(args)
    iter_inputs = partial(outputs.iter_site_inputs, [args.model, *args.inputs])
    tables = [args.at] if args.at else []
    output = args.output and _prepare_output(args, outputs.SUBMISSION, iter_inputs(), tables)
    plot_output = _prepare_second_output(args, WALK_PLOT, iter_inputs())

    from indoorlab.traces.locate import locate_traces

    options = {"at": args.at, "causal": args.causal, "waypoints": args.waypoints}
    rows = locate_traces(model := _load_site_model(args), args.inputs, **options)
    if output:
        outputs.write_rows(output, rows)
    if plot_output:
        from indoorlab.api.trace_plots.walks import draw_walks

        figure = draw_walks(model, args.inputs, rows, args.causal, args.waypoints)
        save_figure(figure, plot_output)


def _locate_from_stdin(args: Namespace) -> None:
    if not args.causal or args.at or len(args.inputs) > 1:
        raise InputError(
            "- streams one trace from standard input: pass it as the only TRACE, without --at "
            "and with --causal"
        )
    if args.plot:
        raise InputError("--plot cannot draw a stream; save the log, and locate it with --causal")

    from indoorlab.cli.stream import locate_stdin, validate_stream_outputs

    output = _get_stream_output(args, outputs.SUBMISSION)
    validate_stream_outputs(output)
    if output:
        output.validate([args.model])
    locate_stdin(_load_site_model(args), output)


def _load_site_model(args: Namespace) -> MultiSiteModel:
    """Load the model of `locate`, and check that it can give the output's format."""
    from indoorlab.traces.io.geojson import is_geojson
    from indoorlab.traces.model.multi_site_model import MultiSiteModel

    model = MultiSiteModel.load(args.model)
    has_degrees = all(model.get_frame(name).projection for name in model.sites)
    if args.output and is_geojson(args.output) and not has_degrees:
        raise InputError(
            f"{args.output}: GeoJSON needs latitude and longitude, but the waypoints of "
            f"{args.model} were in metres; write a CSV file"
        )
    return model


def run_score(args: Namespace) -> None:
    """Print the error metrics of a table of predictions, and optionally plot the errors."""
    from indoorlab.api.scoring import score_tables

    plot_output = _prepare_plot_output(args, outputs.ERROR_PLOT, [args.predictions, args.truth])
    result = score_tables(args.predictions, args.truth, dict(args.floor), args.partial)
    # An interval is NaN below three clusters, and JSON has no NaN.
    metrics = {
        name: None if math.isnan(value) else value
        for name, value in result.compute_metrics().items()
    }
    print(json.dumps(metrics) if args.json else _format_summary(metrics))
    if plot_output:
        from indoorlab.api.plots import plot_errors

        plot_errors(result, plot_output)


def run_get(args: Namespace) -> None:
    """Obtain or repair datasets, and print their status."""
    from indoorlab.datasets import obtain, verification
    from indoorlab.datasets.registry import load_datasets

    names = args.names or list(load_datasets())
    obtain.obtain_datasets(names, args.location)
    print(*map(verification.get_status, names), sep="\n")


def run_status(args: Namespace) -> int:
    """Rehash every dataset, and return 1 if any is neither ready nor absent."""
    from indoorlab.datasets import verification
    from indoorlab.datasets.registry import load_datasets

    statuses = [verification.get_status(name, force_rehash=True) for name in load_datasets()]
    print(*statuses, sep="\n")
    return int(not all(status.is_ready or status.is_absent for status in statuses))


def run_pin(args: Namespace) -> None:
    """Write a dataset's manifest and DVC entry."""
    from indoorlab.datasets import pinning

    print(pinning.pin_dataset(args.dataset, args.location))


def run_check(args: Namespace) -> int:
    """Compare the results with the reference run, and return 1 if any check fails."""
    from indoorlab.runner.regression.check import run_checks

    check_status = run_checks(args.methods)
    print(check_status)
    return int(bool(check_status.failures))


def run_accept(args: Namespace) -> None:
    """Make the current results the reference run."""
    from indoorlab.runner.regression import accept

    print(accept.accept_run())


def run_init(args: Namespace) -> None:
    """Create a project directory with a copy of the workflow, or update an existing one."""
    from indoorlab.runner import project

    if args.update:
        print(*project.update_project(args.directory), sep="\n")
        return
    project.init_project(args.directory)
    print(f"In {args.directory}, run: snakemake --cores 8 reports/all")
