"""Merge a Kafka feed's options with its file of client properties."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path

from prequent.plugin import READ_SECONDS

_PROPERTY = re.compile(r"[a-z_]+(\.[a-z0-9_]+)*")
_ALIASES = {"metadata.broker.list": "bootstrap.servers"}
_DEFAULTS = {
    "bootstrap.servers": "127.0.0.1:9092",
    "client.id": "prequent",
    "log_level": "0",
    "fetch.wait.max.ms": str(int(1000 * READ_SECONDS)),
}
_FIXED = {
    "enable.auto.commit": "false",
    "enable.auto.offset.store": "false",
    "auto.offset.reset": "error",
    # Only a partition's end shows how far its last transaction's marker lies.
    "enable.partition.eof": "true",
}
_logger = logging.getLogger(__name__)


def client_properties(path: str, options: Mapping[str, str], reader: str) -> dict[str, str]:
    """`options` are by property. One that is given wins over the file, and the log says so."""
    from_file = _read(path) if path else {}
    imposed = {name: value for name, value in options.items() if value} | _FIXED
    for name, value in imposed.items():
        if from_file.get(name, value) != value:
            why = "it keeps its own offsets" if name in _FIXED else "its own option comes first"
            _logger.warning("feed %s ignores %s in its config file, as %s", reader, name, why)
    return {**_DEFAULTS, "group.id": reader, **from_file, **imposed}


def _read(path: str) -> dict[str, str]:
    properties = {}
    for line in map(str.strip, Path(path).read_text("utf-8-sig").splitlines()):
        if not line or line.startswith("#"):
            continue
        name, sign, value = map(str.strip, line.partition("="))
        # librdkafka repeats a name that it does not know, and a mistyped line's may hold a secret.
        if not (sign and _PROPERTY.fullmatch(name)):
            raise ValueError("each line of the config file must be PROPERTY=VALUE")
        properties[_ALIASES.get(name, name)] = value
    return properties
