"""Load plugin packages, each by itself, so that one's failure stays its own.

A package fails if it cannot be imported in time, misspells a hook, registers the wrong kind of
class or takes a used name. Options are converted and checked by their types, with any pydantic
constraints, and a `ValueError` from `__post_init__` reaches the user as a bad option.
"""

import dataclasses
import functools
import inspect
import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import pluggy
from pydantic import TypeAdapter, ValidationError

from prequent.errors import InvalidInput, PluginError, PrequentError, quoted, suggestion
from prequent.imputation.filled import Imputer
from prequent.plugin import hooks
from prequent.plugin.background_calls import BackgroundCall
from prequent.plugin.detectors import Detector
from prequent.plugin.feeds import Feed
from prequent.plugin.sinks import Pager, Sink
from prequent.structure.score import Score
from prequent.structure.search import Search

LOAD_SECONDS = 30.0
_logger = logging.getLogger(__name__)
_LIST = 'it needs a list, which in a flag is JSON, such as ["a", "b"]'
_WANTED_SHAPES = {
    "list_type": _LIST,
    "tuple_type": _LIST,
    "dict_type": 'it needs values by name, which in a flag are JSON, such as {"a": 1}',
}
_KINDS: dict[str, tuple[str, type]] = {
    "score": ("prequent_scores", Score),
    "search": ("prequent_searches", Search),
    "imputer": ("prequent_imputers", Imputer),
    "detector": ("prequent_detectors", Detector),
    "sink": ("prequent_sinks", Sink),
    "feed": ("prequent_feeds", Feed),
}


@dataclass(frozen=True)
class Option:
    name: str
    type: str
    default: str


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    package: str
    factory: type

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.factory) or "").partition("\n")[0]

    @property
    def options(self) -> list[Option]:
        fields = dataclasses.fields(self.factory) if dataclasses.is_dataclass(self.factory) else ()
        return [
            Option(option.name, _type_name(option.type), _default_text(option))
            for option in fields
            if option.init
        ]

    def __str__(self) -> str:
        return f"the {self.kind} {self.name!r}"

    def values(self, options: Mapping[str, object]) -> dict[str, Any]:
        """The options as their types would have them. No message repeats a value."""
        known, values = [option.name for option in self.options], {}
        for key, given in options.items():
            if key not in known:
                raise InvalidInput(f"{self} has no option {quoted(key)}{suggestion(key, known)}")
            try:
                values[key] = _read(_adapter(self.factory, key), given)
            except ValidationError as invalid:
                fault = invalid.errors()[0]
                # A fault that has a place is in an item, and not in the option's shape.
                shape = None if fault["loc"] else _WANTED_SHAPES.get(fault["type"])
                reason = shape or fault["msg"]
                raise InvalidInput(f"{self} cannot take that `{key}`: {reason}") from None
        for name, parameter in inspect.signature(self.factory).parameters.items():
            if name in known and parameter.default is parameter.empty and name not in values:
                raise InvalidInput(f"{self} needs the option `{name}`")
        return values

    def create(self, options: Mapping[str, object] | None = None) -> Any:
        with self.blamed():
            values = self.values(options or {})
            try:
                return self.factory(**values)
            except ValueError as error:
                raise InvalidInput(f"{self} refuses its options: {error}") from None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Report what goes wrong within the block as this plugin's failure."""
        try:
            yield
        except PrequentError:
            raise
        except (Exception, SystemExit) as error:
            _logger.exception("%s, from %s, failed", self, self.package)
            raise self.failure(f"{type(error).__name__}: {error}") from None

    def failure(self, reason: str) -> PluginError:
        return PluginError(f"{self}, from the package {self.package!r}, failed: {reason}")


@functools.cache
def _adapter(factory: type, option: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(factory, include_extras=True)[option])


def _read(adapter: TypeAdapter[Any], given: object) -> Any:
    """Flags and settings give only text, from which a list or a literal number is read as JSON."""
    try:
        return adapter.validate_python(given)
    except ValidationError:
        if isinstance(given, str):
            with suppress(ValidationError):
                return adapter.validate_json(given)
        raise


def _default_text(option: dataclasses.Field[Any]) -> str:
    """Another factory would be the plugin's own code, which a listing must not run."""
    if option.default_factory is dict or option.default_factory is list:
        return repr(option.default_factory())
    return "" if option.default is dataclasses.MISSING else repr(option.default)


def _type_name(hint: object) -> str:
    if get_origin(hint) is Annotated:
        return _type_name(get_args(hint)[0])
    if get_origin(hint) is Literal:
        return " | ".join(map(repr, get_args(hint)))
    if get_origin(hint) in (Union, UnionType):
        return " | ".join(map(_type_name, get_args(hint)))
    if get_origin(hint) is dict:
        return f"dict[{', '.join(map(_type_name, get_args(hint)))}]"
    if hint is NoneType:
        return "None"
    return hint.__name__ if isinstance(hint, type) else str(hint)


@dataclass(frozen=True)
class Failure:
    package: str
    reason: str


@dataclass
class Registry:
    plugins: dict[tuple[str, str], Plugin] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    hung: list[str] = field(default_factory=list)
    """The modules that did not load in time, so that no worker need wait for them again."""

    @classmethod
    def load(cls, without: Collection[str] = ()) -> "Registry":
        registry = cls()
        entries = [
            (entry.dist.name if entry.dist else entry.name, entry)
            for entry in entry_points(group=hooks.PROJECT)
            if entry.value not in without
        ]
        # The built-ins go first, so that no other package can take their names.
        entries.sort(key=lambda offer: (offer[0] != hooks.PROJECT, offer[0], offer[1].name))
        for package, entry in entries:
            registry._load(package, entry)
        return registry

    def names(self, kind: str) -> list[str]:
        return [name for each_kind, name in self.plugins if each_kind == kind]

    def find(self, kind: str, name: str) -> Plugin:
        if (plugin := self.plugins.get((kind, name))) is None:
            ending = suggestion(name, self.names(kind))
            raise InvalidInput(f"no {kind} is named {quoted(name)}{ending}")
        return plugin

    def _load(self, package: str, entry: EntryPoint) -> None:
        loading = BackgroundCall(
            functools.partial(_offered_by, package, entry), "prequent-plugin-import"
        )
        if not loading.ends_within(None if package == hooks.PROJECT else LOAD_SECONDS):
            loading.abandon()
            self.hung.append(entry.value)
            self._fail(package, f"{entry.value}: it did not load in {LOAD_SECONDS:g} seconds")
        elif error := loading.exception():
            self._fail(package, f"{entry.value}: {type(error).__name__}: {error}")
        else:
            for kind, name, factory in loading.result():
                self._register(kind, package, name, factory)

    def _register(self, kind: str, package: str, name: str, factory: type) -> None:
        is_pager = kind == "sink" and isinstance(factory, type) and issubclass(factory, Pager)
        protocol = Pager if is_pager else _KINDS[kind][1]
        if not (isinstance(name, str) and name):
            self._fail(package, f"a {kind} needs a name, not {quoted(name)}")
        elif not (isinstance(factory, type) and issubclass(factory, protocol)):
            self._fail(package, f"the {kind} {name!r} is not a subclass of {protocol.__name__}")
        elif inspect.isabstract(factory):
            self._fail(package, f"the {kind} {name!r} lacks a method of {protocol.__name__}")
        elif taken := self.plugins.get((kind, name)):
            self._fail(package, f"the {kind} name {name!r} already belongs to {taken.package}")
        else:
            self.plugins[kind, name] = Plugin(kind, name, package, factory)

    def _fail(self, package: str, reason: str) -> None:
        _logger.warning("plugin package %s: %s", package, reason)
        self.failures.append(Failure(package, reason))


def _offered_by(package: str, entry: EntryPoint) -> list[tuple[str, str, type]]:
    """Import the module and call its hooks, for the kind, name and class of each plugin."""
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    manager.register(module := entry.load(), name=package)
    manager.check_pending()
    offered: list[tuple[str, str, type]] = []

    def register(kind: str, name: str, factory: type) -> None:
        offered.append((kind, name, factory))

    for kind, (hook, _) in _KINDS.items():
        caller = getattr(manager.hook, hook)
        if hasattr(module, hook) and not caller.get_hookimpls():
            raise TypeError(f"`{hook}` lacks the decorator @hookimpl")
        caller(register=functools.partial(register, kind))
    if not manager.get_hookcallers(module):
        raise TypeError("it has no function with the decorator @hookimpl")
    return offered
