"""Summaries of captures, RSSI tables and traces, for `indoorlab inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from indoorlab.api.inputs import convert_to_recording, is_path, is_rssi
from indoorlab.core.files import StrPath
from indoorlab.csi.readers import read_capture
from indoorlab.csi.readers.capture import Capture, ReadOptions
from indoorlab.rssi.summary import summarise_table
from indoorlab.rssi.tables.frames import build_scan_frame
from indoorlab.rssi.tables.reader import ScanTable, read_scan_table
from indoorlab.traces.io.formats import TraceFormat, detect_format, is_trace

if TYPE_CHECKING:
    from indoorlab.traces.trace import TraceFile

type Content = Capture | ScanTable | TraceFile

_MAX_PACKETS = 2000  # enough for a plot; further packets are counted but not loaded


def read_input(source: Any, options: ReadOptions) -> Content:
    """Read `source` as a trace or an RSSI table if it is one, or else as a subsampled capture."""
    if isinstance(source, Capture):
        return source
    if is_path(source) and is_trace(Path(source)):
        from indoorlab.traces.io.reader import read_trace

        return read_trace(source)
    if is_rssi(source, options, has_positions=not is_path(source)):
        return read_scan_table(source if is_path(source) else build_scan_frame(source))
    if is_path(source):
        return read_capture(source, options, most=_MAX_PACKETS)
    from indoorlab.csi.sheets.in_memory import convert_to_capture

    return convert_to_capture(convert_to_recording(source), options)


def summarise_file(path: StrPath, content: Content) -> dict[str, Any]:
    """Return a JSON-serialisable summary of `content`, which was read from `path`."""
    if isinstance(content, ScanTable):
        return {"file": str(path)} | summarise_table(content)
    if isinstance(content, Capture):
        _, link_count, subcarrier_count = content.csi.shape
        signal = content.signal
        signal_fields = {
            "transmitter": signal.address,
            "channel_mhz": signal.channel_mhz,
            "antennas": signal.antennas,
        }
        return {
            "file": str(path),
            "format": content.format,
            "packets": content.packets,
            "links": link_count,
            "subcarriers": subcarrier_count,
            **{name: value for name, value in signal_fields.items() if value},
            "dropped": dict(content.dropped),
        }
    walk, summary = content.walk, dict[str, Any]()
    if walk.trace.device:
        summary["phone"] = walk.trace.device
    if walk.levels is not None:
        summary |= {
            "waypoints": len(walk.times),
            "floors": list(map(str, sorted(set(walk.levels)))),
        }
    trace_format = detect_format(Path(path))
    return {
        "file": str(path),
        "format": "trace" if trace_format in (None, TraceFormat.COMPETITION) else str(trace_format),
        "seconds": walk.trace.duration,
        **summary,
        "records": content.record_counts,
        "repaired": content.repair_counts,
    }


def inspect(path: Any, **options: Any) -> dict[str, Any]:
    """Return the summary that `indoorlab inspect --json` prints for a file.

    `path` may also be a result of `read_capture`, an array or a DataFrame.
    `options` are the fields of `ReadOptions`: `chip`, `axes` and `unit`.
    """
    name = path if is_path(path) else type(path).__name__
    return summarise_file(name, read_input(path, ReadOptions(**options)))
