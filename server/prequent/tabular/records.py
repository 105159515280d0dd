"""The formats that name their own fields: JSON Lines, JSON arrays and Parquet.

Nested objects become columns such as `user.country`, and a list is one text.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from prequent.errors import InvalidInput, quoted
from prequent.tabular.batch import Batch, Note, Problem
from prequent.tabular.lines import LONGEST_LINE
from prequent.tabular.texts import joined, matches
from prequent_client.rows import nesting
from prequent_client.rows.values import is_readable, label

_BATCH_CELLS = 1_000_000
_MOST_KEYS = 10_000
_PLAIN = frozenset([str, type(None)])
# Numbers stay as they were written, so that long identifiers keep every digit.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)

_BETWEEN_ELEMENTS = re.compile(r"(?:[\s,]|\]\s*\[)*")

_FEW_LINES = 100
# No text holds a quote or starts with a colon, so every `":` ends a key. Surrogates are left
# to Python, which refuses half of a pair.
_CHARACTER = r'[^"\\\x00-\x1F{}]|\\[\\/bfnrt]|\\u[0-9a-ce-fA-CE-F][[:xdigit:]]{{3}}'
_TEXT = f'"(?:(?:{_CHARACTER.format(":")})(?:{_CHARACTER.format("")})*)?"'
_VALUE = rf"(?:{_TEXT}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null)"
# Arrow refuses braces that do not pair up.
_MEMBER = rf"{_TEXT}: ?(?:\{{{_TEXT}: ?)*{_VALUE}\}}*"
_OBJECT_WITHOUT_LISTS = rf"^\{{{_MEMBER}(?:, ?{_MEMBER})*\}}\n?$"
_SAMPLED_LINES = 64


def array_elements(texts: Iterable[str]) -> Iterator[list[str]]:
    """The elements that each piece of a JSON array's text completes. More arrays may follow."""
    held, done, is_open = "", 0, False
    for text in texts:
        held += text
        at, elements = 0, []
        if not is_open:
            at, is_open = held.index("[") + 1, True
        while (start := _BETWEEN_ELEMENTS.match(held, at).end()) < len(held):  # type: ignore[union-attr]
            try:
                end = _DECODER.raw_decode(held, start)[1]
            except (ValueError, RecursionError):
                break
            if end == len(held):  # a number may go on
                break
            elements.append(held[start:end])
            at = end
        held, done = held[at:], done + len(elements)
        if elements:
            yield elements
        if len(held) > LONGEST_LINE:
            break
    if held.strip(", \t\r\n") != "]":
        rest = quoted(held.lstrip(", \t\r\n")[:40])
        raise InvalidInput(f"its JSON is broken or cut off after {done:,} elements, at {rest}")


def read_json_lines(blocks: Iterable[list[str]]) -> Iterator[Batch]:
    first_line = 1
    for block in blocks:
        if len(block) > _FEW_LINES and (batch := _all_at_once(block, first_line)):
            yield batch
        else:
            yield from _one_by_one(block, first_line)
        first_line += len(block)


def _all_at_once(block: list[str], first_line: int) -> Batch | None:
    """Arrow names no bad line, so it reads only objects that keep to the keys of a sample."""
    texts = pa.array(block, pa.string())
    is_row = matches(texts, _OBJECT_WITHOUT_LISTS)
    if not is_row.any() or "".join(texts.filter(~is_row).to_pylist()).strip():
        return None
    rows = np.flatnonzero(is_row)
    longest = pc.binary_length(texts).to_numpy()[rows].argmax()
    sample = [
        block[at] for at in sorted({*rows[:: -(-len(rows) // _SAMPLED_LINES)], rows[longest]})
    ]
    try:
        names = {name: None for line in sample for name in _record(line)}
    except (ValueError, RecursionError):
        return None
    if len(names) > _MOST_KEYS or len(names) * len(block) > _BATCH_CELLS:
        return None
    # In quotes, a number stays as it was written.
    text = joined(
        pc.replace_substring_regex(texts.filter(is_row), r'": ?([-\dtf][^,}]*)', r'":"\1"')
    )
    schema = pa.schema(_fields_of(map(_DECODER.decode, sample)))
    try:
        table = arrow_json.read_json(
            pa.BufferReader(text),
            arrow_json.ReadOptions(use_threads=False, block_size=text.size + 1),
            arrow_json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
    except pa.ArrowInvalid:  # a key is new, comes twice, or holds both objects and cells
        return None
    found = [
        pair
        for name, column in zip(schema.names, table.columns, strict=True)
        for pair in nesting.flat_columns(name, column.combine_chunks())
    ]
    if len(dict(found)) < len(found):
        return None
    columns = dict.fromkeys(names, pa.nulls(len(rows), pa.string())) | dict(found)
    return Batch(columns, (rows + first_line).tolist())


def _fields_of(objects: Iterable[dict[str, Any]]) -> list[tuple[str, Any]]:
    inner: dict[str, list[dict[str, Any]]] = {}
    for members in objects:
        for key, value in members.items():
            inner.setdefault(key, []).extend([value] if isinstance(value, dict) else [])
    return [(key, pa.struct(_fields_of(own)) if own else pa.string()) for key, own in inner.items()]


def _one_by_one(block: list[str], first_line: int) -> Iterator[Batch]:
    records, lines, malformed = list[dict[str, str | None]](), list[int](), list[Problem]()
    names: dict[str, Any] = {}
    for line, text in enumerate(map(str.strip, block), first_line):
        if not text:
            continue
        # Where objects have keys of their own, a block's cells grow as the square of its size.
        if len(records) * len(names) > _BATCH_CELLS:
            yield Batch(_columns(records, names), lines, malformed)
            records, lines, malformed, names = [], [], [], {}
        try:
            records.append(record := _record(text))
            lines.append(line)
            names |= record
        except json.JSONDecodeError as error:
            malformed.append(Problem(line, f"not JSON: {error.msg} (character {error.colno})"))
        except (ValueError, RecursionError) as error:
            malformed.append(Problem(line, str(error)))
        if len(names) > _MOST_KEYS:
            raise InvalidInput(f"the objects up to line {line:,} have over {_MOST_KEYS:,} keys")
    yield Batch(_columns(records, names), lines, malformed)


def _columns(records: list[dict[str, str | None]], names: Iterable[str]) -> dict[str, Any]:
    fields = pa.struct([(name, pa.string()) for name in names])
    return dict(zip(names, pa.array(records, fields).flatten(), strict=True))


def _record(text: str) -> dict[str, str | None]:
    record = _DECODER.decode(text)
    if isinstance(record, dict) and not _PLAIN.issuperset(map(type, record.values())):
        typed = cache(partial(json.loads, text)) if "[" in text else None
        cells = nesting.flattened(record, typed).items()
        record = {name: label(cell) if type(cell) is bool else cell for name, cell in cells}
    if not isinstance(record, dict) or not record:
        raise ValueError("not a JSON object with values in it")
    if "\\u" in text:
        json.dumps(record, ensure_ascii=False).encode()  # refuses half of a surrogate pair
    return record


def read_parquet(file: IO[bytes], on_share: Callable[[float], None], note: Note) -> Iterator[Batch]:
    from pyarrow import parquet

    reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    names = []
    for field in reader.schema_arrow:
        if field.name in names:
            raise InvalidInput(f"it has two columns named {quoted(field.name)}")
        if _holds_cells(field.type) or nesting.is_nested_type(field.type):
            names.append(field.name)
        else:
            note(f"Column {quoted(field.name)} is left out: its type is {field.type}.")
    if not names:
        raise InvalidInput("no column holds text, numbers, booleans or times")
    done, left_out = 0, set[str]()
    for part in reader.iter_batches(max(_BATCH_CELLS // len(names), 1), columns=names):
        rows = range(done + 1, done + len(part) + 1)
        done += len(part)
        on_share(done / reader.metadata.num_rows)
        yield Batch(_flat(part, left_out, note), rows)


def _holds_cells(kind: Any) -> bool:
    return bool(is_readable(kind) or pa.types.is_string_view(kind))


def _flat(part: Any, left_out: set[str], note: Note) -> dict[str, Any]:
    """Each column that is added to `left_out` is noted."""
    columns: dict[str, Any] = {}
    for outer, column in zip(part.schema.names, part.columns, strict=True):
        try:
            members = list(nesting.flat_columns(outer, column))
        except (TypeError, ValueError, KeyError):  # as for a list of bytes
            members = [(outer, column)]
        for name, cells in members:
            if name in columns:
                raise InvalidInput(f"it has two columns named {quoted(name)}")
            if _holds_cells(cells.type):
                columns[name] = cells
            elif name not in left_out:
                left_out.add(name)
                note(f"Column {quoted(name)} is left out: its type is {cells.type}.")
    return columns
