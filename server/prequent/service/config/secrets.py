"""Values that the file names and does not hold: `{ env = "NAME" }` and `{ file = "PATH" }`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from prequent.service.config.keys import Key

FORMS = '{ env = "NAME" } or { file = "PATH" }'
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_MOST_BYTES = 65_536


@dataclass(frozen=True)
class Secret:
    """It is read only by the server that uses it."""

    key: Key
    source: str
    name: str

    @classmethod
    def of(cls, key: Key, value: object) -> "Secret":
        table = key.table(value, ("env", "file"))
        if len(table) != 1:
            raise key.wrong(f"must be either {FORMS}")
        [(source, name)] = table.items()
        (key / source).one_of(name, str)
        if source == "env" and not _VARIABLE.fullmatch(name):
            raise (key / source).wrong("must be a variable's name, without $, and not its value")
        return cls(key, source, name if source == "env" else str((key / source).path(name)))

    def read(self) -> str:
        """Without the white space around it, such as the line end that `echo` adds."""
        if self.source == "env":
            if self.name not in os.environ:
                raise self.key.wrong(f"names the variable {self.name}, which is not set")
            what, text = "variable", os.environ[self.name]
        else:
            what, text = "file", self._read_file()
        # An empty token would be no token, and an empty database a temporary one.
        if not text.strip():
            raise self.key.wrong(f"names the {what} {self.name}, which is empty")
        return text.strip()

    def _read_file(self) -> str:
        try:
            with Path(self.name).open("rb") as file:
                content = file.read(_MOST_BYTES + 1)
            if len(content) <= _MOST_BYTES:
                return content.decode("utf-8-sig")
            fault = f"is over {_MOST_BYTES:,} bytes"
        except OSError as error:
            fault = f"cannot be read: {error.strerror}"
        except UnicodeDecodeError:
            fault = "is not UTF-8 text"
        raise self.key.wrong(f"names the file {self.name}, which {fault}")
