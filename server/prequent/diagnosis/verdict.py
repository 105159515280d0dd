"""Choose among the explanations of a change."""

from typing import Any

from prequent.diagnosis.causes import Inquiry
from prequent.encoding.design import Design
from prequent.encoding.recent import Recent
from prequent.monitors.finding import MECHANISM, RECORDING
from prequent.monitors.sentences import describe, size_of

_DECISIVE = 4.0
_DRIFT_DISCOUNT = 0.7
"""Where every table drifts, new tables always explain a little more than any one fault."""


def judge(
    sources: list[str],
    design: Design,
    recent: Recent,
    changed_at: int,
    row: int,
    is_drifting: bool,
    tables_only: bool = False,
) -> dict[str, Any]:
    """An alert's fields under the best explanation, or none if the recent rows cannot tell.

    `sources` are the mechanisms whose evidence crossed. Changed tables are put down to the first.
    """
    inquiry, graph = Inquiry(design, recent, changed_at, row), recent.graph
    if not inquiry.is_possible:
        return {}
    nodes = [design.columns[name] for name in sources]
    family = inquiry.own_family(max(nodes, key=inquiry.table_change) if is_drifting else nodes[0])
    near = list(dict.fromkeys(own for node in nodes for own in (node, *design.causes_of(node))))
    disturbed: set[int] = set()
    if design.is_learned and not (is_drifting or tables_only):
        linked = [own for node in nodes for own in design.families_of(node)]
        if other := inquiry.other_family(list(dict.fromkeys(near + linked))):
            family, disturbed = other, set(nodes)

    recording = None if tables_only else inquiry.best_recording(near)
    if recording:
        tables = max(inquiry.tables_around(recording.node), family.support * bool(disturbed))
        if recording.support > tables * (_DRIFT_DISCOUNT if is_drifting else 1) + _DECISIVE:
            family = inquiry.own_family(recording.node)
            families = design.families_of(family.node)
            disturbed = {own for own in families if own in nodes or inquiry.table_change(own) > 0}
        else:
            recording = None

    name = graph.names[family.node]
    effects = tuple(sorted(graph.names[own] for own in disturbed - {family.node}))
    kind = RECORDING if recording and effects else MECHANISM
    before = family.before + 1 / graph.sizes[family.node]
    summary, size = describe(
        graph, family.node, family.parents, kind, changed_at, before, family.after
    )
    if recording and effects:
        # A swap of two equally common labels shows only in the children.
        children = map(inquiry.own_family, disturbed)
        size = max(
            size, *(size_of(own.before + 1 / own.before.shape[1], own.after) for own in children)
        )
        summary = (
            f"{name} has been recorded wrongly since about row {changed_at:,}: {recording.story}, "
            f"while {', '.join(effects)} still follow{'s' * (len(effects) == 1)} its true value."
        )
    support = (recording or family).support
    return {
        "node": name,
        "kind": kind,
        "summary": summary,
        "size": size,
        "effects": effects,
        "support": support,
    }
