"""The conformance checks, and what a faulty imputer costs."""

import inspect
import os
import runpy
import time
from dataclasses import dataclass

import numpy as np
import pytest

import prequent
from prequent.plugin import Filled, Imputer, check_imputer
from prequent_client import PrequentError
from tests.manual import ROOT
from tests.plugin.test_plugins import DOCS, install
from tests.service.impute.support import BUILT_IN


@dataclass(frozen=True)
class Faulty(Imputer):
    fault: str = ""

    def fit(self, known):
        return self.fill

    def fill(self, gaps):
        filled = Filled(gaps)
        for node in filled.blanks:
            chances = np.ones(gaps.sizes[node])
            match self.fault:
                case "unseeded":
                    chances = np.random.default_rng().random(len(chances))
                case "batch":
                    chances[0] += gaps.rows
                case "nan_chances":
                    chances[0] = np.nan
            filled.choose(node, chances)
            if self.fault == "deaf":
                filled.put(node, 0, 1.0)
        match self.fault:
            case "raise":
                raise KeyError("no luck")
            case "crash":
                os._exit(1)
            case "hang":
                time.sleep(60)
            case "nan":
                filled.probabilities[:] = np.nan
            case "shape":
                filled.codes = filled.codes[:, 1:]
            case "overwrite":
                filled.codes[:] = 1
            case "blank":
                filled.codes = gaps.codes
            case "state":
                filled.codes[gaps.codes < 0] = 99
            case "number":
                filled.numbers[0][:] = 1e6
            case "scribble":
                gaps.codes[:] = 0
            case "none":
                return None
        return filled


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in BUILT_IN),
        ("most_probable", {"numbers": "mode"}),
        ("complete_cases", {"weighted": True}),
        ("chained_equations", {"draw": False}),
    ],
)
def test_every_built_in_conforms(name, options):
    assert check_imputer(BUILT_IN[name].create(options)) is None


def test_the_example_and_the_documented_imputer_conform():
    example = ROOT / "plugins/example/prequent_example/imputer.py"
    assert check_imputer(runpy.run_path(str(example))["RecentMode"](window=5)) is None
    page, names = (DOCS / "plugins" / "imputers.md").read_text(), {}
    exec(page.split("```python\n")[1].partition("```")[0], names)
    assert check_imputer(names["Rarest"]()) is None


def test_the_docs_name_every_imputer_and_option():
    page = (DOCS / "imputing.md").read_text()
    for name, plugin in BUILT_IN.items():
        [line] = [line for line in page.splitlines() if line.startswith(f"| `{name}`")]
        assert all(f"`{option.name}`" in line for option in plugin.options)


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ("overwrite", "fills_every_blank: it changed an observed cell"),
        ("blank", "it left a blank"),
        ("state", "does not exist"),
        ("number", "outside its bin"),
        ("none", "gave a NoneType"),
        ("nan_chances", "the chances hold NaN"),
        ("deaf", "respects_what_is_ruled_out"),
        ("scribble", "leaves_its_input_unchanged"),
        ("unseeded", "same_seed_gives_same_answer"),
        ("batch", "rows_do_not_affect_each_other"),
    ],
)
def test_a_check_names_the_broken_rule(fault, named):
    with pytest.raises(AssertionError, match=named):
        check_imputer(Faulty(fault))


def test_a_faulty_imputer_is_named_and_costs_only_its_own_call(tmp_path, monkeypatch):
    imports = "import os, time, numpy as np\nfrom dataclasses import dataclass\n"
    hook = "@hookimpl\ndef prequent_imputers(register):\n    register('faulty', Faulty)\n"
    source = f"{imports}from prequent.plugin import *\n{inspect.getsource(Faulty)}{hook}"
    install(tmp_path, "my_imputers", source)
    monkeypatch.syspath_prepend(tmp_path)
    faults = {
        "raise": "KeyError: 'no luck'",
        "nan": "probability that is NaN",
        "shape": "wrong shape",
        "crash": "crashed",
        "hang": "no answer in 0.5 seconds",
    }
    with prequent.local() as client:
        model = client.create_model("coin", variables={"side": ["heads", "tails"]})
        model.observe([{"side": "tails"}])
        for fault, named in faults.items():
            limit = 0.5 if fault == "hang" else None
            with pytest.raises(PrequentError, match=f"the imputer 'faulty'.*{named}"):
                model.impute([{}], "faulty", fault=fault, time_limit=limit)
        assert model.impute([{}], "faulty").rows == [{"side": "heads"}]
