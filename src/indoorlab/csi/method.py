"""The definition of a CSI method in an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Method:
    """A model with fixed settings. `name` is derived from the fields and is never parsed."""

    model: str  # the name of a built-in model, or a label for the plugin in `file`
    variant: str = ""  # distinguishes the method from the base model
    settings: Mapping[str, int | float | str] = field(default_factory=dict)
    survey_percent: int = 100  # the percentage of the survey that it trains on
    file: str = ""  # FILE.py:CLASS of a plugin model
    # Percentages of the dataset's budget, to test whether a larger budget would change the result.
    packet_percent: int = 100
    epoch_percent: int = 100
    seed_offset: int = 0  # added to the seed of every training run

    @property
    def name(self) -> str:
        return f"{self.model}-{self.variant}" if self.variant else self.model

    @property
    def source(self) -> str:
        """The argument for `load_model_class`: `FILE.py:CLASS` or a built-in model's name."""
        return self.file or self.model


# MHSA, MHSA-EC and all their variants are compared with each other, so they share one tuning
# result. It minimises the mean error of these, which span the ablation, the depths and the fusions.
# The paper's own configuration is not among them, so the tuning cannot favour it.
JOINT_TUNING_METHODS = (
    Method("mhsa"),
    Method("mhsa-ec", "1-concat", {"layers": 1, "fusion": "concat"}),
    Method("mhsa-ec", "4-sum", {"layers": 4, "fusion": "sum"}),
)


def is_tuned_jointly(model_name: str) -> bool:
    """Return True if the model `model_name` is tuned on `JOINT_TUNING_METHODS`."""
    return any(method.model == model_name for method in JOINT_TUNING_METHODS)
