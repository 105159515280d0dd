"""Read and check a settings file. That needs no secret, no plugin and no server."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prequent.errors import InvalidInput, quoted
from prequent.options import MODEL_OPTIONS
from prequent.service.config.keys import Key
from prequent.service.config.models import ModelTable, read_model
from prequent.service.config.secrets import Secret
from prequent.service.config.server import (
    PLUGIN_TABLES,
    SETTINGS,
    PluginTable,
    read_server,
    setting_value,
)
from prequent.service.plugin_settings import Misconfigured
from prequent.service.settings import Settings, given_settings, read_settings
from prequent.sniffing import codec_of

_MOST_MB = 64
_LOOPBACK = {host: host for host in ("127.0.0.1", "[::1]", "localhost")}
_LOOPBACK |= dict.fromkeys(("0.0.0.0", "[::]"), "localhost")
_POSITION = re.compile(r"\(at line (\d+),")
_PASTED = re.compile("[\u00a0\u200b\u2018\u2019\u201c\u201d]")
"""What a web page or a word processor puts in place of spaces and quotation marks."""
_KEY = re.compile(r"\s*([\w.-]{1,64})\s*=")


@dataclass(frozen=True)
class Config:
    path: Path
    server: Mapping[str, Any] = field(repr=False)
    plugins: Mapping[str, list[PluginTable]]
    """The tables of each kind, "feed" or "sink", that the file has."""
    models: Mapping[str, ModelTable]
    secrets: set[str] = field(default_factory=set, repr=False)
    """Those that `settings` has read, for the log to hide."""

    @property
    def address(self) -> str | None:
        """The server's, if `listen` is on this machine. No file may send a token elsewhere."""
        listen = self.server.get("listen")
        host, _, port = listen.rpartition(":") if isinstance(listen, str) else ("", "", "")
        return f"{_LOOPBACK[host]}:{port}" if host in _LOOPBACK and port != "0" else None

    def settings(self, flags: Mapping[str, Any] | None = None) -> Settings:
        """Flags and variables override the file. A secret that they override is not read."""
        overridden = self.overridden(flags or {})
        values = {
            name: setting_value(name, given, self._reveal)
            for name, given in self.server.items()
            if name not in overridden
        }
        for kind, tables in self.plugins.items():
            if kind not in overridden:
                values[kind] = "\n".join(table.setting(self._reveal) for table in tables)
        return read_settings(flags or {}, values)

    def overridden(self, flags: Mapping[str, Any]) -> dict[str, str]:
        """For each setting of the file that gives way, the flag or variable that overrides it."""
        given = given_settings(flags)
        return {name: given[name][0] for name in (*self.server, *self.plugins) if name in given}

    def blamed(self, error: Misconfigured) -> InvalidInput:
        """With the file and the table of the feed or sink."""
        return InvalidInput(f"{self.plugins[error.kind][error.number - 1].key}{error.fault}")

    def _reveal(self, secret: Secret) -> str:
        self.secrets.add(text := secret.read())
        return text


def load(path: str | os.PathLike[str]) -> Config:
    root = Key(Path(path))
    document = _parse(root.file)
    for name in document:
        if name in SETTINGS or name in MODEL_OPTIONS:
            table = "[server]" if name in SETTINGS else "[models.NAME]"
            raise (root / name).wrong(f"belongs under {table}")
    root.table(document, ("server", "models", *PLUGIN_TABLES.values()))
    server = read_server(root / "server", document.get("server", {}))
    plugins = {
        kind: [PluginTable.of(key, table) for key, table in (root / name).tables(document[name])]
        for kind, name in PLUGIN_TABLES.items()
        if name in document
    }
    if isinstance(tables := document.get("models", {}), list):
        raise (root / "models").wrong("must be a table; begin each model with [models.NAME]")
    models = {
        name: read_model(root / "models" / name, table)
        for name, table in (root / "models").table(tables).items()
    }
    return Config(root.file, server, plugins, models)


def _parse(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read((_MOST_MB << 20) + 1)
    if len(content) > _MOST_MB << 20:
        raise InvalidInput(f"{path} is over the limit of {_MOST_MB} MiB for a settings file")
    try:
        if not (text := content.decode(codec_of(content))).strip():
            # As a template that failed leaves it. A server would start with no sinks.
            raise InvalidInput(f"{path} is empty")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}: line {line} is not UTF-8 text") from None
    except ValueError as error:
        raise InvalidInput(f"{path} is not TOML: {error}{_key_at(text, str(error))}") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply") from None


def _key_at(text: str, message: str) -> str:
    """The key on the line that a message names. The rest of the line may be a secret."""
    if position := _POSITION.search(message):
        line = text.split("\n")[int(position[1]) - 1]
        key = _KEY.match(line)
        where = f", at the key {quoted(key[1])}" if key else ""
        if pasted := _PASTED.search(line):
            return f"{where}; the line has a {unicodedata.name(pasted[0]).lower()}"
        return where
    return ""
