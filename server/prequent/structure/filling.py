"""Stand in for blank cells with draws, so that complete rows can be counted."""

import numpy as np
from numpy.random import Generator

from prequent.inference.draws import pick
from prequent.inference.links import DOWNWARD, SIZE, Links, given_blanket, link_parents, table_row
from prequent.network.compiled import Codes, Flags, Floats, kernel
from prequent.structure.dataset import Dataset
from prequent.structure.graphs import Dag


def first_fill(codes: Codes, random: Generator) -> None:
    """Give each blank, in place, the state of a random cell in its column."""
    for column in codes:
        if (is_blank := column < 0).any():
            seen = column[~is_blank]
            column[is_blank] = random.choice(seen, is_blank.sum()) if len(seen) else 0


def refilled(data: Dataset, graph: Dag, sweeps: int, random: Generator) -> Dataset:
    """Stochastic EM (Celeux and Diebolt, 1985): fit the tables, then draw each blank by Gibbs."""
    if (is_filled := data.is_filled) is None:
        return data
    parents = tuple(tuple(sorted(given)) for given in graph)
    links, rows = link_parents(tuple(data.sizes.tolist()), parents), data.codes.T.copy()
    is_scored = np.ones(rows.shape, np.bool_) if data.is_set is None else ~data.is_set.T.copy()
    is_blank = is_filled.T.copy()
    for _ in range(sweeps):
        counts = [
            data.counts(node, given) + 1 / data.sizes[node] for node, given in enumerate(parents)
        ]
        logs = np.concatenate(
            [np.log(table / table.sum(1, keepdims=True)).ravel() for table in counts]
        )
        gibbs_sweep(links, logs, random, rows, is_blank, is_scored)
        data = data.with_codes(rows.T)
    return data


@kernel
def gibbs_sweep(
    links: Links, logs: Floats, random: Generator, rows: Codes, is_blank: Flags, is_scored: Flags
) -> None:
    order, sizes = links.nodes[:, DOWNWARD].copy(), links.nodes[:, SIZE].copy()
    chances, blanks = np.empty(sizes.max()), np.empty(rows.shape[1], np.int64)
    for index in range(len(rows)):
        row, scored, count = rows[index], is_scored[index], 0
        for node in order:
            blanks[count] = node
            count += is_blank[index, node]
        # Blanks that decide each other cannot move one at a time, so all are offered a jump first.
        before, gain = row.copy(), 0.0
        for node in order:
            first = table_row(links, row, node)
            if is_blank[index, node]:
                for state in range(sizes[node]):
                    chances[state] = np.exp(logs[first + state])
                row[node] = pick(chances, 0, sizes[node], random.random())
            elif count and scored[node]:
                gain += logs[first + row[node]] - logs[table_row(links, before, node) + row[node]]
        if random.random() >= np.exp(gain):
            row[:] = before
        for node in blanks[:count]:
            given_blanket(links, logs, row, scored, node, chances)
            row[node] = pick(chances, 0, sizes[node], random.random())
