"""The command line's argument parser and entry point.

`commands` implements the commands, and is imported only after the arguments are parsed.
"""

import os
import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from indoorlab.core.errors import InputError
from indoorlab.core.messages import truncate_items
from indoorlab.csi.models import MODELS
from indoorlab.rssi import models as rssi_models

STANDARD_STREAM = Path("-")
_MAX_PRINTED_ERRORS = 100
_CLOSED_PIPE_STATUS = 141  # the shell's status for SIGPIPE


def _make_int_parser(min_value: int) -> Callable[[str], int]:
    def parse_int(text: str) -> int:
        if int(text) < min_value:
            raise ArgumentTypeError(f"must be at least {min_value}")
        return int(text)

    return parse_int


def parse_floor_level(text: str) -> tuple[str, int]:
    """Parse `NAME=LEVEL` into a floor name and its level."""
    name, _, level = text.rpartition("=")
    return name, int(level)


def build_parser() -> ArgumentParser:
    """Build the parser. Its `command` value selects the function `commands.run_<command>`."""
    parser = ArgumentParser("indoorlab", description="Reproducible indoor localization.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, help_text: str, parent: Any = subparsers) -> ArgumentParser:
        subparser = parent.add_parser(name, help=help_text, description=help_text)
        subparser.set_defaults(command=name)
        return subparser

    def add_output_option(subparser: ArgumentParser, metavar: str) -> None:
        subparser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar)
        add_force_option(subparser)

    def add_stream_output_option(
        subparser: ArgumentParser, help_text: str = "optional with -"
    ) -> None:
        subparser.add_argument("-o", "--output", type=Path, metavar="CSV", help=help_text)
        add_force_option(subparser)

    def add_plot_option(subparser: ArgumentParser) -> None:
        subparser.add_argument(
            "--plot", dest="output", type=Path, metavar="PNG", help="save a PNG, PDF or SVG plot"
        )
        add_force_option(subparser)

    def add_force_option(subparser: ArgumentParser) -> None:
        help_text = "overwrite a file even if it is not an earlier output of this command"
        subparser.add_argument("--force", action="store_true", help=help_text)

    def add_read_options(subparser: ArgumentParser) -> None:
        subparser.add_argument(
            "--axes",
            default="",
            help="axis order of array files, such as links,subcarriers,packets",
        )
        subparser.add_argument(
            "--unit", default="", help="unit of real-valued arrays: linear, db or log10"
        )
        subparser.add_argument(
            "--chip", default="", help="chip of Nexmon captures whose chip id is not recognised"
        )

    def add_floor_option(subparser: ArgumentParser) -> None:
        help_text = "level of a floor with a non-standard name, such as LG=-1"
        subparser.add_argument(
            "--floor",
            type=parse_floor_level,
            action="append",
            default=[],
            metavar="NAME=LEVEL",
            help=help_text,
        )

    inspect_parser = add_command(
        "inspect", "summarise captures, RSSI tables or traces, and count dropped records"
    )
    inspect_parser.add_argument("files", nargs="+", metavar="FILE")
    inspect_parser.add_argument(
        "--json", action="store_true", help="print one JSON object per line"
    )
    add_plot_option(inspect_parser)
    add_read_options(inspect_parser)

    train_parser = add_command(
        "train", "fit a model on a sheet of CSI captures, or on an RSSI table"
    )
    train_parser.add_argument("sheet", type=Path, metavar="SHEET_OR_TABLE")
    train_parser.add_argument(
        "--model",
        metavar="NAME",
        help=f"for CSI: {', '.join(MODELS)} (default: robust); for RSSI: "
        f"{', '.join(rssi_models.MODELS)} (default: {rssi_models.DEFAULT_MODEL}); or FILE.py:CLASS",
    )
    add_output_option(train_parser, "MODEL")
    train_parser.add_argument(
        "--trials",
        type=_make_int_parser(0),
        help="Hyperopt trials (default for CSI: 4)",
    )
    train_parser.add_argument(
        "--epochs", type=_make_int_parser(1), help="default: chosen from the survey's size"
    )
    train_parser.add_argument(
        "--packets", type=_make_int_parser(1), help="maximum training packets per capture"
    )
    train_parser.add_argument("--seed", type=_make_int_parser(0), default=0)
    train_parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    add_read_options(train_parser)

    predict_parser = add_command("predict", "locate CSI captures or RSSI scans with a saved model")
    predict_parser.add_argument("model", type=Path, metavar="MODEL")
    help_text = "sheets, captures or RSSI tables; or -, to stream CSI from standard input"
    predict_parser.add_argument(
        "inputs", nargs="+", type=Path, metavar="SHEET_OR_FILE", help=help_text
    )
    add_stream_output_option(predict_parser)
    predict_parser.add_argument(
        "--causal",
        action="store_true",
        help="filter each packet's position over the packets up to it",
    )
    predict_parser.add_argument(
        "--per-packet", action="store_true", help="write one row per packet or window"
    )
    predict_parser.add_argument(
        "--plugin",
        default="",
        metavar="FILE.py:CLASS",
        help="the plugin class that the model was trained with",
    )
    add_read_options(predict_parser)

    survey_parser = add_command(
        "survey", "fit the trace system on a directory of logs, a site, or Kaggle's sites"
    )
    survey_parser.add_argument("directory", type=Path, metavar="SITE_DIR")
    add_output_option(survey_parser, "MODEL")
    survey_parser.add_argument(
        "--site", action="append", default=[], metavar="ID", help="fit only this site (repeatable)"
    )
    add_floor_option(survey_parser)
    help_text = "an image with its calibration beside it, GeoJSON, or a directory (repeatable)"
    survey_parser.add_argument(
        "--plan", action="append", default=[], type=Path, metavar="PLAN", help=help_text
    )
    help_text = "save a PNG, PDF or SVG plot of the paths, and of where coverage is thin"
    survey_parser.add_argument("--plot", type=Path, metavar="PNG", help=help_text)

    locate_parser = add_command("locate", "locate traces with a saved survey")
    locate_parser.add_argument("model", type=Path, metavar="MODEL")
    help_text = "files or directories; or -, with --causal, to stream standard input"
    locate_parser.add_argument("inputs", nargs="+", type=Path, metavar="TRACE", help=help_text)
    add_stream_output_option(locate_parser, "or a .geojson file; optional with - or --plot")
    locate_parser.add_argument(
        "--at", type=Path, metavar="SUBMISSION_CSV", help="predict at this table's ids"
    )
    locate_parser.add_argument(
        "--causal", action="store_true", help="use only the data up to each timestamp"
    )
    help_text = "save a PNG, PDF or SVG plot of the paths, radii and ground truth"
    locate_parser.add_argument("--plot", type=Path, metavar="PNG", help=help_text)
    locate_parser.add_argument(
        "--waypoints",
        action=BooleanOptionalAction,
        default=False,
        help="assume that the timestamps are at the surveyors' landmarks, as Kaggle's are",
    )

    score_parser = add_command(
        "score",
        "score predictions against a sheet, an RSSI table, a trace or a directory of traces",
    )
    score_parser.add_argument("predictions", type=Path, metavar="PREDICTIONS")
    score_parser.add_argument("truth", type=Path, metavar="TRUTH")
    score_parser.add_argument("--json", action="store_true")
    score_parser.add_argument(
        "--partial", action="store_true", help="accept missing rows, and count them"
    )
    add_plot_option(score_parser)
    add_floor_option(score_parser)

    data_subparsers = add_command("data", "obtain and verify the pinned datasets").add_subparsers(
        required=True
    )
    get_parser = add_command("get", "obtain or repair datasets", data_subparsers)
    get_parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    get_parser.add_argument(
        "--from", dest="location", metavar="DIR_OR_GIT_URL", help="default: upstream"
    )
    add_command("status", "verify every file of every dataset", data_subparsers)
    pin_parser = add_command("pin", "write a dataset's manifest and DVC entry", data_subparsers)
    pin_parser.add_argument("dataset", metavar="NAME_OR_FILE")
    pin_parser.add_argument(
        "--from", dest="location", metavar="DIR_OR_URL", help="default: upstream"
    )

    check_parser = add_command("check", "compare reports/results.csv with the reference run")
    check_parser.add_argument(
        "--methods", nargs="+", metavar="NAME", help="expect only these methods"
    )
    add_command("accept", "make the current results the reference run")
    init_parser = add_command("init", "write a runnable copy of the workflow")
    init_parser.add_argument("directory", type=Path, metavar="DIR")
    init_parser.add_argument(
        "--update", action="store_true", help="update a project created by an earlier release"
    )
    return parser


def _show_warning(message: Warning | str, *_: Any) -> None:
    print(f"warning: {message}", file=sys.stderr)


def _run_command(args: Namespace) -> int:
    from indoorlab.cli.input_validation import validate_inputs

    validate_inputs(args)

    from indoorlab.cli import commands
    from indoorlab.core.progress import configure_logging

    configure_logging()
    exit_status = _CLOSED_PIPE_STATUS  # unless the command finishes before the pipe is closed
    try:
        exit_status = getattr(commands, f"run_{args.command}")(args) or 0
        sys.stdout.flush()  # so that a closed pipe raises here, and not at exit
    except BrokenPipeError:  # a reader such as `head` has all that it needs
        from indoorlab.cli.row_stream import discard_stdout

        discard_stdout()
    return exit_status


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (default: `sys.argv`), and return the exit status."""
    parser = build_parser()
    args = parser.parse_args(argv)
    if (
        args.command in ("locate", "predict")
        and not (args.output or vars(args).get("plot"))
        and STANDARD_STREAM not in args.inputs
    ):
        parser.error("the following arguments are required: -o/--output")
    # The arrays are small, so one thread is as fast as several. It also makes the results
    # independent of the core count.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning  # type: ignore[assignment]  # ty: ignore[invalid-assignment]
            return _run_command(args)
    except (InputError, OSError) as error:
        for message in truncate_items(str(error).splitlines(), _MAX_PRINTED_ERRORS):
            print(f"indoorlab: {message}", file=sys.stderr)
        return 1
    except UnicodeEncodeError as error:
        message = f"this locale's {error.encoding} cannot encode {error.object[:200]!a}"
        print(f"indoorlab: {message}; set PYTHONUTF8=1", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:  # in the small install of envs/predict.txt
        message = f"this command needs the library {error.name}, which is not installed"
        print(f"indoorlab: {message}; install indoorlab without --no-deps", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
