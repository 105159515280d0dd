import numpy as np
import pytest

from tests.inference import cases


@pytest.fixture(scope="session")
def asia(create, data):
    return create(network=data / "networks" / "asia.bif")


@pytest.fixture(scope="session")
def joint(data):
    """Asia's joint table under some evidence, by enumeration. Its states are yes, then no."""
    network = cases.shared_network(data, "asia")
    node = network.graph.node

    def codes(values):
        return {node(name): ["yes", "no"].index(state) for name, state in (values or {}).items()}

    def table(evidence=None, do=None, soft=None):
        soft = {node(name): own for name, own in (soft or {}).items()}
        return cases.enumerated(network, codes(evidence), soft, codes(do))

    table.posterior = lambda nodes, *known: cases.posterior(table(*known), map(node, nodes))
    return table


@pytest.fixture(scope="session")
def dense(create):
    """Too dense for any junction tree."""
    graph = cases.dense_network().graph
    variables = {variable.name: variable.states for variable in graph.variables}
    return create(variables=variables, edges=graph.edges, node_monitors="off")


@pytest.fixture(scope="session")
def mixed(create):
    """Declared states that look like other things, a binned column and an open category."""
    model = create(
        variables={"level": [1, 2], "flag": ["TRUE", "FALSE"]},
        columns={"size": [0, 10], "city": "category"},
        edges=[("flag", "level"), ("size", "level"), ("city", "level")],
        ignore=["id"],
        warmup=200,
    )
    random = np.random.default_rng(0)
    choices = {
        "level": [1, 2],
        "flag": [True, False],
        "size": [-3, 4, 20],
        "city": ["=1+1", "Oslo"],
    }
    model.observe({name: random.choice(own, 200).tolist() for name, own in choices.items()})
    return model
