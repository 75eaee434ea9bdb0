"""The line that `train` prints for each model's held-out error."""

from collections.abc import Mapping


def format_error_line(name: str, metrics: Mapping[str, float], details: str) -> str:
    """Format "mean_m" and "coverage" of `metrics`, with the signal's `details` between them."""
    return (
        f"  {name} mean error {metrics['mean_m']:.2f} m{details}; "
        f"{metrics['coverage']:.0%} inside the 90% radius"
    )
