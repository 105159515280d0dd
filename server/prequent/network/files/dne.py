"""Netica's DNET format, with its function tables and discretised nodes.

Constants are skipped, `numcases` gives experience counts, and a node without `probs` is uniform.
"""

import bisect
import itertools
import re
from functools import partial
from typing import Any

import numpy as np

from prequent.errors import InvalidInput, LimitExceeded, quoted
from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.syntax import (
    C_COMMENT,
    C_STRING,
    decode,
    error,
    numbers,
    parse,
    unquote,
    unsupported_node,
    whole_number,
)
from prequent.network.files.table import Table
from prequent.network.graph import MAX_MODEL_CELLS
from prequent.network.priors import Network

# A value is one token, which ends at a semicolon or at the body of an object such as a font.
_GRAMMAR = rf"""
start: block*
block: heading bases? body ";"?
heading: NAME+
bases: "(" (NAME ","?)* ")"
body: "{{" (block | field)* "}}"
field: NAME VALUE body? ";"

NAME: /\w+/
VALUE: /=(?>(?:[^;"\/={{}}]++|{C_STRING}|{C_COMMENT})*)/
"""
_WORDS = re.compile(rf'{C_COMMENT}|({C_STRING}|[^\s(),"/]+)')
_CONTINUED_STRING = re.compile(r"\\\n[ \t]*(?:\\\|)?")
_UNKNOWN = ("@undef", "@imposs", "*")
"""What Netica writes in a row that was never filled in, or that cannot occur."""


class _Fields:
    """The fields of one node."""

    def __init__(self, block: Any) -> None:
        heading, *bases, body = block.children
        self.name, self.line = str(heading.children[-1]), heading.children[-1].line
        if bases:
            problem = f"{quoted(self.name)} inherits its fields; save the network again in Netica"
            raise error(self.line, problem)
        fields = (entry.children for entry in body.children if entry.data == "field")
        self._values = {key.lower(): value for key, value, *_ in fields}

    def words(self, key: str) -> list[str]:
        found = _WORDS.findall(self._values.get(key, "")[1:])
        return [unquote(_CONTINUED_STRING.sub("", word)) for word in found if word]

    def word(self, key: str, default: str) -> str:
        return next(iter(self.words(key)), default)

    def line_of(self, key: str) -> int:
        return int(self._values[key].line)

    @property
    def is_binned(self) -> bool:
        return self.word("discrete", "TRUE").upper() == "FALSE"


def read(content: bytes) -> Network:
    networks = _blocks(parse(_GRAMMAR, decode(content), "Netica DNET"), "bnet")
    if len(networks) != 1:
        raise InvalidInput(f"the network file must hold one bnet, but holds {len(networks):,}")
    nodes, families, states_so_far = [], [], 0
    for fields in map(_Fields, _blocks(networks[0].children[-1].children, "node")):
        name, line, kind = fields.name, fields.line, fields.word("kind", "NATURE").lower()
        if kind == "constant":
            continue  # A caption, or a parameter of an equation.
        if kind != "nature":
            raise unsupported_node(line, name, kind[:40])
        if any(delay != "0" for delay in fields.words("delays")):
            raise error(line, f"{quoted(name)} has a time delay; expand time in Netica first")
        states = _states(fields, MAX_MODEL_CELLS - states_so_far)
        states_so_far += len(states)
        nodes.append(Node(name, states, line))
        families.append(Family(name, fields.words("parents"), line, partial(_fill, fields)))
    return assemble(nodes, families)


def _blocks(entries: list[Any], keyword: str) -> list[Any]:
    blocks = (entry for entry in entries if entry.data == "block")
    return [block for block in blocks if block.children[0].children[0] == keyword]


def _states(fields: _Fields, most: int) -> list[str]:
    levels = fields.words("levels")
    if fields.is_binned:
        if not levels:
            raise unsupported_node(fields.line, fields.name, "continuous")
        levels = [f"{low} to {high}" for low, high in itertools.pairwise(levels)]
    for names in (fields.words("states"), fields.words("statetitles"), levels):
        if names and all(names):
            return names
    count = whole_number(fields.word("numstates", "0"), fields.line)
    if count > most:
        problem = f"with {quoted(fields.name)} the tables pass {MAX_MODEL_CELLS:,} cells"
        raise error(fields.line, problem, LimitExceeded)
    return list(map(str, range(count)))


def _fill(fields: _Fields, table: Table) -> None:
    if words := fields.words("probs"):
        _set_probabilities(table, words, fields.line_of("probs"))
    elif words := fields.words("functable"):
        line = fields.line_of("functable")
        table.set_outcomes(_outcomes(fields, table, words, line), line)
    elif fields.words("equation"):
        problem = f"{table.name} has only an equation; build its table in Netica and save it again"
        raise error(fields.line_of("equation"), problem)
    else:
        table.set_uniform()
    if words := fields.words("numcases"):
        line = fields.line_of("numcases")
        table.set_experience(numbers(_replace_unknown(words, "0"), line), line)


def _replace_unknown(words: list[str], replacement: str) -> list[str]:
    return [replacement if word in _UNKNOWN else word for word in words]


def _set_probabilities(table: Table, words: list[str], line: int) -> None:
    states = len(table.states)
    values = numbers(_replace_unknown(words, repr(1 / states)), line)
    if len(values) == table.rows * (states - 1):
        # Early versions leave out the last state of each row.
        given = np.reshape(values, (table.rows, -1))
        rest = np.maximum(1 - given.clip(0, 1).sum(axis=1), 0)
        values = np.column_stack([given, rest]).ravel().tolist()
    table.set_rows(values, line)


def _outcomes(fields: _Fields, table: Table, words: list[str], line: int) -> list[str]:
    """A function's result is a state's name, its index after "#", or a number among the levels."""
    states = table.states
    levels = fields.words("levels")
    meaning = {f"#{code}": state for code, state in enumerate(states)}
    if not fields.is_binned:
        meaning |= zip(levels, states, strict=False)
    meaning |= zip(states, states, strict=True)
    if fields.is_binned:
        table.expect(len(states) + 1, len(levels), "levels", line)
        inner_edges = numbers(levels[1:-1], line)
        # Levels may run downwards. A bin holds its lower edge either way.
        is_rising = _level(levels[0], line) <= _level(levels[-1], line)
        inner_edges.sort()
        others = [word for word in dict.fromkeys(words) if word not in meaning]
        for word, value in zip(others, numbers(others, line), strict=True):
            code = bisect.bisect_right(inner_edges, value)
            meaning[word] = states[code if is_rising else -1 - code]
    return [meaning.get(word, word) for word in words]


def _level(word: str, line: int) -> float:
    return float(word) if word in ("INFINITY", "-INFINITY") else numbers([word], line)[0]
