"""Random small networks, and their answers by enumeration."""

import functools

import numpy as np
from hypothesis import strategies as st

from prequent.inference.evidence import Given
from prequent.inference.sampling import sample
from prequent.network.graph import Graph, Variable
from prequent.network.priors import Network
from tests.network.support import load

SEEDS = st.integers(0, 2**32 - 1)


def graph_of(sizes, parents):
    variables = [Variable(f"v{n}", tuple(map(str, range(size)))) for n, size in enumerate(sizes)]
    return Graph(tuple(variables), tuple(tuple(map(int, own)) for own in parents))


def network_of(parents, tables):
    tables = tuple(np.array(table, float, ndmin=2) for table in tables)
    return Network(graph_of([table.shape[1] for table in tables], parents), tables)


def with_random_tables(graph, random, zeros=0.0):
    tables = []
    for node, states in enumerate(graph.sizes):
        table = random.random((graph.configurations(node), states)) + 0.05
        table[(random.random(table.shape) < zeros) & (table < table.max(1, keepdims=True))] = 0
        tables.append(table / table.sum(1, keepdims=True))
    return Network(graph, tuple(tables))


def random_network(random, zeros=None):
    """Up to seven nodes in no order: some have one state, and some stand apart."""
    nodes, density = random.integers(1, 8), random.choice([0.15, 0.5, 0.9])
    order, parents = random.permutation(nodes), [()] * nodes
    for at, node in enumerate(order):
        parents[node] = random.permutation(order[:at][random.random(at) < density])
    graph = graph_of(random.choice([1, 2, 2, 3, 3, 4], nodes), parents)
    return with_random_tables(graph, random, random.choice([0, 0.4]) if zeros is None else zeros)


def dense_network(nodes=300, parents=6):
    random = np.random.default_rng(0)
    chosen = [random.choice(node, min(node, parents), replace=False) for node in range(nodes)]
    return with_random_tables(graph_of([2] * nodes, chosen), random)


def random_rows(graph, random, rows, blank=0.6):
    codes = random.integers(0, np.array(graph.sizes)[:, None], (len(graph.sizes), rows))
    return np.where(random.random(codes.shape) < blank, -1, codes).astype(np.int16)


def observed(row):
    return {node: int(code) for node, code in enumerate(row) if code >= 0}


def enumerated(network, evidence=(), soft=(), do=()):
    """The joint table, with an axis for each node, times the evidence."""
    graph, evidence, soft, do = network.graph, dict(evidence), dict(soft), dict(do)
    states, joint = np.indices(graph.sizes), np.ones(graph.sizes)
    for node, table in enumerate(network.tables):
        family = tuple(states[member] for member in (*graph.parents[node], node))
        joint *= (
            states[node] == do[node] if node in do else table.reshape(graph.shape(node))[family]
        )
        if node in evidence:
            joint *= states[node] == evidence[node]
        if node in soft:
            joint *= np.asarray(soft[node])[states[node]]
    return joint


def posterior(joint, nodes):
    return np.einsum(joint, range(joint.ndim), list(nodes)) / joint.sum()


@functools.cache
def shared_network(data, name):
    return load(next((data / "networks").glob(f"{name}.bif*")))


def random_given(graph, random):
    evidence, do = (observed(random_rows(graph, random, 1, blank)[:, 0]) for blank in (0.7, 0.85))
    soft = {
        node: random.permutation(3 * random.random(size) * (np.arange(size) != 2))
        for node, size in enumerate(graph.sizes)
        if random.random() < 0.2
    }
    return Given(evidence, soft, do)


def possible_rows(network, random, rows, blank):
    codes = sample(network, rows, seed=int(random.integers(2**32))).codes
    codes[random.random(codes.shape) < blank] = -1
    return codes
