"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import itertools
import math
import re
from functools import partial
from typing import Any

import numpy as np

from prequent.errors import quoted
from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.names import NOTE, aliases, note_in
from prequent.network.files.syntax import (
    C_COMMENT,
    decode,
    error,
    numbers,
    parse,
    spell,
    unsupported_node,
)
from prequent.network.files.table import Table, first_fault, noisy_max, normalised
from prequent.network.priors import Network

_QUOTED = r'"[^"\n]*"'
_WORD = r'(?!\/[\/*])[^\s,;{}()|"]+'
# A run of numbers, or of parent states, is one token: taking them singly is ten times slower.
_GRAMMAR = rf"""
start: network? (variable | probability)*
network: "network" _name* "{{" PROPERTY* "}}"
variable: "variable" _name "{{" PROPERTY* (discrete | continuous) PROPERTY* "}}"
discrete: "type" "discrete" "[" COUNT "]" "{{" (_name ","?)* "}}" ";"?
continuous: "type" "continuous" ";"?
probability: "probability" "(" family ")" "{{" (row | table | default | PROPERTY)* "}}"
family: _name ("|" | ",")? (_name ","?)*
row: PARENT_STATES NUMBERS ";"
table: "table" NUMBERS ";"
default: "default" NUMBERS ";"
_name: WORD | QUOTED

QUOTED: /{_QUOTED}/
WORD: /{_WORD}/
COUNT: /[0-9]{{1,9}}/
PARENT_STATES: /\((?>(?:[^()";{{}}]++|{_QUOTED})*)\)/
NUMBERS: /[-+.0-9](?>(?:[-+.0-9eE,\s]++|{C_COMMENT})*)/
PROPERTY: /property\b(?>(?:[^;"\n]++|"[^"]*")*);?/
"""
_NAMES = re.compile(f"{_QUOTED}|{_WORD}")
_NOISY_MAX = re.compile(r"property\s+function[\s=]+max\b")

# What aGrUM's scanner takes. pgmpy also reads "table" or "default" inside a node's name as the
# start of the numbers, if a character of a number follows.
_NO_KEYWORD = r"(?!(?:network|variable|probability|property|type|discrete|table|default)\Z)"
_NODE = re.compile(rf"{_NO_KEYWORD}(?!.*(?:table|default)[-.\deE])[A-Za-z_][-.\w]*", re.ASCII)
_STATE = re.compile(rf"{_NO_KEYWORD}(?:\d+(?![eE]))?[A-Za-z_][-.\w]*|-?\d+", re.ASCII)


def read(content: bytes) -> Network:
    blocks = parse(_GRAMMAR, decode(content), "BIF")
    return assemble(
        [_node(*block.children) for block in blocks if block.data == "variable"],
        [_family(*block.children) for block in blocks if block.data == "probability"],
    )


def _name(token: str) -> str:
    return token.strip('"')


def _node(heading: Any, *entries: Any) -> Node:
    name, line = _name(heading), heading.line
    (kind,) = (entry for entry in entries if not isinstance(entry, str))
    if kind.data == "continuous":
        raise unsupported_node(line, name, "continuous")
    count, *states = kind.children
    if int(count) != len(states):
        raise error(line, f"{quoted(name)} announces {count} states but lists {len(states)}")
    properties = [entry.removeprefix("property") for entry in entries if isinstance(entry, str)]
    return Node(name, list(map(_name, states)), line, note_in(properties))


def _family(heading: Any, *entries: Any) -> Family:
    child, *parents = map(_name, heading.children)
    return Family(child, parents, heading.children[0].line, partial(_fill, entries))


def _fill(entries: tuple[Any, ...], table: Table) -> None:
    if all(isinstance(entry, str) for entry in entries):  # only properties, or nothing
        table.set_uniform()
        return
    is_noisy_max = has_default = False
    for entry in entries:
        if isinstance(entry, str):
            is_noisy_max |= bool(_NOISY_MAX.match(entry))
            continue
        *given, token = entry.children
        text = re.sub(C_COMMENT, " ", token) if "/" in token else token
        values = numbers(text.replace(",", " ").split(), token.line)
        if entry.data == "default":
            has_default = True
            table.set_default(values, token.line)
        elif entry.data == "table":
            table.set_columns(values, token.line)
        else:
            table.set_row(list(map(_name, _NAMES.findall(given[0]))), values, token.line)
    if is_noisy_max and table.parents and not has_default:
        _combine_causes(table)


def _combine_causes(table: Table) -> None:
    """Fill the rows with several parents out of their first state from the rows with one.

    The format does not say whether those rows include the leak. Taking it that they do leaves
    every number that the file gives as it is.
    """
    causes = []
    for position, size in enumerate(table.shape[:-1]):
        stride = math.prod(table.shape[position + 1 : -1])
        alone = table.values[: size * stride : stride].copy()
        alone[0] = np.arange(len(table.states)) == 0
        if first_fault(alone):
            return  # Table.finish reports a row that is missing or wrong.
        causes.append(normalised(alone))
    is_unset = np.isnan(table.values[:, 0])
    is_unset[0] = False  # The leak has to be given.
    table.values[is_unset] = noisy_max(causes)[is_unset]


def write(network: Network) -> str:
    nodes = aliases(network.graph, _NODE.fullmatch, _STATE.fullmatch, ignore_case=True)
    lines = ["network prequent {", "}"]
    for node in nodes:
        lines.append(f"variable {node.name} {{")
        lines.append(f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};")
        if node.note:
            lines.append(f'  property {NOTE} = "{node.note}";')
        lines.append("}")
    for node, parents, table in zip(nodes, network.graph.parents, network.tables, strict=True):
        if parents:
            given = ", ".join(nodes[parent].name for parent in parents)
            lines.append(f"probability ( {node.name} | {given} ) {{")
            configurations = itertools.product(*(nodes[parent].states for parent in parents))
            for states, row in zip(configurations, table.tolist(), strict=True):
                lines.append(f"  ({', '.join(states)}) {spell(row, ', ')};")
        else:
            lines.append(f"probability ( {node.name} ) {{")
            lines.append(f"  table {spell(table[0].tolist(), ', ')};")
        lines.append("}")
    return "\n".join(lines)
