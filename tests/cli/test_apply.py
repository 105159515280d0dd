import tomllib
import uuid
from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np
import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.api.running import in_thread
from prequent.service.config import load
from prequent.service.config.writing import model_text
from prequent.store.tokens import new_secret
from prequent_client import Client, NotFoundError
from tests.api.test_same_model import KINDS, assert_same, weather
from tests.manual import Reader

LAWN = 'variables = { rain = ["no", "yes"], wet = ["no", "yes"] }\nedges = ["rain -> wet"]\n'


@pytest.fixture
def name():
    return f"m{uuid.uuid4().hex}"


@pytest.fixture
def apply(cli, write, name):
    """The text follows the heading of the model `name`."""
    return lambda text, *flags: cli("apply", write(f"[models.{name}]\n{text}", "p.toml"), *flags)


def actions(result):
    return [change["action"] for change in result.json["changes"]]


def test_a_plan_then_its_changes_then_nothing(apply, client, name):
    text = 'warmup = 200\nignore = ["note"]\nmutes = [{ column = "wet", note = "known" }]\n'
    plan = f'create {name}\n  warmup = 200\n  ignore = ["note"]\nmute {name}\n  wet for good\n'
    assert apply(text, "--dry-run").out == f"{plan}Would make 2 changes.\n"
    with pytest.raises(NotFoundError):
        client.model(name)
    assert apply(text).out == f"{plan}Made 2 changes.\n"
    model = client.model(name)
    assert apply(text).out == "Nothing to change.\n"
    model.observe(weather())
    before = model.info(), model.decisions()
    assert (bool(before[0].edges), before[0].options["time"]) == (True, "at")  # both inferred
    assert apply(text).out == "Nothing to change.\n"
    assert (model.info(), model.decisions()) == before


def test_an_option_changes_and_goes_back_to_its_default(apply, client, name):
    apply("warmup = 200")
    model = client.model(name)
    model.observe(weather())
    first, counts = model.info().options, model.table("rain").counts.sum()
    text = 'warmup = 200\nforgetting = "7d"\nmetrics = ["wet=yes"]\nedges = ["rain -> wet"]\n'
    assert '  forgetting: "auto" -> "7d"\n' in apply(text, "--dry-run").out
    assert model.info().options == first
    assert actions(apply(text, "--json")) == ["update"]
    info = model.info()
    assert (info.options["forgetting"], info.edges, info.rows) == ("7d", [("rain", "wet")], 500)
    assert model.table("rain").counts.sum() >= 0.5 * counts
    assert actions(apply(text, "--json")) == []
    out = apply("warmup = 200").out
    assert '  forgetting: "7d" -> "auto" (the default)\n' in out
    assert '  edges: ["rain -> wet"] -> learned (the default)\n' in out
    assert model.info().options == first
    assert actions(apply("warmup = 200", "--json")) == []


CHOICES = {
    "forgetting": ["never", 300, "7d"],
    "prior": ["bdeu", "k2"],
    "ess": [4],
    "target": ["wet"],
    "time": ["at"],
    "ignore": [["note"], ["note", "absent"]],
    "metrics": [["size"], ["wet=yes", "size"]],
    "dimensions": [["rain"]],
    "columns": [{"size": [0, 1.5]}, {"size": "number"}],
    "edges": [[], ["rain -> wet"], ["wet[t-1] -> wet", "size -> wet"]],
    "graph_updates": ["always", "never"],
    "time_per_false_alert": ["1w"],
}


@pytest.mark.parametrize("rows", [50, 300])
def test_any_run_of_edits_ends_as_the_last_file_alone_would(cli, write, client, name, rows):
    def apply(model, table):
        text = tomli_w.dumps({"models": {model: {"warmup": 200} | table}})
        return actions(cli("apply", write(text, "p.toml"), "--json"))

    def shown(model):
        return tomllib.loads(cli("show", model, "--toml").out)["models"][model]

    apply(name, {})
    client.model(name).observe(weather(rows))
    random = Random(rows)
    for turn in range(8):
        table = {key: random.choice(each) for key, each in CHOICES.items() if random.random() < 0.4}
        apply(name, table)
        assert apply(name, table) == []
        fresh = f"{name}-{turn}"
        assert apply(fresh, table) == ["create"]
        ours, theirs = shown(name), shown(fresh)
        assert sorted(ours.pop("edges", ["learned"])) == sorted(theirs.pop("edges", ["learned"]))
        assert ours == theirs
    assert client.model(name).info().rows == rows


def test_a_graph_set_by_hand_gives_way_only_to_the_files_edges(apply, cli, client, name):
    apply("warmup = 200")
    model = client.model(name)
    model.observe(weather())
    cli("set-graph", name, "--edge", "wet->rain")
    assert "keeps the graph that it was given by hand" in apply("warmup = 200").err
    text = 'warmup = 200\nedges = ["rain -> wet"]'
    assert "edges: add 'rain -> wet'; remove 'wet -> rain'" in apply(text).out
    cli("set-graph", name, "--no-edges")
    assert actions(apply(text, "--json")) == ["update"]
    assert model.edges == [("rain", "wet")]


def test_mutes_made_by_hand_outlive_every_apply(apply, client, name):
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    text = f"""{LAWN}mutes = [
        {{ column = "rain", until = {soon} }},
        {{ column = "wet", where = {{ rain = ["yes", "no"] }} }},
        {{ column = "wet", until = 2020-01-01 }},
    ]"""
    assert actions(apply(text, "--json")) == ["create", "mute", "mute"]
    assert actions(apply(text, "--json")) == []
    model = client.model(name)
    by_hand = [model.mute("rain", until="9h", by="ana"), model.mute("wet", until="2h", by="ana")]
    assert actions(apply(text, "--prune", "--json")) == []
    left = apply(LAWN)
    assert (len(model.mutes()), left.out) == (3, "Nothing to change.\n")
    assert "--prune ends that" in left.err
    assert "as ana asked by hand" in left.err
    assert actions(apply(LAWN, "--prune", "--dry-run", "--json")) == ["unmute"]
    assert len(model.mutes()) == 3
    apply(LAWN, "--prune")
    assert model.mutes() == by_hand


def test_the_file_lengthens_any_mute_and_shortens_its_own(apply, client, name):
    apply(LAWN)
    model = client.model(name)
    model.mute("rain", until="1h")
    apply(LAWN + 'mutes = [{ column = "rain" }]')
    assert [mute.until for mute in model.mutes()] == [None]
    end = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)
    apply(LAWN + f'mutes = [{{ column = "rain", until = {end.isoformat()} }}]')
    assert [mute.until for mute in model.mutes()] == [end]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAWN.replace('"no", "yes"', '"no", "yes", "maybe"'), "'variables' cannot change in a"),
        (LAWN + "members = [{}, {}]", "'members' cannot change in a live model"),
        (LAWN + 'key = "id"', "'key' cannot change"),
        (LAWN + 'metrics = ["wett=yes"]', "did you mean 'wet'?"),
        (LAWN + 'mutes = [{ column = "rian" }]', "mutes[1] names 'rian', which is no column; did"),
        (LAWN + 'mutes = [{ column = "rain" }, { column = "rain" }]', "has the same column"),
        (LAWN + 'mutes = [{ column = "rain", until = 9999-12-31 }]', "over 100 years"),
        (LAWN + f'mutes = [{{ column = "rain", note = "{"x" * 1001}" }}]', "1,000 characters"),
        (LAWN + '[models.z]\nedges = ["a -> b", "b -> a"]', "models.z: "),
        (LAWN + '[models.z]\nnetwork = "absent.bif"', "models.z.network: cannot read"),
        (LAWN + '[models.z]\nnetwork = "old.prequent"', "`prequent import`"),
        (LAWN + '[models."a b"]', "cannot name a model"),
        (LAWN + '[[sinks]]\nplugin = "webhok"', "did you mean 'webhook'?"),
        (LAWN + '[[sinks]]\nplugin = "webhook"\ntokn.env = "UNSET"', "did you mean 'token'?"),
    ],
    ids=lambda text: text[-30:],
)
def test_one_fault_anywhere_and_nothing_changes(apply, cli, client, write, name, text, message):
    apply(LAWN)
    before = client.model(name).info()
    path = write(f"[models.{name}-new]\n[models.{name}]\nretain_rows = 5\n{text}", "bad.toml")
    error = cli("apply", path).error
    assert error.startswith(f"prequent: nothing was changed: {path}: ")
    assert message in error
    assert client.model(name).info() == before
    with pytest.raises(NotFoundError):
        client.model(f"{name}-new")


def test_every_models_fault_is_told_at_once(apply):
    result = apply('predictor = "tan"\n[models.z]\nkey = "a"\ntime = "a"')
    assert (result.code, len(result.err.splitlines())) == (1, 3)


def test_it_needs_no_secret_and_keeps_to_its_token(cli, write, monkeypatch):
    with (
        in_thread(admin_token=(secret := new_secret())) as endpoints,
        Client(endpoints.grpc, token=secret, tls=False) as admin,
    ):
        rest = f"""
            [server]
            listen = "{endpoints.grpc}"
            admin_token.file = "absent"
            [[sinks]]
            plugin = "webhook"
            url.env = "NEVER_SET"
        """
        monkeypatch.setenv("PREQUENT_SERVER", load(write(rest, "p.toml")).address)
        admin.create_model("shop-other")
        monkeypatch.setenv("PREQUENT_TOKEN", admin.create_token("w", "write", prefix="shop").secret)
        assert "reaches only" in cli("apply", write("[models.shop]\n[models.b]", "p.toml")).error
        result = cli("apply", write(f"[models.shop]{rest}", "p.toml"))
        assert (result.code, "left alone: 'shop-other'" in result.err) == (0, True)
        assert [model.name for model in admin.list_models()] == ["shop", "shop-other"]

        monkeypatch.setenv("PREQUENT_TOKEN", admin.create_token("r", "read").secret)
        path = write("models.shop.warmup = 9", "p.toml")
        assert actions(cli("apply", path, "--dry-run", "--json")) == ["update"]
        assert "needs the role write" in cli("apply", path).error


def test_a_step_that_fails_says_how_far_it_came(cli, write):
    with in_thread(max_models=1) as endpoints:
        result = cli("apply", write("[models.a]\n[models.b]", "p.toml"), "--server", endpoints.grpc)
    assert (result.code, result.out) == (1, "create a\n")
    assert "stopped at `create b`, after 1 of 2 changes" in result.err


@pytest.mark.parametrize("kind", KINDS)
def test_shown_text_makes_the_same_model_and_leaves_this_one(
    cli, write, client, create, name, kind
):
    model, rows = create(**KINDS[kind]), weather()
    result = model.observe(rows)
    model.mute("wet", {"rain": "yes"}, until="2h", note='a "test"')
    model.mute("")
    text = cli("show", model.name, "--toml").out
    assert actions(cli("apply", write(text, "p.toml"), "--json")) == []
    assert cli("apply", write(text.replace(model.name, name), "p.toml")).code == 0
    assert_same(client, model, result, client.model(name), rows)
    assert cli("show", name, "--toml").out == text.replace(model.name, name)


def test_shown_text_leaves_out_defaults_and_what_was_inferred(cli, create):
    model = create(warmup=200, forgetting=500)
    model.observe(weather())
    shown = tomllib.loads(cli("show", model.name, "--toml").out)
    assert shown == {"models": {model.name: {"forgetting": 500, "warmup": 200}}}


def test_a_network_file(apply, cli, client, write, data, name):
    asia = (data / "networks" / "asia.bif").read_text()
    write(asia, "asia.bif")
    assert actions(apply('network = "asia.bif"', "--json")) == ["create"]
    model = client.model(name)
    result = model.observe(rows := model.sample(100, seed=1))
    assert actions(apply('network = "asia.bif"', "--json")) == []
    text = cli("show", name, "--toml").out
    assert actions(cli("apply", write(text, "shown.toml"), "--json")) == []
    cli("apply", write(text.replace(name, f"{name}-copy"), "shown.toml"))
    copied = client.model(f"{name}-copy").observe(rows)
    np.testing.assert_array_equal(copied.log_score, result.log_score)
    write(asia.replace("0.01, 0.99", "0.02, 0.98"), "asia.bif")
    assert "'network' cannot change" in apply('network = "asia.bif"').error


NAMES = st.text(min_size=1) | st.text(' ->."\\\x85\u202e\x1b', min_size=1)


@settings(max_examples=60)
@given(NAMES, NAMES)
def test_any_names_come_back_from_the_text(tmp_path_factory, one, other):
    keywords = {"variables": {one: [other]}, "edges": [(one, other)], "ignore": [other]}
    text = model_text("m", keywords, [])
    assert not {"\x85", "\u202e", "\x1b"} & set(text)
    (path := tmp_path_factory.getbasetemp() / "names.toml").write_text(text, "utf-8")
    assert load(path).models["m"].options == keywords


@pytest.mark.parametrize(
    ("listen", "address"),
    [("0.0.0.0:6000", "localhost:6000"), ("other.example:6000", None), ("127.0.0.1:0", None)],
)
def test_a_file_leads_only_to_a_server_on_this_machine(write, listen, address):
    assert load(write(tomli_w.dumps({"server": {"listen": listen}}), "p.toml")).address == address


def test_serve_checks_a_file_without_starting(cli, write, monkeypatch, tmp_path):
    monkeypatch.setattr("prequent.cli.output.logs.start", lambda *_: None)
    text = 'server.db = "x.db"\n[[sinks]]\nplugin = "webhook"\nurl.env = "HOOK"\n'
    check = ("serve", "--check", "--config", write(text, "p.toml"))
    assert "sinks[1].url names the variable HOOK, which is not set" in cli(*check).error
    monkeypatch.setenv("HOOK", "not-a-url")
    assert "sinks[1] (webhook) is misconfigured: url must be" in cli(*check).error
    monkeypatch.setenv("HOOK", "http://127.0.0.1/")
    assert cli(*check).out == "The settings are sound, with 0 feeds and 1 sink.\n"
    assert not (tmp_path / "x.db").exists()
    write("server.listen = 'nowhere'", "p.toml")
    assert cli(*check).error.endswith("p.toml sets that as server.listen")


def test_the_manuals_commands(tmp_path):
    reader = Reader(tmp_path)
    with in_thread() as endpoints:
        reader.variables["PREQUENT_SERVER"] = endpoints.grpc
        assert "Would make 1 change." in reader.follow("settings.md")
    assert load(tmp_path / "models.toml").models["orders"].options["forgetting"] == "7d"
