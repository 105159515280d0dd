"""How alerts are scored against planted incidents. Every time is in seconds since 1970."""

import statistics
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bench.traffic.faults import Planted
from bench.traffic.usual import DAY, MINUTE, START, WEEK, Where

GRACE = 10 * MINUTE
"""An alert may open this long after an incident ends, and has this long to get its facts right."""
LEARNED = START + 8 * DAY
"""Incidents before this are counted apart from the false ones."""


class Revision(NamedTuple):
    """What an alert said from an event time on."""

    time: float
    node: str
    kind: str
    where: Where
    severity: str
    incident: int
    state: str = "open"
    outcome: str = ""


History = Sequence[Revision]
"""An alert as it opened, and then its revisions in order."""


@dataclass(frozen=True)
class Finding:
    planted: Planted
    delay: float | None = None
    """Until the first timely alert that ever blamed the right column. None if there was none."""
    is_named_at_once: bool = False
    is_exact_at_last: bool = False
    has_recovered: bool = False
    incidents: frozenset[int] = frozenset()
    """If it was found, the ids of all that opened in its time, on whichever column."""


@dataclass(frozen=True)
class Score:
    findings: Sequence[Finding]
    left_out: int
    false: Sequence[Revision]
    """The first opening of each false incident after day 8."""
    weeks: float
    """How long the traffic ran after day 8."""
    early: int
    """All the incidents of the first 8 days."""
    notices: Sequence[int]
    """For each release, the incidents on the release column that stayed low."""

    @property
    def found(self) -> int:
        return sum(each.delay is not None for each in self.findings)

    @property
    def named_at_once(self) -> int:
        return sum(each.is_named_at_once for each in self.findings)

    @property
    def exact_at_last(self) -> int:
        return sum(each.is_exact_at_last for each in self.findings)

    @property
    def recovered(self) -> int:
        return sum(each.has_recovered for each in self.findings)

    @property
    def split(self) -> int:
        return sum(len(each.incidents) > 1 for each in self.findings)

    @property
    def median_delay(self) -> float | None:
        delays = [each.delay for each in self.findings if each.delay is not None]
        return statistics.median(delays) if delays else None

    @property
    def false_a_week(self) -> float | None:
        return len(self.false) / self.weeks if self.weeks else None


def score(
    alerts: Iterable[History],
    planted: Sequence[Planted],
    release_column: str,
    releases: Sequence[float],
    end: float,
    left_out: Sequence[Planted] = (),
) -> Score:
    """An alert counts under the incident id that it opened with, since someone was told of that.

    Those of `planted` that are `left_out` need not be found, and finding them is not false.
    """
    alerts = sorted(alerts, key=lambda alert: alert[0].time)
    notices: list[set[int]] = [set() for _ in releases]
    others = []
    for alert in alerts:
        release = bisect_right(releases, alert[0].time) - 1
        is_low = all(each.severity == "low" for each in alert)
        if release >= 0 and is_low and alert[0].node == alert[-1].node == release_column:
            notices[release].add(alert[0].incident)
        else:
            others.append(alert)
    findings = [_finding(each, others) for each in planted]
    matched = {incident for each in findings for incident in each.incidents}
    early = {alert[0].incident for alert in alerts if alert[0].time < LEARNED}
    false: dict[int, Revision] = {}
    for opening, *_ in others:
        if opening.time >= LEARNED and opening.incident not in matched:
            false.setdefault(opening.incident, opening)
    counted = [each for each in findings if each.planted not in left_out]
    return Score(
        findings=counted,
        left_out=len(findings) - len(counted),
        false=list(false.values()),
        weeks=max(0.0, end - LEARNED) / WEEK,
        early=len(early),
        notices=[len(each) for each in notices],
    )


def _finding(planted: Planted, alerts: Sequence[History]) -> Finding:
    timely = [alert for alert in alerts if planted.start <= alert[0].time <= planted.end + GRACE]
    right = [alert for alert in timely if any(each.node == planted.node for each in alert)]
    if not right:
        return Finding(planted)
    prompt = (each for alert in right for each in alert if each.time <= alert[0].time + GRACE)
    last = [alert[-1] for alert in right if alert[-1].state != "merged"]
    return Finding(
        planted,
        delay=right[0][0].time - planted.start,
        is_named_at_once=any(_is_exact(each, planted) for each in prompt),
        is_exact_at_last=any(_is_exact(each, planted) for each in last),
        has_recovered={each.outcome for each in last} == {"recovered"},
        incidents=frozenset(alert[0].incident for alert in timely),
    )


def _is_exact(said: Revision, planted: Planted) -> bool:
    is_same_slice = _as_sets(said.where) == _as_sets(planted.where)
    return said.node == planted.node and said.kind in planted.kinds and is_same_slice


def _as_sets(where: Where) -> dict[str, set[str]]:
    return {name: set(values) for name, values in where.items()}
