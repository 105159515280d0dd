"""Single questions to a model. Most answers are dicts, with the details as attributes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypedDict, Unpack

from prequent_client.calls.arguments import Nodes, building, node_names
from prequent_client.calls.operations import Operation, resource
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows import frames
from prequent_client.rows.values import from_array, label
from prequent_client.v1 import queries_pb2

Values = Mapping[str, object] | None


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


class Answer(dict[Any, Any]):
    """Each node's probability for each state. A joint maps tuples of states to probabilities."""

    def __init__(self, m: queries_pb2.QueryResponse, joint: bool) -> None:
        super().__init__(_by_state(m, "probabilities", joint) or {})
        self.nodes = [node.name for distribution in m.distributions for node in distribution.nodes]
        self.effective_rows = m.effective_rows if m.HasField("effective_rows") else None
        """For an estimate, how many plain rows the weighted ones were worth."""
        self.exact = self.effective_rows is None
        self.recent_rows = m.recent_rows
        """Above 0, it describes so many latest rows, which gave the context that was not given."""
        # Each of these is shaped as the answer is, or None where it does not apply.
        self.standard_errors = _by_state(m, "standard_errors", joint)
        self.lower, self.upper = _by_state(m, "lower", joint), _by_state(m, "upper", joint)


def _by_state(m: queries_pb2.QueryResponse, field: str, joint: bool) -> dict[Any, Any] | None:
    if not (m.distributions and getattr(m.distributions[0], field)):
        return None
    if joint:
        [whole] = m.distributions
        combinations = product(*(node.states for node in whole.nodes))
        return dict(zip(combinations, getattr(whole, field), strict=True))
    return {
        distribution.nodes[0].name: dict(
            zip(distribution.nodes[0].states, getattr(distribution, field), strict=True)
        )
        for distribution in m.distributions
    }


class MostProbable(dict[str, str]):
    """A state for every node. The probability is of them all together, given the evidence."""

    def __init__(self, m: queries_pb2.MostProbableResponse) -> None:
        super().__init__(zip(m.nodes, m.states, strict=True))
        self.log_probability, self.probability = m.log_probability, math.exp(m.log_probability)
        self.recent_rows = m.recent_rows


@dataclass(frozen=True)
class EvidenceProbability:
    probability: float
    log_probability: float
    """Still exact where `probability` has rounded to 0."""
    standard_error: float | None
    """Of the logarithm, for an estimate. None when the answer is exact."""
    recent_rows: int = 0

    @classmethod
    def of(cls, m: queries_pb2.EvidenceProbabilityResponse) -> "EvidenceProbability":
        try:
            probability = math.exp(m.log_probability)
        except OverflowError:  # soft evidence can be given at any scale
            probability = math.inf
        error = m.standard_error if m.HasField("standard_error") else None
        return cls(probability, m.log_probability, error, m.recent_rows)

    def __float__(self) -> float:
        return self.probability


@dataclass(frozen=True)
class ExplainedCell:
    state: str
    surprise: float
    """-ln p(state | the row's other cells)."""
    expected: str
    """The likeliest state, given those cells."""
    probabilities: dict[str, float]


class Explanation(dict[str, ExplainedCell]):
    """The row's observed cells by column, the most surprising first."""

    def __init__(self, m: queries_pb2.ExplainResponse) -> None:
        for cell in m.cells:
            chances = dict(zip(cell.node.states, cell.probabilities, strict=True))
            self[cell.node.name] = ExplainedCell(cell.state, cell.surprise, cell.expected, chances)
        self.log_score = m.log_score if m.HasField("log_score") else None
        """-ln P(the observed cells), or None where that is past the size limit."""
        self.conflict = m.conflict if m.HasField("conflict") else None
        """Above 0, the cells are less likely together than apart. None likewise."""
        self.impossible = m.impossible
        self.recent_rows = m.recent_rows


def query(
    model: str, /, nodes: Nodes = None, evidence: Values = None, **options: Unpack[QueryOptions]
) -> Operation[Answer]:
    """Each node's distribution, as in `{"wet": {"no": 0.1, "yes": 0.9}}`.

    `do` sets nodes, `joint` gives one distribution over them all, `level` adds credible
    intervals, and `allow_sampling` estimates what is too large to answer exactly.
    """
    with building("query", options, QueryOptions):
        request = queries_pb2.QueryRequest(
            model=resource(model),
            nodes=node_names(nodes),
            given=given_of(evidence, options),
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


def most_probable(
    model: str, /, evidence: Values = None, **options: Unpack[Known]
) -> Operation[MostProbable]:
    """The likeliest whole row that agrees with the evidence."""
    with building("most_probable", options, Known):
        given = given_of(evidence, options)
    request = queries_pb2.MostProbableRequest(model=resource(model), given=given)
    return MostProbable((yield "MostProbable", request))


def evidence_probability(
    model: str, /, evidence: Values = None, **options: Unpack[EstimateOptions]
) -> Operation[EvidenceProbability]:
    """The probability of the evidence, under any interventions."""
    with building("evidence_probability", options, EstimateOptions):
        request = queries_pb2.EvidenceProbabilityRequest(
            model=resource(model), given=given_of(evidence, options), fallback=_fallback(options)
        )
    return EvidenceProbability.of((yield "EvidenceProbability", request))


def explain(model: str, /, row: Any) -> Operation[Explanation]:
    """How surprising each cell of one row is, and what its other cells led one to expect."""
    request = queries_pb2.ExplainRequest(model=resource(model), row=_labels("the row", row))
    return Explanation((yield "Explain", request))


def given_of(evidence: Values, known: Known) -> queries_pb2.Given:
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
