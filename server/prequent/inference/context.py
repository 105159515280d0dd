"""Networks whose context nodes depend on each other, for the reads that sum context out."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network


class Family(NamedTuple):
    parents: tuple[int, ...]
    table: Floats
    experience: Floats


def with_families(network: Network, families: Mapping[int, Family]) -> Network:
    """These nodes take other parents and tables."""
    if not families:
        return network
    parents, tables = list(network.graph.parents), list(network.tables)
    experience = dict(network.experience)
    for node, family in families.items():
        parents[node], tables[node], experience[node] = family
    return Network(Graph(network.graph.variables, tuple(parents)), tuple(tables), experience)


def by_context(
    codes: Codes, rows: NDArray[np.intp], context: Collection[int]
) -> Iterator[tuple[bool, NDArray[np.intp]]]:
    """The rows that have all their context, and those that lack some, each with which it is.

    The first get the same answers from the model's own graph, and sooner.
    """
    is_lacking = (codes[np.ix_(np.array(sorted(context), np.intp), rows)] < 0).any(axis=0)
    for kind in np.unique(is_lacking).tolist():
        yield kind, rows[is_lacking == kind]
