"""Make feeds from the server's configuration."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from prequent.errors import InvalidInput
from prequent.plugin.registry import Plugin, Registry
from prequent.service.plugin_settings import create_in_background, read_setting
from prequent.store.catalog import check_model_name
from prequent.tabular import Layout

_LAYOUT_OPTIONS = ("encoding", "delimiter", "decimal", "dates")


@dataclass(frozen=True)
class FeedConfig:
    """A feed as it was configured."""

    model: str
    name: str
    plugin: Plugin
    layout: Layout
    max_unreadable: int | None
    options: Mapping[str, str] = field(repr=False)

    def __str__(self) -> str:
        return f"feed {self.name!r} of model {self.model!r}"


def configure(setting: str, registry: Registry) -> list[FeedConfig]:
    common = ("model", "max_unreadable", *_LAYOUT_OPTIONS)
    return read_setting("feed", setting, registry, common, _config, lambda c: (c.model, c.name))


def _config(plugin: Plugin, name: str, options: dict[str, str]) -> FeedConfig:
    if not (model := options.pop("model", "")):
        raise InvalidInput("it needs a model=, which names the model to feed")
    check_model_name(model)
    max_unreadable = options.pop("max_unreadable", None)
    if not (max_unreadable is None or max_unreadable.isdecimal()):
        raise InvalidInput("max_unreadable takes a number of messages")
    given = {key: options.pop(key) for key in _LAYOUT_OPTIONS if key in options}
    options |= {
        option.name: given[option.name] for option in plugin.options if option.name in given
    }
    try:
        layout = Layout(**given)  # type: ignore[arg-type]
    except InvalidInput as error:
        raise InvalidInput(str(error).removeprefix("--")) from None
    if b"\n".decode(layout.encoding or "ascii", "replace") != "\n":
        raise InvalidInput("its encoding must agree with ASCII, as utf-8 and cp1252 do")
    # To check the options. A plugin that hangs here is reported once it is opened.
    create_in_background(plugin, options)
    most = int(max_unreadable) if max_unreadable else None
    return FeedConfig(model, name, plugin, layout, most, options)
