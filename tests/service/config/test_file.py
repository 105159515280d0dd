import json
import logging
import shlex
from datetime import UTC, datetime

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from prequent.cli.output.logs import Formatter
from prequent.errors import InvalidInput
from prequent.service.config import load
from prequent.service.settings import Settings
from prequent_client import Client

SECRET = "hunter2-" * 5


@pytest.fixture
def config(write):
    return lambda text: load(write(text, "prequent.toml"))


def test_flags_override_variables_which_override_the_file(config, monkeypatch, tmp_path):
    found = config("""
        [server]
        db = "data/models.db"
        max_models = 1
        max_subscribers = 2
        lease_seconds = 3
        http_host = ["a.example", "b.example"]
        dask = { env = "NEVER_SET" }
    """)
    monkeypatch.setenv("PREQUENT_MAX_MODELS", "10")
    monkeypatch.setenv("PREQUENT_MAX_SUBSCRIBERS", "20")
    flags = {"max_models": 100, "dask": ""}
    assert found.settings(flags) == Settings(
        db=str(tmp_path / "data/models.db"),
        max_models=100,
        max_subscribers=20,
        lease_seconds=3.0,
        http_host="a.example\nb.example",
    )
    assert found.overridden(flags)["max_subscribers"] == "PREQUENT_MAX_SUBSCRIBERS"


@pytest.mark.parametrize("db", ["postgresql://me@localhost/x", "host=localhost dbname=x", "/x.db"])
def test_only_a_relative_path_starts_at_the_file(config, db):
    assert config(f"server.db = '{db}'").settings().db == db


def test_tables_become_settings_and_their_secrets_stay_out_of_the_log(
    config, write, monkeypatch, tmp_path
):
    write(f"\ufeff{SECRET}\r\n", "token")
    found = config("""
        [[sinks]]
        plugin = "log"
        [[sinks]]
        plugin = "pager"
        events = ["opened", "settled"]
        timeout = 2.5
        loud = true
        code = { file = "token" }
        url = { env = "PAGER_URL" }
        [[feeds]]
        plugin = "file"
        path = "rows.csv"
    """)
    monkeypatch.setenv("PAGER_URL", "http://127.0.0.1/in?a=1&b=2")
    settings = found.settings()
    assert settings.sink == (
        f"log\npager events=opened,settled timeout=2.5 loud=true code={SECRET} "
        "url='http://127.0.0.1/in?a=1&b=2'"
    )
    assert shlex.split(settings.feed) == ["file", f"path={tmp_path / 'rows.csv'}"]
    line = Formatter(settings, found.secrets).format(logging.makeLogRecord({"msg": f"{SECRET}!"}))
    assert line.endswith("<secret>!")
    assert SECRET not in repr(found) + repr(settings)


@given(st.text() | st.text(" ;'\"\\#$=\n\x85"))
def test_no_value_can_become_another_option_or_sink(tmp_path_factory, value):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(tomli_w.dumps({"sinks": [{"plugin": "log", "x": value}]}), "utf-8")
    if "".join(value.splitlines()) != value:
        with pytest.raises(InvalidInput, match=r"sinks\[1\].x must be one line"):
            load(path)
    else:
        assert shlex.split(load(path).settings().sink) == ["log", f"x={value}"]


def test_models_and_mutes(config, tmp_path):
    models = config("""
        [models."shop.orders"]
        retain_rows = 1e6
        columns.user.age = [18, 65]
        edges = ["a -> b", ["c->d", "b"]]
        mutes = [{ where.user.os = "ios", until = 2030-01-02 }]
        [models.asia]
        network = "asia.bif"
    """).models
    assert models["asia"].options == {"network": tmp_path / "asia.bif"}
    assert models["shop.orders"].options == {
        "retain_rows": 1_000_000,
        "columns": {"user.age": [18, 65]},
        "edges": [("a", "b"), ("c->d", "b")],
    }
    [mute] = models["shop.orders"].mutes
    assert (mute.where, mute.until) == ({"user.os": ["ios"]}, datetime(2030, 1, 2, tzinfo=UTC))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sever]", "sever is not a known key; did you mean 'server'?"),
        ("[[sink]]", "did you mean 'sinks'?"),
        (" \n", "is empty"),
        ("server.max_models =\u00a01", "the line has a no-break space"),
        ("server.tls_key.file = 'key.pem'", "server.tls_key is a path already"),
        ("[sinks]", "begin each with [[sinks]]"),
        ("[[models]]", "[models.NAME]"),
        ("db = 'x'", "db belongs under [server]"),
        ("server.max-models = 1", "max-models is not a known key; did you mean 'max_models'?"),
        ("server.max_models = 0", "server.max_models is 0, but must be at least 1"),
        ("server.max_models = true", "must be a whole number, not true or false"),
        ("server.sink = 'log'", "[[sinks]]"),
        (f"server.admin_token = '{SECRET}'", "server.admin_token is a secret, so name it"),
        (f"server.admin_token = {SECRET}", "(at line 1, column 22), at the key 'server.admin_"),
        (f"server.admin_token.env = '{SECRET}'", "must be a variable's name"),
        ("server.db.evn = 'A'", "did you mean 'env'?"),
        ("server.db = { env = 'A', file = 'b' }", "must be either"),
        ("server.db.env = 'NEVER_SET'", "server.db names the variable NEVER_SET, which is not set"),
        ("server.db.env = 'BLANK'", "which is empty"),
        ("server.db.file = 'absent'", "absent, which cannot be read: No such file"),
        ("server.max_models.env = 'TOKEN'", "server.max_models is wrong"),
        ("server.log_format.env = 'TOKEN'", "must be one of 'text', 'json'"),
        ("[[sinks]]\nurl = 'x'", "sinks[1] needs a plugin"),
        (f"[[sinks]]\nplugin = 'log ; log token={SECRET}'", "a plugin's name alone"),
        ("[[sinks]]\nplugin = 'log'\nx.env = 'LINES'", "sinks[1].x must be one line"),
        ("[[sinks]]\nplugin = 'log'\nx = ['a,b']", "would be read as two"),
        ("models.m.forgeting = 5", "m.forgeting is not a known key; did you mean 'forgetting'?"),
        ("models.m.forgetting = 'soon'", "models.m.forgetting is 'soon', but must be"),
        ("models.m.ess = nan", "models.m.ess is nan"),
        ("models.m.ignore = 'email'", "models.m.ignore must be a list, not text"),
        ("models.m.edges = ['a']", "models.m.edges[1] is 'a'"),
        ("[models.shop.orders]", '[models."shop.orders"]'),
        ("models.m.mutes = [{ colum = 'a' }]", "mutes[1].colum is not a known key; did you mean"),
        ("models.m.mutes = [{ note = 'a' }]", "needs a column, a where or both"),
        ("models.m.mutes = [{ column = 'a', until = '2h' }]", "start again at each apply"),
    ],
)
def test_an_error_names_the_file_and_key_and_no_secret(config, monkeypatch, text, message):
    for name, value in {"BLANK": " ", "TOKEN": SECRET, "LINES": f"{SECRET}\nlog"}.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InvalidInput, match=r"prequent\.toml") as caught:
        config(text).settings()
    assert message in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(config, encoding):
    text = "[models.m]\r\nignore = ['größe']\r\n"
    assert config(text.encode(encoding)).models["m"].options == {"ignore": ["größe"]}


def test_a_server_runs_from_the_file(spawn, write, tmp_path):
    write(SECRET, "admin")
    write("a\nx\ny\nx\n")
    text = """
        [server]
        db = "from-file.db"
        listen = "overridden"
        http = "off"
        admin_token = { file = "admin" }
        [[feeds]]
        plugin = "file"
        model = "m"
        path = "rows.csv"
    """
    flags = ("--listen", "127.0.0.1:0", "--json")
    server = spawn("serve", "--config", write(text, "prequent.toml"), *flags)
    with Client(json.loads(server.stdout.readline())["address"], token=SECRET, tls=False) as client:
        assert [feed.name for feed in client.create_model("m").feeds()] == ["file"]
    assert "--listen overrides server.listen in" in server.stderr.readline()
    assert (tmp_path / "from-file.db").exists()
    server.kill()
    server.wait()

    path = write(text.replace("path =", "pth ="), "prequent.toml")
    error = spawn("serve", *flags, PREQUENT_CONFIG=str(path)).communicate(timeout=120)[1]
    assert error.endswith(
        f"{path}: feeds[1] (file) is misconfigured: there is no option 'pth'; "
        "did you mean 'path'?\n"
    )
