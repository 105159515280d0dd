"""Dirichlet priors, and networks that bring their own tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from prequent.network.compiled import Floats
from prequent.network.graph import Graph
from prequent.options import LEAST_ESS, MOST_ESS


@dataclass(frozen=True)
class Network:
    graph: Graph
    tables: tuple[Floats, ...]
    """For each node, an array of configurations by states whose rows sum to 1."""
    experience: Mapping[int, Floats] = field(default_factory=dict)
    """For the nodes that have them, the number of rows behind each configuration."""


def prior_table(prior: str, ess: float, graph: Graph, node: int, given: Network | None) -> Floats:
    """The hyperparameters that a table starts from. Only the `network` prior reads `given`."""
    configurations, states = graph.configurations(node), graph.sizes[node]
    if prior == "network":
        assert given
        # A file's own experience takes the place of `ess`, where it has any.
        experience = given.experience.get(node, np.zeros(configurations))
        return (
            np.where(experience > 0, experience.clip(LEAST_ESS, MOST_ESS), ess)[:, None]
            * given.tables[node]
        )
    each = {
        "per_row": ess / states,
        "bdeu": ess / (configurations * states),
        "k2": 1.0,
        "jeffreys": 0.5,
    }[prior]
    return np.full((configurations, states), each)
