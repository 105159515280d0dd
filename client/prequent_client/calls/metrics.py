"""A metric's change, as a diff or an incident tells it."""

import math
from dataclasses import dataclass

from prequent_client.v1 import metrics_pb2


@dataclass(frozen=True)
class MetricChange:
    """The causes' contributions and `remainder` add up to `after` less `before`."""

    name: str
    """Such as "amount" or "status=failed"."""
    is_rate: bool
    before: float
    after: float
    remainder: float
    summary: str

    @classmethod
    def of(cls, m: metrics_pb2.MetricChange) -> "MetricChange":
        return cls(m.metric, m.is_rate, m.before, m.after, m.remainder, m.summary)

    def level(self, value: float) -> str:
        """One of its values, in words."""
        unit = 100 if self.is_rate else 1
        gap = abs(self.after - self.before) or abs(value)
        return _figure(unit * value, unit * min(abs(value), 10 * gap)) + "%" * self.is_rate

    def step(self, move: float, interval: tuple[float, float] | None = None) -> str:
        """A part of its change, in words. A rate moves by points."""
        unit, moves = 100 if self.is_rate else 1, [move, *(interval or ())]
        largest = unit * max(*map(abs, moves), abs(self.after - self.before) / 10)
        value, *ends = (_figure(unit * each, largest, sign="+") for each in moves)
        return value + " points" * self.is_rate + (f" ({' to '.join(ends)})" if ends else "")


def _figure(value: float, scale: float, sign: str = "") -> str:
    """With the decimals that give `scale` three digits."""
    if not 1e-6 < scale < 1e15:
        return f"{value:{sign}.3g}"
    return f"{value:{sign}z,.{max(2 - math.floor(math.log10(scale)), 0)}f}"
