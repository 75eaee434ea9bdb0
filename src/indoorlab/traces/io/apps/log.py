"""What the reader of an app's log returns, and its formatting as the competition's records."""

from typing import NamedTuple

import numpy as np

MAX_RSSI_DBM = -10  # a higher value is a placeholder, or has lost a digit


class ConvertedLog(NamedTuple):
    """A log in the competition's terms: Android's axes and units, and timestamps in ms."""

    # By record type, such as "ACCELEROMETER": the timestamps and the values, (1 + axes, samples).
    samples: dict[str, np.ndarray]
    text: bytes  # the header and the radio records
    unreadable_count: int


class Mark(NamedTuple):
    """One press of the app's button for marking a position."""

    time_ms: float
    label: str  # the annotation's text, or the mark's counter
    degrees: tuple[float, float] | None = None  # latitude and longitude, if the log has them
    level: int | None = None


class LogMarks(NamedTuple):
    start_ms: float | None  # the timestamp at which recording started, if known
    marks: list[Mark]


def format_model_header(model: bytes) -> bytes:
    return b"#\tModel:%s\n" % model.strip() if model else b""


def format_wifi_record(time_ms: int, bssid: bytes, rssi: float, last_seen_ms: int) -> bytes:
    return b"%d\tTYPE_WIFI\t\t%s\t%g\t\t%d\n" % (time_ms, bssid, rssi, last_seen_ms)


def format_beacon_record(time_ms: int, address: bytes, rssi: float) -> bytes:
    return b"%d\tTYPE_BEACON\t\t\t\t\t%g\t\t%s\n" % (time_ms, rssi, address)


def format_sample_record(record_type: str, time_ms: float, *values: float) -> bytes:
    return "\t".join([f"{time_ms:.0f}", f"TYPE_{record_type}", *map(str, values)]).encode() + b"\n"


def format_records(log: ConvertedLog) -> bytes:
    """Return the samples and the radio records of `log`, which has no header, in time order."""
    lines = log.text.splitlines(keepends=True)
    for record_type, values in log.samples.items():
        lines += [format_sample_record(record_type, *row) for row in values.T.tolist()]
    return b"".join(sorted(lines, key=lambda line: int(line.partition(b"\t")[0])))
