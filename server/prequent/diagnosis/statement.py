"""What an alert's sentence says, as data, so that a chart can follow the same thing."""

import math
from dataclasses import dataclass

from prequent.diagnosis.symptom import Sign


@dataclass(frozen=True)
class Statement:
    """Whatever is left out follows from the alert's kind, column and slice."""

    usual: float | None = None
    """The figure before the change: a share, a median, a mean, or the rows a second."""
    counted: Sign | None = None
    value: str = ""
    """The words for `counted`, such as "over 120"."""
    where: tuple[Sign, ...] = ()
    """Conditions besides the alert's slice, such as on a number or on the previous row."""
    is_mean: bool = False

    def __post_init__(self) -> None:
        if self.usual is not None:  # SQL's JSON has no NaN
            usual = float(self.usual)
            object.__setattr__(self, "usual", usual if math.isfinite(usual) else None)
