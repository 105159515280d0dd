"""Hidden Markov models to draw rows from, and two references: hmmlearn and enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM

EDGES = [("state[t-1]", "state"), ("state", "symbol")]


def options(states=3, symbols=4, **more):
    variables = {"state": range(states), "symbol": range(symbols)}
    return {"variables": variables, "edges": EDGES, "forgetting": "never"} | more


def peer(start, transitions, emissions, **more):
    model = CategoricalHMM(len(start), n_features=emissions.shape[1], init_params="", **more)
    model.startprob_, model.transmat_, model.emissionprob_ = start, transitions, emissions
    return model


def peer_of(model, **more):
    """hmmlearn, with a model's present tables."""
    moves = model.table("state").probabilities
    return peer(moves[0], moves[1:], model.table("symbol").probabilities, **more)


def random_peer(states, symbols, seed, stays=0.7):
    random = np.random.default_rng(seed)
    moves = stays * np.eye(states) + (1 - stays) * random.dirichlet(np.ones(states), states)
    emissions = random.dirichlet(np.full(symbols, 0.5), states)
    return peer(random.dirichlet(np.ones(states)), moves, emissions)


def draw(truth, keys, steps, seed):
    """Each key's sequence in turn."""
    random, states = np.random.default_rng(seed), np.empty((keys, steps), int)

    def pick(chances):
        return (random.random(len(chances))[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)

    states[:, 0] = pick(np.tile(truth.startprob_, (keys, 1)))
    for step in range(1, steps):
        states[:, step] = pick(truth.transmat_[states[:, step - 1]])
    states = states.ravel()
    return pd.DataFrame(
        {"key": np.arange(keys).repeat(steps), "state": states}
        | {"symbol": pick(truth.emissionprob_[states])}
    )


def interleaved(frame, seed=0):
    """The same sequences, with the keys' rows shuffled among each other."""
    turns = np.random.default_rng(seed).permutation(len(frame))
    times = pd.Series(turns, frame.index).groupby(frame.key).transform(np.sort)
    return frame.iloc[np.argsort(times.to_numpy())]


def hidden(frame):
    return frame.drop(columns="state")


def for_peer(frame):
    return frame[["symbol"]].to_numpy(), frame.groupby("key").size().tolist()


class Enumeration:
    """Every completion of one short sequence of dicts, under a model's present tables."""

    def __init__(self, model, rows, set_cells=()):
        tables = {name: model.table(name) for name in model.monitors().mechanism}
        places = {n: {c: i for i, c in enumerate(t.configurations)} for n, t in tables.items()}
        blanks = [(t, n) for t, row in enumerate(rows) for n in tables if row.get(n) is None]
        self.tables, self.worlds = tables, []
        for values in itertools.product(*(tables[name].states for _, name in blanks)):
            world, cells = [dict(row) for row in rows], []
            for (step, name), value in zip(blanks, values, strict=True):
                world[step][name] = value
            for step, name in itertools.product(range(len(rows)), tables):
                before = world[step - 1]["state"] if step else "unknown"
                row = world[step] | {"state[t-1]": before}
                given = tuple(row[parent] for parent in tables[name].parents)
                if (step, name) not in set_cells:
                    cells.append((name, places[name][given], tables[name].states.index(row[name])))
            chance = math.prod(tables[name].probabilities[j, k] for name, j, k in cells)
            self.worlds.append((world, cells, chance))
        self.total = sum(chance for *_, chance in self.worlds)

    def posterior(self, step, name="state"):
        return [
            sum(chance for world, _, chance in self.worlds if world[step][name] == state)
            / self.total
            for state in self.tables[name].states
        ]

    def paths(self):
        chances = {}
        for world, _, chance in self.worlds:
            path = tuple(row["state"] for row in world)
            chances[path] = chances.get(path, 0.0) + chance
        return chances

    def counts(self, name):
        counts = np.zeros_like(self.tables[name].counts)
        for _, cells, chance in self.worlds:
            for own, configuration, state in cells:
                if own == name:
                    counts[configuration, state] += chance / self.total
        return counts
