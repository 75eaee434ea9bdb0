"""Readers of the logs of public apps. Each converts its log to the competition's records.

Each has the functions `convert_log` and `read_marks`, and the class `StreamConverter`.
"""

from indoorlab.traces.io.apps import get_sensor_data, sensor_logger
from indoorlab.traces.io.formats import TraceFormat

READERS = {TraceFormat.GET_SENSOR_DATA: get_sensor_data, TraceFormat.SENSOR_LOGGER: sensor_logger}
