"""How well a model's own search finds the links of simulated graphs with columns of numbers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import prequent
from prequent_client import Client

Edge = tuple[str, str]
_NODES = 8
_SEEDS = range(100, 110)
_ROWS = (2_000, 20_000)


@dataclass(frozen=True)
class Truth:
    frame: pd.DataFrame
    edges: Sequence[Edge]
    options: dict[str, Any] = field(default_factory=dict)


def simulated(
    random: np.random.Generator,
    rows: int,
    *,
    categories: int = 0,
    memory: float = 0.0,
    keys: int = 1,
    bend: Callable[[np.ndarray], np.ndarray] = lambda values: values,
    noise: Callable[[np.random.Generator, int], np.ndarray] = np.random.Generator.standard_normal,
) -> Truth:
    """Each number is a sum over up to two earlier columns, with much noise or little."""
    names = [f"c{number}" for number in random.permutation(_NODES)]
    columns, effects, edges = {}, {}, []
    for place, name in enumerate(names):
        if place < categories:
            codes = random.integers(states := int(random.choice([2, 4, 20])), size=rows)
            columns[name] = np.char.add("v", codes.astype(str))
            effects[name] = random.permutation(np.linspace(-1.5, 1.5, states))[codes]
            continue
        parents = random.choice(names[:place], min(place, random.integers(1, 3)), replace=False)
        values = noise(random, rows) * (random.choice([0.1, 0.3, 1.0]) if place else 1.0)
        for parent in map(str, parents):
            values += random.choice([-1, 1]) * random.uniform(0.5, 1) * effects[parent]
            edges.append((parent, name))
        if memory and place % 2 == 0:
            for row in range(keys, rows):
                values[row] += memory * values[row - keys]
            edges.append((f"{name}[t-1]", name))
        columns[name], effects[name] = values, bend(values / values.std())
    if keys == 1:
        return Truth(pd.DataFrame(columns), edges)
    return Truth(pd.DataFrame(columns | {"unit": np.arange(rows) % keys}), edges, {"key": "unit"})


def _lognormal(random: np.random.Generator, rows: int) -> Truth:
    truth = simulated(random, rows)
    return Truth(np.exp(truth.frame), truth.edges)


def _blank(random: np.random.Generator, rows: int) -> Truth:
    truth = simulated(random, rows, categories=1)
    return Truth(truth.frame.mask(random.random(truth.frame.shape) < 0.1), truth.edges)


KINDS: dict[str, Callable[[np.random.Generator, int], Truth]] = {
    "linear": simulated,
    "lognormal": _lognormal,
    "skewed noise": partial(simulated, noise=lambda random, rows: random.exponential(size=rows)),
    "curved": partial(simulated, bend=lambda values: np.abs(values) * 1.5),
    "mixed": partial(simulated, categories=3),
    "lags": partial(simulated, memory=0.8),
    "keys": partial(simulated, memory=0.8, keys=20, categories=1),
    "10% blank": _blank,
}


def errors(client: Client, truth: Truth) -> Counter[str]:
    """False and missed links, whichever way they point, and arrows from a number to a category."""
    model = client.create_model("links", **truth.options)
    model.observe(truth.frame)
    edges = model.info().edges
    client.delete_model("links")
    found, true = ({frozenset(edge) for edge in each} for each in (edges, truth.edges))
    numbers = set(truth.frame.select_dtypes(float))
    backward = sum(parent in numbers and child not in numbers for parent, child in edges)
    return Counter(
        true=len(true), false=len(found - true), missed=len(true - found), backward=backward
    )


def links(seeds: Sequence[int] = _SEEDS, sizes: Sequence[int] = _ROWS) -> Iterator[str]:
    with prequent.local() as client:
        for rows in sizes:
            for kind, draw in KINDS.items():
                truths = (draw(np.random.default_rng(seed), rows) for seed in seeds)
                total = sum((errors(client, truth) for truth in truths), Counter[str]())
                yield (
                    f"{kind:<13}{rows:>7,} rows: of {total['true']} links, {total['missed']:>3} "
                    f"missed, {total['false']:>3} false, {total['backward']:>2} into a category"
                )
