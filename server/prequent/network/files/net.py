"""Hugin's NET language, as Hugin, SamIam, bnlearn and aGrUM write it.

Nodes may be labelled, numbered, interval or Boolean. A potential without `data` is uniform.
"""

import itertools
import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from prequent.errors import quoted
from prequent.network.compiled import Floats
from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.names import NOTE, aliases
from prequent.network.files.syntax import (
    C_STRING,
    decode,
    error,
    numbers,
    parse,
    spell,
    unquote,
    unsupported_node,
)
from prequent.network.files.table import Table
from prequent.network.priors import Network

_COMMENT = r"%[^\n]*"
# A value is one token up to its semicolon: the brackets in a table say nothing that the sizes do
# not. An equals sign may only be part of a comparison, so a lost semicolon is noticed.
_GRAMMAR = rf"""
start: _block* | "class" NAME "{{" (_block | attribute)* "}}"
_block: net | node | potential | instance
net: "net" attributes
node: kind NAME attributes
!kind: ("discrete" | "continuous")? ("node" | "decision" | "utility" | "function")
potential: "potential" "(" NAME ("|" NAME*)? ")" attributes
instance: "instance" NAME ":" /[^{{]+/ attributes
attributes: "{{" attribute* "}}"
attribute: NAME VALUE

NAME: /\w[-.\w]*/
VALUE: /=(?>(?:[^;"%={{}}]++|{C_STRING}|{_COMMENT}|(?<=[<>!=])=|=(?==))*);/
%ignore /{_COMMENT}/
"""
_WORDS = re.compile(rf'{_COMMENT}|({C_STRING}|[^\s(),"%]+)')

_NODE = re.compile(
    r"(?!(?:net|node|potential|data|experience|class|instance|discrete|continuous|decision"
    r"|utility|function|temporal)\Z)[A-Za-z_]\w*",
    re.ASCII,
)
# Hugin takes any string, but pgmpy splits a state at spaces, commas and round brackets, and
# aGrUM drops what is not ASCII.
_STATE = re.compile(r"(?:[-+.:\w\[\]]|[<>]=?)+", re.ASCII)

Attributes = dict[str, Any]


def read(content: bytes) -> Network:
    nodes, families = [], []
    for block in parse(_GRAMMAR, decode(content), "Hugin NET"):
        if isinstance(block, str) or block.data in ("net", "attribute"):
            continue
        *heading, body = block.children
        attributes = {str(entry.children[0]): entry.children[1] for entry in body.children}
        if block.data == "node":
            nodes.append(_node(heading[0].children, heading[1], attributes))
        elif block.data == "potential":
            child, *parents = map(str, heading)
            families.append(Family(child, parents, heading[0].line, partial(_fill, attributes)))
        else:
            raise unsupported_node(heading[0].line, str(heading[0]), "class instance")
    return assemble(nodes, families)


def _words(value: str) -> list[str]:
    return [unquote(word) for word in _WORDS.findall(value[1:-1]) if word]


def _node(kinds: Sequence[str], heading: Any, attributes: Attributes) -> Node:
    name, line = str(heading), heading.line
    for kind in kinds:
        if kind not in ("discrete", "node"):
            raise unsupported_node(line, name, kind)
    states = _words(attributes.get("states", ""))
    if not any(states):
        states = _unlabelled_states(len(states), attributes)
    return Node(name, states, line, "".join(_words(attributes.get(NOTE, ""))))


def _unlabelled_states(count: int, attributes: Attributes) -> list[str]:
    """Hugin leaves the labels of numbered, interval and Boolean nodes empty."""
    subtype = _words(attributes.get("subtype", ""))
    values = _words(attributes.get("state_values", ""))
    if subtype == ["boolean"]:
        return ["false", "true"]
    if subtype == ["interval"]:
        return [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return values or list(map(str, range(count)))


def _fill(attributes: Attributes, table: Table) -> None:
    if data := attributes.get("data"):
        table.set_rows(numbers(_words(data), data.line), data.line)
    elif model := attributes.get("model_data"):
        problem = f"{table.name} has only the expression {quoted(model[1:-1].strip())}"
        raise error(model.line, f"{problem}; generate its table in Hugin and save it again")
    else:
        table.set_uniform()
    if counts := attributes.get("experience"):
        table.set_experience(numbers(_words(counts), counts.line), counts.line)


def write(network: Network) -> str:
    graph = network.graph
    nodes = aliases(graph, _NODE.fullmatch, _STATE.fullmatch)
    lines = ["net", "{", "}"]
    for node, name in zip(nodes, graph.names, strict=True):
        states = " ".join(f'"{state}"' for state in node.states)
        lines += [f"node {node.name}", "{", f'  label = "{_label(name)}";']
        lines.append(f"  states = ({states});")
        if node.note:
            lines.append(f'  {NOTE} = "{node.note}";')
        lines.append("}")
    for position, node in enumerate(nodes):
        parents = " ".join(nodes[parent].name for parent in graph.parents[position])
        # pgmpy takes "node " for a declaration wherever it stands.
        given = " | " + parents.replace("node ", "node\n  ") if parents else ""
        shape = graph.shape(position)
        lines += [f"potential ({node.name}{given})", "{"]
        lines.append(f"  data = {_nested(network.tables[position].reshape(shape))};")
        if (counts := network.experience.get(position)) is not None:
            lines.append(f"  experience = {_nested(counts.reshape(shape[:-1] or 1))};")
        lines.append("}")
    return "\n".join(lines)


def _label(name: str) -> str:
    """The words of a name, without what pgmpy or aGrUM would take for syntax."""
    return " ".join(re.findall(r"[-\w]+", name)).replace("node ", "node_")


def _nested(values: Floats) -> str:
    groups = [f"({spell(row)})" for row in values.reshape(-1, values.shape[-1]).tolist()]
    for size in reversed(values.shape[:-1]):
        starts = range(0, len(groups), size)
        groups = ["(" + "\n    ".join(groups[start : start + size]) + ")" for start in starts]
    return groups[0]
