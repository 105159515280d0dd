"""A place in the settings file, so that every error names the file and the key."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Any, TypeVar

from prequent.errors import InvalidInput, suggestion

T = TypeVar("T")

_BARE = re.compile(r"[A-Za-z0-9_-]+")
_KINDS: dict[type, str] = {
    bool: "true or false",
    str: "text in quotes",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
    date: "a date",
    time: "a time of day",
}


@dataclass(frozen=True)
class Key:
    """Its checks never repeat a value, which may be a secret."""

    file: Path
    name: str = ""

    def __str__(self) -> str:
        return f"{self.file}: {self.name}" if self.name else str(self.file)

    def __truediv__(self, part: str) -> "Key":
        written = part if _BARE.fullmatch(part) else json.dumps(part, ensure_ascii=False)
        return Key(self.file, f"{self.name}.{written}" if self.name else written)

    def wrong(self, reason: str) -> InvalidInput:
        return InvalidInput(f"{self} {reason}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Put this key before the message of a check that knows nothing of the file."""
        try:
            yield
        except InvalidInput as error:
            raise type(error)(f"{self}: {error}") from None

    def path(self, text: str) -> Path:
        """A relative path starts at the file's folder, wherever the command is run."""
        if "\0" in text:
            raise self.wrong("is no path")
        return self.file.parent / text

    def one_of(self, value: object, *kinds: type) -> Any:
        """A whole number is a number too."""
        kind = next(each for each in _KINDS if isinstance(value, each))
        if kind not in kinds and not (kind is int and float in kinds):
            wanted = " or ".join(_KINDS[each] for each in kinds)
            raise self.wrong(f"must be {wanted}, not {_KINDS[kind]}")
        return value

    def table(self, value: object, known: Collection[str] | None = None) -> dict[str, Any]:
        table: dict[str, Any] = self.one_of(value, dict)
        if known is not None and (unknown := [name for name in table if name not in known]):
            raise (self / unknown[0]).wrong(f"is not a known key{suggestion(unknown[0], known)}")
        return table

    def items(self, value: object) -> list[tuple["Key", Any]]:
        """A list's items, numbered from 1."""
        numbered = enumerate(self.one_of(value, list), 1)
        return [(Key(self.file, f"{self.name}[{number}]"), item) for number, item in numbered]

    def list_of(self, value: object, *kinds: type) -> list[Any]:
        return [key.one_of(item, *kinds) for key, item in self.items(value)]

    def tables(self, value: object) -> list[tuple["Key", dict[str, Any]]]:
        if isinstance(value, dict):
            raise self.wrong(f"must be a list of tables; begin each with [[{self.name}]]")
        return [(key, key.table(item)) for key, item in self.items(value)]

    def columns(self, value: object) -> dict[str, Any]:
        """A table by column. TOML reads a nested field's name, `user.age`, as a nested table."""
        flat: dict[str, Any] = {}
        for name, item in self.table(value).items():
            found = {name: item}
            if isinstance(item, dict) and item:
                found = {f"{name}.{n}": each for n, each in (self / name).columns(item).items()}
            if twice := sorted(flat.keys() & found.keys()):
                raise (self / twice[0]).wrong("is given twice")
            flat |= found
        return flat
