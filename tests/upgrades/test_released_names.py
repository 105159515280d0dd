"""What a released manual names is still there."""

from importlib import import_module
from pathlib import Path

import typer

from prequent.cli.app import app
from prequent.service.settings import Settings

LINES = Path(__file__).with_name("released_names.txt").read_text().splitlines()
PROMISED = dict(line.split(":") for line in LINES if not line.startswith("#"))


def names_in(owner):
    if owner == "variables":
        return {f"PREQUENT_{name.upper()}" for name in vars(Settings())}
    if owner.startswith("prequent "):
        command = typer.main.get_command(app)
        for word in owner.split()[1:]:
            command = command.commands[word]
        return {flag for each in command.params for flag in each.opts + each.secondary_opts}
    module, _, name = owner.partition(" ")
    found = getattr(import_module(module), name) if name else import_module(module)
    return {*dir(found), *getattr(found, "__dataclass_fields__", ())}


def test_every_released_name_is_kept():
    lost = {owner: set(names.split()) - names_in(owner) for owner, names in PROMISED.items()}
    assert {owner: names for owner, names in lost.items() if names} == {}
