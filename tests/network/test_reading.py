import itertools
import re

import numpy as np
import pyagrum
import pytest

from prequent.errors import InvalidInput, LimitExceeded
from prequent.network.files import read_network

from .support import LAWN, WET, assert_matches_agrum, edited, load


@pytest.mark.parametrize("file_format", LAWN)
@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_every_format_gives_the_same_network(file_format, start, newline):
    content = (start + LAWN[file_format].replace("\n", newline)).encode()
    network = read_network(content, file_format.upper())
    assert network.graph.parents == ((), (), (0, 1))
    for table, expected in zip(network.tables, ([[0.8, 0.2]], [[0.5, 0.3, 0.2]], WET), strict=True):
        np.testing.assert_allclose(table, expected)
    experience = {node: counts.tolist() for node, counts in network.experience.items()}
    assert experience == ({2: [1, 2, 3, 4, 0, 6.5]} if file_format in ("net", "dne") else {})


@pytest.mark.parametrize("file_format", ["bif", "bifxml", "net", "xdsl", "uai"])
def test_files_that_pyagrum_writes(tmp_path, file_format):
    pyagrum.initRandom(1)
    theirs = pyagrum.fastBN("a[2]->d[3]<-b[3];c[4]->d->e")
    path = tmp_path / f"theirs.{file_format}"
    pyagrum.saveBN(theirs, str(path))
    assert_matches_agrum(load(path), theirs)


@pytest.mark.parametrize(
    ("file_format", "old", "new", "line", "message"),
    [
        ("bif", "0.4, 0.6", "0.4, 0.9", 10, "'wet' given ('yes', 'off') sum to 1.3"),
        ("bif", "0.4, 0.6", "-0.4, 1.4", 10, "a negative number"),
        ("bif", "0.4, 0.6", "0.4, 1e999", 10, "not a finite number"),
        ("bif", "0.4, 0.6", "1", 10, "expected 2 probabilities for 'wet'"),
        ("bif", "(yes, off)", "(yes, of)", 10, "did you mean 'off'"),
        ("bif", "(yes, off)", "(no, low)", 10, "twice"),
        ("bif", "default 0.9, 0.1;", "", 7, "given ('no', 'off') are missing"),
        ("bif", "| rain,", "| rian,", 7, "did you mean 'rain'"),
        ("bif", "| rain,", "| sprinkler,", 7, "'sprinkler' appears 2 times"),
        ("bif", "0.8, 0.2;", "0.8, 0.2; table 1, 0;", 5, "given probabilities twice"),
        ("bif", "[ 3 ]", "[ 4 ]", 3, "announces 4 states"),
        ("bif", "off, low", "off, off", 3, "'off' appears 2 times"),
        ("bif", "variable wet", "variable rain", 4, "declared twice"),
        ("bif", "probability ( rain ) { table 0.8, 0.2; }", "", 2, "no probabilities for 'rain'"),
        ("bif", "discrete [ 2 ] { no, yes }", "continuous", 2, "'rain' is a continuous node"),
        ("bif", "0.75;\n}", "0.75;", 13, "ends too soon"),
        ("xmlbif", '"nature"', '"decision"', 4, "'rain' is a decision node"),
        ("xmlbif", '"nature"', '"utility"', 4, "'rain' is a utility node"),
        ("xmlbif", "</FOR>", "</FRO>", 8, "mismatched tag"),
        ("xmlbif", "0.8 0.2", "nan 0.2", 8, "'nan' is not a finite number"),
        ("xmlbif", "UTF-8", "klingon", 1, "encoding"),
        ("net", "node rain", "decision rain", 2, "'rain' is a decision node"),
        ("net", "node rain", "utility rain", 2, "'rain' is a utility node"),
        ("net", "node rain", "continuous node rain", 2, "'rain' is a continuous node"),
        ("net", "node rain", "instance rain : Sky (a = b)", 2, "'rain' is a class instance"),
        ("net", "data = (0.8 0.2)", "model_data = (if (a == b, 1, 0))", 5, "only the expression"),
        ("net", "(4 0 6.5)", "(4 0)", 10, "expected 6 experience counts"),
        ("net", '"high");', '"high")', 3, "not valid Hugin NET"),
        ("xdsl", "</nodes>", '<utility id="u"/></nodes>', 8, "'u' is a utility node"),
        ("xdsl", "</nodes>", '<equation id="e"/></nodes>', 8, "'e' is a continuous node"),
        ("xdsl", "</nodes>", "</nodes><dynamic/>", 8, "dynamic network"),
        ("dne", "NATURE", "DECISION", 4, "'rain' is a decision node"),
        ("dne", "NATURE", "UTILITY", 4, "'rain' is a utility node"),
        ("dne", "TRUE", "FALSE", 4, "'rain' is a continuous node"),
        ("dne", "probs = (0.8)", 'equation = "rain () = no"', 4, "only an equation"),
        ("dne", "node rain", "node rain (weather)", 4, "inherits"),
        ("dne", "parents = ()", "delays = ((1))", 4, "time delay"),
        ("uai", "BAYES", "MARKOV", 1, "only a BAYES network"),
        ("uai", "3 0 1 2", "3 0 1 3", 6, "from 0 to 2"),
        ("uai", "2 0.8 0.2", "2 0.8 0.2 7", 10, "follows the last table"),
        ("uai", "2 0.8 0.2", "2 0.8", 10, "ends too soon"),
    ],
)
def test_a_refusal_gives_the_line_and_the_cause(file_format, old, new, line, message):
    with pytest.raises(InvalidInput, match=f"^line {line} .*{re.escape(message)}"):
        edited(file_format, old, new)


def test_a_cycle_is_refused():
    with pytest.raises(InvalidInput, match="cycle"):
        edited("bif", "( rain )", "( rain | wet )")


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(InvalidInput, match="'xdsl'"):
        read_network(b"", "dot")


def test_rounded_rows_are_scaled():
    network = edited("bif", "0.5, 0.3, 0.2", "0.33, 0.33, 0.33")
    np.testing.assert_allclose(network.tables[1], 1 / 3)


def test_xml_follows_its_declared_encoding():
    for encoding in ("ISO-8859-2", "UTF-16"):
        text = LAWN["xdsl"].replace("UTF-8", encoding).replace("rain", "eső")
        assert read_network(text.encode(encoding), "xdsl").graph.names[0] == "eső"


@pytest.mark.parametrize("file_format", ["bif", "xmlbif", "net", "xdsl", "dne"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_network_that_windows_saved(file_format, encoding):
    content = LAWN[file_format].replace("low", "mäßig").encode(encoding)
    assert read_network(content, file_format).graph.variables[1].states == ("off", "mäßig", "high")


def test_damaged_utf8_matters_only_in_names():
    content = LAWN["net"].replace("low", "mäßig").encode()
    states = read_network(content.replace(b"green", b"gr\xfcn"), "net").graph.variables[1].states
    assert states[1] == "mäßig"
    for old, new in (
        (b"high", b"h\xf6ch"),
        (b"subtype = label;", b'prequent_names = "sprinkler:sprinkler,high:h\xf6ch";'),
    ):
        with pytest.raises(InvalidInput, match=r"line 3 .*not UTF-8"):
            read_network(content.replace(old, new), "net")


@pytest.mark.parametrize(("content", "suffix"), [*itertools.permutations(LAWN, 2)])
def test_the_content_overrules_the_suffix(content, suffix):
    np.testing.assert_allclose(read_network(LAWN[content].encode(), suffix).tables[2], WET)


@pytest.mark.parametrize(
    ("file_format", "old", "new"),
    [
        ("bif", "table 0.8, 0.2;", ""),
        ("bif", "table 0.8, 0.2;", "// 2 values\n property x;"),
        ("xmlbif", "<TABLE>0.8 0.2</TABLE>", ""),
        ("xmlbif", "0.8 0.2<", " <"),
    ],
)
def test_an_unfilled_table_is_uniform(file_format, old, new):
    assert edited(file_format, old, new).tables[0].tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("old", "new"), [("   # ", " # "), ("   # ", "\t#"), ("   # c", ""), ("   # ", "\n# ")]
)
def test_agrums_uai_is_not_misread_once_its_comments_are_changed(tmp_path, old, new):
    pyagrum.saveBN(pyagrum.fastBN("a->c<-b"), str(path := tmp_path / "theirs.uai"))
    with pytest.raises(InvalidInput, match=r"order of the rows of '1' is unclear"):
        read_network(path.read_text().replace(old, new).encode(), "uai")


@pytest.mark.parametrize(
    ("old", "new"), [("3 0 1 2", "3 0 1 2 # P(wet | rain, sprinkler)"), ("3\n", "3 # how many\n")]
)
def test_other_comments_leave_uai_in_its_own_order(old, new):
    np.testing.assert_allclose(edited("uai", old, new).tables[2], WET)


def with_xdsl_node(tag, body):
    states = '<state id="much"/><state id="some"/><state id="none"/>'
    node = f'<{tag} id="mud">{states}<parents>sprinkler rain</parents>{body}</{tag}>'
    return edited("xdsl", "</nodes>", f"{node}</nodes>").tables[-1]


def test_a_deterministic_node():
    body = "<resultingstates>none some none much some much</resultingstates>"
    expected = np.eye(3)[[2, 1, 2, 0, 1, 0]]
    np.testing.assert_array_equal(with_xdsl_node("deterministic", body), expected)


def test_noisy_max_equals_enumeration():
    rows = np.random.default_rng(0).dirichlet(np.ones(3), 6)
    rows[[2, 4]] = [0, 0, 1]
    parameters = f"<parameters>{' '.join(map(str, rows.ravel()))}</parameters>"
    expected = np.zeros((3, 2, 3))
    for (first, sprinkler), (second, rain) in itertools.product(
        enumerate([1, 2, 0]), enumerate([1, 0], start=3)
    ):
        for effects in itertools.product(range(3), repeat=3):
            expected[sprinkler, rain, min(effects)] += rows[[first, second, 5], effects].prod()
    table = with_xdsl_node("noisymax", f"<strengths>1 2 0 1 0</strengths>{parameters}")
    np.testing.assert_allclose(table, expected.reshape(6, 3), atol=1e-12)
    with pytest.raises(InvalidInput, match="each state of 'sprinkler' once"):
        with_xdsl_node("noisymax", f"<strengths>1 1 0 1 0</strengths>{parameters}")


def test_a_noisy_max_bif_table_keeps_its_rows_and_fills_the_rest():
    head = LAWN["bif"].partition("  (yes, high)")[0] + "property function max;"
    rows = "(no, off) .9 .1; (no, low) .8 .2; (no, high) .7 .3; (yes, off) .4 .6; }"
    table = read_network((head + rows).encode(), "bif").tables[2]
    np.testing.assert_allclose(table[:, 0], [0.9, 0.8, 0.7, 0.4, 0.4 * 0.8, 0.4 * 0.7])


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ("subtype = boolean;", ("false", "true")),
        ("subtype = number; state_values = (1 2.5);", ("1", "2.5")),
        ("subtype = interval; state_values = (0 5 infinity);", ("0 - 5", "5 - infinity")),
    ],
)
def test_hugin_states_without_labels(attributes, states):
    text = f'class c {{ inputs = (); node a {{ states = ("" ""); {attributes} }}'
    network = read_network(f"{text} potential (a) {{ experience = 0; }} }}".encode(), "net")
    assert network.graph.variables[0].states == states
    assert network.tables[0].tolist() == [[0.5, 0.5]]
    assert not network.experience


@pytest.mark.parametrize(
    ("fields", "states"),
    [
        ("states = (a, b); functable = (b, #0);", ("a", "b")),
        ("levels = (3, 7); functable = (7, 3);", ("3", "7")),
        ("numstates = 2; probs = (0, 1, 1, 0);", ("0", "1")),
        ("discrete = FALSE; levels = (0, 5, 9); functable = (5, 4.9);", ("0 to 5", "5 to 9")),
        ("discrete = FALSE; levels = (9, 5, 0); functable = (1, 5);", ("9 to 5", "5 to 0")),
    ],
)
def test_netica_functions_and_levels(fields, states):
    network = edited("dne", "node wet", f"node f {{ parents = (rain); {fields} }}; node wet")
    assert network.graph.variables[2].states == states
    assert network.tables[2].tolist() == [[0, 1], [1, 0]]


def test_a_huge_table_is_refused_before_it_is_allocated():
    names = [f"v{number}" for number in range(30)]
    text = "".join(f"variable {name} {{ type discrete [3] {{a b c}}; }}" for name in names)
    text += "".join(f"probability ({name}) {{ default 1 0 0; }}" for name in names[1:])
    text += f"probability ({' '.join(names)}) {{ default 1 0 0; }}"
    with pytest.raises(LimitExceeded, match="'v0' is too large"):
        read_network(text.encode(), "bif")
    with pytest.raises(LimitExceeded):
        edited("uai", "2 3 2", "2 3 999999999999")
    with pytest.raises(LimitExceeded):
        edited("dne", "states = (no, yes)", "numstates = 999999999999")
