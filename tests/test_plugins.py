import re
from pathlib import Path

import numpy as np

import prequent
from prequent_builtin.searches.auto import Auto

DOCS = Path(__file__).parent.parent / "docs"


def install(folder, package, source):
    (folder / f"{package}.py").write_text(source)
    (info := folder / f"{package}-1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[prequent]\n{package} = {package}\n")


def test_the_documented_plugin_loads_and_broken_ones_are_named(tmp_path, monkeypatch):
    documented = re.search(r"```python\n(.*?)```", (DOCS / "plugins.md").read_text(), re.S)[1]
    hook = "from prequent.plugin import hookimpl\n@hookimpl\ndef prequent_{}(register):\n    {}\n"
    broken = {
        "a_crash": ("raise RuntimeError('no luck')", "RuntimeError: no luck"),
        "an_exit": ("raise SystemExit(3)", "SystemExit"),
        "a_typo": (hook.format("scoers", "pass"), "prequent_scoers"),
        "a_misfit": (hook.format("searches", "register('odd', int)"), "not a subclass of Search"),
        "a_thief": (documented.replace('"my_aic"', '"bic"'), "already belongs to prequent"),
    }
    install(tmp_path, "my_scores", documented)
    for package, (source, _) in broken.items():
        install(tmp_path, package, source)
    monkeypatch.syspath_prepend(tmp_path)
    with prequent.local() as client:
        listed = client.plugins()
    loaded = {(plugin.kind, plugin.name): plugin for plugin in listed}
    assert loaded["score", "bic"].package == loaded["search", "hill_climbing"].package == "prequent"
    assert loaded["score", "my_aic"].package == "my_scores"
    assert [vars(o) for o in loaded["score", "my_aic"].options] == [
        {"name": "penalty", "type": "float", "default": "1.0"}
    ]
    for package, (_, reason) in broken.items():
        assert reason in loaded["failed", package].summary


def test_a_failing_search_costs_the_edges_and_not_the_rows(create, monkeypatch, caplog):
    monkeypatch.setattr(Auto, "search", lambda *_: [[1], [0]])
    model = create(warmup=50)
    result = model.observe({"a": ["x", "y"] * 30, "b": ["x", "y"] * 30})
    assert model.edges == []
    assert np.isfinite(result.log_score[50:]).all()
    assert "'auto'" in caplog.text
