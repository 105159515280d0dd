"""Files as other tools saved them."""

import numpy as np
import pyagrum
import pytest
from pgmpy.readwrite import XMLBIFReader

from prequent.errors import InvalidInput
from prequent.network.files import read_network

from .support import assert_matches_agrum, load

REFUSED = {
    "nba_deterministic_genie.xdsl": "line 4 .*'Player' is a decision node",
    "carpo_properties.bif": "line 495 .*no probabilities for 'N117'",
}
JAVABAYES = ("Cancer", "Dyspnea", "VisitAsia")
# Lung cancer, dyspnoea and the visit to Asia.
ASIA = {
    "asia_agrum.uai": ("3", "6", "0"),
    "asia_merlin.uai": ("2", "7", "3"),
    "asia_agrum_default.bif": ("lung_cancer", "dyspnoea", "visit_to_Asia"),
    "asia_genie.xdsl": ("lung", "dysp", "asia"),
    "asia_hugin.net": ("L", "D", "A"),
    "asia_javabayes.bif": JAVABAYES,
    "asia_javabayes.xmlbif": JAVABAYES,
    "asia_javabayes_old.xmlbif": JAVABAYES,
    "asia_netica.dne": JAVABAYES,
}


def test_every_file_loads_or_is_refused_for_its_reason(data):
    for path in [*(data / "formats").iterdir(), *(data / "networks").iterdir()]:
        if path.name in REFUSED:
            with pytest.raises(InvalidInput, match=REFUSED[path.name]):
                load(path)
            continue
        network = load(path)
        for node, table in enumerate(network.tables):
            assert table.shape == (network.graph.configurations(node), network.graph.sizes[node])
            np.testing.assert_allclose(table.sum(axis=1), 1, rtol=0, atol=1e-12)


def joint_of(network, names):
    graph, operands = network.graph, []
    for node, table in enumerate(network.tables):
        operands += [table.reshape(graph.shape(node)), [*graph.parents[node], node]]
    joint = np.einsum(*operands, [graph.node(name) for name in names])
    states = [graph.variables[graph.node(name)].states for name in names]
    return joint[np.ix_(*([1, 0] if each[0] == "no" else [0, 1] for each in states))]


@pytest.mark.parametrize("name", ASIA)
def test_the_asia_copies_agree_given_evidence(data, name):
    engine = pyagrum.LazyPropagation(pyagrum.loadBN(str(data / "networks" / "asia.bif")))
    engine.setEvidence({"dysp": "yes", "asia": "yes"})
    cancer = joint_of(load(data / "formats" / name), ASIA[name])[:, 0, 0]
    np.testing.assert_allclose(cancer / cancer.sum(), engine.posterior("lung").toarray(), atol=1e-6)


@pytest.mark.parametrize(
    "name",
    [
        *("networks/alarm.bif", "networks/water.bif", "networks/hailfinder.bif"),
        *("formats/alarm_bnlearn.net", "formats/experience_hugin.net"),
    ],
)
def test_tables_equal_pyagrums(data, name):
    assert_matches_agrum(load(data / name), pyagrum.loadBN(str(data / name)))


@pytest.mark.parametrize("name", ["vote_weka.xmlbif", "alarm_javabayes.xmlbif"])
def test_xmlbif_tables_equal_pgmpys(data, name):
    path = data / "formats" / name
    network, theirs = load(path), XMLBIFReader(str(path)).get_model()
    for node, table in zip(network.graph.names, network.tables, strict=True):
        np.testing.assert_allclose(table, theirs.get_cpds(node).get_values().T, atol=1e-6)


def test_the_netica_and_javabayes_alarms_agree(data):
    netica = load(data / "formats" / "alarm_netica.dne")
    javabayes = load(data / "formats" / "alarm_javabayes.xmlbif")
    for name, table in zip(netica.graph.names, netica.tables, strict=True):
        np.testing.assert_allclose(table, javabayes.tables[javabayes.graph.node(name)], atol=1e-6)


def test_noisy_or_equals_genies_own_expansion(data):
    noisy = load(data / "formats" / "cancer_noisyor_genie.xdsl")
    full = load(data / "formats" / "cancer_noisyor_as_cpt_genie.xdsl")
    np.testing.assert_allclose(noisy.tables[-1], full.tables[-1], atol=1e-12)


def test_experience_counts(data):
    hugin = load(data / "formats" / "experience_hugin.net")
    assert hugin.experience[hugin.graph.node("Contexte_3")].tolist() == [4251, 4235, 4183]
    netica = load(data / "formats" / "miniaced_netica.dne")
    assert netica.experience[netica.graph.node("CommonRatio")].tolist() == [1, 1, 1]
    assert netica.graph.node("ExtendGeometric") not in netica.experience


def test_carpo_loads_once_its_lost_table_is_supplied(data):
    content = (data / "formats" / "carpo_properties.bif").read_bytes()
    network = read_network(content + b"probability (N117) { table 0.5 0.5; }", "bif")
    expected = [[0.25, 0.75], [0.5, 0.5], [0.5, 0.5], [0.25, 0.75]]
    np.testing.assert_allclose(network.tables[network.graph.node("N5")], expected)
