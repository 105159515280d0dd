"""The definitions, written out as plainly as possible, with whole joint tables and no shortcuts."""

import itertools
import math
from collections import defaultdict

import numpy as np
from hypothesis import strategies as st

MEMORY_HALF_LIVES = (6, 30, 150, 900, 6000)
LEANS = (1, 1.5, 2, 2, 2)


class Sums:
    def __init__(self):
        self.rows = self.score = self.expected = self.variance = 0

    def add(self, forecast, state):
        entropy = -sum(p * math.log(p) for p in forecast if p)
        self.rows += 1
        self.score -= math.log(forecast[state])
        self.expected += entropy
        self.variance += sum(p * math.log(p) ** 2 for p in forecast if p) - entropy**2

    def values(self):
        return self.rows, self.score, self.expected, self.variance


def values(monitor):
    return monitor.rows, monitor.score, monitor.expected, monitor.variance


class Oracle:
    def __init__(self, variables, edges, prior="per_row", ess=1.0, forgetting="auto"):
        self.variables, self.names, self.forgetting = variables, list(variables), forgetting
        self.parents = {n: [p for p, child in edges if child == n] for n in variables}
        self.prior, self.counts, self.memories, self.mixture = {}, {}, {}, {}
        for name, states in variables.items():
            shape = [len(variables[member]) for member in (*self.parents[name], name)]
            each = {
                "per_row": ess / len(states),
                "bdeu": ess / math.prod(shape),
                "k2": 1.0,
                "jeffreys": 0.5,
            }
            self.prior[name] = np.full(shape, each[prior])
            self.counts[name], self.memories[name] = np.zeros(shape), np.zeros((5, *shape))
            self.mixture[name] = np.eye(6)[0]
        self.mechanism, self.marginal, self.conditional = (defaultdict(Sums) for _ in range(3))
        self.configuration = defaultdict(Sums)

    def parts(self, name):
        mass = self.prior[name] + self.counts[name]
        bayes = mass / mass.sum(-1, keepdims=True)
        pairs = zip(self.memories[name], LEANS, strict=True)
        return np.array(
            [bayes, *((c + s * bayes) / (c.sum(-1, keepdims=True) + s) for c, s in pairs)]
        )

    def table(self, name):
        return np.tensordot(self.mixture[name], self.parts(name), 1)

    def joint(self, codes, set_cells):
        """The probability of each whole row, as a dict of codes, under the interventions."""
        tables = {name: self.table(name) for name in self.names}
        for states in itertools.product(*(range(len(s)) for s in self.variables.values())):
            world = dict(zip(self.names, states, strict=True))
            factors = (
                world[n] == codes[n] if n in set_cells else tables[n][self.cell(n, world)]
                for n in self.names
            )
            yield world, math.prod(factors)

    def cell(self, name, world):
        return tuple(world[member] for member in (*self.parents[name], name))

    def is_informed(self, name, codes, set_cells):
        children = (child for child in self.names if name in self.parents[child])
        if name in codes:
            return name not in set_cells
        return any(self.is_informed(child, codes, set_cells) for child in children)

    def observe(self, row, weight=1.0, set_cells=()):
        codes = {n: self.variables[n].index(value) for n, value in row.items() if value is not None}
        joint = list(self.joint(codes, set_cells))

        def agreeing(given):
            return [(world, p) for world, p in joint if all(world[n] == codes[n] for n in given)]

        def distribution(name, given):
            sums = np.zeros(len(self.variables[name]))
            for world, p in agreeing(given):
                sums[world[name]] += p
            return sums / sums.sum()

        evidence = sum(p for _, p in agreeing(codes))
        for name in codes.keys() - set(set_cells):
            self.marginal[name].add(distribution(name, ()), codes[name])
            self.conditional[name].add(distribution(name, codes.keys() - {name}), codes[name])
            if codes.keys() >= set(self.parents[name]):
                *parents, state = self.cell(name, codes)
                forecast = self.table(name)[tuple(parents)]
                self.mechanism[name].add(forecast, state)
                self.configuration[name, tuple(parents)].add(forecast, state)
        for name in self.names:
            posterior = np.zeros(self.prior[name].shape)
            if self.is_informed(name, codes, set_cells):
                for world, p in agreeing(codes):
                    posterior[self.cell(name, world)] += p / evidence
            self.learn(name, posterior, weight)
        return -math.log(evidence)

    def learn(self, name, posterior, weight):
        if self.forgetting == "auto":
            if posterior.any():
                fits = (self.parts(name) / self.table(name) * posterior).reshape(6, -1).sum(1)
                self.mixture[name] = self.mixture[name] * fits
            self.mixture[name] = self.mixture[name] * (1 - 1e-4) + 1e-4 * np.array(
                [0.5, *[0.1] * 5]
            )
        for memory, half_life in zip(self.memories[name], MEMORY_HALF_LIVES, strict=True):
            memory[...] = memory * 0.5 ** (1 / half_life) + weight * posterior
        if not isinstance(self.forgetting, str):
            self.counts[name] *= 0.5 ** (1 / self.forgetting)
        if self.forgetting != "frozen":
            self.counts[name] += weight * posterior


@st.composite
def structures(draw, most_nodes=5):
    """Variables and edges, with the variables in no particular order."""
    names = draw(st.permutations("abcdefghijkl"))[: draw(st.integers(1, most_nodes))]
    variables = {
        name: ["x", "y", "z", "w"][: draw(st.sampled_from([2, 3, 2, 4, 1]))]
        for name in sorted(names)
    }
    edges = [
        pair for pair in itertools.combinations(names, 2) if draw(st.integers(0, len(names))) < 3
    ]
    return variables, draw(st.permutations(edges))


OPTIONS = st.fixed_dictionaries(
    {
        "prior": st.sampled_from(["per_row", "bdeu", "k2", "jeffreys"]),
        "ess": st.sampled_from([1.0, 0.01, 40.0]),
        "forgetting": st.sampled_from(["auto", "never", "frozen", 1.0, 17.5]),
    }
)


def random_rows(variables, count, random, blank=0.0):
    """Rows whose distribution shifts halfway."""
    columns = {}
    for name, states in variables.items():
        halves = (count // 2, count - count // 2)
        drawn = [random.choice(states, n, p=random.dirichlet([0.7] * len(states))) for n in halves]
        columns[name] = [None if random.random() < blank else str(v) for v in np.concatenate(drawn)]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
