"""XMLBIF 0.3, and the earlier form with PROBABILITY and VALUE elements."""

from functools import partial
from xml.sax.saxutils import escape

from prequent.network.files.draft import Family, Node, assemble
from prequent.network.files.markup import Element, parse_xml, survives_as_text
from prequent.network.files.names import NOTE, aliases, note_in
from prequent.network.files.syntax import numbers, spell, unsupported_node
from prequent.network.files.table import Table
from prequent.network.priors import Network

_CHANCE_TYPES = ("nature", "chance", "discrete")


def read(content: bytes) -> Network:
    network = parse_xml(content, "bif", "XMLBIF").one("network")
    return assemble(
        [_node(variable) for variable in network.all("variable")],
        [
            Family(block.one("for").text, block.texts("given"), block.line, partial(_fill, block))
            for block in network.all("definition", "probability")
        ],
    )


def _node(variable: Element) -> Node:
    name = variable.one("name").text
    for kind in (variable.attributes.get("type", "nature"), *variable.texts("type")):
        if kind.lower() not in _CHANCE_TYPES:
            raise unsupported_node(variable.line, name, kind[:40].lower())
    states = variable.texts("outcome", "value")
    return Node(name, states, variable.line, note_in(variable.texts("property")))


def _numbers(element: Element) -> list[float]:
    return numbers(element.text.replace(",", " ").split(), element.line)


def _fill(block: Element, table: Table) -> None:
    if not (block.all("default", "entry") or any(block.texts("table"))):
        table.set_uniform()
        return
    # The table was transposed in version 0.3, when its element was renamed.
    set_all = table.set_rows if block.tag == "definition" else table.set_columns
    for entry in block.children:
        if entry.tag == "table":
            set_all(_numbers(entry), entry.line)
        elif entry.tag == "default":
            table.set_default(_numbers(entry.one("table")), entry.line)
        elif entry.tag == "entry":
            table.set_row(entry.texts("value"), _numbers(entry.one("table")), entry.line)


def write(network: Network) -> str:
    nodes = aliases(network.graph, survives_as_text, survives_as_text)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<BIF VERSION="0.3">',
        "<NETWORK>",
        "<NAME>prequent</NAME>",
    ]
    for node in nodes:
        lines += ['<VARIABLE TYPE="nature">', f"  <NAME>{escape(node.name)}</NAME>"]
        lines += [f"  <OUTCOME>{escape(state)}</OUTCOME>" for state in node.states]
        if node.note:
            lines.append(f"  <PROPERTY>{NOTE} = {node.note}</PROPERTY>")
        lines.append("</VARIABLE>")
    for node, parents, table in zip(nodes, network.graph.parents, network.tables, strict=True):
        lines += ["<DEFINITION>", f"  <FOR>{escape(node.name)}</FOR>"]
        lines += [f"  <GIVEN>{escape(nodes[parent].name)}</GIVEN>" for parent in parents]
        lines += [f"  <TABLE>{spell(table.ravel().tolist())}</TABLE>", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>"])
