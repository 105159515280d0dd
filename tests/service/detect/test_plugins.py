"""The conformance checks, and plugins that misbehave."""

import re
import runpy

import numpy as np
import pytest

import prequent
from prequent.plugin import Detector, LabelSeeker, check_detector
from prequent_client import InvalidArgumentError, PrequentError
from tests.manual import ROOT
from tests.plugin.test_plugins import DOCS, install
from tests.service.detect.support import DETECTORS, fed, mismatched, orders

EXAMPLE = ROOT / "plugins/example/prequent_example/detector.py"
UNRULY = """
import os, time
import numpy as np
from prequent.plugin import Detector, LabelSeeker, hookimpl

SCORES = {
    "raising": lambda rows: 1 / 0,
    "nan": lambda rows: np.full(len(rows), np.nan),
    "short": lambda rows: np.zeros(len(rows) - 1),
    "wordy": lambda rows: ["odd"] * len(rows),
    "writing": lambda rows: rows.numbers.fill(0),
    "crashing": lambda rows: os._exit(1),
    "hanging": lambda rows: time.sleep(600),
    "picky": lambda rows: rows.surprise / np.where(np.nanmax(rows.numbers) > 1e6, np.nan, 1),
}

class Misblaming(LabelSeeker):
    def score(self, rows): return rows.surprise
    def blame(self, rows): return rows.surprise
    def suggest(self, rows, labelled): return iter([0, 0])

@hookimpl
def prequent_detectors(register):
    register("misblaming", Misblaming)
    for name, score in SCORES.items():
        register(name, type(name, (Detector,), {"score": staticmethod(score)}))
"""


@pytest.mark.parametrize("name", DETECTORS)
def test_every_built_in_conforms_and_is_documented(name):
    check_detector(DETECTORS[name].create())
    [line] = re.findall(rf"^\| `{name}` \|.*", (DOCS / "detecting.md").read_text(), re.M)
    assert [o.name for o in DETECTORS[name].options if f"`{o.name}`" not in line] == []


def test_the_example_conforms():
    check_detector(runpy.run_path(str(EXAMPLE))["RareValues"]())


class Sound(Detector):
    def score(self, rows):
        return rows.surprise


class Backwards(Sound):
    def score(self, rows):
        return -rows.surprise


class Unseeded(Sound):
    def score(self, rows):
        return rows.surprise + np.random.default_rng().random()


class Learning(Sound):
    calls = 0

    def score(self, rows):
        self.calls += 1
        return rows.surprise + self.calls


class Relative(Sound):
    def score(self, rows):
        return rows.surprise + 1 / len(rows)


class Positional(Sound):
    def score(self, rows):
        return rows.surprise + rows.codes[:, 0] / 10


class Fragile(Sound):
    def score(self, rows):
        return rows.surprise + 0 * rows.numbers.sum(axis=1)


class Needy(Sound):
    def fit(self, usual, random):
        usual.codes[10]


class Repetitive(Sound, LabelSeeker):
    def suggest(self, rows, labelled):
        return iter(range(len(rows)))


@pytest.mark.parametrize(
    ("broken", "rule"),
    [
        (Backwards, "higher_is_stranger"),
        (Unseeded, "same_seed_same_scores"),
        (Learning, "scoring_learns_nothing"),
        (Relative, "batching_changes_nothing"),
        (Positional, "column_order_changes_nothing"),
        (Fragile, "takes_blanks_and_extremes: it gave scores with NaN"),
        (Needy, "fits_few_or_equal_rows"),
        (Repetitive, "suggests_each_open_row_once"),
    ],
)
def test_each_check_names_the_rule_that_is_broken(broken, rule):
    with pytest.raises(AssertionError, match=f"{broken.__name__} breaks the rule {rule}"):
        check_detector(broken())


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    """A server that also has the plugin of the authors' guide."""
    guide = re.search(r"```python\n(.*?)```", (DOCS / "plugins/detectors.md").read_text(), re.S)[1]
    install(folder := tmp_path_factory.mktemp("plugins"), "unruly", UNRULY)
    install(folder, "guided", guide)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        with prequent.local() as client:
            yield client


def test_a_plugins_failure_costs_only_its_own_call(unruly):
    model, rows = fed(unruly.create_model("asked"), orders(300)), mismatched(orders(20, 1), 7)
    for name, words in {
        "raising": "ZeroDivisionError",
        "nan": "scores with NaN",
        "short": r"scores of shape \(149,\), and not \(150,\)",
        "wordy": "not numbers",
        "writing": "read-only",
        "misblaming": "blame of shape",
        "crashing": "crashed",
    }.items():
        with pytest.raises(PrequentError, match=f"the detector '{name}'.*{words}"):
            model.detect(rows, name)
    with pytest.raises(PrequentError, match=r"'hanging' gave no answer in 0\.2 seconds"):
        model.detect(rows, "hanging", time_limit=0.2)
    with pytest.raises(PrequentError, match=r"'misblaming'.*a row twice"):
        model.suggest_labels(rows, count=2, method="misblaming")
    with pytest.raises(InvalidArgumentError, match="'worst_cells' refuses its options"):
        model.attach_detector("worst_cells", cells=0)
    assert model.detect(rows, "worst_cells").strangest(1).tolist() == [7]


def test_a_failing_attached_detector_is_named_skips_to_its_next_fit_and_recovers(unruly):
    model = fed(unruly.create_model("followed"), orders(300))
    model.attach_detector("picky", refit_rows=100, reference_rows=50)
    model.attach_detector()
    rows = orders(300, 1)
    rows.loc[10, "price"] = 1e9
    model.observe(rows[:60])
    failing = model.strangest(detector="picky").detector
    assert re.search("'picky', from the package 'unruly', failed: .*NaN", failing.error)
    assert (failing.rows_scored, failing.rows_skipped, failing.rows_behind) == (0, 60, 0)
    model.observe(rows[60:])
    later = model.strangest(detector="picky").detector
    assert (later.rows_scored, later.rows_skipped, later.error) == (200, 100, "")
    assert model.strangest(1, detector="auto")[0].row == 310
