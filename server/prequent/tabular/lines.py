"""Turn a stream of bytes into pieces of text, and those into blocks of whole lines."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from prequent.errors import InvalidInput
from prequent.sniffing import codec_of
from prequent.tabular.batch import Note

LONGEST_LINE = 16 << 20
_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_OPENING_CHARACTERS = 1000


def decoded(
    stream: Any, pieces: Iterable[bytes], encoding: str | None, note: Note
) -> Iterator[str]:
    """Each of the stream's `pieces` as text. The first that is not ASCII shows the encoding."""
    codec, is_known = codec_of(b"", encoding), encoding is not None
    decoder = codecs.getincrementaldecoder(codec)()
    newlines, lines_read = io.IncrementalNewlineDecoder(None, translate=True), 0
    for data in pieces:
        if not (is_known or data.isascii()):
            if not data[-1:].isascii():  # it may end within a character
                data += stream.readline(LONGEST_LINE)
            codec, is_known = codec_of(data), True
            decoder = codecs.getincrementaldecoder(codec)()
            if codec == "cp1252":
                note("The text is read as Windows-1252; if its letters are wrong, pass --encoding.")
        try:
            text = newlines.decode(decoder.decode(data, final=not data), final=not data)
            text.encode()  # some codecs let half of a surrogate pair through
        except UnicodeError as error:
            line = lines_read + data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InvalidInput(
                f"line {line:,} is not {codec.removesuffix('-sig')} text; save the file as UTF-8, "
                "or pass its --encoding, such as cp1251 or shift_jis"
            ) from None
        lines_read += text.count("\n")
        yield text


def unfenced(texts: Iterable[str]) -> Iterator[str]:
    """If the text opens a Markdown code block, its fences become empty lines."""
    is_fenced = None
    for text in texts:
        if is_fenced is None:
            unquoted = text[:_OPENING_CHARACTERS].partition('"')[0]
            is_fenced = bool(_FENCE.search(unquoted))
        yield _FENCE.sub("", text) if is_fenced else text


def in_blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    unfinished, lines_read = "", 0
    for text in texts:
        lines = io.StringIO(unfinished + text).readlines()
        unfinished = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        lines_read += len(lines)
        if len(unfinished) > LONGEST_LINE:
            raise InvalidInput(f"line {lines_read + 1:,} is over {LONGEST_LINE >> 20} MiB")
        if lines:
            yield lines
    if unfinished:
        yield [unfinished]
