"""Count some logged rows on each side of a change. The fields are described in changes.proto."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pydantic

from prequent.diagnosis.contrasts import Contrast, Contrasts, contrast
from prequent.encoding import encoder
from prequent.encoding.batch import Batch
from prequent.encoding.cell_types import BOOLEAN, NUMBER, TEXT, type_of
from prequent.encoding.columns import spelling_in, state_name, state_names, unused_name
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, quoted
from prequent.monitors.finding import REPEATS, SCHEMA, VOLUME, Where
from prequent.network.cells import BLANK, STATE_BITS
from prequent.network.compiled import Codes, Flags, Floats
from prequent.network.graph import Graph, Variable
from prequent.service.rows.retained import Logged, follow_batches, picked
from prequent.state.fields import Count

MOST_KEPT_STATES = 64
TYPES = (NUMBER, TEXT, BOOLEAN, "absent")
_Time = Annotated[float, pydantic.Field(allow_inf_nan=False)] | None


@dataclass(frozen=True)
class Question:
    node: str
    row: int
    end_row: int
    where: Where = ()
    kind: str = ""
    """Only for an alert that is on no node."""
    times: tuple[float, float] | None = None
    """For volume, when the change began, and until when to count."""


@dataclass(frozen=True)
class Change:
    node: str
    where: Where
    states: tuple[str, ...]
    parents: tuple[str, ...]
    first_row: Count
    row: Count
    end_row: Count
    found: Contrasts
    first_time: _Time = None
    time: _Time = None
    end_time: _Time = None

    def __post_init__(self) -> None:
        """An import's are not trusted."""
        found = self.found
        counts = [[found.blank_before, found.blank_after]]
        for each in (found.overall, *found.configurations):
            counts += [each.before, each.after]
            if not len(each.before) == len(each.after) == len(self.states):
                raise ValueError("its counts do not fit its states")
            if not np.isfinite(each.deviance):
                raise ValueError("its deviance is not finite")
        if any(len(each.parent_states) != len(self.parents) for each in found.configurations):
            raise ValueError("its counts do not fit its parents")
        if not all(0 <= number < 2**53 for numbers in counts for number in numbers):
            raise ValueError("it has an impossible count")


def count(design: Design, question: Question, rows: range, logged: Logged) -> Change:
    name, rows_before = question.node, question.row - rows.start
    batches = [batch for _, batch in picked(logged, np.arange(rows.start, rows.stop))]
    for batch in batches:  # a logged design lacks the values that came after it
        for state in encoder.place_new_values(design, batch, encoder.to_codes(design, batch)):
            design = design.with_state(state.node, state.name)
    coded = follow_batches(design, batches, len(rows))
    is_in = np.ones(len(rows), np.bool_)
    for column, values in question.where:
        is_in &= _has_one_of(design, column, values, batches, coded.codes)
    if question.kind == VOLUME:
        return _volume(question, rows, is_in, coded.times)
    if question.kind == REPEATS:
        graph, codes = _lone(name, ("new", "repeat")), _repeats(name, batches)
    elif question.kind == SCHEMA:
        if not name:
            raise InvalidInput("this alert is on no column, so it has no rows to count")
        graph, codes = _lone(name, TYPES), _types(name, batches)
    else:
        graph, codes = design.graph, coded.codes
    node = graph.node(name)
    if name not in design.columns and not question.kind:
        raise InvalidInput(f"{quoted(name)} is only ever a parent, so it has no table to change")
    return Change(
        name,
        question.where,
        tuple(graph.variables[node].states),
        tuple(graph.names[parent] for parent in graph.parents[node]),
        *(rows.start, question.row, rows.stop),
        contrast(graph, node, codes[:, is_in], int(is_in[:rows_before].sum())),
        _first(coded.times),
        _first(coded.times[rows_before:]),
        _first(coded.times[::-1]),
    )


def bounded(change: Change) -> Change:
    """With the states that moved least as one, if it has too many to keep."""
    if len(change.states) <= MOST_KEPT_STATES:
        return change
    found = change.found
    tables = np.array([(c.before, c.after) for c in (found.overall, *found.configurations)])
    shares = tables / np.maximum(tables.sum(axis=2, keepdims=True), 1)
    moved = (np.abs(shares[:, 1] - shares[:, 0]) * tables.sum(axis=(1, 2))[:, None]).sum(axis=0)
    kept = np.sort(np.argsort(-moved, kind="stable")[: MOST_KEPT_STATES - 1]).tolist()

    def folded(counts: list[int]) -> list[int]:
        chosen = [counts[state] for state in kept]
        return [*chosen, sum(counts) - sum(chosen)]

    overall, *configurations = (
        replace(each, before=folded(each.before), after=folded(each.after))
        for each in (found.overall, *found.configurations)
    )
    states = [change.states[state] for state in kept]
    return replace(
        change,
        states=(*states, unused_name("all others", states)),
        found=replace(found, overall=overall, configurations=configurations),
    )


def _first(times: Floats) -> float | None:
    known = times[np.isfinite(times)]
    return float(known[0]) if len(known) else None


def _lone(name: str, states: tuple[str, ...]) -> Graph:
    return Graph.from_edges([Variable(name, states)], ())


def _has_one_of(
    design: Design, name: str, values: Sequence[str], batches: Sequence[Batch], codes: Codes
) -> Flags:
    """By a row's state, such as its bin, or by its value, which may have no state of its own."""
    graph, spelling = design.graph, spelling_in(name)
    has_value = np.zeros(codes.shape[1], np.bool_)
    if name in design.known_columns and batches:
        wanted, parts = {spelling(state_name(value)) for value in values}, []
        for batch in batches:
            texts, _, positions = state_names(name, batch.column(name))
            parts.append(np.array([spelling(text) in wanted for text in texts])[positions])
        has_value = np.concatenate(parts)
    if name in graph.names:
        node = graph.node(name)
        states = [at for at, state in enumerate(graph.variables[node].states) if state in values]
        has_value |= (codes[node] >= 0) & np.isin(codes[node] & STATE_BITS, states)
    return has_value


def _repeats(name: str, batches: Sequence[Batch]) -> Codes:
    """1 for a row whose value an earlier one of these had."""
    seen, codes = set[str](), []
    for batch in batches:
        texts, _, positions = state_names(name, batch.column(name))
        for text in map(texts.__getitem__, positions.tolist()):
            codes.append(text in seen if text else BLANK)
            seen.add(text)
    return np.array([codes], np.int16)


def _types(name: str, batches: Sequence[Batch]) -> Codes:
    codes = []
    for batch in batches:
        texts, _, positions = state_names(name, batch.column(name))
        types = [TYPES.index(type_of(text) if text else "absent") for text in texts]
        codes.append(np.array(types, np.int16)[positions])
    return np.concatenate(codes)[None]


def _volume(question: Question, rows: range, is_in: Flags, times: Floats) -> Change:
    """The rows since the change began, and in as long before it, as far as these rows reach."""
    is_after = np.arange(rows.start, rows.stop) >= question.row
    first_row, end_row, moments = rows.start, rows.stop, list[float]()
    if question.times and (earliest := _first(times)) is not None:
        time, end_time = question.times
        first_time = min(max(2 * time - end_time, earliest), time)
        if rows.stop < question.end_row:
            end_time = max(min(end_time, _first(times[::-1]) or end_time), time)
        is_within, is_after = (first_time <= times) & (times < end_time), times >= time
        is_in, moments = is_in & is_within, [first_time, time, end_time]
        counted = [question.row - 1, *(rows.start + np.flatnonzero(is_within)).tolist()]
        first_row, end_row = min([question.row, *counted[1:]]), max(counted) + 1
    before, after = int((is_in & ~is_after).sum()), int((is_in & is_after).sum())
    found = Contrasts(Contrast((), [before], [after], 0.0), [], 0, 0)
    span = (first_row, question.row, end_row)
    return Change("", question.where, ("rows",), (), *span, found, *moments)
