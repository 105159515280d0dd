"""Read the settings that name sinks and feeds. No message repeats an option that may be secret."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import groupby
from typing import Any, TypeVar
from urllib.parse import unquote

from prequent.errors import InvalidInput, one_of
from prequent.plugin.background_calls import BackgroundCall
from prequent.plugin.registry import Plugin, Registry

T = TypeVar("T")

CREATE_SECONDS = 5.0
_NAME = re.compile(r"[\w.-]{1,64}")
_CREDENTIALS = re.compile(r"://(?:[^/@:,]*:)?([^/,]+)@")
_EXAMPLES = {"sink": "webhook url=URL", "feed": "file model=orders path=orders.csv"}
_SHORTEST_SECRET = 6
"""To blank a shorter one wherever it occurs would garble the text, and so give it away."""
_LONGEST_REASON = 400


class Misconfigured(InvalidInput):
    """A feed or a sink that cannot be made. `number` counts those of its kind, from 1."""

    def __init__(self, kind: str, number: int, label: str, reason: str, is_in_names: bool) -> None:
        self.is_in_names = is_in_names
        """Whether the plugin or an option is unknown, whatever the values are."""
        self.kind, self.number, self.fault = kind, number, f"{label} is misconfigured: {reason}"
        super().__init__(f"{kind} {number}{self.fault}")


def explain(error: BaseException, options: Mapping[str, str]) -> str:
    """A plugin's error, without the values of its options."""
    return masked(f"{type(error).__name__}: {error}", options)


def spellings(secret: str) -> set[str]:
    """The ways in which a value, or the password of a URL in it, may turn up in a message."""
    parts = (secret, *_CREDENTIALS.findall(secret))
    return {
        form for part in parts for form in (part, unquote(part)) if len(form) >= _SHORTEST_SECRET
    }


def masked(text: str, options: Mapping[str, str]) -> str:
    secrets = {spelling: name for name, value in options.items() for spelling in spellings(value)}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, f"<{secrets[secret]}>")
    return " ".join(text.split())[:_LONGEST_REASON].encode(errors="replace").decode()


def read_setting(
    kind: str,
    setting: str,
    registry: Registry,
    common_options: Collection[str],
    build: Callable[[Plugin, str, dict[str, str]], T],
    identity: Callable[[T], object],
) -> list[T]:
    """A new line or a lone `;` comes between two. `build` gets a plugin, a name and options."""
    try:
        words = [word for line in setting.splitlines() for word in (*shlex.split(line), ";")]
    except ValueError:
        raise InvalidInput(
            f"a {kind}'s setting has a quotation mark that is never closed"
        ) from None
    built: dict[object, T] = {}
    for number, entry in enumerate((g for ends, g in groupby(words, ";".__eq__) if not ends), 1):
        first, *pairs = entry
        plugin = None
        try:
            plugin, options = _parse(kind, first, pairs, registry, common_options)
            if not _NAME.fullmatch(name := options.pop("name", first)):
                raise InvalidInput(
                    "its name takes up to 64 letters, digits, dots, dashes and underscores"
                )
            made = build(plugin, name, options)
            if built.setdefault(identity(made), made) is not made:
                raise InvalidInput(f"another is named {name!r}; give each a name=")
        except InvalidInput as error:
            label = f" ({first})" if (kind, first) in registry.plugins else ""
            raise Misconfigured(kind, number, label, str(error), plugin is None) from None
    return list(built.values())


def _parse(
    kind: str, first: str, pairs: list[str], registry: Registry, common_options: Collection[str]
) -> tuple[Plugin, dict[str, str]]:
    split = [pair.partition("=") for pair in pairs]
    if not (_NAME.fullmatch(first) and all(key.isidentifier() and sign for key, sign, _ in split)):
        raise InvalidInput(
            f"write a plugin's name and then OPTION=VALUE pairs, as in '{_EXAMPLES[kind]}'"
        )
    plugin = registry.plugins[kind, one_of(registry.names(kind), f"{kind} plugin", first)]
    options = {key: value for key, _, value in split}
    if len(options) < len(split):
        raise InvalidInput("it gives an option twice")
    for key in options:
        one_of(
            [*(option.name for option in plugin.options), "name", *common_options], "option", key
        )
    return plugin, options


def create(plugin: Plugin, options: Mapping[str, str]) -> Any:
    values = plugin.values(options)
    try:
        return plugin.factory(**values)
    except (InvalidInput, ValueError) as error:
        raise InvalidInput(masked(str(error), options)) from None
    except (Exception, SystemExit) as error:
        raise InvalidInput(explain(error, options)) from None


def create_in_background(plugin: Plugin, options: Mapping[str, str]) -> BackgroundCall[Any]:
    """Raise what `create` does, but do not let a plugin that hangs hold up the server's start."""
    creating = BackgroundCall(partial(create, plugin, options), f"prequent-{plugin.kind}-create")
    if creating.ends_within(CREATE_SECONDS):
        creating.result()
    return creating
