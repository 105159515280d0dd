"""Small problems, and their answers by brute force."""

import functools
import graphlib
import itertools
import math
import uuid
from collections import Counter

import numpy as np
import pandas as pd

from prequent.plugin import Dataset, Knowledge, Problem, Rules, Score
from prequent.plugin.registry import Registry
from tests.support import built_in

REGISTRY = Registry.load()
UNRULY = """
import os, time
from prequent.plugin import Score, Search, hookimpl

def search(name, give):
    return name, type(name, (Search,), {"search": lambda self, problem: give(problem)})

def score(name, give):
    methods = {"family": lambda *_: 0.0, "families": lambda self, data, node, sets: give(sets)}
    return name, type(name, (Score,), methods)

@hookimpl
def prequent_searches(register):
    register(*search("cyclic", lambda p: [[1], [0], [], [], [], []]))
    register(*search("short", lambda p: [[1]]))
    register(*search("stray", lambda p: [[9], [], [], [], [], []]))
    register(*search("wordy", lambda p: print("noise", flush=True) or [[1], [], [], [], [], []]))
    register(*search("raising", lambda p: 1 / 0))
    register(*search("exiting", lambda p: exit(1)))
    register(*search("crashing", lambda p: os._exit(1)))
    register(*search("hanging", lambda p: time.sleep(1000)))

@hookimpl
def prequent_scores(register):
    register(*score("nan", lambda sets: [float("nan")] * len(sets)))
    register(*score("ragged", lambda sets: [0.0] * (len(sets) + 1)))
    register(*score("raising", lambda sets: {}["key"]))
"""


def builtin(kind):
    return sorted(built_in(kind))


def make(kind, name, **options):
    """With `a` as the target, where one is needed."""
    plugin = REGISTRY.find(kind, name)
    needed = {option.name: "a" for option in plugin.options if option.name == "target"}
    return plugin.create(needed | options)


def random_codes(nodes, rows, seed, states=3, strength=0.7):
    random = np.random.default_rng(seed)
    codes = random.integers(states, size=(nodes, rows))
    for node in range(1, nodes):
        follows = np.minimum(*codes[random.integers(node, size=2)])
        codes[node] = np.where(random.random(rows) < strength, follows, codes[node])
    return random.permutation(codes)


def dataset(codes, **masks):
    names = [chr(ord("a") + node) for node in range(len(codes))]
    return Dataset(names, np.max(codes, axis=1) + 1, codes, **masks)


def problem(data, score="bic", seed=0, **known):
    score = make("score", score) if isinstance(score, str) else score
    return Problem(
        data, score, Rules.of(data.names, Knowledge(**known)), random=np.random.default_rng(seed)
    )


def frame_of(codes):
    return pd.DataFrame(
        {name: own.astype(str) for name, own in zip("abcdefghijklmn", codes, strict=False)}
    )


def maker(client):
    return lambda **options: client.create_model(uuid.uuid4().hex, **options)


def fed(create, frame, **options):
    model = create(
        variables={name: sorted(set(frame[name].dropna())) for name in frame},
        **{"edges": []} | options,
    )
    model.observe(frame)
    return model


@functools.cache
def all_dags(nodes):
    found, pairs = [], list(itertools.combinations(range(nodes), 2))
    for ways in itertools.product((0, 1, -1), repeat=len(pairs)):
        edges = [pair[::way] for pair, way in zip(pairs, ways, strict=True) if way]
        graph = tuple(frozenset(p for p, c in edges if c == node) for node in range(nodes))
        try:
            graphlib.TopologicalSorter(dict(enumerate(graph))).prepare()
        except graphlib.CycleError:
            continue
        found.append(graph)
    return found


def plain_counts(data, node, parents):
    counts = Counter()
    for row in range(data.rows):
        if data.is_set is None or not data.is_set[node, row]:
            counts[tuple(data.codes[[*parents, node], row])] += data.weights[row]
    return counts


class PlainBIC(Score):
    def family(self, data, node, parents):
        counts = data.counts(node, parents)
        fit = sum(n * math.log(n / row.sum()) for row in counts for n in row if n)
        return fit - math.log(data.rows) / 2 * len(counts) * (counts.shape[1] - 1)


def plain_totals(data, score=None):
    """Every graph's score, with no cache, rules or search of the product's."""
    family = functools.cache(lambda n, own: (score or PlainBIC()).family(data, n, sorted(own)))
    return {g: sum(map(family, itertools.count(), g)) for g in all_dags(len(data.names))}


def named(graph, names):
    return {(names[parent], names[child]) for child, own in enumerate(graph) for parent in own}


def stream(edges, rows, seed):
    """Each node leans toward the sum of its parents."""
    random, columns = np.random.default_rng(seed), {}
    for node in "abcde":
        parents = [columns[parent] for parent, child in edges if child == node]
        noise = random.integers(3, size=rows)
        columns[node] = (
            np.where(random.random(rows) < 0.6, np.minimum(sum(parents), 2), noise)
            if parents
            else noise
        )
    return pd.DataFrame(columns).map("xyz".__getitem__)
