"""Between the names and values that users write, and the numbers that inference takes."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from prequent.encoding.batch import Batch
from prequent.encoding.columns import UNKNOWN, Bins, Category, Coder
from prequent.encoding.design import Design
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded, listed, quoted
from prequent.inference.evidence import Given
from prequent.model.model import Model
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Floats
from prequent.service.queries.lookahead import seldom_unknown
from prequent_client.v1 import queries_pb2

MOST_COSTED_STATES = 1_000


def to_given(model: Model, message: queries_pb2.Given) -> Given:
    design, graph = model.design, model.design.graph
    soft, do = {}, {}
    for name, likelihood in sorted(message.soft_evidence.items()):
        node = graph.node(name)
        states = [_respelled(design, node, state) for state in likelihood.states]
        soft[node] = _in_state_order(design.coder(node), states, np.array(likelihood.values[:]))
    for name, value in sorted(message.interventions.items()):
        node = graph.node(name)
        do[node] = _state(design.coder(node), _respelled(design, node, value))
    evidence = to_evidence(model, message.evidence)
    if design.chain and design.key and design.key in message.evidence:
        lag = design.chain.lag
        if not any(lag in known for known in (evidence, soft, do)):
            soft |= _belief_as_evidence(model, message.evidence[design.key], lag)
    return Given(evidence, soft, do)


def _belief_as_evidence(model: Model, key: str, lag: int) -> dict[int, Floats]:
    """The likelihood that turns the previous state's usual distribution into this key's."""
    assert model.design.key
    row = model.encode(Batch(1, {model.design.key: [key]}), Screening())
    if row.codes[lag, 0] != BLANK:
        return {}
    belief = np.append(0.0, model.context.beliefs[row.slots[0]])
    return {lag: belief / model.answers.table(lag)[0]}


def to_evidence(model: Model, values: Mapping[str, str]) -> dict[int, int]:
    """As in a row, a time gives its hour and weekday, and a key its previous values.

    Blanks, and the other columns that the model leaves out, say nothing.
    """
    design = model.design
    nodes = [design.graph.node(name) for name in sorted(values) if name not in design.ignored]
    named = {node: _respelled(design, node, values[design.graph.names[node]]) for node in nodes}
    codes = {node: _code(design.coder(node), value) for node, value in named.items()}
    given = {name: [values[name]] for name in (design.time, design.key) if name and name in values}
    if given and (design.lags or design.calendar):
        row = model.encode(Batch(1, given), Screening()).codes[:, 0]
        calendar, doubted = len(design.coders) + len(design.lags), seldom_unknown(model)
        start = len(design.coders) if design.key in given else calendar
        for node in range(start, len(row) if design.time in given else calendar):
            if row[node] > SET or (row[node] == SET and node not in doubted):
                codes.setdefault(node, int(row[node]) - SET)
    return {node: code for node, code in sorted(codes.items()) if code != BLANK}


def to_costs(coder: Coder, matrix: Floats, named: Sequence[queries_pb2.Cost]) -> Floats | None:
    """True states by decisions."""
    states = len(coder.states)
    if not (len(matrix) or named):
        return None
    if states > MOST_COSTED_STATES:
        raise LimitExceeded(
            f"{quoted(coder.name)} has {states:,} states, and costs allow {MOST_COSTED_STATES:,}"
        )
    if not named:
        if len(matrix) != states * states:
            raise InvalidInput(
                f"the costs must be {states} by {states}: a row for each true state and a column "
                f"for each decision, in the order {listed(coder.states)}"
            )
        return matrix.reshape(states, states)
    if len(matrix):
        raise InvalidInput("give `cost_matrix` or `costs`, not both")
    costs = 1 - np.eye(states)
    for each in named:
        costs[known_state(coder, each.truth), known_state(coder, each.decision)] = each.cost
    return costs


def numbers_in_bins(coder: Coder) -> list[float]:
    """A number that falls in each bin: its middle, or half a bin beyond an outer edge."""
    if not isinstance(coder, Bins):
        return []
    edges = [value for value, _ in coder.edges] or [0.0]
    halves = [high / 2 - low / 2 for low, high in pairwise(edges) if high > low] or [0.5]
    middles = [low / 2 + high / 2 for low, high in pairwise(edges)]
    numbers = [edges[0] - halves[0], *middles, edges[-1] + halves[-1]][: len(coder.states)]
    for state, number in enumerate(numbers):
        # Rounding can leave a number on the wrong side of an edge.
        if (found := coder.code(number)) != state:
            numbers[state] = math.nextafter(number, math.inf if found < state else -math.inf)
    return numbers


def _named_bin(coder: Coder, name: str) -> int | None:
    for names in (coder.states, coder.rounded_states) if isinstance(coder, Bins) else ():
        if name in names:
            return names.index(name)
    return None


def _respelled(design: Design, node: int, value: str) -> str:
    """The previous value of a number has the number's bins, under either of their names."""
    lag = node - len(design.coders)
    if 0 <= lag < len(design.lags):
        coder = design.coders[int(design.lagged_nodes[lag])]
        if (code := _named_bin(coder, value)) is not None:
            return coder.states[code]
    return value


def _code(coder: Coder, value: str) -> int:
    if (code := _named_bin(coder, value)) is not None:
        return code
    if (code := coder.code(value)) != UNKNOWN:
        return code
    if isinstance(coder, Category) and coder.is_open:
        return len(coder.states) - 1
    raise _no_state(coder, value)


def _state(coder: Coder, value: str) -> int:
    if (code := _code(coder, value)) == BLANK:
        raise _no_state(coder, value)
    return code


def known_state(coder: Coder, value: str) -> int:
    """For keys that name states. There an unseen value is a slip, and does not mean "other"."""
    is_named = value in coder.states or _named_bin(coder, value) is not None
    if coder.code(value) == UNKNOWN and not is_named:
        raise _no_state(coder, value)
    return _state(coder, value)


def _no_state(coder: Coder, value: str) -> InvalidInput:
    return InvalidInput(
        f"{quoted(coder.name)} cannot be {quoted(value) if value else 'blank'}: it takes "
        f"{'a number or ' if isinstance(coder, Bins) else ''}one of its states: "
        f"{listed(coder.states, most=20)}"
    )


def _in_state_order(coder: Coder, states: Sequence[str], values: Floats) -> Floats:
    if not states:
        return values
    codes = [known_state(coder, state) for state in states]
    if len(codes) != len(values) or sorted(codes) != list(range(len(coder.states))):
        raise InvalidInput(
            f"the soft evidence on {quoted(coder.name)} needs one likelihood for each of its "
            f"states: {listed(coder.states, most=20)}"
        )
    return values[np.argsort(codes)]
