"""Give the states of a hidden variable different meanings to grow into."""

import zlib

import numpy as np

from prequent.encoding.design import Chain
from prequent.mechanisms.dirichlet.layout import COUNT, FIRST_MEMORY
from prequent.mechanisms.dirichlet.tables import Tables

HIDDEN_AFTER_ROWS = 100
"""A variable that none of this many first rows shows is taken to be hidden."""
_PERSISTENCE = 4


def break_symmetry(tables: Tables, hidden: list[int], chain: Chain | None = None) -> None:
    """Deal the children's counts out unevenly among each hidden parent's states.

    Expected counts alone would keep equal states equal for ever. The sums over those states stay
    as they are, and a table that already tells the states apart is left alone. A hidden Markov
    model's state is dealt so as to persist, or it could never come to say anything of the next row.
    """
    graph = tables.graph
    for child, parents in enumerate(graph.parents):
        block = tables.block(child)[:, :-1].reshape(
            *graph.shape(child)[:-1], -1, tables.records.shape[1]
        )
        cells = block[..., :-1, :]
        for axis, parent in enumerate(parents):
            persists = (child, parent) == chain and child in hidden
            if parent not in hidden and not persists:
                continue
            prior = cells[..., :COUNT].sum(axis=-1)
            forecasts = prior / prior.sum(axis=-1, keepdims=True)
            if not np.allclose(forecasts, forecasts.take([0], axis)):
                continue
            random = np.random.default_rng(
                zlib.crc32(f"{graph.names[parent]}\0{graph.names[child]}".encode())
            )
            shares = random.gamma(4.0, size=prior.shape)
            if persists:
                states, others = graph.sizes[child], set(range(len(parents))) - {axis}
                stays = np.eye(1 + states, states, -1)
                shares *= 1 + _PERSISTENCE * states * np.expand_dims(stays, sorted(others))
            for field in (COUNT, *range(FIRST_MEMORY, cells.shape[-1])):
                dealt = cells[..., field] * shares
                sums = cells[..., field].sum(axis, keepdims=True), dealt.sum(axis, keepdims=True)
                cells[..., field] = dealt * sums[0] / np.maximum(sums[1], 1e-300)
                block[..., -1, field] = cells[..., field].sum(axis=-1)
