import random
import re

import numpy as np
import pytest

from prequent.errors import InvalidInput, LimitExceeded
from prequent.network.files import read_network

from .support import LAWN, edited

pytestmark = pytest.mark.filterwarnings("error")

WITHOUT_A_LINE = ("declares no variables", "must hold one bnet", "form a cycle")
SPLINTERS = [
    *(bytes([byte]) for byte in b'(){}[]<>"\\;,|=%#&/\n\0\xff'),
    *(b"", b"-1", b"0", b"1e308", b"1e999", b"nan", b"9" * 5000, b"/*", b"@undef", "²".encode()),
]
SEEDS = [
    *LAWN.items(),
    ("bif", LAWN["bif"].replace("default", "property function max; (no, off)")),
    (
        "xdsl",
        LAWN["xdsl"].replace(
            "</nodes>",
            '<noisymax id="m"><state id="a"/><state id="b"/><parents>rain</parents>'
            "<strengths>1 0</strengths><parameters>.3 .7 0 1 .1 .9</parameters></noisymax>"
            '<deterministic id="d"><state id="a"/><property id="prequent_names">d:%41,a:b'
            "</property><resultingstates>a</resultingstates></deterministic></nodes>",
        ),
    ),
    (
        "dne",
        "bnet b { node a { numstates = 2; }; node f { parents = (a); discrete = FALSE;\n"
        "levels = (0, 5, INFINITY); functable = (7, #0); numcases = 2; }; };",
    ),
]


def damage(content, generator):
    pieces = re.findall(rb"[\w.]+|\s+|.", content)
    for _ in range(generator.randint(1, 2)):
        start = generator.randrange(len(pieces) + 1)
        end = start + generator.choice([0, 1, 1, 1, 1, 2, 8, 30, len(pieces)])
        pieces[start:end] = [generator.choice(generator.choice([SPLINTERS, pieces]))]
    return b"".join(pieces)


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_a_damaged_file_loads_or_is_refused_with_its_line(seed):
    (file_format, text), generator = SEEDS[seed], random.Random(seed)
    read_network(text.encode(), file_format)
    for _ in range(600):
        content = damage(text.encode(), generator)
        try:
            network = read_network(content, file_format)
        except InvalidInput as refusal:
            message = str(refusal)
            assert len(message.encode()) < 1000
            if line := re.match(r"line (\d+) of", message):
                assert 1 <= int(line[1]) <= content.count(b"\n") + 1
            else:
                assert any(reason in message for reason in WITHOUT_A_LINE), message
        else:
            for table in network.tables:
                assert (table >= 0).all() and np.allclose(table.sum(axis=1), 1)


@pytest.mark.parametrize("file_format", LAWN)
@pytest.mark.parametrize("unit", ["", "(", "/*", '"\\', "<a>", "a {", "a = (", "property "])
def test_long_runs_and_deep_nesting_are_refused(file_format, unit):
    with pytest.raises(InvalidInput):
        read_network(unit.encode() * 20_000, file_format)


def test_deep_nesting_that_is_valid_loads():
    edited("net", "(0.8 0.2)", "(" * 20_000 + "0.8 0.2" + ")" * 20_000)
    edited("dne", "node rain", "a {" * 5_000 + "};" * 5_000 + "node rain")


def with_doctype(doctype, name):
    text = re.sub("<!DOCTYPE.*", doctype, LAWN["xmlbif"]).replace("lawn", name)
    return read_network(text.encode(), "xml")


def test_entities_are_neither_fetched_nor_expanded(tmp_path):
    outside = tmp_path / "outside.dtd"
    outside.write_text('<!ENTITY name "lawn">')
    for doctype in (
        f'<!DOCTYPE BIF [<!ENTITY name SYSTEM "{outside.as_uri()}">]>',
        f'<!DOCTYPE BIF [<!ENTITY % more SYSTEM "{outside.as_uri()}"> %more;]>',
        f'<!DOCTYPE BIF SYSTEM "{outside.as_uri()}">',
        '<!DOCTYPE BIF [<!ENTITY a "aaaa"><!ENTITY name "&a;&a;&a;&a;">]>',
    ):
        with pytest.raises(InvalidInput, match=r"entity .* is not allowed"):
            with_doctype(doctype, "&name;")


def test_a_dtd_cannot_declare_attributes_without_bound():
    attributes = " ".join(f'a{number} CDATA "x"' for number in range(1000))
    with pytest.raises(LimitExceeded):
        with_doctype(f"<!DOCTYPE BIF [<!ATTLIST NAME {attributes}>]>", "lawn")
