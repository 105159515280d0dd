"""Turn `Rows` messages into batches, and a model's events into log entries and back."""

import json
from collections.abc import Container, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.struct_pb2 import Struct
from numpy.typing import NDArray

from prequent.alerts.ruling import Ruling
from prequent.encoding import arrow
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.design import Design
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, StoreError, quoted
from prequent.model.events import Amendment, Counts, Event, Rollback, Tick
from prequent.model.model import Model
from prequent.model.reviews.challenger import Trial
from prequent.model.set_aside import SetAside
from prequent.model.state import snapshot
from prequent.network.compiled import Floats
from prequent.state import stored
from prequent_client.rows import columnar, nesting
from prequent_client.rows.coded import unpack
from prequent_client.rows.values import to_array
from prequent_client.transport.wire import get_doubles, set_doubles
from prequent_client.v1 import rows_pb2

ROWS = "rows"
DESIGN = "design"
TRIAL = "trial"
ROLLBACK = "rollback"
AMENDMENT = "amendment"
RULING = "ruling"
TICK = "tick"
SET_ASIDE = "set_aside"
COUNTS, COUNTS_ON_OLDER = "counts", "counts_on_older"
OLDER = "older"
"""No event, but a snapshot among an import's rows, which lie before the state that it starts at."""
MAX_WEIGHT = 1e12
_FEW_ROWS = 100
"""Up to here, plain lists are faster to encode than Arrow arrays are to make."""


def to_batch_for(model: Model, rows: rows_pb2.Rows, screening: Screening) -> Batch:
    if not 0 <= screening.first_index < 2**62:
        raise InvalidInput(f"first_index is {screening.first_index}, but counts from 0")
    batch = to_batch(rows, screening.first_index)
    arrow.check_size(batch.size, len(model.design.coders))  # absent columns count too
    return batch


def to_batch(
    rows: rows_pb2.Rows, first_index: int = 0, only: Container[str] | None = None
) -> Batch:
    """With `only`, the other columns may be left undecoded, and absent."""
    stream = rows.arrow
    if bool(stream or rows.coded) + bool(rows.records) + bool(rows.columns or rows.cells) > 1:
        raise InvalidInput("a batch has only one of `records`, `cells`, and `arrow` or `coded`")
    if stream or rows.coded:
        size, columns = _from_columns(stream, rows.coded, only)
    elif rows.records:
        size, columns = _from_records(rows.records, first_index)
    else:
        size, columns = _from_cells(rows.columns[:], rows.cells[:])
    weights = _weights(rows, size, first_index) if rows.weights else None
    return Batch(size, columns, weights, _set_cells(rows.set_cells, size) if rows.set_cells else {})


def _set_cells(given: Sequence[rows_pb2.SetCells], size: int) -> dict[str, NDArray[np.bool_]]:
    arrow.check_size(size, len(given))
    masks: dict[str, NDArray[np.bool_]] = {}
    for cells in given:
        if (last := max(cells.rows, default=-1)) >= size:
            raise InvalidInput(
                f"{quoted(cells.column)} is marked as set in row {last:,} of a batch of {size:,}"
            )
        masks.setdefault(cells.column, np.zeros(size, np.bool_))[cells.rows[:]] = True
    return masks


def _from_columns(
    stream: bytes, coded: Sequence[rows_pb2.CodedColumn], only: Container[str] | None
) -> tuple[int, dict[str, Any]]:
    size, columns = arrow.read(stream, only) if stream else (coded[0].rows, {})
    coded = coded if only is None else [column for column in coded if column.name in only]
    arrow.check_size(size, len(columns) + len(coded))
    arrow.check_unique([*columns, *(column.name for column in coded)])
    for column in coded:
        if column.rows != size:
            raise InvalidInput(
                f"the columns are ragged: {quoted(column.name)} has {column.rows:,} rows, "
                f"not {size:,}"
            )
        try:
            columns[column.name] = unpack(column.labels[:], column.codes, size)
        except ValueError as error:
            raise InvalidInput(
                f"the coded column {quoted(column.name)} is malformed: {error}"
            ) from None
    arrow.check_repeated_text(columns.values())
    return size, columns


def _from_cells(names: list[str], cells: list[str]) -> tuple[int, dict[str, Any]]:
    size, extra = divmod(len(cells), len(names)) if names else (0, len(cells))
    if extra:
        raise InvalidInput(
            f"the columns are ragged: {len(cells):,} cells do not fill rows of {len(names):,}"
        )
    arrow.check_size(size, len(names))
    arrow.check_unique(names)
    if size <= _FEW_ROWS:
        return size, {name: cells[column :: len(names)] for column, name in enumerate(names)}
    texts, starts = pa.array(cells, pa.string()), np.arange(size) * len(names)
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return size, {name: texts.take(starts + column) for column, name in enumerate(names)}


def _from_records(records: Sequence[Any], first_index: int) -> tuple[int, dict[str, Any]]:
    columns: dict[str, list[Any]] = {}
    for row, record in enumerate(records):
        for name, cell in _cells_of(record.fields, first_index + row).items():
            if name not in columns:
                arrow.check_size(len(records), len(columns) + 1)
                columns[name] = [None] * len(records)
            columns[name][row] = cell
    arrow.check_size(len(records), len(columns))
    is_few = len(records) <= _FEW_ROWS
    return len(records), {
        name: columns[name] if is_few else to_array(columns[name]) for name in sorted(columns)
    }


def _cells_of(fields: Any, row: int) -> dict[str, Any]:
    # Most cells are text or numbers, and this is quicker than asking for their kind.
    cells = {
        name: (value := fields[name]).string_value or value.number_value or _plain(value)
        for name in fields
    }
    try:
        return nesting.flattened(cells) if nesting.is_nested(cells) else cells
    except ValueError as error:
        raise InvalidInput(f"row {row}: {error}") from None


def _plain(value: Any) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "struct_value":
        return {name: _plain(member) for name, member in value.struct_value.fields.items()}
    if kind == "list_value":
        return list(map(_plain, value.list_value.values))
    return None if kind in (None, "null_value") else getattr(value, kind)


def _weights(rows: rows_pb2.Rows, size: int, first_index: int) -> Floats:
    weights = get_doubles(rows, "weights").copy()
    if len(weights) != size:
        raise InvalidInput(f"the batch has {size:,} rows but {len(weights):,} weights")
    if not (is_valid := (weights >= 0) & (weights <= MAX_WEIGHT)).all():
        row = int(np.argmin(is_valid))
        raise InvalidInput(
            f"row {first_index + row}: the weight is {weights[row]}, "
            f"but must be a finite number from 0 to {MAX_WEIGHT:g}"
        )
    return weights


def to_entry(event: Event, compression: str | None = None) -> tuple[str, bytes]:
    if isinstance(event, Design):
        return DESIGN, json.dumps(event.to_json()).encode()
    if isinstance(event, Trial):
        return TRIAL, json.dumps(asdict(event)).encode()
    if isinstance(event, Tick):
        return TICK, json.dumps(asdict(event)).encode()
    if isinstance(event, SetAside):
        return SET_ASIDE, json.dumps(vars(event)).encode()
    if isinstance(event, Rollback):
        return ROLLBACK, snapshot.dump(event.earlier)
    if isinstance(event, Amendment):
        return AMENDMENT, snapshot.dump(event.later)
    if isinstance(event, Ruling):
        return RULING, json.dumps(stored.to_json(event)).encode()
    if isinstance(event, Counts):
        kind = COUNTS_ON_OLDER if event.keeps_older else COUNTS
        return kind, pa.compress(event.cells.astype("<f8").tobytes(), "zstd", asbytes=True)
    rows = rows_pb2.Rows()
    columns = {n: to_array(c) if isinstance(c, list) else c for n, c in event.columns.items()}
    columnar.fill(rows, columns, compression)
    if not columns:
        rows.records.extend([Struct()] * event.size)
    columnar.mark_set_cells(rows, event.set_cells)
    if event.weights is not None:
        set_doubles(rows, "weights", event.weights)
    return ROWS, rows.SerializeToString()


def to_version(design: Design, now: float) -> dict[str, Any]:
    """A row of the `versions` table."""
    return {
        "version": design.version,
        "starts_at": design.starts_at,
        "reason": design.reason,
        "edges": design.graph.edges,
        "created_at": now,
    }


def to_rows(payload: bytes, only: Container[str] | None = None) -> Batch:
    return to_batch(rows_pb2.Rows.FromString(payload), only=only)


def to_event(kind: str, payload: bytes) -> Event:
    if kind == ROWS:
        return to_rows(payload)
    if kind in (COUNTS, COUNTS_ON_OLDER):
        cells = pa.input_stream(pa.py_buffer(payload), compression="zstd").read()
        return Counts(np.frombuffer(cells, "<f8"), kind == COUNTS_ON_OLDER)
    if kind == ROLLBACK:
        return Rollback(snapshot.load(payload))
    if kind == AMENDMENT:
        return Amendment(snapshot.load(payload))
    if kind == RULING:
        return stored.from_json(Ruling, json.loads(payload))
    if kind == TRIAL:
        return stored.from_json(Trial, json.loads(payload))
    if kind == TICK:
        return stored.from_json(Tick, json.loads(payload))
    if kind == SET_ASIDE:
        return stored.from_json(SetAside, json.loads(payload))
    if kind == DESIGN:
        return Design.from_json(json.loads(payload))
    raise StoreError(f"its log has an entry of kind {quoted(kind)}, from a newer Prequent")


def merge(entries: Sequence[Any]) -> tuple[str, bytes]:
    """One compressed entry that holds the rows of several."""
    batches = [to_rows(entry.payload) for entry in entries]
    return to_entry(concatenate(batches), "zstd")
