import itertools
import math

import numpy as np
import pandas as pd
import pyagrum
import pytest

from bench.support import draw_codes, load_network, to_frame
from prequent_client import InvalidArgumentError

BINARY = ["no", "yes"]


def test_only_the_child_of_a_symmetric_pair_has_probability_half(create, tmp_path):
    (tmp_path / "pair.bif").write_text(
        "variable Z { type discrete [2] { 0, 1 }; } variable X { type discrete [2] { 0, 1 }; }"
        "probability (Z) { table 0.5, 0.5; } probability (X | Z) { (0) 0.9, 0.1; (1) 0.1, 0.9; }"
    )
    scores = create(network=tmp_path / "pair.bif").observe([{"X": 1}, {}]).log_score
    assert scores == pytest.approx([math.log(2), 0])


@pytest.mark.parametrize(
    ("name", "blank"),
    [
        ("alarm", 0.1),
        ("alarm", 0.7),
        ("hepar2", 0.4),
        ("insurance", 0.5),
        ("andes", 0.3),
        ("pigs", 0.3),
    ],
)
def test_scores_with_blanks_match_pyagrum(create, data, name, blank):
    network, random = load_network(name), np.random.default_rng(0)
    codes = draw_codes(network, 6, random)
    codes[random.random(codes.shape) < blank] = -1
    frame = to_frame(network, codes)
    peer = pyagrum.loadBN(str(data / f"networks/{name}.bif"))
    expected = []
    for _, row in frame.iterrows():
        engine = pyagrum.LazyPropagation(peer)
        engine.setEvidence({n: peer.variable(n).index(v) for n, v in row.dropna().items()})
        expected.append(-math.log(engine.evidenceProbability()))
    model = create(network=data / f"networks/{name}.bif", forgetting="frozen", node_monitors="off")
    for result in (model.score(frame), model.observe(frame)):
        assert result.log_score == pytest.approx(expected, rel=1e-6)
        assert not result.approximate.any()


def test_a_hidden_class_over_a_thousand_columns_does_not_underflow(create):
    names = [f"c{number}" for number in range(1000)]
    variables = {"class": BINARY} | {name: range(8) for name in names}
    model = create(variables=variables, edges=[("class", name) for name in names])
    assert model.observe([dict.fromkeys(names, 3)]).log_score == pytest.approx([1000 * math.log(8)])


def test_a_row_too_costly_to_sum_out_is_approximated_and_marked(create, tmp_path):
    # Every pair of causes shares an effect. Each effect follows only its first cause, so the exact
    # answer is a product, though the graph does not show it.
    causes, pairs = range(30), list(itertools.combinations(range(30), 2))
    names = [f"c{cause}" for cause in causes] + [f"e{a}_{b}" for a, b in pairs]
    lines = [f"variable {name} {{ type discrete [2] {{ no, yes }}; }}" for name in names]
    lines += [f"probability (c{cause}) {{ table 0.3, 0.7; }}" for cause in causes]
    rows = "(no, no) .6, .4; (no, yes) .6, .4; (yes, no) .45, .55; (yes, yes) .45, .55;"
    lines += [f"probability (e{a}_{b} | c{a}, c{b}) {{ {rows} }}" for a, b in pairs]
    (tmp_path / "dense.bif").write_text("\n".join(lines))
    model = create(network=tmp_path / "dense.bif", node_monitors="all")
    effects = dict.fromkeys(names[30:], "no")
    result = model.observe([effects, dict.fromkeys(names, "no")])

    exact = -sum(math.log(0.3 * 0.6**n + 0.7 * 0.45**n) for n in range(30))
    assert result.approximate.tolist() == [True, False]
    assert result.log_score[0] == pytest.approx(exact, rel=1e-6)
    assert model.table("c0").counts.sum() == pytest.approx(2)
    monitors = model.monitors()
    assert monitors.marginal == {}
    assert "too dense" in monitors.marginal_unavailable
    assert monitors.conditional["e0_1"].rows == 2


@pytest.mark.parametrize("forgetting", ["auto", "never"])
@pytest.mark.parametrize("states", [2, 3])
def test_a_hidden_variable_is_learned_online(create, forgetting, states):
    random = np.random.default_rng(states)
    truth = random.integers(states, size=20_000)
    noisy = {
        n: np.where(random.random(20_000) < 0.7, truth, random.integers(states, size=20_000))
        for n in "abcde"
    }
    model = create(
        variables=dict.fromkeys(["hidden", *noisy], range(states)),
        edges=[("hidden", name) for name in noisy],
        forgetting=forgetting,
    )
    result = model.observe(noisy)
    likelihoods = [
        np.prod([0.7 * (own == h) + 0.3 / states for own in noisy.values()], 0)
        for h in range(states)
    ]
    best = -np.log(np.mean(likelihoods, 0))
    assert result.log_score[10_000:].mean() == pytest.approx(best[10_000:].mean(), rel=0.01)
    assert result.alerts == []


def test_a_set_cell_is_neither_scored_nor_learned_but_conditions_its_child(create):
    model = create(
        variables={"rain": BINARY, "wet": BINARY}, edges=[("rain", "wet")], forgetting="never"
    )
    scores = model.observe(pd.DataFrame({"rain": ["yes"] * 100, "wet": "yes"}), do="rain").log_score
    assert scores[:2] == pytest.approx([math.log(2), -math.log(0.75)])
    assert model.table("rain").counts.tolist() == [[0, 0]]
    assert model.table("wet").counts.tolist() == [[0, 0], [0, 100]]


def test_interventions_in_a_warmup_and_over_many_chunks(create):
    rows = 70_000
    frame = pd.DataFrame(
        {"drug": np.resize(["a", "b", "b"], rows), "cured": np.resize(BINARY, rows)}
    )
    model = create(edges=[("drug", "cured")], forgetting="never")
    model.observe(frame, do={"drug": frame.drug == "a"})
    assert model.table("drug").counts.tolist() == [[0, (frame.drug == "b").sum(), 0]]
    assert model.table("cured").counts.sum() == rows


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ("rian", "no column 'rian'; did you mean 'rain'"),
        ("wet", "row 1: column 'wet' is marked as set, but is blank"),
        ([None], "one entry for each of the 2 rows"),
        ({"rain": [True]}, "one entry for each of the 2 rows"),
    ],
)
def test_bad_interventions_are_refused(create, do, message):
    model = create(variables={"rain": BINARY, "wet": BINARY}, edges=[])
    with pytest.raises(InvalidArgumentError, match=message):
        model.observe([{"rain": "no", "wet": "no"}, {"rain": "no"}], do=do)
    assert model.monitors().rows == 0
