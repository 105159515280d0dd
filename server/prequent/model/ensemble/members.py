"""Each member's options and graph, which follow from the model's.

One that changes a network file's edges or prior starts from `per_row`, with `ess` 1. Members share
the model's limit on table cells equally. Declared tables past that are refused. With inferred
columns, an edge that does not fit is dropped, and its table starts afresh.
"""

from collections.abc import Iterable
from dataclasses import replace

from prequent.encoding.design import Design
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.model.ensemble_plan import Member
from prequent.model.spec import Spec, declared_design
from prequent.network.graph import MAX_MODEL_CELLS, MAX_TABLE_CELLS, Edge, Graph, Variable
from prequent.options import Options


def options_of(member: Member, model: Options) -> Options:
    prior, ess = model.prior, model.ess
    if prior == "network" and (member.edges is not None or member.prior not in (None, prior)):
        prior, ess = Options.prior, Options.ess
    if member.prior == "network" != prior:
        raise InvalidInput("the `network` prior needs a network file, and the file's own edges")
    return replace(
        model,
        prior=member.prior or prior,
        ess=ess if member.ess is None else member.ess,
        forgetting=model.forgetting if member.forgetting is None else member.forgetting,
        node_monitors="off",
        target="",
    )


def design_of(member: Member, model: Design, members: int) -> Design:
    """An edge waits while the model leaves out one of its ends, or while it does not fit."""
    nodes = {variable.name for variable in model.with_context().variables}
    wanted = model.edges if member.edges is None else member.edges
    design = model.with_edges(e for e in wanted if e[0] in nodes and e[1] in model.columns)
    return design.with_edges(affordable(design, members))


def affordable(design: Design, members: int) -> tuple[Edge, ...]:
    """The edges that fit. Together the members get the cells of one model."""
    return design.edges_within(MAX_TABLE_CELLS, MAX_MODEL_CELLS // members)


def check(spec: Spec) -> None:
    """Refuse now whatever could not be built later, when rows have already been taken."""
    assert spec.ensemble
    for member in spec.ensemble.members:
        try:
            options = options_of(member, spec.options)
            if options.time_half_life and not (spec.time or spec.options.time_half_life):
                raise InvalidInput("a half-life in event time needs a column named as `time`")
            _check_edges(spec, member.edges or ())
            _check_size(spec, member, len(spec.ensemble.members))
        except InvalidInput as error:
            raise type(error)(f"member {quoted(member.name)}: {error}") from None


def _check_edges(spec: Spec, edges: Iterable[Edge]) -> None:
    edges = list(edges)
    names = list(dict.fromkeys(name for edge in edges for name in edge))
    if names:
        Graph.from_edges([Variable(name, ("any",)) for name in names], edges)
    if spec.variables:
        declared = replace(spec, columns=dict.fromkeys(spec.columns, (0.0,)))
        design = declared_design(declared).with_context()
        for parent, child in edges:
            for name, known in ((parent, design.graph.names), (child, design.columns)):
                if name not in known:
                    raise InvalidInput(
                        f"no edge can have {quoted(name)} there{suggestion(name, known)}"
                    )


def _check_size(spec: Spec, member: Member, members: int) -> None:
    edges = (spec.edges or ()) if member.edges is None else member.edges
    design = declared_design(spec).with_edges(edges)
    nodes = {variable.name for variable in design.variables}
    design = replace(design, edges=tuple(edge for edge in edges if nodes.issuperset(edge)))
    if affordable(design, members) != design.edges:
        raise LimitExceeded(
            f"its tables are over its share of {MAX_MODEL_CELLS // members:,} cells; "
            "remove edges or members"
        )
