"""Make sinks from the server's configuration. No message repeats an option that may be secret."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from prequent.errors import InvalidInput, quoted
from prequent.plugin import Sink
from prequent.plugin.registry import Plugin, Registry
from prequent.service.alerts import SEVERITIES
from prequent.service.feed import EVENT_TYPES
from prequent.service.triage import at_least, one_of
from prequent.store.alerts import Columns

_NAME = re.compile(r"[\w.-]{1,64}")
_FORM = "write a plugin's name and then OPTION=VALUE pairs, as in 'webhook url=URL'"
_COMMON_OPTIONS = ("name", "min_severity", "events")
_SHORTEST_SECRET = 6
_LONGEST_REASON = 300


@dataclass(frozen=True)
class Outlet:
    """A sink as it was configured."""

    name: str
    sink: Sink = field(repr=False)
    severities: Collection[str]
    event_types: Collection[str]
    options: Mapping[str, str] = field(repr=False)

    def wants(self, event: Columns) -> bool:
        # By the peak, so that whoever heard of an alert also hears how it ended.
        return event["peak_severity"] in self.severities and event["type"] in self.event_types


def explain(error: BaseException, options: Mapping[str, str]) -> str:
    """A plugin's error, without the values of its options."""
    text = f"{type(error).__name__}: {error}"
    for name, value in sorted(options.items(), key=lambda option: -len(option[1])):
        if len(value) >= _SHORTEST_SECRET:
            text = text.replace(value, f"<{name}>")
    return " ".join(text.split())[:_LONGEST_REASON]


def configure(setting: str, registry: Registry) -> list[Outlet]:
    """The sinks of a setting, in which a new line or a lone `;` comes between two."""
    try:
        words = [word for line in setting.splitlines() for word in (*shlex.split(line), ";")]
    except ValueError:
        raise InvalidInput("a sink's setting has a quotation mark that is never closed") from None
    outlets: dict[str, Outlet] = {}
    for number, own in enumerate((g for ends, g in groupby(words, ";".__eq__) if not ends), 1):
        kind, *pairs = own
        try:
            outlet = _outlet(kind, pairs, registry)
            if outlets.setdefault(outlet.name, outlet) is not outlet:
                raise InvalidInput(f"another is named {quoted(outlet.name)}; give each a name=")
        except InvalidInput as error:
            label = f" ({kind})" if ("sink", kind) in registry.plugins else ""
            raise InvalidInput(f"sink {number}{label} is misconfigured: {error}") from None
    return list(outlets.values())


def _outlet(kind: str, pairs: list[str], registry: Registry) -> Outlet:
    split = [pair.partition("=") for pair in pairs]
    if not (_NAME.fullmatch(kind) and all(key.isidentifier() and sign for key, sign, _ in split)):
        raise InvalidInput(_FORM)
    known = [name for own_kind, name in registry.plugins if own_kind == "sink"]
    plugin = registry.plugins["sink", one_of(known, "sink plugin", kind)]
    options = {key: value for key, _, value in split}
    if len(options) < len(split):
        raise InvalidInput("it gives an option twice")
    for key in options:
        one_of([*(option.name for option in plugin.options), *_COMMON_OPTIONS], "option", key)
    if not _NAME.fullmatch(name := options.pop("name", kind)):
        raise InvalidInput("its name takes up to 64 letters, digits, dots, dashes and underscores")
    severities = at_least(options.pop("min_severity", SEVERITIES[0]))
    wanted = options.pop("events", ",".join(EVENT_TYPES)).split(",")
    event_types = [one_of(EVENT_TYPES, "event", each) for each in wanted]
    return Outlet(name, _create(plugin, options), severities, event_types, options)


def _create(plugin: Plugin, options: Mapping[str, str]) -> Sink:
    try:
        sink: Sink = plugin.factory(**plugin.values(options))
    except InvalidInput:
        raise
    except (Exception, SystemExit) as error:
        raise InvalidInput(explain(error, options).removeprefix("ValueError: ")) from None
    return sink
