"""Explain a change in the fields: its slice, whether a new name is an old one, and its sentence."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from prequent.diagnosis import sentences
from prequent.diagnosis.cause import NOTICE, Cause
from prequent.diagnosis.statement import Statement
from prequent.encoding.cell_types import NUMBER, type_of, usual_type
from prequent.encoding.columns import Category, Coder
from prequent.encoding.new_fields import ANY_FIELD, ONLY_AN_ID
from prequent.encoding.recent import Recent
from prequent.errors import quoted
from prequent.monitors.fields.arrival import Arrival
from prequent.monitors.fields.matter import (
    CROWDED,
    NEW,
    RENAMED,
    RETYPED,
    SET_ASIDE,
    Matter,
)
from prequent.monitors.fields.runs import Runs
from prequent.monitors.finding import MISSING, SCHEMA, Where
from prequent.network.cells import BLANK, STATE_BITS
from prequent.network.compiled import Flags

_NO_CHANCE = 8.0
"""The log odds against an old field's being blank in just those rows by chance."""
_MOSTLY, _SIMILAR_NAME = 0.75, 0.6
_SLICE_COST, _VALUE_COST = 6.0, 1.5
"""A slice must gain so many nats over all the rows, and so many more for each further value."""
_MOST_DEPTH, _MOST_VALUES = 3, 4
_OUTSIDE = 0.1
"""The share of the hits that a slice may leave out."""


def old_names(
    name: str, arrival: Arrival, recent: Recent, runs: Runs, is_alone: bool
) -> list[tuple[float, str]]:
    """The columns that a new field may be under another name, each with how well it fits.

    A new kind of event also brings some fields and lacks others, so taking turns is not enough.
    It `is_alone` if no other came with it.
    """
    design, found = recent.design, []
    start = max(arrival.marks[0], recent.earliest(recent.stop - 1))
    for old in design.columns.keys() & arrival.instead_of:
        node = design.columns[old]
        coder, has_gone = design.coders[node], (recent.read([node], start, recent.stop) < 0).all()
        blanks = recent.stop - start if has_gone else len(arrival.marks)
        if -blanks * math.log(max(runs.usual(node), 1e-9)) < _NO_CHANCE:
            continue
        values, names = _share_known(coder, arrival.sample), _likeness(old, name)
        # Where one number takes another's place, the unit may have changed with the name.
        is_swap = is_alone and has_gone and len(arrival.instead_of) == 1
        is_swap = is_swap and {usual_type(coder), *map(type_of, arrival.sample)} == {NUMBER}
        if values >= _MOSTLY or names >= _SIMILAR_NAME or is_swap:
            found.append((values + names, old))
    return found


def _share_known(coder: Coder, sample: Sequence[str]) -> float:
    """Of the values, the share that the column has had, or that lie within its range."""
    lowest = 0 if isinstance(coder, Category) else 1
    known = [lowest <= coder.code(text) < len(coder.states) - 1 for text in sample]
    return sum(known) / max(len(known), 1)


def _likeness(old: str, new: str) -> float:
    """Members of one object share its name, which says nothing."""
    (old_object, _, old_key), (new_object, _, new_key) = old.rpartition("."), new.rpartition(".")
    if old_object == new_object:
        old, new = old_key, new_key
    old, new = old.casefold(), new.casefold()
    is_within = min(len(old), len(new)) >= 3 and (old in new or new in old)
    likeness = SequenceMatcher(None, old, new).ratio()
    return max(likeness, 0.8) if is_within or old_key == new_key else likeness


@dataclass(frozen=True)
class Extent:
    """The slice that a matter lies in, and that slice's hits and rows."""

    where: Where
    hits: int
    rows: int


def extent_of(matter: Matter, recent: Recent, skipped: Sequence[str]) -> Extent:
    """The `skipped` columns are no part of the slice."""
    whole, design = Extent((), matter.hits, matter.rows), recent.design
    start = max(matter.onset, recent.earliest(recent.stop - 1))
    stop = matter.end if matter.hits <= len(matter.marks) else matter.marks[-1] + 1
    if matter.kind in (SET_ASIDE, CROWDED) or stop <= start:
        return whole
    is_hit = np.isin(np.arange(start, stop), matter.marks)
    is_in, where = np.ones(stop - start, np.bool_), dict[str, tuple[str, ...]]()
    while len(where) < _MOST_DEPTH:
        splits = (
            split
            for node, coder in enumerate(design.coders)
            if isinstance(coder, Category) and coder.name not in (*skipped, *where)
            for split in _split(coder, recent.read([node], start, stop)[0], is_hit, is_in)
        )
        if not (best := min(splits, key=lambda split: split[:2], default=None)):
            break
        _, name, values, is_in = best
        where[name] = values
    if not where:
        return whole
    return Extent(tuple(sorted(where.items())), int((is_hit & is_in).sum()), int(is_in.sum()))


def _split(
    coder: Category, codes: np.ndarray, is_hit: Flags, is_in: Flags
) -> Iterator[tuple[float, str, tuple[str, ...], Flags]]:
    """The column's values that hold nearly all the hits, if that pays. The gain is negated."""
    states = np.where(codes == BLANK, len(coder.values), codes & STATE_BITS)
    hits, rows = (
        np.bincount(states[chosen], minlength=len(coder.values) + 1)[: len(coder.values)]
        for chosen in (is_hit & is_in, is_in)
    )
    all_hits, all_rows = int((is_hit & is_in).sum()), int(is_in.sum())
    ranked = np.argsort(-hits, kind="stable")[:_MOST_VALUES]
    for count in range(1, len(ranked) + 1):
        inside, of = int(hits[ranked[:count]].sum()), int(rows[ranked[:count]].sum())
        gain = _fit(inside, of) + _fit(all_hits - inside, all_rows - of) - _fit(all_hits, all_rows)
        gain -= _SLICE_COST + _VALUE_COST * (count - 1)
        if inside >= (1 - _OUTSIDE) * all_hits and gain > 0:
            values = tuple(sorted(coder.values[state] for state in ranked[:count]))
            yield -gain, coder.name, values, is_in & np.isin(states, ranked[:count])


def _fit(hits: int, rows: int) -> float:
    return sum(count * math.log(count / rows) for count in (hits, rows - hits) if count)


def explain(matters: Sequence[Matter], recent: Recent) -> tuple[Cause, Where]:
    """They are of one kind and began together. The first is counted, and the others are named."""
    first, row = matters[0], recent.stop - 1
    names = [name for each in matters for name in names_in(each)]
    extent, onset = extent_of(first, recent, names), min(first.onset, row)
    when = sentences.moment(onset, recent.local_time(onset, row))
    clauses = [f"{name} is {sentences.some_of(values, 'or')}" for name, values in extent.where]
    where = f"where {' and '.join(clauses)}, " if clauses else ""
    counted = sentences.tally(extent.hits, extent.rows, first.usual, bool(extent.where))
    kind, node, size = SCHEMA, first.name, max(first.hits / first.rows - first.usual, 0.0)
    others = sentences.some_of([each.name for each in matters[1:]] or [""])
    if first.kind == NEW:
        size, counted = NOTICE, counted.partition(", against")[0]
        summary = f"{node} is a new field, first seen near {when}: {where}it had a value {counted}."
        summary += f" With it came {others}." if others else ""
    elif first.kind == CROWDED:
        size, summary, names = NOTICE, _crowded(first, when), []
        node = "" if first.detail in (ANY_FIELD, ONLY_AN_ID) else first.detail
    elif first.kind == RENAMED:
        summary = (
            f"{node} was renamed to {first.detail} near {when}: {where}the new name came in place "
            f"of the old {counted.partition(', against')[0]}."
        )
        pairs = [f"{each.name} to {each.detail}" for each in matters[1:]]
        summary += f" Also renamed: {sentences.some_of(pairs)}." if pairs else ""
    elif first.kind == RETYPED:
        was = usual_type(recent.design.coders[recent.design.columns[node]]) or "another type"
        summary = (
            f"{node} changed type near {when}: {where}it held {type_of(first.detail)}, such as "
            f"{quoted(first.detail)}, in place of {was} {counted}."
        )
    elif first.kind == SET_ASIDE:
        node = first.detail
        why = f"a bad value in {node}" if node else "a message that could not be read"
        summary = (
            f"More rows are being set aside since {when}, as for {why}: that happened {counted}."
        )
    else:
        is_whole = first.hits == first.rows
        kind = SCHEMA if is_whole else MISSING
        change = f"{node} vanished" if is_whole else f"{node}'s blank rate changed"
        summary = f"{change} near {when}: {where}it was blank {counted}."
        summary += f" The same happened to {others}." if others else ""
    effects = tuple(sorted(set(names) - {node, ""}))
    stated = Statement(first.usual)
    return Cause(node, kind, summary, size, first.evidence, effects, None, stated), extent.where


def names_in(matter: Matter) -> tuple[str, ...]:
    return (matter.name, matter.detail) if matter.kind == RENAMED else (matter.name,)


def _crowded(matter: Matter, when: str) -> str:
    like = "" if matter.detail == ANY_FIELD else f" like {matter.name}"
    return (
        f"Too many new fields{like} have come since {when}, so further ones are dropped. "
        "If their names are made from ids, send the id as a value, or `ignore` their object."
    )
