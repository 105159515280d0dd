"""Explain two windows: the causes of what differs, with the columns that only moved with them."""

from collections.abc import Sequence
from dataclasses import replace

from prequent.diagnosis import calendar, numbers, sentences
from prequent.diagnosis.cause import Cause
from prequent.diagnosis.moved import Moved, moved_near
from prequent.diagnosis.table_symptom import clearest, size_of
from prequent.diagnosis.tables import Family, Inquiry, Recording, change_between
from prequent.diagnosis.usual import Fits
from prequent.diagnosis.windows import Windows
from prequent.encoding.columns import Bins
from prequent.encoding.design import Design
from prequent.encoding.encoder import is_open
from prequent.monitors.finding import MECHANISM, RECORDING
from prequent.network.compiled import Floats

FEWEST_ROWS_BEFORE = 200
"""With fewer, tables cannot be told apart."""
_DECISIVE = 4.0
_MANY_UNSEEN, _CLEAR_AMONG_MANY = 5, 14.0
_WANDER_DISCOUNT = 0.7
"""Where every table wanders, new tables always explain a little more than a swap does."""


def explain(
    windows: Windows, fits: Fits, sources: Sequence[str], amid_wander: bool, sure: float
) -> list[Cause]:
    """The likeliest cause first, or none if the rows cannot tell.

    `sources` are the columns whose tests crossed. Changed tables are put down to the first.
    """
    design = windows.design
    nodes = [design.columns[name] for name in dict.fromkeys(sources)]
    can_tell = design.number_nodes and windows.split >= FEWEST_ROWS_BEFORE and not amid_wander
    moved = moved_near(windows, nodes) if can_tell else Moved()
    if not (moved.followed or moved.selecting):
        return _explain(windows, fits, nodes, set(), amid_wander, sure)
    unused = set() if design.is_given else {*moved.followed, *moved.selecting}
    causes = _explain(windows, fits, _behind(windows, nodes, moved, sure), unused, False, sure)
    if not (causes and causes[0].support > 0):
        return _explain(windows, fits, nodes, set(), amid_wander, sure)
    # A number's own test still rests on those categories, so its crossing vouches for nothing.
    first, *further = causes
    further = [cause for cause in further if cause.support > sure or not unused]
    effects = {*first.effects, *(design.coders[node].name for node in moved.followed)}
    effects -= {cause.node for cause in (first, *further)}
    return [replace(first, effects=tuple(sorted(effects))), *further]


def _behind(windows: Windows, nodes: list[int], moved: Moved, sure: float) -> list[int]:
    """In place of a category whose mechanism held: its numbers, and their parents that changed."""
    design, inquiry = windows.design, Inquiry(windows)
    followed = [number for node in nodes for number in moved.followed.get(node, ())]
    parents = [parent for number in followed for parent in design.causes_of(number)]
    changed = [
        node
        for node in parents
        if node not in design.number_nodes and inquiry.table_change(node) > sure
        if not calendar.only_moved_on(windows, node)
    ]
    suspects = dict.fromkeys([*changed, *moved.selecting, *nodes, *followed])
    return [node for node in suspects if node not in moved.followed]


def _explain(
    windows: Windows, fits: Fits, nodes: list[int], unused: set[int], amid_wander: bool, sure: float
) -> list[Cause]:
    design, of_numbers = windows.design, list[Cause]()
    measured = [node for node in nodes if isinstance(design.coders[node], Bins)]
    if measured and windows.split:
        of_numbers = numbers.explain(windows, fits.of(windows, unused), measured, sure)
    if windows.split < FEWEST_ROWS_BEFORE:
        return of_numbers
    inquiry = Inquiry(windows)
    if not of_numbers:  # a change of shape can show in bins alone
        return _of_tables(inquiry, windows, nodes, amid_wander)
    causes = _of_tables(inquiry, windows, [n for n in nodes if n not in measured], amid_wander)
    # A category that is recorded wrongly moves the numbers that depend on it.
    near = [parent for node in measured for parent in design.causes_of(node)]
    if not causes and (recorded := _recorded(inquiry, windows, measured, near, 0.0, amid_wander)):
        causes = [recorded]
    explained = {name for cause in causes if cause.kind == RECORDING for name in cause.effects}
    causes += [cause for cause in of_numbers if cause.node not in explained]
    return sorted(causes, key=lambda cause: -cause.support)


def table_cause(
    design: Design, node: int, parents: list[int], before: Floats, after: Floats, when: str
) -> Cause | None:
    """None if nothing that has a name changed."""
    if not (claim := clearest(design, node, parents, before, after)):
        return None
    # Rows bring values that the earlier ones lacked, which is for the test of new values.
    is_unseen = before.sum(axis=0) == 0
    is_unseen[-1] = True  # "other", which begins to fill once there is no room for more states
    unseen = after[:, is_unseen].sum() * is_open(design.coders[node])
    if unseen >= _MANY_UNSEEN and claim.strength < _CLEAR_AMONG_MANY:
        is_unseen |= before.sum(axis=0) < _MANY_UNSEEN  # chosen as states for their luck
        seen = (before[:, ~is_unseen], after[:, ~is_unseen])
        if is_unseen.all() or change_between(*seen) < _CLEAR_AMONG_MANY:
            return None
    name = design.coders[node].name
    how = " in several small ways" if claim.strength < _DECISIVE else ""
    summary = f"{name} changed{how} near {when}: {claim.words()}."
    size = size_of(before, after)
    return Cause(name, MECHANISM, summary, size, claim.strength, (), claim.symptom, claim.statement)


def _of_tables(
    inquiry: Inquiry, windows: Windows, nodes: list[int], amid_wander: bool
) -> list[Cause]:
    if not nodes:
        return []
    design = windows.design
    family = inquiry.family(max(nodes, key=inquiry.table_change) if amid_wander else nodes[0])
    near = list(dict.fromkeys(each for node in nodes for each in (node, *design.causes_of(node))))
    disturbed: set[int] = set()
    if design.is_learned and not amid_wander:
        linked = [child for node in nodes for child in design.families_of(node)]
        if other := inquiry.other_family(list(dict.fromkeys(near + linked))):
            family, disturbed = other, set(nodes)
    rival = family.support * bool(disturbed)
    first = _recorded(inquiry, windows, nodes, near, rival, amid_wander)
    first = first or _changed(inquiry, windows, family, disturbed)
    if first and not design.has_graph:
        moved = {design.coders[node].name for node in nodes} - {first.node}
        return [replace(first, effects=tuple(sorted(moved)))]
    if not first or amid_wander or first.kind == RECORDING:
        return [first] if first else []
    explained = {first.node, *first.effects}
    if design.is_learned:
        explained |= design.neighbours(design.columns[first.node])
    others = (inquiry.family(node) for node in nodes if design.coders[node].name not in explained)
    further = (_changed(inquiry, windows, other, set()) for other in others if other.support > 0)
    return [first, *filter(None, further)]


def _changed(
    inquiry: Inquiry, windows: Windows, family: Family, disturbed: set[int]
) -> Cause | None:
    design, names = windows.design, windows.design.graph.names
    tables = (family.parents, family.before, family.after)
    if not (cause := table_cause(design, family.node, *tables, windows.when)):
        return None
    summary = cause.summary
    if design.is_learned and (rival := inquiry.other_end(family)):
        disturbed = disturbed | {rival.node}
        summary += f" {sentences.either_end(cause.node, names[rival.node])}"
    effects = tuple(sorted(names[node] for node in disturbed - {family.node}))
    return replace(cause, summary=summary, support=family.support, effects=effects)


def _recorded(
    inquiry: Inquiry,
    windows: Windows,
    nodes: list[int],
    suspects: list[int],
    rival: float,
    amid_wander: bool,
) -> Cause | None:
    """Said only of a category, since a number's bins cannot tell a sensor from its process."""
    design = windows.design
    suspects = [node for node in suspects if not isinstance(design.coders[node], Bins)]
    suspects = [node for node in suspects if not calendar.only_moved_on(windows, node)]
    decisive = (
        each
        for each in inquiry.recordings(list(dict.fromkeys(suspects)))[: None if amid_wander else 1]
        for share in [_WANDER_DISCOUNT if amid_wander and each.is_swap else 1]
        if each.support > share * max(inquiry.tables_around(each.node), rival) + _DECISIVE
    )
    if not (recording := next(decisive, None)):
        return None
    families = design.families_of(recording.node)
    if len(families) == 2 and not design.graph.parents[recording.node] and not recording.is_swap:
        return None  # its one child's own change would look the same
    disturbed = [inquiry.family(n) for n in families if n in nodes or inquiry.table_change(n) > 0]
    if any(family.node != recording.node for family in disturbed):
        return _recording_cause(windows, recording, disturbed)
    cause = _changed(inquiry, windows, inquiry.family(recording.node), set())
    return cause and replace(cause, support=recording.support)


def _recording_cause(windows: Windows, recording: Recording, disturbed: list[Family]) -> Cause:
    """A swap of two equally common labels shows only in the children."""
    design, name = windows.design, windows.design.coders[recording.node].name
    effects = sorted({design.coders[family.node].name for family in disturbed} - {name})
    summary = (
        f"{name} has been recorded wrongly since about {windows.when}: {recording.story}, while "
        f"{sentences.some_of(effects)} still follow{'s' * (len(effects) == 1)} its true value."
    )
    most = max(disturbed, key=lambda family: family.support)
    claim = clearest(design, most.node, most.parents, most.before, most.after)
    size = max(size_of(family.before, family.after) for family in disturbed)
    symptom = claim.symptom if claim else None
    return Cause(name, RECORDING, summary, size, recording.support, tuple(effects), symptom)
