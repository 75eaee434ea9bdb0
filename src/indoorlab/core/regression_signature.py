"""Regression signatures: compact summaries of computed values that tolerate rounding errors.

A hash of floating-point results would differ between processors. Random projections change only in
proportion to the values.
"""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# As a fraction of an array's norm. Instruction sets differ by far less: see docs/check.md.
TOLERANCE = 1e-4
# Rounding can flip a ReLU, and Adam amplifies that into a full step of one weight. The outputs
# then change, but the loss hardly does.
_TRAINED_OUTPUT_TOLERANCE = 1e-2
_PROJECTION_COUNT = 3
_SIGNIFICANT_DIGITS = 8


@dataclass(frozen=True)
class Sketch:
    """A summary of one array, or of one JSON value such as settings."""

    exact: str  # the shape of an array, or a checksum of settings
    norm: float = 0.0
    projections: tuple[float, ...] = ()

    @classmethod
    def from_value(cls, value: Any) -> Sketch:
        """Return the norm and Gaussian random projections of an array, or a JSON value's CRC-32.

        Non-finite elements are counted in `exact`, and are otherwise treated as zero.
        """
        if not isinstance(value, np.ndarray):
            return cls(f"{zlib.crc32(json.dumps(value, sort_keys=True).encode()):08x}")
        flat_values = (
            np.r_[value.real.ravel(), value.imag.ravel()] if value.dtype.kind == "c" else value
        )
        flat_values = flat_values.astype(float).ravel()
        finite_mask = np.isfinite(flat_values)
        flat_values = np.where(finite_mask, flat_values, 0)
        directions = np.random.RandomState(0).standard_normal((_PROJECTION_COUNT, len(flat_values)))
        norm, *projections = (
            float(f"{statistic:.{_SIGNIFICANT_DIGITS}g}")
            for statistic in (np.linalg.norm(flat_values), *directions @ flat_values)
        )
        non_finite_suffix = (
            f", {np.count_nonzero(~finite_mask)} not finite" if not finite_mask.all() else ""
        )
        return cls("x".join(map(str, value.shape)) + non_finite_suffix, norm, tuple(projections))

    def compute_distance(self, other: Sketch) -> float:
        """Estimate the Euclidean distance to `other`, as a fraction of the larger norm.

        The distance is infinite if the `exact` fields differ.
        """
        if self.exact != other.exact:
            return float("inf")
        max_difference = np.abs(np.subtract(self.projections, other.projections)).max(initial=0)
        return float(max_difference / max(self.norm, other.norm)) if max_difference else 0.0


RegressionSignature = dict[str, Sketch]  # by part name, such as "its loss"
RegressionSignatures = dict[str, RegressionSignature]  # by probe name: a reader, method or stage


def compute_signature(values: Mapping[str, Any]) -> RegressionSignature:
    """Return a sketch of each of `values`, which are arrays or JSON values keyed by part name."""
    return {part: Sketch.from_value(value) for part, value in values.items()}


def find_changed_parts(expected: RegressionSignature, actual: RegressionSignature) -> list[str]:
    """Return the names of the parts that differ beyond tolerance, or are in only one signature."""
    return [
        part
        for part in expected | actual
        if part not in expected
        or part not in actual
        or expected[part].compute_distance(actual[part]) > _get_tolerance(expected, part)
    ]


def _get_tolerance(signature: RegressionSignature, part: str) -> float:
    """Return the tolerance of `part`, which is wider for the outputs of a trained network.

    Those are recognised by their name, "its outputs ...", and a non-zero "its loss ..." part.
    """
    loss_sketch = signature.get(part.replace("its outputs", "its loss"))
    is_trained = part.startswith("its outputs") and loss_sketch is not None and loss_sketch.norm > 0
    return _TRAINED_OUTPUT_TOLERANCE if is_trained else TOLERANCE
