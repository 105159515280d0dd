"""The file's `[server]`, `[[feeds]]` and `[[sinks]]`, as the settings that flags would give."""

import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from prequent.declarations import declared
from prequent.service.config.keys import Key
from prequent.service.config.secrets import FORMS, Secret
from prequent.service.settings import Settings, checked

PLUGIN_TABLES = {"feed": "feeds", "sink": "sinks"}
"""For each of these settings, the file's list of tables."""
SETTINGS = {name: each for name, each in declared(Settings).items() if name not in PLUGIN_TABLES}
_PLUGIN = re.compile(r"[\w.-]+")
_NO_PATH = re.compile(r"://|^\s*\w+\s*=|^:memory:$")
"""A database may also be a URL, or libpq's KEYWORD=VALUE pairs."""
_PATH_OPTIONS = {"file": ("path",), "kafka": ("config",), "nats": ("credentials", "ca")}
"""Those of the built-in feeds."""

Reveal = Callable[[Secret], str]


def read_server(key: Key, value: object) -> dict[str, Any]:
    """Each setting's value, or the `Secret` that stands for it."""
    for name in key.table(value):
        if table := PLUGIN_TABLES.get(name.removesuffix("s")):
            raise (key / name).wrong(f"is not a known key; write each as a [[{table}]] table")
    table_of_settings = key.table(value, SETTINGS)
    return {name: _setting(key / name, name, given) for name, given in table_of_settings.items()}


def _setting(key: Key, name: str, given: object) -> Any:
    setting = SETTINGS[name]
    if isinstance(given, dict):
        if setting.metavar == "FILE" and "file" in given:
            raise key.wrong(f'is a path already, so write {name} = "PATH"')
        return Secret.of(key, given)
    if not setting.has_flag:
        raise key.wrong(f"is a secret, so name it with {FORMS}")
    if setting.has_lines and isinstance(given, list):
        given = "\n".join(key.list_of(given, str))
    value = checked(setting, key.one_of(given, setting.type), str(key))
    if name == "db" and not value:
        raise key.wrong("is empty")
    is_path = setting.metavar == "FILE" or (name == "db" and not _NO_PATH.search(value))
    return str(key.path(value)) if is_path and value else value


def setting_value(name: str, given: Any, reveal: Reveal) -> Any:
    if not isinstance(given, Secret):
        return given
    return checked(SETTINGS[name], reveal(given), str(given.key), is_secret=True)


@dataclass(frozen=True)
class PluginTable:
    """One feed or sink. Its plugin checks the options, when the server starts."""

    key: Key
    plugin: str
    options: Mapping[str, str | Secret] = field(repr=False)

    @classmethod
    def of(cls, key: Key, table: Mapping[str, Any]) -> "PluginTable":
        if "plugin" not in table:
            raise key.wrong('needs a plugin = "NAME"; `prequent plugins` lists them')
        if not _PLUGIN.fullmatch(plugin := (key / "plugin").one_of(table["plugin"], str)):
            raise (key / "plugin").wrong("must be a plugin's name alone; each option is a key")
        options: dict[str, str | Secret] = {}
        for name, given in table.items():
            if not name.isidentifier():
                raise (key / name).wrong(
                    "is no option's name, which has only letters, digits and _"
                )
            if isinstance(given, dict):
                options[name] = Secret.of(key / name, given)
            elif name != "plugin":
                text = _one_line(key / name, _text(key / name, given))
                is_path = text and name in _PATH_OPTIONS.get(plugin, ())
                options[name] = str((key / name).path(text)) if is_path else text
        return cls(key, plugin, options)

    def setting(self, reveal: Reveal) -> str:
        """As `--feed` or `--sink` takes it."""
        words = [self.plugin]
        for name, given in self.options.items():
            text = _one_line(given.key, reveal(given)) if isinstance(given, Secret) else given
            words.append(f"{name}={shlex.quote(text)}")
        return " ".join(words)


def _text(key: Key, given: object) -> str:
    if isinstance(given, list):
        if not given:
            raise key.wrong("is an empty list; leave it out for the default")
        parts = [_text(at, at.one_of(each, str, float, bool)) for at, each in key.items(given)]
        if any("," in part for part in parts):
            raise key.wrong("has an item with a comma, which would be read as two")
        return ",".join(parts)
    key.one_of(given, str, float, bool, list)
    return str(given).lower() if isinstance(given, bool) else str(given)


def _one_line(key: Key, text: str) -> str:
    """A line end would begin another feed or sink."""
    if text and text.splitlines() != [text]:
        raise key.wrong("must be one line")
    return text
