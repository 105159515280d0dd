"""What a reader found in a file, and the checks that turn it into a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.network.files.names import restore
from prequent.network.files.syntax import at_line, check_decoded, error
from prequent.network.files.table import Table
from prequent.network.graph import Graph, Variable, check_names
from prequent.network.priors import Network


@dataclass(frozen=True)
class Node:
    name: str
    states: Sequence[str]
    line: int
    note: str = ""


@dataclass(frozen=True)
class Family:
    child: str
    parents: Sequence[str]
    line: int
    fill: Callable[[Table], None]
    """Called only once the sizes have passed, so that no file can make us allocate past them."""


def assemble(nodes: Sequence[Node], families: Sequence[Family]) -> Network:
    if not nodes:
        raise InvalidInput("the network file declares no variables")
    variables = _variables(nodes)
    family_of = _families(nodes, families)
    edges = [(parent, family.child) for family in families for parent in family.parents]
    graph = Graph.from_edges(variables, edges)

    tables, experience, restored = [], {}, []
    for position, node in enumerate(nodes):
        family = family_of[node.name]
        table = Table(graph, position, family.line)
        family.fill(table)
        tables.append(table.finish())
        if table.experience is not None:
            experience[position] = table.experience
        with at_line(node.line):
            restored.append(restore(variables[position], node.note))
            check_names([restored[-1].name], "the variables")
    check_names([variable.name for variable in restored], "the variables")
    return Network(Graph(tuple(restored), graph.parents), tuple(tables), experience)


def _variables(nodes: Sequence[Node]) -> list[Variable]:
    variables: dict[str, Variable] = {}
    for node in nodes:
        check_decoded("".join((node.name, *node.states, node.note)), node.line)
        if node.name in variables:
            raise error(node.line, f"the variable {quoted(node.name)} is declared twice")
        with at_line(node.line):
            check_names([node.name], "the variables")
            variables[node.name] = Variable(node.name, tuple(node.states))
    return list(variables.values())


def _families(nodes: Sequence[Node], families: Sequence[Family]) -> dict[str, Family]:
    known = dict.fromkeys(node.name for node in nodes)
    family_of: dict[str, Family] = {}
    for family in families:
        child = quoted(family.child)
        for name in (family.child, *family.parents):
            if name not in known:
                problem = f"no variable is named {quoted(name)}"
                raise error(family.line, problem + suggestion(name, known))
        if family.child in family_of:
            raise error(family.line, f"{child} has a second table")
        with at_line(family.line):
            check_names([family.child, *family.parents], f"{child} and its parents")
        family_of[family.child] = family

    # The table also names the parents, so a uniform stand-in would hide lost edges.
    if missing := [node for node in nodes if node.name not in family_of]:
        names = listed([node.name for node in missing])
        problem = f"it gives no probabilities for {names}; add a table or remove the variable"
        raise error(missing[0].line, problem)
    return family_of
