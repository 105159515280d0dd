"""GeNIe's XDSL, with its noisy-MAX and deterministic nodes.

Submodels only group nodes on screen, so they need no reading.
"""

import graphlib
import re
from collections.abc import Sequence
from functools import partial
from xml.sax.saxutils import escape

import numpy as np

from prequent.errors import quoted
from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.markup import Element, parse_xml, survives_as_text
from prequent.network.files.names import NOTE, Alias, aliases
from prequent.network.files.syntax import error, numbers, spell, unsupported_node, whole_number
from prequent.network.files.table import Table, first_fault, noisy_max, normalised
from prequent.network.graph import Graph
from prequent.network.priors import Network

_ORDER = "prequent_order"
"""XDSL puts parents first. This property holds a node's place in the model."""

_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_OTHER_KINDS = {"mau": "utility", "equation": "continuous", "noisyadder": "noisy-adder"}
_NODE_WIDTH, _NODE_HEIGHT, _GAP = 120, 50, 40


def read(content: bytes) -> Network:
    root = parse_xml(content, "smile", "XDSL")
    for dynamic in root.all("dynamic"):
        raise error(dynamic.line, "a dynamic network cannot be read; unroll it in GeNIe first")
    elements = root.one("nodes").children
    if all(_property(element, _ORDER) for element in elements):
        elements.sort(key=lambda element: whole_number(_property(element, _ORDER), element.line))
    fillers = _FILLERS | {"cpt": _fill_agrum_cpt} if _is_from_agrum(root) else _FILLERS
    nodes, families = [], []
    for element in elements:
        name, line = element.attributes.get("id", ""), element.line
        if element.tag not in fillers:
            raise unsupported_node(line, name, _OTHER_KINDS.get(element.tag, element.tag[:40]))
        states = [state.attributes.get("id", "") for state in element.all("state")]
        parents = " ".join(element.texts("parents")).split()
        nodes.append(Node(name, states, line, _property(element, NOTE)))
        families.append(Family(name, parents, line, partial(fillers[element.tag], element)))
    return assemble(nodes, families)


def _is_from_agrum(root: Element) -> bool:
    return any(
        genie.attributes.get("app", "").startswith("aGrUM")
        for extensions in root.all("extensions")
        for genie in extensions.all("genie")
    )


def _property(element: Element, key: str) -> str:
    found = (entry for entry in element.all("property") if entry.attributes.get("id") == key)
    return next((entry.text for entry in found), "")


def _fill_cpt(element: Element, table: Table) -> None:
    entry = element.one("probabilities")
    table.set_rows(numbers(entry.text.split(), entry.line), entry.line)


def _fill_agrum_cpt(element: Element, table: Table) -> None:
    """aGrUM's writer takes the parents in the opposite order to GeNIe's."""
    entry = element.one("probabilities")
    table.set_rows_first_parent_fastest(numbers(entry.text.split(), entry.line), entry.line)


def _fill_deterministic(element: Element, table: Table) -> None:
    entry = element.one("resultingstates")
    table.set_outcomes(entry.text.split(), entry.line)


def _fill_noisy_max(element: Element, table: Table) -> None:
    """The parameters are one row for each state of each parent, strongest first, then the leak."""
    entry = element.one("parameters")
    parent_states, states = sum(table.shape[:-1]), len(table.states)
    values = numbers(entry.text.split(), entry.line)
    table.expect((parent_states + 1) * states, len(values), "noisy-MAX parameters", entry.line)
    rows = np.reshape(values, (-1, states))
    if fault := first_fault(rows):
        raise error(entry.line, f"the noisy-MAX parameters of {table.name} {fault[1]} in one row")
    # GeNIe lists the node's highest state first.
    rows = normalised(rows)[:, ::-1]

    words = " ".join(element.texts("strengths")).split()
    table.expect(parent_states, len(words), "strengths", element.line)
    causes, start = [], 0
    for parent in table.parents:
        end = start + len(parent.states)
        order = [whole_number(word, element.line) for word in words[start:end]]
        if sorted(order) != list(range(end - start)):
            problem = f"must list each state of {quoted(parent.name)} once"
            raise error(element.line, f"the strengths of {table.name} {problem}")
        causes.append(rows[start:end][np.argsort(order)])
        start = end
    table.values[:] = noisy_max([*causes, rows[-1:]])[:, ::-1]


_FILLERS = {"cpt": _fill_cpt, "deterministic": _fill_deterministic, "noisymax": _fill_noisy_max}


def write(network: Network) -> str:
    graph = network.graph
    nodes = aliases(graph, _IDENTIFIER.fullmatch, _IDENTIFIER.fullmatch)
    layers = _layers(graph)
    is_sorted = all(parent < at for at, parents in enumerate(graph.parents) for parent in parents)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<smile version="1.0" id="prequent" numsamples="10000" discsamples="10000">',
        "  <nodes>",
    ]
    for position in range(len(nodes)) if is_sorted else [at for layer in layers for at in layer]:
        node = nodes[position]
        lines.append(f'    <cpt id="{node.name}">')
        lines += [f'      <state id="{state}" />' for state in node.states]
        if node.note:
            lines.append(f'      <property id="{NOTE}">{node.note}</property>')
        if not is_sorted:
            lines.append(f'      <property id="{_ORDER}">{position}</property>')
        if parents := " ".join(nodes[parent].name for parent in graph.parents[position]):
            lines.append(f"      <parents>{parents}</parents>")
        probabilities = spell(network.tables[position].ravel().tolist())
        lines += [f"      <probabilities>{probabilities}</probabilities>", "    </cpt>"]
    return "\n".join([*lines, "  </nodes>", *_drawing(graph, nodes, layers), "</smile>"])


def _layers(graph: Graph) -> list[list[int]]:
    """The nodes by depth, so that each comes after its parents."""
    sorter = graphlib.TopologicalSorter(dict(enumerate(graph.parents)))
    sorter.prepare()
    layers = []
    while ready := sorted(sorter.get_ready()):
        layers.append(ready)
        sorter.done(*ready)
    return layers


def _drawing(graph: Graph, nodes: Sequence[Alias], layers: list[list[int]]) -> list[str]:
    lines = ["  <extensions>", '    <genie version="1.0" app="Prequent" name="prequent">']
    for depth, layer in enumerate(layers):
        for column, position in enumerate(layer):
            name, identifier = graph.names[position], nodes[position].name
            left, top = _GAP + column * (_NODE_WIDTH + _GAP), _GAP + depth * (_NODE_HEIGHT + _GAP)
            title = escape(name) if survives_as_text(name) else identifier
            lines += [
                f'      <node id="{identifier}">',
                f"        <name>{title}</name>",
                '        <interior color="e5f6f7" />',
                '        <outline color="000080" />',
                '        <font color="000000" name="Arial" size="8" />',
                f"        <position>{left} {top} {left + _NODE_WIDTH} {top + _NODE_HEIGHT}"
                "</position>",
                "      </node>",
            ]
    return [*lines, "    </genie>", "  </extensions>"]
