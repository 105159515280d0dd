"""What the readers share below the level of a network: text, grammars, numbers and errors."""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import lark

from prequent.errors import InvalidInput, quoted
from prequent.sniffing import codec_of

C_COMMENT = r"\/\/[^\n]*|\/\*(?s:.*?)\*\/"
# Before Python 3.11.5, a group's `*+` can match wrongly. `(?>...*)` means the same.
C_STRING = r'"(?>(?:[^"\\]++|\\(?s:.))*)"'

_SKIPPED = rf"""
%ignore /\s+/
%ignore /{C_COMMENT}/
"""
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def error(line: int, message: str, kind: type[InvalidInput] = InvalidInput) -> InvalidInput:
    return kind(f"line {line} of the network file: {message}")


def unsupported_node(line: int, name: str, kind: str) -> InvalidInput:
    return error(
        line,
        f"{quoted(name)} is a {kind} node, and only discrete chance nodes can be read; "
        "remove it, or make it one",
    )


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Add the line to a refusal from code that knows nothing of files."""
    try:
        yield
    except InvalidInput as refusal:
        raise error(line, str(refusal), type(refusal)) from None


def decode(content: bytes) -> str:
    """Bytes that cannot be decoded are kept, since they do no harm in a comment or a title."""
    text = content.decode(codec_of(content), "surrogateescape")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_decoded(text: str, line: int) -> None:
    if _UNDECODED_BYTE.search(text):
        raise error(line, "the text is not UTF-8; save it so")


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    # LALR takes linear time and keeps its own stack, however deep the nesting.
    return lark.Lark(grammar + _SKIPPED, parser="lalr")


def parse(grammar: str, text: str, format_name: str) -> list[Any]:
    """The children of the grammar's start rule. White space and C's comments are skipped."""
    try:
        return _parser(grammar).parse(text).children
    except lark.UnexpectedInput as failure:
        if isinstance(failure, lark.UnexpectedToken) and failure.token.type == "$END":
            raise error(text.rstrip().count("\n") + 1, "it ends too soon") from None
        start = failure.pos_in_stream or 0
        found = text[start : start + 40].partition("\n")[0]
        check_decoded(found, failure.line)
        raise error(failure.line, f"{quoted(found)} is not valid {format_name} here") from None


def numbers(words: Sequence[str], line: int) -> list[float]:
    try:
        values = list(map(float, words))
        if all(map(math.isfinite, values)):
            return values
    except ValueError:
        pass
    wrong = next(word for word in words if not _is_finite_number(word))
    raise error(line, f"{quoted(wrong)} is not a finite number")


def _is_finite_number(word: str) -> bool:
    try:
        return math.isfinite(float(word))
    except ValueError:
        return False


def whole_number(word: str, line: int) -> int:
    if not re.fullmatch("[0-9]{1,18}", word):
        raise error(line, f"expected a whole number, but found {quoted(word)}")
    return int(word)


def unquote(word: str) -> str:
    """The text of a word or of a quoted string with backslash escapes."""
    if not word.startswith('"'):
        return word
    controls = {"n": "\n", "t": "\t"}
    return re.sub(r'\\(["\\nt])', lambda escape: controls.get(escape[1], escape[1]), word[1:-1])


def spell(values: Sequence[float], separator: str = " ") -> str:
    """Numbers in the shortest form that reads back to the same bits."""
    return separator.join(map(repr, values))
