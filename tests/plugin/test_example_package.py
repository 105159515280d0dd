"""The example package, installed as its users would install it."""

import importlib
import math
import shlex

import pytest

import prequent.plugin
from prequent_client import Client, InvalidArgumentError
from tests.manual import ROOT, Reader
from tests.service.support import Process
from tests.structure.support import fed, maker, stream

PACKAGE = ROOT / "plugins" / "example"
EDGES = [("a", "c"), ("b", "c")]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    reader = Reader(tmp_path_factory.mktemp("example"))
    reader.run(f"pip install {shlex.quote(str(PACKAGE))}")
    return reader.site


def test_all_four_parts_work_over_grpc(site, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))
    (server := Process(tmp_path / "test.db")).start()
    try:
        with Client(server.address) as client:
            own = {(p.kind, p.name) for p in client.plugins() if p.package == "prequent-example"}
            frame = stream(EDGES, 2_000, 1)[["a", "b", "c"]]
            model = fed(maker(client), frame)

            found = model.search("random_climb", score="hannan_quinn", start=EDGES[:1]).result()
            assert set(found.edges) == set(EDGES)
            fit = model.score_graph(EDGES, score="loglik").score
            assert found.score == pytest.approx(fit - 22 * math.log(math.log(2_000)))
            with pytest.raises(InvalidArgumentError, match=r"'random_climb'.*greed must be"):
                model.search("random_climb", greed=2).result()

            filled = model.impute([{"a": "x", "b": "y"}], "recent_mode", window=1).rows
            assert filled == [{"a": "x", "b": "y", "c": frame["c"].iloc[-1]}]

            rarest, commonest = ({"c": state} for state in frame["c"].value_counts().index[::-2])
            strange, usual = model.detect([rarest, commonest], "rare_values").score
            assert strange > usual
    finally:
        server.kill()
    assert sorted(kind for kind, _ in own) == ["detector", "imputer", "score", "search"]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("score", "HannanQuinn"),
        ("search", "RandomClimb"),
        ("imputer", "RecentMode"),
        ("detector", "RareValues"),
    ],
)
def test_each_part_conforms(site, monkeypatch, kind, name):
    monkeypatch.syspath_prepend(site)
    plugin = getattr(importlib.import_module("prequent_example"), name)()
    getattr(prequent.plugin, f"check_{kind}")(plugin)
