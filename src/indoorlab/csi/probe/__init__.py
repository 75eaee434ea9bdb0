"""Regression probes, which run each CSI reader, split, step and method on small inputs.

The names of the probes and of their parts are keys of the stored signatures.
"""

from collections.abc import Sequence

from indoorlab.csi.method import Method, is_tuned_jointly
from indoorlab.csi.models import is_deterministic


def list_probe_names(method: Method, formats: Sequence[str]) -> tuple[str, ...]:
    """Return the probes that cover the results of `method` on captures in `formats`."""
    network_probes = () if is_deterministic(method.source) else ("training", "network steps")
    tuning_probes = ("tuning", "joint tuning") if is_tuned_jointly(method.model) else ("tuning",)
    reader_probes = (f"{name} reader" for name in formats)
    return (*reader_probes, "splits", *tuning_probes, "steps", *network_probes, method.name)
