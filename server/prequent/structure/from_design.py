"""Turn a model's codes into the dataset that a search sees."""

from collections.abc import Collection, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np

from prequent.encoding.columns import Category
from prequent.encoding.design import Design
from prequent.errors import InvalidInput, quoted, suggestion
from prequent.network.cells import SET, STATE_BITS
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Edge
from prequent.network.priors import Network
from prequent.structure.dataset import Dataset
from prequent.structure.filling import first_fill
from prequent.structure.numeric.scales import Numbers


class Sample(NamedTuple):
    """Rows of a design's nodes, none of which has a weight of 0."""

    codes: Codes
    weights: Floats | None
    numbers: Numbers


def check_nodes(names: Iterable[str], known: Collection[str]) -> None:
    if unknown := set(names).difference(known):
        name = min(unknown)
        raise InvalidInput(f"the model has no node {quoted(name)}{suggestion(name, known)}")


def dataset_of(
    design: Design,
    codes: Codes,
    weights: Floats | None,
    wanted: Collection[str] = (),
    prior: Network | None = None,
) -> Dataset:
    """The nodes are in the order of their names, so that the columns' order decides nothing.

    Declared states all count toward a table's size. Of inferred ones, only those that occur do.
    """
    known = {variable.name: node for node, variable in enumerate(design.variables)}
    check_nodes(wanted, known)
    names = sorted(set(wanted) or known)
    nodes = np.array([known[name] for name in names])
    codes, is_set, is_blank = codes[nodes], None, None
    if weights is not None and not weights.all():
        codes, weights = codes.compress(weights > 0, axis=1), weights[weights > 0]
    if codes.max() >= SET:
        is_set = codes >= SET
        np.bitwise_and(codes, STATE_BITS, out=codes, where=is_set)
        is_set[nodes >= len(design.coders)] = False
    if codes.min() < 0:
        is_blank = codes < 0
        first_fill(codes, np.random.default_rng(0))
    sizes = [len(design.variables[node].states) for node in nodes]
    for at, node in enumerate(nodes.tolist()):
        coder = design.coders[node] if node < len(design.coders) else None
        is_declared = isinstance(coder, Category) and not coder.is_open
        if not (is_declared or (prior and names[at] in prior.graph.names)):
            # Only the states that occurred: spare ones would inflate the penalties.
            numbers = np.cumsum(np.bincount(codes[at]) > 0, dtype=np.int16)
            codes[at], sizes[at] = (numbers - 1).take(codes[at]), int(numbers[-1])
    return Dataset(
        names, sizes, codes, weights=weights, is_set=is_set, is_filled=is_blank, prior=prior
    )


def context_of(design: Design, data: Dataset) -> list[str]:
    return [name for name in data.names if name not in design.columns]


def hidden_among(data: Dataset, edges: Iterable[Edge]) -> list[str]:
    """The ends of these edges that no row shows. Nothing can be learned of their edges."""
    if data.is_filled is None:
        return []
    ends = {name for edge in edges for name in edge}
    is_hidden = np.asarray(data.is_filled.all(axis=1))
    return [name for name in compress(data.names, is_hidden) if name in ends]
