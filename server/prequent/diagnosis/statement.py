"""What an alert's sentence says, as data, so that a chart can follow the same thing."""

import math
from dataclasses import dataclass
from typing import Annotated

import pydantic

from prequent.diagnosis.symptom import Sign


def _with_values(sign: Sign) -> Sign:
    """An import could bring one that has no words, or that SQL's JSON cannot hold."""
    bounds = [bound for bound in (sign.low, sign.high) if bound is not None]
    if not (sign.states or bounds) or not all(map(math.isfinite, bounds)):
        raise ValueError("it needs states, or finite bounds")
    return sign


_Told = Annotated[Sign, pydantic.AfterValidator(_with_values)]


@dataclass(frozen=True)
class Statement:
    """Whatever is left out follows from the alert's kind, column and slice."""

    usual: float | None = None
    """The figure before the change: a share, a median, a mean, or the rows a second."""
    counted: _Told | None = None
    value: str = ""
    """The words for `counted`, such as "over 120"."""
    where: tuple[_Told, ...] = ()
    """Conditions besides the alert's slice, such as on a number or on the previous row."""
    is_mean: bool = False

    def __post_init__(self) -> None:
        if self.usual is not None:  # SQL's JSON has no NaN
            usual = float(self.usual)
            object.__setattr__(self, "usual", usual if math.isfinite(usual) else None)
