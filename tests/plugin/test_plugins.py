import re
import threading
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest

import prequent
from prequent.errors import InvalidInput
from prequent.plugin import Score, Search, check_score, check_search, hooks
from prequent.plugin.registry import Plugin, Registry
from prequent_builtin.searches.auto import Auto
from tests.manual import ROOT
from tests.service.support import sql, wait_until

DOCS = ROOT / "docs"
HOOK = "from prequent.plugin import hookimpl\n@hookimpl\ndef prequent_{}(register):\n    {}\n"


def install(folder, package, source):
    (folder / f"{package}.py").write_text(source)
    (info := folder / f"{package}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[prequent]\n{package} = {package}\n")


def example_in(kinds):
    return re.search(r"```python\n(.*?)```", (DOCS / f"plugins/{kinds}.md").read_text(), re.S)[1]


def test_the_documented_plugin_loads_and_broken_ones_are_named(tmp_path, monkeypatch):
    documented = example_in("scores")
    broken = {
        "a_crash": ("raise RuntimeError('no luck')", "RuntimeError: no luck"),
        "an_exit": ("raise SystemExit(3)", "SystemExit"),
        "a_typo": (HOOK.format("scoers", "pass"), "prequent_scoers"),
        "a_misfit": (HOOK.format("searches", "register('odd', int)"), "not a subclass of Search"),
        "a_bare_hook": (
            documented.replace("@hookimpl", ""),
            "`prequent_scores` lacks the decorator",
        ),
        "a_blank": ("", "no function with the decorator"),
        "a_thief": (documented.replace('"penalised"', '"bic"'), "already belongs to prequent"),
    }
    install(tmp_path, "my_scores", documented)
    for package, (source, _) in broken.items():
        install(tmp_path, package, source)
    monkeypatch.syspath_prepend(tmp_path)
    with prequent.local() as client:
        listed = client.plugins()
    loaded = {(plugin.kind, plugin.name): plugin for plugin in listed}
    assert loaded["score", "bic"].package == loaded["search", "hill_climbing"].package == "prequent"
    assert loaded["score", "penalised"].package == "my_scores"
    assert [vars(o) for o in loaded["score", "penalised"].options] == [
        {"name": "penalty", "type": "float", "default": "1.0"}
    ]
    for package, (_, reason) in broken.items():
        assert reason in loaded["failed", package].summary


def test_a_package_that_hangs_holds_up_neither_the_server_nor_a_worker(tmp_path, monkeypatch):
    imports = tmp_path / "imports"
    note = f"with open({str(imports)!r}, 'a') as file: file.write('loaded')\n"
    install(tmp_path, "a_sleeper", f"{note}import time\nwhile True: time.sleep(0.01)")
    install(tmp_path, "a_spinner", HOOK.format("scores", "while True: pass"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("prequent.plugin.registry.LOAD_SECONDS", 0.1)
    with prequent.local() as client:
        failed = {own.name: own.summary for own in client.plugins() if own.kind == "failed"}
        wait_until(lambda: all("import" not in own.name for own in threading.enumerate()))
        imports.write_text("")
        found = client.create_model("m").search(rows={"a": ["x", "y"] * 9, "b": ["x", "y"] * 9})
        assert len(found.result().edges) == 1
    assert imports.read_text() == ""
    assert all("did not load in 0.1 seconds" in failed[own] for own in ("a_sleeper", "a_spinner"))


def test_a_field_that_cannot_be_given_is_no_option():
    @dataclass
    class Stateful:
        size: int = 1
        _seen: int = field(default=0, init=False)

    assert [own.name for own in Plugin("sink", "own", "tests", Stateful).options] == ["size"]


def test_text_is_read_by_the_type_of_its_option():
    @dataclass
    class Typed:
        power: Literal[1, 2] = 1
        label: str = ""

    plugin = Plugin("sink", "own", "tests", Typed)
    assert plugin.values({"power": "2", "label": "2"}) == {"power": 2, "label": "2"}
    with pytest.raises(InvalidInput, match="should be 1 or 2"):
        plugin.values({"power": "three"})


def test_a_failing_search_costs_the_edges_and_not_the_rows(create, monkeypatch, caplog):
    monkeypatch.setattr(Auto, "search", lambda *_: [[1], [0]])
    model = create(warmup=50)
    result = model.observe({"a": ["x", "y"] * 30, "b": ["x", "y"] * 30})
    assert model.edges == []
    assert np.isfinite(result.log_score[50:]).all()
    assert "'auto'" in caplog.text


@pytest.mark.parametrize("hook", [name for name in dir(hooks) if name.startswith("prequent_")])
def test_each_hook_has_a_page_whose_plugin_conforms(hook, tmp_path, monkeypatch):
    kinds, registered = hook.removeprefix("prequent_"), {}
    exec(example_in(kinds), written := {"__name__": __name__})
    written[hook](registered.__setitem__)
    monkeypatch.chdir(tmp_path)
    [factory] = registered.values()
    check = getattr(prequent.plugin, "check_" + re.sub("(?<=ch)es$|s$", "", kinds))
    if kinds == "feeds":
        sql("outbox.db", "CREATE TABLE outbox (id INTEGER PRIMARY KEY, body)")
        insert = "INSERT INTO outbox (body) VALUES (?)"
        check(factory(), lambda data: sql("outbox.db", insert, data.decode()))
    else:
        check(factory())
    assert f"`{hook}`" in (DOCS / "plugins.md").read_text()


def test_the_manual_names_every_score_and_search_with_its_options():
    manual = (DOCS / "structure.md").read_text()
    for (kind, name), plugin in Registry.load().plugins.items():
        if kind in ("score", "search") and plugin.package == "prequent":
            for word in (name, *(option.name for option in plugin.options)):
                assert f"`{word}`" in manual


def test_the_log_sink_conforms():
    prequent.plugin.check_sink(Registry.load().find("sink", "log").create())


class Ordered(Score):
    def family(self, data, node, parents):
        return float(np.dot(parents, range(len(parents))))


class Careless(Score):
    def family(self, data, node, parents):
        return float(data.codes[node].sum())


class Lawless(Search):
    def search(self, problem):
        return [[], [], [], [2]]


@pytest.mark.parametrize(
    ("check", "plugin", "rule"),
    [
        (check_score, Ordered(), "any order of the parents"),
        (check_score, Careless(), "set cell"),
        (check_search, Lawless(), "must keep the rules"),
    ],
)
def test_the_checks_name_the_broken_rule(check, plugin, rule):
    with pytest.raises(AssertionError, match=rule):
        check(plugin)


def test_an_option_that_may_be_none_has_a_readable_type():
    plugins = Registry.load().plugins
    assert [option.type for option in plugins["detector", "pca"].options] == ["int | None"]
    types = {option.type for plugin in plugins.values() for option in plugin.options}
    assert [name for name in types if "typing." in name] == []
