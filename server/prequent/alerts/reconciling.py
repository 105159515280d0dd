"""SQL is the truth about what users were told. A replay under newer code may find other things."""

from collections.abc import Sequence
from dataclasses import replace

from prequent.alerts.alert import MERGED, OPEN, Alert
from prequent.alerts.spell import Spell
from prequent.alerts.tracker import Tracker
from prequent.encoding.design import Design


def reconcile(tracker: Tracker, told: Sequence[Alert], last_id: int, rows: int) -> None:
    """Make a replayed tracker go on from the stored alerts. Under the same code, nothing changes.

    `told` has at least those that are open or were lately revised.
    """
    replayed = [spell for spell in tracker.spells if not spell.is_held]
    spells, design = [spell for spell in tracker.spells if spell.is_held], tracker.design
    untaken = {alert.id: alert for alert in told}
    for is_alike in (_is_same_alert, _is_same_finding, _is_same_change):
        for alert in list(untaken.values()):
            if spell := next((spell for spell in replayed if is_alike(spell, alert)), None):
                replayed.remove(spell)
                spells.append(_continued(spell, untaken.pop(alert.id), rows))
    spells += [_resumed(alert, design, rows) for alert in untaken.values() if alert.state == OPEN]

    tracker.last_id, tracker.untold = last_id, []
    incidents: dict[int, int] = {}
    for spell in replayed:
        if spell.alert.state == OPEN:  # its test has begun anew, and would never report it again
            tracker.last_id += 1
            incident = incidents.setdefault(spell.alert.incident, tracker.last_id)
            spell.alert = replace(spell.alert, id=tracker.last_id, incident=incident, revision=0)
            tracker.untold.append(spell.alert)
            spells.append(spell)
    tracker.spells = sorted(spells, key=lambda spell: spell.alert.id)


def _is_same_alert(spell: Spell, alert: Alert) -> bool:
    return spell.alert == alert


def _is_same_finding(spell: Spell, alert: Alert) -> bool:
    found = spell.alert
    is_same_subject = (found.node, found.where) == (alert.node, alert.where)
    return is_same_subject and (found.row, found.kind) == (alert.row, alert.kind)


def _is_same_change(spell: Spell, alert: Alert) -> bool:
    found, told = set(spell.alert.where), set(alert.where)
    if spell.alert.is_on_node != alert.is_on_node or not (found <= told or told <= found):
        return False
    is_same_column = spell.alert.node == alert.node
    is_same_test = spell.awaits_its_test == Spell(alert, 0).awaits_its_test
    return is_same_column and is_same_test and spell.began_with(alert.changed_at, alert.row)


def _continued(spell: Spell, alert: Alert, rows: int) -> Spell:
    has_ended, spell.alert = spell.alert.state != OPEN, alert
    if alert.state == OPEN:
        spell.looks = [row for row in spell.looks if row >= alert.revised_at]
        if has_ended:
            spell.gone_at, spell.looks = rows, []
    return spell


def _resumed(alert: Alert, design: Design, rows: int) -> Spell:
    """For an open alert that the replay did not find."""
    spell = Spell(alert, seen_at=rows)
    spell.course.followed_to = rows
    if spell.awaits_its_test or (alert.is_on_node and alert.node not in design.columns):
        spell.gone_at = rows
    elif spell.is_guess:  # only a diagnosis gives the symptom by which it can recover
        spell.sources, spell.looks = [alert.node], [rows]
    return spell


def take_over(tracker: Tracker, scout: Tracker, found: Sequence[Alert], row: int) -> list[Alert]:
    """Make a tracker that has just read a warm-up go on from the alerts that its scout raised.

    `found` are the tracker's own revisions. It knows the graph, so its causes overrule the scout's.
    Gives the revisions that are news.
    """
    told = [spell for spell in scout.spells if spell.alert.state != MERGED]
    replayed = [spell for spell in tracker.spells if spell.alert.state != MERGED]
    opened = {alert.id: alert for alert in found if not alert.revision}
    last_id, news, spells = scout.last_id, scout.take_untold(), list(scout.spells)
    ids, incidents, confirmed, rivals = dict[int, int](), dict[int, int](), set[int](), []
    for spell in replayed:
        alert = spell.alert
        kin = [each for each in told if each.began_with(alert.changed_at, alert.row)]
        rivals += kin
        if same := [each for each in kin if each.alert.node == alert.node]:
            confirmed.add(same[0].alert.id)
            same[0].sources = list(dict.fromkeys([*same[0].sources, *spell.sources]))
            continue
        if any(alert.node in each.columns for each in kin) and alert.node in scout.number_names:
            confirmed.update(each.alert.id for each in kin)
            continue
        ids[alert.id] = last_id = last_id + 1
        joined = next((each.alert.incident for each in kin if each.alert.incident > 0), last_id)
        incident = incidents.setdefault(alert.incident, joined)
        spell.alert, spell.lead = (
            replace(alert, id=last_id, incident=incident),
            ids.get(spell.lead, 0),
        )
        if alert.revision:
            news.append(replace(opened[alert.id], id=last_id, incident=incident))
        news.append(spell.alert)
        spells.append(spell)
    for spell in rivals:
        if (
            spell.is_guess
            and spell.alert.id not in confirmed
            and spell.alert.node not in scout.number_names
        ):
            news += spell.revise(row, state=MERGED)
    tracker.go_on_from(spells, last_id)
    tracker.bars = scout.bars
    return [alert for alert in news if alert.id > 0]  # nobody knows of a held one
