"""Cut messages into the texts of single rows, and have the reader of row files read those."""

import functools
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import NamedTuple

from prequent.errors import InvalidInput
from prequent.plugin.feeds import MAX_MESSAGE_BYTES, Message
from prequent.sniffing import codec_of
from prequent.tabular import Batch, Layout, Problem
from prequent.tabular.dialects import find_dialect
from prequent.tabular.headers import find_header
from prequent.tabular.records import array_elements, read_json_lines
from prequent.tabular.splitting import Splitter

LONGEST_EXCERPT = 1_000
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)
_LINE_END = re.compile(r"\r\n?")


class Piece(NamedTuple):
    """The text of one row, or of a message that has none."""

    message: Message
    number: int
    """Its line or element, counted from 1. It is 0 if the piece is the whole message."""
    text: str
    fault: str = ""


def refused(message: Message, fault: str) -> Piece:
    return Piece(message, 0, message.data[:LONGEST_EXCERPT].decode(errors="replace"), fault)


def pieces_of(message: Message, encoding: str | None) -> Iterator[Piece]:
    if len(message.data) > MAX_MESSAGE_BYTES:
        yield refused(message, f"it is over {MAX_MESSAGE_BYTES >> 20} MiB")
        return
    codec = codec_of(message.data, encoding)
    try:
        text = message.data.decode(codec)
    except UnicodeError:
        yield refused(message, f"it is not {codec.removesuffix('-sig')} text")
        return
    if message.header is not None:
        if text.strip(" ,;|\t\r\n"):
            yield Piece(message, 0, _LINE_END.sub("\n", text).strip("\n"))
    elif (text := text.strip()).startswith("[") and _is_json(text):
        for number, element in enumerate(chain(*array_elements([text])), 1):
            yield Piece(message, number, element)
    elif "\n" not in text or _is_json(text):
        yield Piece(message, 0, text, "" if text else "it is empty")
    else:
        for number, line in enumerate(io.StringIO(text), 1):
            if line := line.strip():
                yield Piece(message, number, line)


def _is_json(text: str) -> bool:
    try:
        _DECODER.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def read(pieces: Sequence[Piece], layout: Layout) -> tuple[Batch, Layout]:
    """Pieces with one header and no fault. The batch's `lines` are their indices.

    The layout that is given back has a delimiter if they are delimited.

    Raises InvalidInput if they cannot be read together, as one's fault may be another's too.
    """
    if (header := pieces[0].message.header) is not None:
        return _read_delimited(header, [piece.text for piece in pieces], layout)
    batch = next(read_json_lines([[piece.text for piece in pieces]]))
    if len(batch.lines) + len(batch.malformed) < len(pieces):
        raise InvalidInput("it has too many cells")
    malformed = [Problem(problem.line - 1, problem.reason) for problem in batch.malformed]
    lines = [line - 1 for line in batch.lines]
    return Batch(batch.columns, lines, malformed), replace(layout, delimiter=None)


def _read_delimited(header: bytes, texts: Sequence[str], layout: Layout) -> tuple[Batch, Layout]:
    if isinstance(found := _read_header(header, layout), str):
        raise InvalidInput(f"its header cannot be used: {found}")
    splitter, layout = found
    block = io.StringIO("\n".join([*texts, ""])).readlines()
    starts = accumulate((text.count("\n") + 1 for text in texts[:-1]), initial=0)
    index = {line: at for at, line in enumerate(starts)}
    rows = splitter.rows(block, 0, is_last=True)
    lines = rows.lines.tolist()
    # Line numbers within this block would mean nothing to the user.
    problems = {bad.line: bad.reason.partition(", which runs on")[0] for bad in rows.malformed}
    if sorted([*lines, *problems]) != list(index):
        if len(texts) > 1 or problems or lines:
            raise InvalidInput(next(iter(problems.values()), "it holds more than one row"))
        return Batch({}, []), layout  # it is blank, or repeats the header
    malformed = [Problem(index[line], reason) for line, reason in problems.items()]
    return Batch(splitter.columns(rows.texts), [index[line] for line in lines], malformed), layout


@functools.lru_cache(maxsize=64)
def _read_header(header: bytes, layout: Layout) -> tuple[Splitter, Layout] | str:
    """The splitter and the layout that the header alone shows, or else its fault."""
    layout = replace(layout, header_line=1)
    try:
        text = header.decode(codec_of(header, layout.encoding))
        sample = [_LINE_END.sub("\n", text).strip("\n") + "\n"] * 3
        dialect = find_dialect(sample, layout)
        splitter = Splitter(dialect, find_header(sample, dialect, layout), sample[0])
    except (InvalidInput, UnicodeError) as error:
        return str(error)
    return splitter, replace(layout, delimiter=dialect.delimiter)
