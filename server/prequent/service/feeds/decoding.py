"""Cut messages into the texts of single rows, and have the reader of row files read those."""

import functools
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import pyarrow as pa

from prequent.errors import InvalidInput
from prequent.plugin.feeds import MAX_MESSAGE_BYTES, Message
from prequent.tabular import Batch, Layout, Problem, Source
from prequent.tabular.layout import find_dialect, find_header
from prequent.tabular.records import read_json_lines

LONGEST_EXCERPT = 1_000
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)
_BETWEEN = re.compile(r"[\s,]*")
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


def pieces_of(message: Message, codec: str) -> Iterator[Piece]:
    if len(message.data) > MAX_MESSAGE_BYTES:
        yield refused(message, f"it is over {MAX_MESSAGE_BYTES >> 20} MiB")
        return
    try:
        text = message.data.decode(codec)
    except UnicodeError:
        yield refused(message, f"it is not {codec.removesuffix('-sig')} text")
        return
    if message.header is not None:
        if text.strip(" ,;|\t\r\n"):
            yield Piece(message, 0, _LINE_END.sub("\n", text).strip("\n"))
    elif (text := text.strip()).startswith("[") and _is_json(text):
        at, number = 1, 0
        while (start := _BETWEEN.match(text, at).end()) < len(text) - 1:  # type: ignore[union-attr]
            at, number = _DECODER.raw_decode(text, start)[1], number + 1
            yield Piece(message, number, text[start:at])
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


class _Pipe(io.BytesIO):
    def seekable(self) -> bool:
        return False


def _source(text: str, layout: Layout) -> Source:
    file = io.BufferedReader(_Pipe(text.encode()))
    return Source("the row", file, replace(layout, encoding="utf-8"), lambda _: None, False)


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
    names, filler, layout = found
    # Between two fillers, no row is taken for a report's units or totals.
    source = _source("\n".join([names, filler, *texts, filler, ""]), layout)
    spans = (text.count("\n") + 1 for text in (names, filler, *texts))
    _, first, *starts, last = accumulate(spans, initial=1)
    batches = list(source.batches())
    lines = [line for batch in batches for line in batch.lines]
    problems = [problem for batch in batches for problem in batch.malformed]
    if sorted([*lines, *(problem.line for problem in problems)]) != [first, *starts, last]:
        if len(texts) > 1 or problems or len(lines) > 2:
            reason = problems[0].reason.partition(", which runs on")[0] if problems else ""
            raise InvalidInput(reason or "it holds more than one row")
        return Batch({}, []), layout  # it is blank, or repeats the header
    index = {line: at for at, line in enumerate(starts)}
    columns = {
        name: pa.concat_arrays([batch.columns[name] for batch in batches])[1:-1]
        for name in batches[0].columns
    }
    malformed = [Problem(index[problem.line], problem.reason) for problem in problems]
    return Batch(columns, [index[line] for line in lines[1:-1]], malformed), layout


@functools.lru_cache(maxsize=64)
def _read_header(header: bytes, layout: Layout) -> tuple[str, str, Layout] | str:
    """Its text, a row of zeros, and the layout that the header alone shows. Or else its fault."""
    try:
        sample = [_LINE_END.sub("\n", header.decode(layout.codec)).strip("\n") + "\n"] * 3
        dialect = find_dialect(sample, layout)
        width = len(find_header(sample, dialect, layout).names)
    except (InvalidInput, UnicodeError) as error:
        return str(error)
    settled = replace(layout, delimiter=dialect.delimiter, header_line=1)
    return sample[0][:-1], dialect.delimiter.join("0" * width), settled
