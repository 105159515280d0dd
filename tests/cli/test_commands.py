import json
import math
import re
import signal
import subprocess
import sys
import time
from importlib.metadata import version

import pytest
import typer

from prequent.cli.app import app
from prequent.cli.commands.plugins import plugin_options
from prequent.cli.options import DEFAULT_SERVER
from prequent.cli.output.terminal import progress
from prequent.service.settings import Settings
from prequent_client import Client
from prequent_client.calls.creating import ModelOptions
from prequent_client.transport.wire import DEFAULT_ADDRESS
from tests.manual import ROOT

COMMANDS = {
    f"{name} {part}".strip(): command
    for name, own in typer.main.get_command(app).commands.items()
    for part, command in getattr(own, "commands", {"": own}).items()
}
FLIP = "rain,wet\n" + "no,no\n" * 2000 + "no,yes\n" * 200


def test_a_models_life(cli, write):
    flags = ("--column", "size=0,10", "--forgetting", "500", "--warmup", "50")
    made = cli("create", "life", *flags, "--json").json
    assert (made["options"]["forgetting"], made["options"]["columns"]) == (500, {"size": [0, 10]})
    assert "warming up, 2 of 50" in cli("observe", "life", write("size,kind\n1,a\n20,b\n")).out
    assert "warming up" in cli("monitors", "life").error
    assert "life: 2 columns" in cli("finish-warmup", "life").out
    assert cli("show", "life", "--json").json["variables"]["size"] == ["< 0", "[0, 10)", ">= 10"]
    assert {m["name"]: m["rows"] for m in cli("models", "--json").json}["life"] == 2
    assert cli("delete", "life", "--json").json == {"deleted": "life"}
    assert "life" in cli("show", "life").error


def test_create_from_a_network(cli, data):
    made = cli("create", "cli-asia", "--network", data / "networks" / "asia.bif")
    assert made.out == "Created cli-asia: 8 columns, 8 edges, 0 rows.\n"


def test_weights_and_unknown_columns(cli, write, lawn):
    path = write("rain,wet,n,wett\nno,no,3,x\nno,yes,oops,x\nno,maybe,1,x\nyes,yes,0.5,x\n")
    result = cli("observe", lawn.name, path, "--weights", "n", "--json")
    assert [bad["line"] for bad in result.json["bad_rows"]] == [3, 4]
    assert result.err.count("did you mean 'wet'?") == 1
    table = cli("table", lawn.name, "wet", "--json").json
    assert table["counts"] == [[3, 0], [0, 0.5]]
    assert table["lower"] == lawn.table("wet").lower.tolist()
    assert "no column 'm'" in cli("observe", lawn.name, write("rain\nno\n"), "--weights", "m").error


def test_score_learns_nothing(cli, write, lawn):
    found = cli("score", lawn.name, write("rain,wet\nno,no\nyes,no\n"), "--json").json
    assert found["log_score"] == pytest.approx([math.log(4)] * 2)
    assert lawn.info().rows == 0
    assert "no row of" in cli("score", lawn.name, write("rain,wet\n0,1\n")).error


def test_reads_agree_with_the_client(cli, write, lawn):
    [alert] = cli("observe", lawn.name, write(FLIP), "--json").json["alerts"]
    assert (alert["node"], alert["changed_at"]) == ("wet", 2000)
    assert cli("alerts", lawn.name, "--json").json == [alert]
    assert cli("monitors", lawn.name, "--json").json["total"] == vars(lawn.monitors().total)
    dry, _ = cli("monitors", lawn.name, "--node", "wet", "--json").json
    assert (dry["parents"], dry["monitor"]["rows"]) == ({"rain": "no"}, 2200)
    assert cli("history", lawn.name, "--json").json[-1]["rows"] == 2200
    for command in (["monitors"], ["monitors", "--node", "wet"], ["history"], ["table", "rain"]):
        assert "2,200" in cli(command[0], lawn.name, *command[1:]).out


def test_plugins(cli):
    plugins = {plugin["name"]: plugin for plugin in cli("plugins", "--json").json}
    assert (plugins["bdeu"]["kind"], plugins["bdeu"]["package"]) == ("score", "prequent")
    assert "hill_climbing" in cli("plugins").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["watch"], "SOURCE"),
        (["watch", "absent.csv"], "cannot read absent.csv: No such file"),
        (["create", "m", "--network", "absent.bif"], "absent.bif"),
        (["create", "m", "--edge", "a"], "'rain->wet'"),
        (["create", "m", "--column", "a=1;2"], "bin edges"),
        (["create", "m", "--forgetting", "soon"], "'soon'"),
        (["models", "--server", "nowhere"], "HOST:PORT"),
        (["serve", "--retain-model-mb", "0"], "--retain-model-mb is 0"),
    ],
)
def test_an_error_is_one_line(cli, arguments, message):
    assert message in cli(*arguments).error


def test_an_absent_server_is_named(cli, free_address):
    assert f"answers at {free_address}" in cli("models", "--server", free_address).error


def test_follow_prints_new_alerts_and_stops_quietly(cli, spawn, write, lawn):
    follower = spawn("alerts", lawn.name, "--follow", "--json")
    cli("observe", lawn.name, write(FLIP))
    assert json.loads(follower.stdout.readline())["node"] == "wet"
    follower.send_signal(signal.SIGTERM)
    assert (follower.communicate(timeout=60), follower.returncode) == (("", ""), 130)


def test_a_closed_pipe_is_quiet(spawn):
    process = spawn("plugins")
    process.stdout.close()
    assert process.stderr.read() == ""


def test_serve_refuses_to_share_and_observe_rides_out_its_restart(spawn, free_address):
    server = spawn("serve", PREQUENT_LISTEN=free_address, PREQUENT_DB="one.db")
    assert server.stdout.readline().split()[-1] == free_address
    for db, listen, cause in (("one.db", "127.0.0.1:0", "using"), ("two.db", free_address, "use")):
        rival = spawn("serve", "--db", db, "--listen", listen)
        [line] = rival.communicate(timeout=60)[1].splitlines()
        assert (cause in line, rival.returncode) == (True, 1)
    with Client(free_address) as client:
        model = client.create_model("m", variables={"a": ["x", "y"]})
        observer = spawn("observe", "m", "--server", free_address, "--json")
        print("a\nx", file=observer.stdin, flush=True)
        while not model.info().rows:
            assert observer.poll() is None
            time.sleep(0.02)
        server.terminate()
        assert server.wait(60) == 0
        print("y", file=observer.stdin, flush=True)
        spawn("serve", "--db", "one.db", "--listen", free_address)
        assert json.loads(observer.communicate(timeout=120)[0])["accepted"] == 2
        assert model.table("a").counts.tolist() == [[1, 1]]


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'grpc', 'pyarrow', 'pydantic', 'prequent_client'}"
    script = (
        "import sys; from prequent.cli.app import run; run(['--help']);"
        f"assert not {heavy} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_flags_cover_the_settings_and_model_options():
    names = {name: {flag.name for flag in own.params} for name, own in COMMANDS.items()}
    assert names["serve"] >= vars(Settings()).keys() - {"admin_token"}
    assert "admin_token" not in names["serve"]
    keywords = ModelOptions.__annotations__.keys() - {"prior_tables"}  # --network gives those
    assert names["create"] >= keywords
    assert names["watch"] >= keywords - {"members", "combine", "seed"}
    assert all("as_json" in own for own in names.values())
    assert DEFAULT_SERVER == DEFAULT_ADDRESS


def test_the_manual_has_every_command_and_help_explains_every_flag():
    manual = (ROOT / "docs" / "cli.md").read_text("utf-8")
    assert [name for name in COMMANDS if not re.search(rf"(?m)^- `{name}[ `]", manual)] == []
    assert all(flag.help for command in COMMANDS.values() for flag in command.params)


def test_context_is_not_counted_as_a_column(cli):
    made = cli("create", "cli-lagged", "--variable", "a=x,y", "--edge", "a[t-1]->a")
    assert made.out == "Created cli-lagged: 1 column, 1 edge, 0 rows.\n"
    assert "Graph: 1 column, 1 edge\n  a <- a[t-1]\n  (a[t-1] is" in cli("show", "cli-lagged").out


def test_a_bar_at_zero_is_not_shown_as_finished(monkeypatch):
    bars = []
    monkeypatch.setattr("rich.progress.Progress.start", lambda bar: bars.append(bar))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with progress("Fitting") as advance:
        [task] = bars[0].tasks
        assert task.description == "Fitting"
        advance("queued", 0.0)
        assert (task.description, task.finished) == ("Fitting: queued", False)


def test_plugin_options_are_left_to_their_types():
    texts = ["root=5", "radius=null", 'order=["a", "b"]']
    assert plugin_options(texts) == {"root": "5", "radius": None, "order": ["a", "b"]}


def test_a_file_that_cannot_be_written_is_not_called_unreadable(cli, write, tmp_path):
    rows, absent = write("a,b\n" + "x,y\nz,w\n" * 9), tmp_path / "absent" / "net.bif"
    assert "cannot write" in cli("search", "--file", rows, "--save", absent).error


def test_numbered_copies_keep_a_column_of_the_same_name(cli, write, lawn):
    filled = cli("impute", lawn.name, write("imputation,rain,wet\nold,,no\n"), "--copies", 2).out
    assert filled.startswith('"imputation_","imputation","rain","wet"\n1,"old"')


def test_the_version_is_the_installed_one(cli):
    assert cli("--version").out == f"prequent {version('prequent')}\n"
