"""The pluggy hooks. Each hands a plugin package a function with which to register its classes."""

from collections.abc import Callable

import pluggy

PROJECT = "prequent"

Register = Callable[[str, type], None]
"""Takes the name that users will ask for, and the class."""

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


@_hookspec
def prequent_scores(register: Register) -> None:
    """Register subclasses of `Score`."""


@_hookspec
def prequent_searches(register: Register) -> None:
    """Register subclasses of `Search`."""


@_hookspec
def prequent_imputers(register: Register) -> None:
    """Register subclasses of `Imputer`."""


@_hookspec
def prequent_detectors(register: Register) -> None:
    """Register subclasses of `Detector`."""


@_hookspec
def prequent_sinks(register: Register) -> None:
    """Register subclasses of `Sink`."""


@_hookspec
def prequent_feeds(register: Register) -> None:
    """Register subclasses of `Feed`."""
