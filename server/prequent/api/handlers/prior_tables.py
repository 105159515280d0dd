"""A `network` prior in a model's message, so that the message can make the model again."""

from collections.abc import Iterator, Sequence

import numpy as np

from prequent.errors import InvalidInput, one_of, quoted
from prequent.mechanisms.dirichlet.tables import Tables
from prequent.network.compiled import Floats
from prequent.network.graph import Graph, check_names
from prequent.network.priors import Network
from prequent_client.v1 import models_pb2

_MOST_CELLS_UNASKED = 250_000
"""These fit in the 4 MiB that a gRPC client takes by default."""
_ROUNDING = 1e-9


def to_messages(tables: Tables, is_asked: bool) -> Iterator[models_pb2.PriorTable]:
    priors = [tables.prior(node) for node in range(len(tables.graph.names))]
    if not is_asked and sum(prior.size for prior in priors) > _MOST_CELLS_UNASKED:
        return
    for name, prior in zip(tables.graph.names, priors, strict=True):
        sums = prior.sum(axis=1)
        has_own = ~np.isclose(sums, tables.options.ess, rtol=_ROUNDING, atol=0)
        # Dividing by `ess` itself, and not by the sum, gives back the same prior to the last bit.
        weights = np.where(has_own, sums, tables.options.ess)
        yield models_pb2.PriorTable(
            variable=name,
            probabilities=(prior / weights[:, None]).ravel().tolist(),
            experience=(sums * has_own).tolist() if has_own.any() else (),
        )


def to_network(messages: Sequence[models_pb2.PriorTable], graph: Graph) -> Network:
    check_names([message.variable for message in messages], "the prior tables")
    given = {one_of(graph.names, "variable", each.variable): each for each in messages}
    tables, experience = [], {}
    for node, name in enumerate(graph.names):
        if name not in given:
            raise InvalidInput(f"`prior_tables` lacks the table of {quoted(name)}")
        rows, states = graph.configurations(node), graph.sizes[node]
        table = _numbers(given[name], "probabilities", rows * states).reshape(rows, states)
        if not np.allclose(table.sum(axis=1), 1, rtol=0, atol=1e-6):
            raise InvalidInput(f"each row of the prior table of {quoted(name)} must sum to 1")
        tables.append(table)
        if given[name].experience:
            experience[node] = _numbers(given[name], "experience", rows)
    return Network(graph, tuple(tables), experience)


def _numbers(message: models_pb2.PriorTable, field: str, count: int) -> Floats:
    numbers = np.array(getattr(message, field), np.float64)
    subject = f"`{field}` in the prior table of {quoted(message.variable)}"
    if len(numbers) != count:
        raise InvalidInput(
            f"{subject} has {len(numbers):,} numbers, but its states and parents need {count:,}"
        )
    if not (np.isfinite(numbers) & (numbers >= 0)).all():
        raise InvalidInput(f"{subject} must be finite, and not negative")
    return numbers
