from dataclasses import replace

import numpy as np
import pyagrum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy import readwrite

from prequent.errors import InvalidInput
from prequent.network.files import read_network, write_network

from .support import (
    ODD_NAMES,
    WRITTEN,
    assert_identical,
    assert_matches_agrum,
    load,
    odd_network,
    random_network,
)

PGMPY = {
    "bif": readwrite.BIFReader,
    "xmlbif": readwrite.XMLBIFReader,
    "net": readwrite.NETReader,
    "xdsl": readwrite.XDSLReader,
}
NAMES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1, max_size=6)
THREE_NAMES = st.lists(NAMES | st.sampled_from(ODD_NAMES), min_size=3, max_size=3, unique=True)


def ordinary_network():
    states_of = {"wet": ["no", "yes"], "Rain_2": ["a", "b", "c"], "hose": ["w", "x", "y", "z"]}
    network = random_network(states_of, [("hose", "wet"), ("Rain_2", "wet"), ("Rain_2", "hose")])
    return replace(network, experience={0: np.arange(12) / 7, 1: np.array([1e20])})


def reloaded(network, file_format):
    return read_network(write_network(network, file_format), file_format)


def without_notes(network, file_format):
    """The graph under the identifiers that other tools see."""
    content = write_network(network, file_format).replace(b"prequent_names", b"ignored")
    return read_network(content, file_format).graph


@pytest.mark.parametrize("file_format", WRITTEN)
def test_odd_names_and_every_bit_load_back(file_format):
    assert_identical(reloaded(odd_network(), file_format), odd_network())
    for states in (ODD_NAMES, ["only"]):
        network = random_network({"a": states, "b": "xy"}, [("a", "b")])
        assert_identical(reloaded(network, file_format), network)


@settings(max_examples=60)
@given(THREE_NAMES, THREE_NAMES)
def test_any_names_load_back(names, states):
    network = random_network(dict.fromkeys(names, states), [(names[2], names[0])])
    for file_format in WRITTEN:
        assert_identical(reloaded(network, file_format), network)


@pytest.mark.parametrize("file_format", WRITTEN)
def test_a_public_network_loads_back(data, file_format):
    network = load(data / "networks" / "hailfinder.bif")
    assert_identical(reloaded(network, file_format), network)


def test_net_keeps_experience():
    network = ordinary_network()
    np.testing.assert_equal(reloaded(network, "net").experience, network.experience)


@pytest.mark.parametrize("file_format", WRITTEN)
def test_ordinary_names_are_written_as_they_are(file_format):
    assert without_notes(ordinary_network(), file_format) == ordinary_network().graph


def test_a_state_renamed_in_another_tool_keeps_its_new_name():
    content = write_network(random_network({"hőség": ["a b", "c d"]}, []), "xdsl")
    (variable,) = read_network(content.replace(b'"a_b"', b'"mild"'), "xdsl").graph.variables
    assert (variable.name, variable.states) == ("hőség", ("mild", "c d"))


@pytest.mark.parametrize("make", [ordinary_network, odd_network])
@pytest.mark.parametrize("file_format", WRITTEN)
def test_pgmpy_reads_what_we_write(file_format, make):
    network = make()
    theirs = PGMPY[file_format](string=write_network(network, file_format).decode()).get_model()
    graph = without_notes(network, file_format)
    assert set(theirs.nodes) == set(graph.names)
    for node, variable in enumerate(graph.variables):
        cpd = theirs.get_cpds(variable.name)
        assert cpd.variables[1:] == [graph.names[parent] for parent in graph.parents[node]]
        assert tuple(cpd.state_names[variable.name]) == variable.states
        np.testing.assert_array_equal(cpd.get_values().T, network.tables[node])


@pytest.mark.parametrize("make", [ordinary_network, odd_network])
@pytest.mark.parametrize("file_format", ["bif", "bifxml", "net"])
def test_pyagrum_reads_what_we_write(tmp_path, file_format, make):
    network, path = make(), tmp_path / f"ours.{file_format}"
    path.write_bytes(write_network(network, file_format))
    theirs, graph = pyagrum.loadBN(str(path)), without_notes(network, file_format)
    assert_matches_agrum(network, theirs, graph.names)
    for variable in graph.variables:
        assert theirs.variable(variable.name).labels() == variable.states


@pytest.mark.parametrize("make", [ordinary_network, odd_network])
def test_pyagrum_reads_our_xdsl_as_it_reads_genies(tmp_path, make):
    """It lets the first parent vary fastest, and so also misreads the files that GeNIe saves."""
    network, path = make(), tmp_path / "ours.xdsl"
    path.write_bytes(write_network(network, "xdsl"))
    theirs = pyagrum.loadBN(str(path))
    graph, identifiers = network.graph, without_notes(network, "xdsl").names
    names = [
        name if name in theirs.names() else identifier
        for name, identifier in zip(graph.names, identifiers, strict=True)
    ]
    for node, table in enumerate(network.tables):
        cpt = theirs.cpt(names[node])
        assert list(cpt.names) == [names[member] for member in (node, *graph.parents[node])]
        np.testing.assert_allclose(cpt.toarray().ravel(), table.ravel())


def test_dot_keeps_text_as_text():
    names = ['a" -> "b', "\\N\\", "<b>&lt;\nő"]
    network = random_network(dict.fromkeys(names, "xy"), [(names[2], names[0])])
    assert write_network(network, "DOT").decode().splitlines() == [
        "digraph prequent {",
        r'  n0 [label="a\" -> \"b"];',
        r'  n1 [label="\\N\\"];',
        r'  n2 [label="<b>&amp;lt;\nő"];',
        "  n2 -> n0;",
        "}",
    ]


def test_a_format_that_is_only_read_is_refused():
    with pytest.raises(InvalidInput, match="'dot' to be written"):
        write_network(ordinary_network(), "dne")
