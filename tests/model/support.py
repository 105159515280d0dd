"""Small streams with known changes, and all that a model can show."""

import dataclasses

import numpy as np
import pandas as pd

from prequent.network.priors import Network

COIN = {"coin": ["heads", "tails"]}
CHAIN = {"variables": dict.fromkeys("ABC", (False, True)), "edges": [("A", "B"), ("B", "C")]}


def tosses(*spells, seed=0):
    chances = np.concatenate([np.full(rows, chance) for chance, rows in spells])
    is_heads = np.random.default_rng(seed).random(len(chances)) < chances
    return {"coin": pd.Categorical.from_codes(1 - is_heads, COIN["coin"])}


def chain(rows, random, a=0.3, b=(0.1, 0.8)):
    first = random.random(rows) < a
    second = random.random(rows) < np.take(b, first)
    return pd.DataFrame(
        {"A": first, "B": second, "C": random.random(rows) < np.take((0.2, 0.9), second)}
    )


def disturbed(network, name, share=0.3):
    tables, node = list(network.tables), network.graph.node(name)
    tables[node] = (1 - share) * tables[node] + share / network.graph.sizes[node]
    return Network(network.graph, tuple(tables))


def stream(data, name, rows=None):
    return pd.read_csv(data / f"streams/{name}.csv.gz", na_values="?", nrows=rows)


def everything(model):
    info = model.info()
    tables = [dataclasses.asdict(model.table(name)) for name in info.variables]
    histories = [model.history(name) for name in (None, *info.variables)]
    described = (info.variables, info.edges, info.ignored, model.monitors(), model.alerts())
    return [described, tables, histories, [model.configurations(name) for name in info.variables]]
