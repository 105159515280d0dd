"""Take a block's findings, and the open alerts' looks and ends, in the order of their rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from prequent.alerts import ending, excusing, opening, revising, ruling, timed
from prequent.alerts.alert import OPEN, Alert
from prequent.alerts.tracker import LOOKS, REMEMBERED, Tracker
from prequent.clock.clock import Clock
from prequent.clock.periods import Period
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MECHANISM, Finding

_SUSPECT_WAITS = LOOKS[1]


def to_alerts(
    findings: Sequence[Finding],
    periods: Sequence[Period],
    recent: Recent,
    tracker: Tracker,
    clock: Clock,
) -> list[Alert]:
    """The alerts' revisions, in order."""
    revisions = _revisions(findings, periods, recent, tracker, clock)
    return [*tracker.take_untold(), *ruling.screened(tracker, revisions)]


def _revisions(
    findings: Sequence[Finding],
    periods: Sequence[Period],
    recent: Recent,
    tracker: Tracker,
    clock: Clock,
) -> Iterator[Alert]:
    def in_order(each: Finding | Period) -> tuple[int, int, float, str, str]:
        """Within a row, a finding that names its cause goes first, and then the strongest."""
        if isinstance(each, Period):
            return each.closed_at, 2, each.start, "", ""
        name = recent.graph.names[each.node]
        return each.row, each.kind == MECHANISM, -each.evidence, name, each.kind

    yield from timed.drop_unfollowed(tracker, clock, recent.first_row - 1)
    steps: list[Finding | Period] = [*findings, *periods]
    for each in sorted(steps, key=in_order):
        row = in_order(each)[0]
        if tracker.spells or tracker.suspects:
            yield from _catch_up(tracker, clock, recent, row, row - 1)
        if isinstance(each, Period):
            excusing.forget_lost_slices(tracker, clock)
            yield from timed.take(tracker, clock, recent, each)
            yield from ruling.release_silences(tracker, clock.standing.reached, row)
        else:
            yield from opening.take(tracker, clock, each, recent)
    if tracker.spells or tracker.suspects:
        yield from _catch_up(tracker, clock, recent, recent.stop - 1, recent.stop - 1)


def _catch_up(
    tracker: Tracker, clock: Clock, recent: Recent, row: int, last_look: int
) -> Iterator[Alert]:
    """Follow the open alerts through `row`. Its looks wait until its findings are in."""
    while True:
        looks = [(each.looks[0], each.alert.id) for each in tracker.open_spells() if each.looks]
        look_at, alert_id = min(looks, default=(math.inf, 0))
        retry_at = tracker.suspects[0].seen_at + _SUSPECT_WAITS if tracker.suspects else math.inf
        release_at, held = ruling.first_outlasting(tracker)
        at = int(min(look_at, retry_at, release_at, row + 1))
        yield from ending.follow(tracker, recent, min(at, row) + 1)
        if at > last_look:
            break
        at = max(at, recent.first_row)
        if held and release_at < min(retry_at, look_at):
            if held.alert.state == OPEN and held.is_held:
                yield ruling.release(tracker, held, at)
        elif retry_at < look_at:
            suspect = tracker.suspects.pop(0)
            node = recent.design.columns[suspect.name]
            finding = Finding(at, node, MECHANISM, suspect.onset, suspect.evidence, is_dated=True)
            finding = replace(finding, amid_wander=suspect.amid_wander)
            if suspect.kind != MECHANISM:
                finding = excusing.resumed(suspect, recent, at)
            yield from opening.take(tracker, clock, finding, recent, suspect.found_at)
        elif due := [spell for spell in tracker.open_spells() if spell.alert.id == alert_id]:
            del due[0].looks[0]
            yield from revising.look(tracker, due[0], recent, at)
    tracker.spells = [
        spell
        for spell in tracker.spells
        if spell.alert.state == OPEN or row - spell.alert.revised_at <= REMEMBERED
    ]
