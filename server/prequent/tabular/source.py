"""Open a file or standard input, tell its format from its content, and read it in blocks."""

import codecs
import gzip
import io
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from prequent.errors import InvalidInput, quoted, suggestion
from prequent.tabular.batch import Batch, Note
from prequent.tabular.delimited import read_delimited
from prequent.tabular.layout import Layout, find_dialect, sample_of
from prequent.tabular.records import read_json_lines, read_parquet

_BLOCK_BYTES = 2 << 20
_LONGEST_LINE = 16 << 20
_MOST_HEAD_LINES, _MOST_HEAD_CHARACTERS = 1_000_000, 64 << 20
_GZIP, _PARQUET = b"\x1f\x8b", b"PAR1\x15"
_UNREADABLE = {
    b"PK\x03\x04": "a zip archive or a workbook; unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it into a pipe",
    b"\xfd7zXZ": "packed with xz; unpack it into a pipe",
    b"BZh91AY": "packed with bzip2; unpack it into a pipe",
}
_JSON_LINE = re.compile(r'\s*\{\s*"')
_JSON_DOCUMENT = re.compile(r"\s*(\[\s*[{\[\]]|\{\s*\n)")


class Source:
    """One file's batches, which can be read once."""

    def __init__(
        self,
        name: str,
        file: Any,
        layout: Layout,
        note: Note,
        is_live: bool,
        most_bytes: int | None = None,
    ) -> None:
        """`most_bytes` limits the unpacked copy that gzipped Parquet needs."""
        self.name, self.layout, self.note, self._most_bytes = name, layout, note, most_bytes
        self.delimiter: str | None = None
        """What separates the cells, once the file has turned out to be delimited."""
        self.unit = "line"
        """What a batch's `lines` count. Parquet has only rows."""
        self.share: float | None = None
        """How much of the file has been read, if its size is known."""
        self.states: set[str] = set()
        """The values that the model knows in any column. None of them labels a row of totals."""
        self._file, self.is_live = file, is_live and not file.seekable()
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0

    @property
    def is_delimited(self) -> bool:
        return self.delimiter is not None

    def batches(self) -> Iterator[Batch]:
        try:
            yield from map(self._renamed, self._read())
        except (InvalidInput, OSError, EOFError, zlib.error, pa.ArrowException) as error:
            raise InvalidInput(f"cannot read {self.name}: {error}") from None

    def _renamed(self, batch: Batch) -> Batch:
        renames, columns = self.layout.renames, {}
        # A JSON line need not have every column.
        if batch.lines and (self.is_delimited or self.unit == "row"):
            for old in sorted(renames.keys() - batch.columns.keys()):
                hint = suggestion(old, batch.columns)
                raise InvalidInput(f"--rename: it has no column {quoted(old)}{hint}")
        for old, cells in batch.columns.items():
            if (new := renames.get(old, old)) in columns:
                raise InvalidInput(f"--rename gives it two columns named {quoted(new)}")
            columns[new] = cells
        return replace(batch, columns=columns)

    def _read(self) -> Iterator[Batch]:
        stream = self._file
        if stream.peek(2).startswith(_GZIP):
            stream, self.is_live = gzip.GzipFile(fileobj=stream), False
        start = stream.peek(8)
        for signature, what in _UNREADABLE.items():
            if start.startswith(signature):
                raise InvalidInput(f"it is {what}")
        yield from self._parquet(stream) if start.startswith(_PARQUET) else self._text(stream)

    def _parquet(self, stream: Any) -> Iterator[Batch]:
        self.unit = "row"
        with ExitStack() as stack:
            if stream is not self._file or not stream.seekable():
                # Parquet is read from its end.
                copy = stack.enter_context(tempfile.TemporaryFile())
                while piece := stream.read(_BLOCK_BYTES):
                    if self._most_bytes and copy.tell() + len(piece) > self._most_bytes:
                        raise InvalidInput(f"it unpacks to over {self._most_bytes:,} bytes")
                    copy.write(piece)
                stream = copy
            yield from read_parquet(stream, lambda share: setattr(self, "share", share), self.note)

    def _text(self, stream: Any) -> Iterator[Batch]:
        blocks = self._blocks(stream)
        first: list[str] = []
        filled: list[str] = []
        for block in blocks:
            first += block
            filled += filter(str.strip, block)
            is_enough = len(filled) > 1 and len(first) > (self.layout.header_line or 0)
            if is_enough or (filled and _JSON_LINE.match(filled[0])):
                break
            if len(first) > _MOST_HEAD_LINES or sum(map(len, first)) > _MOST_HEAD_CHARACTERS:
                raise InvalidInput(f"no row begins within its first {len(first):,} lines")
        if not filled:
            raise InvalidInput("it is empty")
        if "\0" in filled[0]:
            raise InvalidInput("it is not text, or needs an --encoding such as utf-16-le")
        if _JSON_DOCUMENT.match("".join(filled[:2])):
            raise InvalidInput(
                "it is one JSON document, not JSON Lines; `jq -c '.[]'` puts an array's objects "
                "on a line each"
            )
        if any(map(_JSON_LINE.match, filled[:2])):
            return read_json_lines(chain([first], blocks))
        dialect = find_dialect(sample_of(first, self.layout), self.layout)
        self.delimiter = dialect.delimiter
        return read_delimited(first, blocks, dialect, self.layout, self.note, self.states)

    def _blocks(self, stream: Any) -> Iterator[list[str]]:
        """Whole lines: a fixed amount at a time, or from a live pipe whatever has come."""
        decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(self.layout.codec)(), translate=True
        )
        read = stream.read1 if self.is_live else stream.read
        data, unfinished, lines_read = b"start", "", 0
        while data:
            data = read(_BLOCK_BYTES)
            try:
                text = decoder.decode(data, final=not data)
                text.encode()  # some codecs let half of a surrogate pair through
                lines = io.StringIO(unfinished + text).readlines()
            except UnicodeError as error:
                line = lines_read + data.count(b"\n", 0, getattr(error, "start", 0)) + 1
                raise InvalidInput(
                    f"line {line:,} is not {self.layout.encoding} text; save the file as UTF-8, "
                    "or pass its --encoding, such as cp1252 or utf-16"
                ) from None
            unfinished = lines.pop() if data and lines and not lines[-1].endswith("\n") else ""
            lines_read += len(lines)
            if len(unfinished) > _LONGEST_LINE:
                raise InvalidInput(f"line {lines_read + 1:,} is over {_LONGEST_LINE >> 20} MiB")
            if self._size:
                self.share = self._file.tell() / self._size
            if lines:
                yield lines
