"""What should not matter to the one-class SVM, and sets of rows."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.svm import OneClassSVM

from prequent.cli.app import run
from prequent.plugin import check_detector
from prequent_builtin.detectors.sets import Fits, _Sets, log_overlaps
from prequent_client import InvalidArgumentError
from prequent_client.rows import chunks
from tests.service.detect.support import DETECTORS, fed, fitted, observations, orders

GAMMA, BETA, SLACK = 0.4, 0.3, 0.5


def mixed(rows, seed):
    """Three categories and four numbers. The first three numbers have other means."""
    random = np.random.default_rng(seed)
    return random.normal([0, 2, 4, 0], 1, (rows, 4)), random.choice(3, (rows, 3), p=[0.6, 0.3, 0.1])


def scaled(usual, numbers, pooled):
    quartiles = np.quantile(usual, [0.25, 0.75], axis=0)
    quartiles[:, :pooled] = np.quantile(usual[:, :pooled], [0.25, 0.75])[:, None]
    units = np.diff(quartiles, axis=0)[0] / 1.349
    return numbers / units, units


def test_jitter_takes_the_nearest_copy_that_brute_force_finds():
    (numbers, codes), (new_numbers, new_codes) = mixed(60, 0), mixed(20, 1)
    tolerance = dict.fromkeys(["c03", "c04", "c05"], SLACK) | {"c06": 1.0}
    own, units = scaled(numbers, numbers, 3)
    likeness = (1 - np.exp(-3 * BETA)) / (1 + 2 * np.exp(-3 * BETA))

    def kernel(these, their_codes):
        found = []
        for a, b in itertools.product(itertools.permutations(range(3)), repeat=2):
            gaps = np.abs(these[:, None] / units - own[:, [*a, 3]])
            gaps = (gaps - list(tolerance.values()) / units).clip(0)
            differing = (their_codes[:, None] != codes[:, b]).sum(axis=2)
            found.append(np.exp(-GAMMA * np.square(gaps).sum(axis=2)) * likeness**differing)
        return np.max(found, axis=0)

    peer = OneClassSVM(kernel="precomputed").fit(kernel(numbers, codes))
    groups = [["c00", "c01", "c02"], ["c05", "c03", "c04"]]
    options = {"gamma": GAMMA, "beta": BETA, "interchangeable": groups, "tolerance": tolerance}
    detector = fitted("one_class_svm", observations(numbers, codes), **options)
    assert detector.score(observations(new_numbers, new_codes)) == pytest.approx(
        -peer.decision_function(kernel(new_numbers, new_codes)), abs=5e-3
    )


@pytest.mark.parametrize("slack", [None, SLACK])
def test_virtual_support_vectors_give_scikit_learns_fit_to_copies_of_every_row(slack):
    numbers, new = mixed(80, 0)[0], mixed(20, 1)[0]
    own, units = scaled(numbers, numbers, 2)
    copies = [
        own[:, order] + [0, 0, 0, shift / units[3]]
        for order in ([0, 1, 2, 3], [1, 0, 2, 3])
        for shift in ((-slack, 0, slack) if slack else [0])
    ]
    expected = -OneClassSVM(gamma=GAMMA).fit(np.vstack(copies)).decision_function(new / units)
    options = {"interchangeable": ["c00", "c01"], "tolerance": {"c03": slack} if slack else {}}
    usual = observations(numbers)
    detector = fitted("one_class_svm", usual, invariance="virtual", gamma=GAMMA, **options)
    # A shifted copy of an inner row may be a support vector, which the SVM then never sees.
    assert detector.score(observations(new)) == pytest.approx(
        expected / len(copies), abs=0.25 if slack else 5e-3
    )


@pytest.mark.parametrize("invariance", ["jitter", "virtual"])
def test_a_huge_tolerance_leaves_the_other_columns_to_decide(invariance):
    usual, options = observations(mixed(30, 0)[0]), {"tolerance": {"c00": 1e12}}
    detector = fitted("one_class_svm", usual, invariance=invariance, **options)
    plain, strange = detector.score(observations([[0, 2, 4, 0], [0, 2, 4, 9]]))
    assert -np.inf < plain < strange < np.inf


def test_too_many_shuffles_to_list_are_drawn_within_the_limit(monkeypatch):
    monkeypatch.setattr("prequent_builtin.detectors.svm._MOST_COPIES", 500)
    usual = np.random.default_rng(0).normal(np.arange(12) * 3, 1, (10, 12))
    options = {"interchangeable": [f"c{c:02}" for c in range(12)], "invariance": "virtual"}
    detector = fitted("one_class_svm", observations(usual), **options)
    copies = detector._changes.copies(usual, 5, np.random.default_rng(0))
    assert (copies[:, 0] == usual).all() and (copies[:, 1] != usual).any()
    assert (np.sort(copies) == np.sort(usual)[:, None]).all()
    assert detector._fit.shape_fit_[0] <= 500


@pytest.mark.parametrize("invariance", ["jitter", "virtual"])
def test_both_ways_conform(invariance, monkeypatch):
    monkeypatch.setattr("prequent_builtin.detectors.svm._MOST_COPIES", 500)
    groups, tolerance = [["shade", "colour"], ["height", "weight"]], {"height": 0.1, "weight": 0.1}
    options = {"interchangeable": groups, "tolerance": tolerance, "invariance": invariance}
    assert check_detector(DETECTORS["one_class_svm"].create(options)) is None


@pytest.mark.parametrize("invariance", ["jitter", "virtual"])
def test_swapped_columns_stop_being_strange_though_their_states_differ(create, invariance):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "left": random.normal(10, 1, 600),
            "right": random.normal(20, 1, 600),
            "home": random.choice(["ants", "bees"], 600),
            "away": random.choice(["cats", "dogs", "elks"], 600),
        }
    )
    frame.loc[:9, ["home", "away"]] = frame.loc[:9, ["away", "home"]].to_numpy()
    frame.loc[:4, "home"] = ["cats", "dogs", "elks", "cats", "dogs"]
    model = fed(create(), frame[:500])
    swapped = frame[500:].set_axis(["right", "left", "away", "home"], axis=1)
    known = {"interchangeable": [["left", "right"], ["home", "away"]], "invariance": invariance}
    assert np.median(model.detect(swapped, "one_class_svm").tail) < 0.01
    assert np.median(model.detect(swapped, "one_class_svm", **known).tail) > 0.25
    assert model.detect(swapped.assign(left=40.0), "one_class_svm", **known).tail.max() < 0.1


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("one_class_svm", {"interchangeable": ["price"]}, "two columns or more"),
        ("one_class_svm", {"interchangeable": ["price", "price"]}, "'price' twice"),
        ("one_class_svm", {"interchangeable": ["price", "wieght"]}, "did you mean 'weight'"),
        ("one_class_svm", {"interchangeable": ["price", "gift"]}, "'gift' a category"),
        ("one_class_svm", {"tolerance": {"gift": 1}}, "reads 'gift' as a category"),
        ("one_class_svm", {"tolerance": {"price": -1}}, "`tolerance`.*greater than 0"),
        ("one_class_svm", {"invariance": "virtual"}, "needs `interchangeable`"),
        (
            "one_class_svm",
            {"interchangeable": ["price", "weight"], "tolerance": {"price": 1}},
            "the same `tolerance`",
        ),
        ("set_kernel", {"key": "customer"}, "has a value for the `key` 'customer'"),
        ("one_class_svm", {"interchangeable": "price,weight"}, "needs a list, which in a flag"),
        ("one_class_svm", {"tolerance": 0.5}, "needs values by name"),
        ("set_kernel", {"size": 1}, "`size`"),
    ],
)
def test_bad_options_are_named(shop, name, options, message):
    with pytest.raises(InvalidArgumentError, match=message):
        shop.detect(orders(3), name, **options)


def test_the_overlap_is_the_integral_of_the_root_of_the_densities():
    shares = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    means, spreads = np.array([[0, 1], [0.5, -1]]), np.array([[1, 0.5], [2, 1.5]])
    expected = np.sqrt(shares.prod(axis=0)).sum()
    for law in map(stats.norm, means.T, spreads.T):
        expected *= integrate.quad(lambda x, law=law: np.sqrt(law.pdf(x).prod()), -20, 20)[0]
    fits = Fits(means, spreads**2, [np.sqrt(shares)])
    assert np.exp(log_overlaps(fits, fits)).ravel() == pytest.approx([1, expected, expected, 1])


def test_a_set_is_its_keys_latest_rows_within_reach():
    keys = np.random.default_rng(0).choice([0, 7, -3, 2**62], 2_500, p=[0.1, 0.8, 0.095, 0.005])
    sets = _Sets(keys, 30)
    members = sets.members(np.arange(len(keys)), sets.sizes).toarray()
    for row in range(0, len(keys), 3):
        own = [r for r in range(max(row - 1_000, 0), row + 1) if keys[r] == keys[row]]
        assert np.flatnonzero(members[row]).tolist() == (own[-30:] if keys[row] else [row])


def test_sets_by_key_conform():
    assert check_detector(DETECTORS["set_kernel"].create({"key": "colour", "size": 9})) is None


def visits(first, count):
    """Twenty rows for each, with five visits at a time interleaved."""
    frame = orders(20 * count, first)
    turns = np.arange(len(frame))
    return frame.assign(visit=[f"v{first + n}" for n in turns // 100 * 5 + turns % 5])


@pytest.fixture(scope="module")
def site(create):
    return fed(create(), visits(0, 150))


def with_a_robot(frame, visit):
    """Each of its rows is as usual as a row can be, but they are all alike."""
    frame = frame.copy()
    is_robot = frame.visit == visit
    frame.loc[is_robot, ["country", "currency", "gift", "weight", "price"]] = (
        "de",
        "EUR",
        "no",
        10,
        30,
    )
    return frame, np.flatnonzero(is_robot)


def test_a_new_keys_rows_are_strange_together_though_none_is_alone(site, monkeypatch):
    frame, robot = with_a_robot(visits(1_000, 40), "v1007")
    found = site.detect(frame, "set_kernel", key="visit")
    assert site.detect(frame.drop(columns="visit")).tail[robot].min() > 0.2
    assert found.strangest(1)[0] in robot and found.tail[robot[-1]] < 0.005
    assert 0.04 < (np.delete(found.tail, robot) <= 0.1).mean() < 0.18
    monkeypatch.setattr(chunks, "MAX_ROWS", 170)
    assert site.detect(frame, "set_kernel", key="visit").score == pytest.approx(found.score)


def test_an_attached_detector_follows_a_counter_that_the_model_left_out(create):
    model = fed(create(), orders(1_200).assign(visit=np.arange(1_200) // 6))
    assert "visit" in model.info().ignored
    model.attach_detector("set_kernel", key="visit")
    frame, robot = with_a_robot(orders(120, 1).assign(visit=np.arange(120) // 6 + 200), 207)
    model.observe(frame)
    assert model.strangest(1)[0].row - 1_200 in robot


def test_the_command_takes_the_options(site, client, tmp_path, capsys):
    (frame := visits(1_000, 5)).to_csv(path := tmp_path / "rows.csv", index=False)
    for name, options in (
        ("set_kernel", {"key": "visit"}),
        ("one_class_svm", {"interchangeable": ["price", "weight"]}),
        ("one_class_svm", {"tolerance": {"price": 2}, "invariance": "virtual"}),
    ):
        flags = [
            f"--option={key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in options.items()
        ]
        command = ["detect", site.name, str(path), "--method", name, "--json"]
        assert run([*command, *flags, "--server", client.address]) == 0
        found = [row["score"] for row in json.loads(capsys.readouterr().out)["detections"]]
        assert found == pytest.approx(site.detect(frame, name, **options).score)
