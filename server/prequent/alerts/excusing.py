"""Keep other tests from telling a change in the fields again, in their own words."""

from dataclasses import replace

import numpy as np

from prequent.alerts.alert import OPEN
from prequent.alerts.spell import Spell, Suspect
from prequent.alerts.tracker import Tracker
from prequent.clock.clock import Clock
from prequent.encoding.cell_types import type_of, usual_type
from prequent.encoding.columns import Category
from prequent.encoding.recent import Recent
from prequent.monitors.fields.matter import CROWDED, NEW, RENAMED, SET_ASIDE, VANISHED
from prequent.monitors.fields.runs import SHORTEST_RUN
from prequent.monitors.finding import MECHANISM, MISSING, NEW_VALUE, Finding

_SAME_ROW = 64
_NEARLY_ALL = 0.75


def is_explained(tracker: Tracker, finding: Finding, recent: Recent) -> bool:
    return any(s.matter and _explains(s, finding, recent) for s in tracker.live())


def _explains(spell: Spell, finding: Finding, recent: Recent) -> bool:
    alert, name = spell.alert, recent.graph.names[finding.node]
    is_lost = name in spell.sources
    if spell.matter in (NEW, CROWDED, RENAMED) and name in spell.columns and not is_lost:
        # A new field spreads as its release does.
        return finding.kind == MISSING and not _is_more_blank(finding)
    if spell.matter == SET_ASIDE:
        return False
    is_current = alert.state == OPEN or finding.onset <= (alert.ended_at or -1) + _SAME_ROW
    if finding.kind == MISSING:
        return is_lost and is_current and spell.matter == VANISHED
    if is_lost and is_current and finding.node not in recent.design.number_nodes:
        return True
    is_near = is_lost or not recent.design.neighbours(finding.node).isdisjoint(spell.sources)
    is_at_end = alert.ended_at is not None and abs(finding.onset - alert.ended_at) <= _SAME_ROW
    return is_near and (is_at_end or spell.began_with(finding.onset, finding.row))


def _is_more_blank(finding: Finding) -> bool:
    return finding.hits > finding.usual * (finding.row + 1 - finding.onset)


def must_wait(tracker: Tracker, finding: Finding, recent: Recent, found_at: int | None) -> bool:
    """A few odd rows are sure long before it is clear that a field has gone or changed type."""
    row, found_at = finding.row, finding.row if found_at is None else found_at
    if not tracker.watches_fields:
        return False
    if finding.kind == MISSING:
        waits = row - found_at <= max(SHORTEST_RUN, 2 * (found_at - finding.onset))
        waits = waits and _is_more_blank(finding) and _is_still_blank(finding, recent)
    else:
        waits = finding.kind in (MECHANISM, NEW_VALUE) and row - found_at <= _SAME_ROW
        waits = waits and _has_a_new_type(finding, recent)
    if waits:
        suspect = Suspect.of(recent.graph.names[finding.node], finding, found_at)
        suspect = replace(suspect, kind=finding.kind, usual=finding.usual, effects=finding.effects)
        tracker.suspects.append(suspect)
    return waits


def _is_still_blank(finding: Finding, recent: Recent) -> bool:
    row = finding.row
    [codes] = recent.read([finding.node], max(finding.onset, recent.earliest(row)), row + 1)
    return bool((codes[int((1 - _NEARLY_ALL) * len(codes)) :] < 0).all())


def _has_a_new_type(finding: Finding, recent: Recent) -> bool:
    """Whether its column or a neighbour is a category that has just had values of another type."""
    design, row = recent.design, finding.row
    start = recent.earliest(row)
    for node in (finding.node, *map(design.columns.__getitem__, design.neighbours(finding.node))):
        coder = design.coders[node]
        if isinstance(coder, Category) and (usual := usual_type(coder)):
            later = enumerate(coder.values[coder.fitted :], coder.fitted)
            if odd := [state for state, value in later if type_of(value) != usual]:
                rows = np.flatnonzero(np.isin(recent.read([node], start, row + 1)[0], odd))
                if len(rows) and start + rows[0] >= finding.onset - _SAME_ROW:
                    return True
    return False


def resumed(suspect: Suspect, recent: Recent, row: int) -> Finding:
    """A finding of blanks or of new values that has waited until `row`."""
    node, onset = recent.design.columns[suspect.name], max(suspect.onset, recent.earliest(row))
    blanks = int(np.count_nonzero(recent.read([node], onset, row + 1) < 0))
    finding = Finding(row, node, suspect.kind, onset, suspect.evidence, suspect.effects)
    return replace(finding, hits=blanks * (suspect.kind == MISSING), usual=suspect.usual)


def forget_lost_slices(tracker: Tracker, clock: Clock) -> None:
    """The slices of a column that has lost its values would all seem to have stopped."""
    lost = {name for spell in tracker.open_spells() if spell.matter for name in spell.sources}
    slices = clock.slices
    if lost and (places := [at for at, each in slices.used.items() if each.column in lost]):
        kept = (None if at in places else each for at, each in enumerate(slices.places))
        measures = [int(measure) for measure in slices.measure_of[places] if measure]
        clock.slices = replace(slices, places=tuple(kept))
        clock.baselines.forget(places, measures)
