"""A metric's change, as a diff or an incident tells it."""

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
        return f"{_figure(100 * value)}%" if self.is_rate else _figure(value)

    def step(self, move: float, *, with_unit: bool = True) -> str:
        """A part of its change, in words. A rate moves by points."""
        sign, unit = "-" if move < 0 else "+", " points" if with_unit else ""
        return sign + (_figure(100 * abs(move)) + unit if self.is_rate else _figure(abs(move)))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
