"""Each query's requests and decoding, as operations for both clients."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from prequent_client import frames
from prequent_client.answers import Answer, EvidenceProbability, Explanation, MostProbable
from prequent_client.arguments import Nodes, building, node_names
from prequent_client.bulk_answers import Posteriors, Prediction, Sample
from prequent_client.chunks import Chunks
from prequent_client.errors import InvalidArgumentError
from prequent_client.interventions import Do
from prequent_client.operations import Bookmark, Operation, each_batch, resource
from prequent_client.v1 import queries_pb2
from prequent_client.values import from_array, label
from prequent_client.wire import set_doubles

Values = Mapping[str, object] | None
Costs = ArrayLike | Mapping[Any, Mapping[Any, float]] | None
"""True states by decisions: a matrix in the order of the states, or a dict of dicts."""


class Known(TypedDict, total=False):
    """What is known besides the evidence. docs/queries.md describes all these keywords."""

    do: Values
    soft_evidence: Mapping[str, Mapping[Any, float] | Iterable[float]] | None


class EstimateOptions(Known, total=False):
    allow_sampling: bool
    draws: int | None
    seed: int | None


class QueryOptions(EstimateOptions, total=False):
    joint: bool
    level: float | None


class SampleOptions(Known, total=False):
    evidence: Values
    method: str | None
    seed: int | None
    burn_in: int | None
    thinning: int | None


def query(name: str, nodes: Nodes, evidence: Values, options: QueryOptions) -> Operation[Answer]:
    with building("query", options, QueryOptions):
        request = queries_pb2.QueryRequest(
            model=resource(name),
            nodes=node_names(nodes),
            given=_given(evidence, options),
            joint=options.get("joint", False),
            fallback=_fallback(options),
        )
        if (level := options.get("level")) is not None:
            request.intervals.CopyFrom(
                queries_pb2.Credibility(
                    level=level, draws=options.get("draws"), seed=options.get("seed")
                )
            )
    return Answer((yield "Query", request), request.joint)


def most_probable(name: str, evidence: Values, options: Known) -> Operation[MostProbable]:
    with building("most_probable", options, Known):
        given = _given(evidence, options)
    request = queries_pb2.MostProbableRequest(model=resource(name), given=given)
    return MostProbable((yield "MostProbable", request))


def evidence_probability(
    name: str, evidence: Values, options: EstimateOptions
) -> Operation[EvidenceProbability]:
    with building("evidence_probability", options, EstimateOptions):
        request = queries_pb2.EvidenceProbabilityRequest(
            model=resource(name), given=_given(evidence, options), fallback=_fallback(options)
        )
    return EvidenceProbability.of((yield "EvidenceProbability", request))


def explain(name: str, row: Any) -> Operation[Explanation]:
    request = queries_pb2.ExplainRequest(model=resource(name), row=_labels("the row", row))
    return Explanation((yield "Explain", request))


def sample(name: str, rows: int, options: SampleOptions) -> Operation[Sample]:
    seed = options.get("seed")
    with building("sample", options, SampleOptions):
        request = queries_pb2.SampleRequest(
            model=resource(name),
            rows=rows,
            given=_given(options.get("evidence"), options),
            method=options.get("method"),
            seed=secrets.randbits(32) if seed is None else seed,
            burn_in=options.get("burn_in"),
            thinning=options.get("thinning"),
        )
    return Sample.of((yield "Sample", request), request.seed)


def posteriors(
    name: str, rows: Any, nodes: Nodes, do: Do, skip_bad_rows: bool, bookmark: Bookmark | None
) -> Operation[Posteriors]:
    with building("posteriors"):
        request = queries_pb2.PosteriorsRequest(
            model=resource(name), nodes=node_names(nodes), skip_bad_rows=skip_bad_rows
        )
    chunks = Chunks(rows, do=do)
    return Posteriors.of((yield from each_batch("Posteriors", request, chunks, bookmark)))


def predict(
    name: str,
    rows: Any,
    target: str,
    costs: Costs,
    do: Do,
    skip_bad_rows: bool,
    bookmark: Bookmark | None,
) -> Operation[Prediction]:
    with building("predict"):
        request = queries_pb2.PredictRequest(
            model=resource(name), target=frames.column_name(target), skip_bad_rows=skip_bad_rows
        )
        if costs is not None:
            _add_costs(request, costs)
    batches = yield from each_batch("Predict", request, Chunks(rows, do=do), bookmark)
    return Prediction.of(batches, has_costs=bool(request.costs or request.cost_matrix))


def _given(evidence: Values, known: Known) -> queries_pb2.Given:
    given = queries_pb2.Given(
        evidence=_labels("the evidence", evidence), interventions=_labels("`do`", known.get("do"))
    )
    for node, likelihood in (known.get("soft_evidence") or {}).items():
        message = given.soft_evidence[frames.column_name(node)]
        if hasattr(likelihood, "items"):
            for state, value in likelihood.items():
                message.states.append(label(state) or "")
                message.values.append(value)
        else:
            message.values.extend(likelihood)
    return given


def _labels(what: str, row: Any) -> dict[str, str]:
    """The values of a dict, a pandas row or a table of one row, as text."""
    if row is None:
        return {}
    if hasattr(row, "columns") and len(row) == 1:
        row = {name: from_array(column)[0] for name, column in frames.from_frame(row).items()}
    if hasattr(row, "columns") or not hasattr(row, "items"):
        raise InvalidArgumentError(f"{what} must be a dict of values, or a table of one row")
    labels = {}
    for name, value in row.items():
        try:
            labels[frames.column_name(name)] = (label(value) or "").encode().decode()
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"{what}: column {name!r}: {error}") from None
    return labels


def _fallback(options: EstimateOptions) -> queries_pb2.Fallback | None:
    if not options.get("allow_sampling"):
        return None
    return queries_pb2.Fallback(rows=options.get("draws"), seed=options.get("seed"))


def _add_costs(request: queries_pb2.PredictRequest, costs: Any) -> None:
    if hasattr(costs, "iloc"):  # a frame's labels count, and not its order
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        for truth, by_decision in costs.items():
            for decision, cost in by_decision.items():
                request.costs.add(truth=label(truth), decision=label(decision), cost=float(cost))
        return
    matrix = np.asarray(costs, np.float64)
    if matrix.ndim != 2 or not 0 < matrix.shape[0] == matrix.shape[1]:
        raise InvalidArgumentError(
            "the costs must be square: a row for each true state, and a column for each decision"
        )
    set_doubles(request, "cost_matrix", matrix.ravel())
