import gzip

import numpy as np

from prequent.network.files import read_network
from prequent.network.graph import Graph, Variable
from prequent.network.priors import Network

WRITTEN = ("bif", "xmlbif", "net", "xdsl")

ODD_NAMES = (
    *("(0, 10]", "(0, 10)", "hőség", "hoseg", "雨", "🌧", 'say "hi"', "it's", "back\\slash\\"),
    *("<&>", "&amp;", "]]>", "two words", "two  words", " padded ", " ", "tab\t", "line\nbreak"),
    *("cr\r", "\x01", "a,b", "a:b", "a;b", "a=b", "{}", "a|b", "50%", "%41", "// c", "/* c", "#"),
    *("table", "default", "variable", "property", "type", "node", "data", "net", "potential"),
    *("defaulted", "table1", "leaf_node", "leaf node x", "data = 1", "\\N", "n0", "s1"),
    *("0", "007", "-1", "1", "1.5", "1e5", "2a", "<5", ">=5", "Case", "case", "é" * 256),
)

# One small network in every format: rain and sprinkler are the parents of wet.
WET = [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.4, 0.6], [0.25, 0.75], [0.0, 1.0]]
LAWN = {
    "bif": """network lawn { property author me; }
variable rain { type discrete [ 2 ] { no, yes }; }
variable sprinkler { type discrete [ 3 ] { off, low, high }; }
variable wet { type discrete [ 2 ] { no, yes }; } /* the grass */
probability ( rain ) { table 0.8, 0.2; }
probability ( sprinkler ) { table 0.5, 0.3, 0.2; }
probability ( wet | rain, sprinkler ) {
  (yes, high) 0, 1;
  (no, low) 0.8, 0.2; // in no order
  (yes, off) 0.4, 0.6;
  default 0.9, 0.1;
  (no, high) 0.7, 0.3;
  (yes, low) 0.25, 0.75;
}
""",
    "xmlbif": """<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>lawn</NAME>
<VARIABLE TYPE="nature"><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME>sprinkler</NAME>
  <OUTCOME>off</OUTCOME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<VARIABLE><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
<PROBABILITY><FOR>sprinkler</FOR><DEFAULT><TABLE>0.5 0.3 0.2</TABLE></DEFAULT></PROBABILITY>
<DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><GIVEN>sprinkler</GIVEN>
  <TABLE>0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1</TABLE></DEFINITION>
</NETWORK></BIF>
""",
    "net": """net { HR_Desc = "a \\"lawn\\"; 100% {green}"; }
node rain { states = ("no" "yes"); }
discrete node sprinkler { states = ("off" "low" "high"); subtype = label; }
node wet { states = ("no" "yes"); position = (1 -2); }
potential (rain) { data = (0.8 0.2); }
potential (sprinkler |) { data = (0.5 0.3 0.2); }
potential (wet | rain sprinkler) {
  data = (((0.9 0.1) (0.8 0.2) (0.7 0.3)) % rain=no;
          ((0.4 0.6) (0.25 0.75) (0 1)));
  experience = ((1 2 3) (4 0 6.5));
}
""",
    "xdsl": """<?xml version="1.0" encoding="UTF-8"?>
<smile version="1.0" id="lawn"><nodes>
<cpt id="rain"><state id="no"/><state id="yes"/><probabilities>0.8 0.2</probabilities></cpt>
<cpt id="sprinkler"><state id="off"/><state id="low"/><state id="high"/>
  <probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="wet"><state id="no"/><state id="yes"/><parents>rain sprinkler</parents>
  <probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1</probabilities></cpt>
</nodes><extensions><genie version="1.0" app="GeNIe" name="lawn">
<submodel id="outer"><submodel id="inner"><node id="wet"><name>Wet</name></node></submodel>
</submodel></genie></extensions></smile>
""",
    "dne": """// ~->[DNET-1]->~
bnet lawn { comment = "a \\"lawn\\"; \\
  {green}"; visual V1 { nodefont = font {shape= "Arial"; size= 9;}; };
node rain { kind = NATURE; discrete = TRUE; states = (no, yes); parents = (); probs = (0.8); };
node sprinkler { states = (off, low, high); probs = (0.5, 0.3, 0.2); };
node title { kind = CONSTANT; discrete = FALSE; };
node wet { states = (no, yes); parents = (rain, sprinkler);
  probs = (((0.9, 0.1), (0.8, 0.2), (0.7, 0.3)), // no;
           ((0.4, 0.6), (0.25, 0.75), (0, 1)));
  numcases = ((1, 2, 3), (4, @undef, 6.5)); };
};
""",
    "uai": """BAYES
3
2 3 2
3
1 1
3 0 1 2
1 0
3 0.5 0.3 0.2
12 0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1
2 0.8 0.2
""",
}


def load(path):
    if path.suffix == ".gz":
        return read_network(gzip.decompress(path.read_bytes()), "bif")
    return read_network(path.read_bytes(), path.suffix[1:])


def edited(file_format, old, new):
    assert old in LAWN[file_format]
    return read_network(LAWN[file_format].replace(old, new, 1).encode(), file_format)


def random_network(states_of, edges, seed=0):
    variables = [Variable(name, tuple(states)) for name, states in states_of.items()]
    graph, generator = Graph.from_edges(variables, edges), np.random.default_rng(seed)
    tables = (
        generator.dirichlet(np.full(size, 0.2), graph.configurations(node))
        for node, size in enumerate(graph.sizes)
    )
    return Network(graph, tuple(tables))


def odd_network():
    """Every odd name as a node and as a state, with children listed before their parents."""
    count = len(ODD_NAMES)
    states_of = {
        name: [ODD_NAMES[(at + step) % count] for step in range(2 + at % 2)]
        for at, name in enumerate(ODD_NAMES)
    }
    edges = [(ODD_NAMES[at + step], ODD_NAMES[at]) for at in range(count - 2) for step in (2, 1)]
    return random_network(states_of, edges)


def assert_identical(found, expected):
    assert found.graph == expected.graph
    for ours, theirs in zip(found.tables, expected.tables, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def assert_matches_agrum(network, theirs, names=None):
    """pyAgrum reads some formats in single precision."""
    graph = network.graph
    names = names or graph.names
    assert theirs.size() == len(names)
    for node, table in enumerate(network.tables):
        family = [names[member] for member in (*graph.parents[node], node)]
        cells = theirs.cpt(names[node]).reorganize(family[::-1]).toarray()
        np.testing.assert_allclose(cells.reshape(table.shape), table, atol=2e-6)
