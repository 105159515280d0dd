"""The replies to the queries on many rows.

Those that read rows also give the model that a bookmark is to keep, if any.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from prequent.api.handlers.answers import node_states
from prequent.api.handlers.convert import fields_set
from prequent.inference import batch, sampling
from prequent.inference.queries import groups_of
from prequent.model import scoring
from prequent.model.model import Model
from prequent.network.compiled import Codes, Floats
from prequent.network.priors import Network
from prequent.service.ingest.replies import to_reply
from prequent.service.queries.asked_rows import AskedRows, Page, forecast
from prequent.service.queries.lookahead import Reading
from prequent.service.queries.named_values import numbers_in_bins, to_costs, to_given
from prequent_client.transport.wire import STATE_CODE, get_doubles, set_doubles
from prequent_client.v1 import queries_pb2, rows_pb2

PAGE_BYTES = 2 << 20  # half of what most gRPC clients accept by default
_DOUBLE = 8


@dataclass(frozen=True)
class Paged:
    rows: int
    row_bytes: int
    reply: Callable[[slice], Any]

    @property
    def page_rows(self) -> int:
        return max(PAGE_BYTES // self.row_bytes, 1)


def scores(model: Model, request: rows_pb2.ScoreRequest) -> tuple[rows_pb2.Scores, Model | None]:
    encoded = Reading.of_request(model, request).encoded
    outcome, later = scoring.score(model, encoded, request.wants_bookmark)
    return to_reply(outcome), later


def posteriors(model: Model, request: queries_pb2.PosteriorsRequest) -> tuple[Paged, Model | None]:
    graph = model.learner.tables.graph
    nodes = [graph.node(name) for name in request.nodes or graph.names]
    groups_of(graph, nodes, joint=False)  # refuses a repeated node
    asked = AskedRows(reading := Reading.of_request(model, request))
    width = sum(graph.sizes[node] for node in nodes)

    def infer(network: Network, codes: Codes, on_refusal: batch.OnRefusal) -> Floats:
        by_node = batch.posteriors(network, codes, on_refusal=on_refusal)
        return np.hstack([by_node[node] for node in nodes])

    def reply(rows: slice) -> queries_pb2.PosteriorsResponse:
        message = queries_pb2.PosteriorsResponse(
            nodes=() if rows.start else node_states(graph, nodes),
            blank=(asked.codes[nodes, rows] < 0).T.tobytes(),
        )
        _fill(message, asked.answer(rows, width, infer))
        return message

    # Every node is computed, and takes room, even where few are reported.
    row_bytes = _DOUBLE * sum(graph.sizes) + len(nodes)
    return Paged(reading.size, row_bytes, reply), reading.moved_on(request)


def predictions(model: Model, request: queries_pb2.PredictRequest) -> tuple[Paged, Model | None]:
    graph = model.learner.tables.graph
    target = graph.node(request.target)
    predictor = model.predictor if request.target == model.spec.options.target else None
    coder = predictor.features.target if predictor else model.design.coder(target)
    states = len(coder.states)
    costs = to_costs(coder, get_doubles(request, "cost_matrix"), request.costs)
    reading = Reading.of_request(model, request, unread=request.target)

    def infer(network: Network, codes: Codes, on_refusal: batch.OnRefusal) -> Floats:
        return batch.predict(network, codes, target, on_refusal=on_refusal)

    if predictor:
        answer = partial(forecast, reading, predictor)
    else:
        answer = partial(AskedRows(reading, request.target).answer, width=states, infer=infer)

    def reply(rows: slice) -> queries_pb2.PredictResponse:
        page = answer(rows)
        decided = batch.decide(page.answers, costs)
        message = queries_pb2.PredictResponse(
            target=None
            if rows.start
            else queries_pb2.NodeStates(name=coder.name, states=coder.states),
            decisions=decided.codes.astype(STATE_CODE).tobytes(),
        )
        if decided.expected_costs is not None:
            set_doubles(message, "expected_costs", decided.expected_costs)
        _fill(message, page)
        return message

    return Paged(reading.size, _DOUBLE * (states + 2), reply), reading.moved_on(request)


def sample(model: Model, request: queries_pb2.SampleRequest) -> Paged:
    answers, given = model.answers, to_given(model, request.given)
    network = answers.network_for(given)
    drawn = sampling.sample(
        network,
        request.rows,
        given,
        method=request.method or None,
        seed=request.seed,
        **fields_set(request, "burn_in", "thinning"),
    )
    nodes = node_states(network.graph, range(len(model.design.coders)))  # without the context
    for node, coder in zip(nodes, model.design.coders, strict=True):
        node.numbers.extend(numbers_in_bins(coder))

    def reply(rows: slice) -> queries_pb2.SampleResponse:
        message = queries_pb2.SampleResponse(
            codes=drawn.codes[: len(nodes), rows].astype(STATE_CODE).tobytes()
        )
        if not rows.start:
            message.nodes.extend(nodes)
            message.caution = drawn.caution
            message.recent_rows = answers.recent_rows_behind(given)
        if drawn.weights is not None:
            set_doubles(message, "weights", drawn.weights[rows])
        return message

    return Paged(request.rows, STATE_CODE.itemsize * len(nodes) + _DOUBLE, reply)


def _fill(
    message: queries_pb2.PosteriorsResponse | queries_pb2.PredictResponse, page: Page
) -> None:
    set_doubles(message, "probabilities", page.answers.ravel())
    for index, reason in page.reasons:
        message.bad_rows.add(index=index, reason=reason)
