"""Open a file or standard input, tell its format from its content, and read it in blocks.

Memory does not grow with the file, except for a workbook. A column's marks and order of dates are
first decided in the first block that has such values, which from a live pipe may be one row.
"""

import bz2
import gzip
import lzma
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from prequent.errors import InvalidInput, counted, listed
from prequent.tabular.base import Source
from prequent.tabular.batch import Batch, EmptyFile, Note
from prequent.tabular.delimited import read_delimited
from prequent.tabular.dialects import Dialect, find_dialect
from prequent.tabular.formats import refuse_commented_array, refuse_other_bytes, refuse_other_text
from prequent.tabular.layout import Layout, sample_of
from prequent.tabular.lines import decoded, in_blocks, unfenced
from prequent.tabular.records import array_elements, read_json_lines, read_parquet
from prequent.tabular.workbooks import is_workbook, sheet_in_blocks

_BLOCK_BYTES = 2 << 20
_MOST_HEAD_LINES, _MOST_HEAD_CHARACTERS = 1_000_000, 64 << 20
_MOST_PACKINGS = 3
_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\xfd7zXZ": lzma.open,
    rb"BZh\d1AY": bz2.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, BadZipFile, pa.ArrowException)
_JSON_LINE = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r"\s*\[\s*[{\[\]]")


class FileSource(Source):
    def __init__(
        self,
        name: str,
        file: Any,
        layout: Layout,
        note: Note,
        is_live: bool,
        most_bytes: int | None = None,
    ) -> None:
        """`most_bytes` limits what has to be unpacked or copied before it can be read."""
        super().__init__(name, layout, note)
        self._file, self.is_live = file, is_live and not file.seekable()
        self.most_bytes = most_bytes
        self._size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        self._is_json = False

    def batches(self) -> Iterator[Batch]:
        try:
            with ExitStack() as stack:
                for batch in self._read(stack):
                    if batch.lines and not self._is_json:  # an object need not have every column
                        self._check_renames(batch.columns)
                    yield self._renamed(batch)
        except (InvalidInput, *_DAMAGE) as error:
            kind = EmptyFile if isinstance(error, EmptyFile) else InvalidInput
            raise kind(f"cannot read {self.name}: {error}") from None

    def _read(self, stack: ExitStack) -> Iterator[Batch]:
        stream = self._file
        for _ in range(_MOST_PACKINGS + 1):
            start = stream.peek(16)
            refuse_other_bytes(start)
            if start.startswith(_PARQUET):
                self.origins.unit = "row"
                return read_parquet(self._seekable(stream, stack), self._set_share, self.note)
            if start.startswith(_OLD_WORKBOOK):
                return self._workbook(self._seekable(stream, stack))
            if start.startswith(_ZIP):
                stream = self._seekable(stream, stack)
                archive = stack.enter_context(ZipFile(stream))
                if is_workbook(archive):
                    self.check_size(sum(member.file_size for member in archive.infolist()))
                    return self._workbook(stream)
                stream = stack.enter_context(_only_member(archive))
            elif unpackers := [how for sign, how in _PACKINGS.items() if re.match(sign, start)]:
                stream, self.is_live = unpackers[0](stream), False
            else:
                return self._text(stream)
        raise InvalidInput(f"it is packed more than {_MOST_PACKINGS} times over")

    def _seekable(self, stream: Any, stack: ExitStack) -> Any:
        """For the formats that are read from their end."""
        self.is_live = False
        if stream is self._file and stream.seekable():
            return stream
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        while piece := stream.read(_BLOCK_BYTES):
            self.check_size(copy.tell() + len(piece))
            copy.write(piece)
        return copy

    def _set_share(self, share: float) -> None:
        self.share = share

    def _workbook(self, file: Any) -> Iterator[Batch]:
        self.layout = replace(self.layout, delimiter=",")
        blocks = sheet_in_blocks(file, self.layout, self.note)
        return self._delimited(next(blocks), blocks, Dialect())

    def _text(self, stream: Any) -> Iterator[Batch]:
        texts = unfenced(decoded(stream, self._pieces(stream), self.layout.encoding, self.note))
        start = ""
        for text in texts:
            start += text
            if len("".join(start[:_MOST_HEAD_LINES].split())) > 1 or len(start) > _MOST_HEAD_LINES:
                break
        texts = chain([start], texts)
        if _JSON_ARRAY.match(start):
            self.origins.unit, self._is_json = "row", True
            return read_json_lines(array_elements(texts))

        blocks = in_blocks(texts)
        first, filled = self._first_lines(blocks)
        if "\0" in filled[0]:
            raise InvalidInput("it is not text, or needs an --encoding such as utf-16-le")
        refuse_commented_array("".join(first))
        if any(map(_JSON_LINE.match, filled[:2])):
            self._is_json = True
            return read_json_lines(chain([first], blocks))
        refuse_other_text("".join(first))
        dialect = find_dialect(sample_of(first, self.layout), self.layout)
        return self._delimited(first, blocks, dialect)

    def _delimited(
        self, first: list[str], later: Iterator[list[str]], dialect: Dialect
    ) -> Iterator[Batch]:
        self.delimiter = dialect.delimiter
        return read_delimited(first, later, dialect, self.layout, self.note, self.states)

    def _first_lines(self, blocks: Iterator[list[str]]) -> tuple[list[str], list[str]]:
        """Enough to show the format, and those of them that are not empty."""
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
            raise EmptyFile("it is empty")
        return first, filled

    def _pieces(self, stream: Any) -> Iterator[bytes]:
        """A fixed amount at a time, or from a live pipe whatever has come. The last is empty."""
        read = stream.read1 if self.is_live else stream.read
        while data := read(_BLOCK_BYTES):
            if self._size:
                self.share = self._file.tell() / self._size
            yield data
        yield b""


def _only_member(archive: ZipFile) -> Any:
    """Folders do not count, nor do the hidden files that macOS adds."""
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", name)]
    if len(names) != 1:
        held = f"{counted(len(names), 'file')} ({listed(names)})"
        raise InvalidInput(f"it is a zip archive of {held}; unpack the one to read")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # it needs a password, or a rare method
        raise InvalidInput(f"{error}; unpack it first") from None
