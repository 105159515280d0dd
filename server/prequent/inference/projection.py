"""What one network says about the families of another graph."""

import numpy as np

from prequent.errors import LimitExceeded
from prequent.inference import queries
from prequent.network.compiled import Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network


def family_joint(network: Network | None, members: dict[str, int]) -> Floats:
    """The joint of the nodes with these names and sizes, as configurations by the last's states.

    A node that the network lacks is uniform, and independent of the others.
    """
    shape, known = np.array(list(members.values())), network.graph.names if network else ()
    is_known, joint = np.array([name in known for name in members]), np.ones(1)
    if network and is_known.any():
        nodes = [known.index(name) for name in members if name in known]
        joint = queries.query(network, nodes, joint=True).probabilities[0]
    joint = joint.reshape(np.where(is_known, shape, 1)) / shape[~is_known].prod()
    return np.broadcast_to(joint, shape).reshape(-1, shape[-1])


def projected(network: Network, graph: Graph) -> Network:
    """The tables that come closest to the network under the other graph."""

    def table(node: int) -> Floats:
        old, name = network.graph, graph.names[node]
        members = {graph.names[n]: graph.sizes[n] for n in (*graph.parents[node], node)}
        if name in old.names and [*(old.names[n] for n in old.parents[old.node(name)]), name] == [
            *members
        ]:
            return network.tables[old.node(name)]
        try:
            joint = family_joint(network, members)
        except LimitExceeded:
            joint = family_joint(None, members)
        joint = np.where(joint.any(axis=1, keepdims=True), joint, joint.sum(axis=0))
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    return Network(graph, tuple(map(table, range(len(graph.names)))))
