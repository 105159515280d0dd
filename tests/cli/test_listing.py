import json
import re

import typer

from prequent.cli.app import app
from prequent.cli.listing import by_topic
from prequent.cli.registry import Topic


def test_help_lists_each_command_once_by_task_with_the_main_ones_first(cli):
    text = cli("--help").out
    groups = {
        title: re.findall(r"(?m)^  ([a-z][\w-]*) ", body)
        for title, body in re.findall(r"(?m)^(\w.*):\n((?:  .*\n)+)", text)
        if title != "Options"
    }
    listed = [name for names in groups.values() for name in names]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)
    assert listed[:4] == ["demo", "watch", "diff", "serve"]
    assert {"backup", "token"} <= set(groups[Topic.SERVER.value])
    assert max(map(len, groups.values())) <= 12
    assert "...\n" not in text.partition("Start here")[2]


def test_a_command_with_no_topic_is_still_listed():
    assert by_topic(["novel", "demo"]) == {Topic.MAIN: ["demo"], Topic.OTHER: ["novel"]}


def test_plugins_without_a_server_are_those_that_a_server_here_has(cli, monkeypatch, free_address):
    monkeypatch.setattr("prequent.cli.connection._RETRY_SECONDS", 0)
    served = cli("plugins", "--json").json
    monkeypatch.setenv("PREQUENT_SERVER", free_address)
    alone = cli("plugins", "--json")
    assert alone.json == served
    assert f"No server answers at {free_address}" in alone.err
    assert f"answers at {free_address}" in cli("plugins", "--server", free_address).error


def test_a_broken_package_is_listed_and_cannot_spoil_the_json(cli, write, tmp_path, monkeypatch):
    (tmp_path / "noisy-1.dist-info").mkdir()
    write("Name: noisy\nVersion: 1\n", "noisy-1.dist-info/METADATA")
    write("[prequent]\nnoisy = noisy_plugin\n", "noisy-1.dist-info/entry_points.txt")
    write("print('hello')\nraise RuntimeError('no licence')\n", "noisy_plugin.py")
    monkeypatch.syspath_prepend(tmp_path)
    last = json.loads(cli("plugins", "--local", "--json").out)[-1]
    assert (last["kind"], last["package"]) == ("failed", "noisy")
    assert "no licence" in last["summary"]
