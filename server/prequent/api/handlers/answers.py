"""The reply to each single query."""

from collections.abc import Iterable

import numpy as np

from prequent.api.handlers.convert import fields_set
from prequent.inference import queries
from prequent.inference.estimates import Fallback
from prequent.inference.evidence import Case, Given
from prequent.inference.explain import explain
from prequent.inference.intervals import credible_intervals
from prequent.model.model import Model
from prequent.network.graph import Graph
from prequent.service.queries.named_values import to_evidence, to_given
from prequent_client.transport.wire import set_doubles
from prequent_client.v1 import queries_pb2


def node_states(graph: Graph, nodes: Iterable[int]) -> list[queries_pb2.NodeStates]:
    variables = (graph.variables[node] for node in nodes)
    return [queries_pb2.NodeStates(name=node.name, states=node.states) for node in variables]


def query(model: Model, request: queries_pb2.QueryRequest) -> queries_pb2.QueryResponse:
    answers, given = model.answers, to_given(model, request.given)
    network = answers.network_for(given)
    graph = network.graph
    nodes = [graph.node(name) for name in request.nodes] or [
        node
        for node in range(len(graph.names))
        if node not in given.evidence and node not in given.do
    ]
    reply = queries_pb2.QueryResponse(recent_rows=answers.recent_rows_behind(given))
    if request.HasField("intervals"):
        alphas = [table * network.experience[n][:, None] for n, table in enumerate(network.tables)]
        options = {
            "seed": request.intervals.seed,
            **fields_set(request.intervals, "level", "draws"),
        }
        fields = vars(
            credible_intervals(network, alphas, nodes, given, joint=request.joint, **options)
        )
    else:
        found = queries.query(
            network, nodes, given, joint=request.joint, fallback=_fallback(request)
        )
        fields = {"probabilities": found.probabilities}
        if found.effective_rows is not None:
            fields["standard_errors"] = found.standard_errors
            reply.effective_rows = found.effective_rows
    for position, group in enumerate(queries.groups_of(graph, nodes, request.joint)):
        distribution = reply.distributions.add(nodes=node_states(graph, group))
        for field, arrays in fields.items():
            set_doubles(distribution, field, np.ravel(arrays[position]))
    return reply


def most_probable(
    model: Model, request: queries_pb2.MostProbableRequest
) -> queries_pb2.MostProbableResponse:
    answers, given = model.answers, to_given(model, request.given)
    network = answers.network_for(given)
    found = queries.most_probable(network, given)
    pairs = zip(network.graph.variables, found.codes.tolist(), strict=True)
    return queries_pb2.MostProbableResponse(
        nodes=network.graph.names,
        states=[variable.states[code] for variable, code in pairs],
        log_probability=found.log_probability,
        recent_rows=answers.recent_rows_behind(given),
    )


def evidence_probability(
    model: Model, request: queries_pb2.EvidenceProbabilityRequest
) -> queries_pb2.EvidenceProbabilityResponse:
    answers, given = model.answers, to_given(model, request.given)
    found = queries.log_evidence(answers.network_for(given), given, fallback=_fallback(request))
    recent_rows = answers.recent_rows_behind(given)
    return queries_pb2.EvidenceProbabilityResponse(**vars(found), recent_rows=recent_rows)


def explanation(model: Model, request: queries_pb2.ExplainRequest) -> queries_pb2.ExplainResponse:
    answers, given = model.answers, Given(to_evidence(model, request.row))
    network = answers.network_for()  # each given cell is left out in turn, context too
    row = Case.of(network, given).row()
    found = explain(network, row)
    reply = queries_pb2.ExplainResponse(
        log_score=found.log_score,
        conflict=found.conflict,
        impossible=found.impossible,
        recent_rows=answers.recent_rows_behind(given),
    )
    for cell in sorted(found.cells, key=lambda cell: -cell.surprise):
        [node] = node_states(network.graph, [cell.node])
        reply.cells.add(
            node=node,
            state=node.states[int(row[cell.node])],
            surprise=cell.surprise,
            expected=node.states[cell.mode],
            probabilities=cell.expected.tolist(),
        )
    return reply


def _fallback(
    request: queries_pb2.QueryRequest | queries_pb2.EvidenceProbabilityRequest,
) -> Fallback | None:
    if not request.HasField("fallback"):
        return None
    return Fallback(seed=request.fallback.seed, **fields_set(request.fallback, "rows"))
