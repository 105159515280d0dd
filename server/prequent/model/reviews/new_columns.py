"""What a review does about fields: take in new ones, infer retyped ones again, let gone ones go."""

from dataclasses import dataclass, field, replace

from prequent.encoding import kinds
from prequent.encoding.batch import Batch
from prequent.encoding.cell_types import odd_cells
from prequent.encoding.columns import Coder
from prequent.encoding.design import Design
from prequent.encoding.encoder import to_codes
from prequent.encoding.new_fields import has_value
from prequent.encoding.window import Window
from prequent.model.spec import Spec
from prequent.monitors.fields.arrival import Arrival
from prequent.monitors.fields.matter import ENOUGH_HITS, RENAMED, VANISHED
from prequent.monitors.fields.watch import FieldsWatch

_ENOUGH_VALUES, _LONGEST_WAIT = 200, 4_000
"""A new field is inferred from so many values, or from fewer after so many rows."""
_COMMON = 0.1
"""One of a crowd is taken in only if it has a value in this share of the rows."""
_LATEST_ROWS, _NEARLY_ALL = 1_000, 0.95


@dataclass
class FieldChanges:
    inferred: dict[str, Coder | str] = field(default_factory=dict)
    """For each, its coder or the reason to leave it out."""
    gone: list[str] = field(default_factory=list)


def due(spec: Spec, design: Design, rows: int, watch: FieldsWatch, kept: Window) -> FieldChanges:
    changes, is_new = FieldChanges(), watch.arrivals.by_name.keys() - design.known_columns
    if not (is_new or watch.retyped or any(matter.is_accepted for matter in watch.matters)):
        return changes
    window = kept.batch
    for name, arrival in sorted(watch.arrivals.by_name.items()):
        if name in is_new and _is_ripe(name, arrival, window, rows):
            changes.inferred[name] = kinds.infer_column(name, window.column(name), None)
    latest = window.slice(max(window.size - _LATEST_ROWS, 0), window.size)
    named = {*spec.needed_columns, *spec.columns}
    for name in sorted((design.columns.keys() & watch.retyped) - named):
        if _has_lost_its_type(design, name, latest):
            changes.inferred[name] = kinds.infer_column(name, latest.column(name), None)
    for matter in watch.matters:
        may_go = matter.is_accepted and matter.kind in (VANISHED, RENAMED)
        may_go &= matter.name in design.columns and matter.name not in named
        if may_go and not has_value(matter.name, latest.column(matter.name)).any():
            changes.gone.append(matter.name)
    return changes


def _is_ripe(name: str, arrival: Arrival, window: Batch, rows: int) -> bool:
    if not arrival.is_judged:
        return False
    values, age = int(has_value(name, window.column(name)).sum()), rows - arrival.marks[0]
    if arrival.is_crowded and values < _COMMON * min(age, window.size):
        return False
    return values >= (ENOUGH_HITS if age >= _LONGEST_WAIT else _ENOUGH_VALUES)


def _has_lost_its_type(design: Design, name: str, rows: Batch) -> bool:
    coder, column = design.coders[design.columns[name]], rows.column(name)
    odd = odd_cells(coder, column, to_codes(Design((coder,), (), {}), rows)[0])
    return odd is not None and bool(odd.sum() >= _NEARLY_ALL * has_value(name, column).sum())


def without_gone(design: Design, gone: list[str]) -> Design:
    """If one of them comes back, it is a new field."""
    later = design.without(dict.fromkeys(gone, ""))
    return replace(later, ignored=design.ignored) if gone else design
