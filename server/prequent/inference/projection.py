"""What one network says about the families of another graph."""

import numpy as np

from prequent.errors import LimitExceeded
from prequent.inference import batch, queries
from prequent.network.cells import BLANK
from prequent.network.compiled import Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network

_WORTH_A_BATCH = 4


def family_joint(network: Network | None, members: dict[str, int]) -> Floats:
    """The joint of the nodes with these names and sizes, as configurations by the last's states.

    A node that the network lacks is uniform, and independent of the others.
    """
    shape, known = np.array(list(members.values())), network.graph.positions if network else {}
    is_known, joint = np.array([name in known for name in members]), np.ones(1)
    if network and is_known.any():
        nodes = [known[name] for name in members if name in known]
        joint = queries.query(network, nodes, joint=True).probabilities[0]
    joint = joint.reshape(np.where(is_known, shape, 1)) / shape[~is_known].prod()
    return np.broadcast_to(joint, shape).reshape(-1, shape[-1])


def family_joints(
    network: Network | None, shared: dict[str, int], added: dict[str, int]
) -> list[Floats]:
    """The same for each family with one added node, before the last of the shared ones."""
    *parents, child = shared.items()
    known = network.graph.positions if network else {}
    if not network or len(added) < _WORTH_A_BATCH or not {*shared, *added} <= known.keys():
        return [family_joint(network, dict([*parents, extra, child])) for extra in added.items()]
    # One pass for each cell of the shared nodes gives every other node's distribution there.
    joint = family_joint(network, shared)
    cells = np.flatnonzero(joint)
    codes = np.full((len(known), len(cells)), BLANK, np.int16)
    codes[[known[name] for name in shared]] = np.unravel_index(cells, list(shared.values()))
    given, joints = batch.posteriors(network, codes), []
    for name, size in added.items():
        extended = np.zeros((joint.size, size))
        extended[cells] = joint.ravel()[cells, None] * given[known[name]]
        joints.append(extended.reshape(*joint.shape, size).transpose(0, 2, 1).reshape(-1, child[1]))
    return joints


def projected(network: Network, graph: Graph) -> Network:
    """The tables that come closest to the network under the other graph."""

    def table(node: int) -> Floats:
        members, old = _members(graph, node), network.graph.positions.get(graph.names[node])
        if old is not None and [*_members(network.graph, old)] == [*members]:
            return network.tables[old]
        try:
            joint = family_joint(network, members)
        except LimitExceeded:
            joint = family_joint(None, members)
        joint = np.where(joint.any(axis=1, keepdims=True), joint, joint.sum(axis=0))
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    return Network(graph, tuple(map(table, range(len(graph.names)))))


def _members(graph: Graph, node: int) -> dict[str, int]:
    return {graph.names[member]: graph.sizes[member] for member in (*graph.parents[node], node)}
