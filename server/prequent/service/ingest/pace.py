"""Whether a model's rows keep up with the server's clock, and so when their absence is news.

Batches are counted in deliveries: all that come within half a minute of the first. The pace
changes, and is stored, only when a delivery begins, so a busy model seldom pays for it.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

_DELIVERY_SECONDS = 30.0
_FEWEST_DELIVERIES, _MOST_DELIVERIES = 12, 128
_STEADY_SECONDS = 1800.0
_MOST_DRIFT = 0.1
"""How far the lag may move, as a share of the time that passes."""
_OUTAGES = 2
"""So many of the longest gaps are not taken as usual."""
_RETIRED_SECONDS = 86_400.0
"""After this much more silence than usual, the next rows may be anything, such as a backfill."""
_TICK_SECONDS = 60.0
_TICK_SHARE = 1 / 30
"""Of the silence so far. A day then takes some 150 ticks, and a year some 330."""
_GRACE_SECONDS = (300.0, 3600.0)
"""The least and the most that producers get to find a server that has just come."""

Delivery = tuple[float, float]
"""When it began, by the server's clock, and how far behind that it left event time."""


@dataclass(frozen=True)
class Pace:
    heard_at: float
    """When the latest delivery began."""
    deliveries: tuple[Delivery, ...] = ()
    """Those before the latest."""
    lag: float = 0.0
    """As it was when last steady. Times without a zone may put it hours either side of zero."""
    gap: float = 0.0
    """The longest usual time from one delivery to the next."""
    trust: int = 0
    """The deliveries for which it stays live though unsteady, as when it catches up. 0 if not."""
    excused: float = 0.0
    """The seconds of this silence in which no server was there."""
    due_at: float | None = None
    """When to tick, unless rows come first."""

    def includes(self, now: float) -> bool:
        """Whether a batch belongs to the latest delivery. Replicas' clocks may differ a little."""
        return abs(now - self.heard_at) < _DELIVERY_SECONDS

    def after_delivery(self, now: float, reached: float | None) -> "Pace":
        """Once another has begun. `reached` is where those before it brought event time."""
        is_retired = self.trust and now - self.heard_at > _RETIRED_SECONDS + 4 * self.gap
        if reached is None or is_retired or now < self.heard_at:
            return Pace(now)
        latest = (self.heard_at, self.heard_at - reached)
        deliveries = (*self.deliveries, latest)[-_MOST_DELIVERIES:]
        if len(deliveries) < _FEWEST_DELIVERIES:
            return Pace(now, deliveries)
        starts = [*(start for start, _ in deliveries), now]
        gaps = sorted(later - earlier for earlier, later in pairwise(starts))
        gap = gaps[-1 - _OUTAGES]
        lag = _steady_lag(deliveries, sum(min(each, gap) for each in gaps))
        if lag is None:
            pace = Pace(now, deliveries, self.lag, gap, max(self.trust - 1, 0))
        else:
            pace = Pace(now, deliveries, lag, gap, len(deliveries))
        return replace(pace, due_at=now + _patience(gap)) if pace.trust else pace

    def after_tick(self, now: float, watched_since: float) -> "Pace":
        assert self.due_at is not None
        excused = self.excused + max(watched_since - self.due_at, 0.0)
        rest = max(_TICK_SECONDS, _TICK_SHARE * (now - self.heard_at - self.gap - excused))
        return replace(self, excused=excused, due_at=now + rest)

    def event_time(self, now: float, reached: float) -> float:
        """The time up to which rows should have come.

        A feed that had fallen behind is charged only with the silence since its last delivery.
        """
        return now - max(self.lag, self.heard_at - reached) - self.gap - self.excused


def is_due(due_at: float | None, gap: float, watched_since: float, now: float) -> bool:
    least, most = _GRACE_SECONDS
    grace = min(max(_patience(gap), least), most)
    return due_at is not None and now >= max(due_at, watched_since + grace)


def _patience(gap: float) -> float:
    return 1.5 * gap + _TICK_SECONDS


def _steady_lag(deliveries: tuple[Delivery, ...], seconds: float) -> float | None:
    """`seconds` is how long they took, without outages. Medians pass over a stray time."""
    lags = [lag for _, lag in deliveries]
    third, usual = len(lags) // 3, median(lags)
    # The middles of the first and last thirds are two thirds of the time apart.
    drift = 1.5 * abs(median(lags[-third:]) - median(lags[:third]))
    spread = median(abs(lag - usual) for lag in lags)
    is_steady = seconds >= _STEADY_SECONDS and max(drift, spread) <= _MOST_DRIFT * seconds
    return median(lags[-third:]) if is_steady else None
