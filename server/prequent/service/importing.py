"""Make a model from a `.prequent` file, none of which is trusted."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import accumulate
from typing import IO, Annotated, Any

import sqlalchemy as sa
from google.protobuf.message import DecodeError
from pydantic import Field, TypeAdapter, ValidationError

from prequent.errors import InvalidInput, LimitExceeded, quoted
from prequent.learning import encoder, snapshot
from prequent.learning.encoder import Screening
from prequent.learning.model import Model
from prequent.learning.untrusted import loading
from prequent.learning.untrusted.learner_checks import MOST_ROWS, require
from prequent.service import archive, entries
from prequent.service.alert_events import EVENT_TYPES, last_alert_id
from prequent.service.alerts import SEVERITIES, STATES
from prequent.service.attached import MOST_ATTACHED
from prequent.service.feeds.cleaning import TRAITS
from prequent.service.feeds.connection import LONGEST_PARTITION
from prequent.service.follower import Settings
from prequent.service.host import Host
from prequent.service.service import Service
from prequent.store import schema
from prequent.store.alerts import number_of
from prequent.store.catalog import Contents
from prequent_client.v1 import rows_pb2

ROOM_BESIDE_ROWS = 512 << 20
"""How far a file may pass the cap on a model's log, for its state and alerts."""
_CHOICES = {
    "state": STATES,
    "severity": SEVERITIES,
    "peak_severity": SEVERITIES,
    "type": EVENT_TYPES,
}
_LAST_STORED_SECOND = 2**37
_Count = Annotated[int, Field(ge=0, le=MOST_ROWS)]
_Time = Annotated[float, Field(ge=0, le=_LAST_STORED_SECOND)]
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]


@dataclass
class _Feed:
    feed: _Name
    messages: _Count
    rows_learned: _Count
    set_aside: _Count
    unknown_columns: dict[str, str]
    habits: dict[
        str, tuple[str, Annotated[list[_Count], Field(min_length=TRAITS, max_length=TRAITS)]]
    ]
    gaps: list[tuple[_Time, str]]
    updated_at: _Time


@dataclass
class _Position:
    feed: _Name
    part: Annotated[_Text, Field(max_length=LONGEST_PARTITION)]
    at_offset: Annotated[int, Field(gt=-(2**63), lt=2**63)]
    generation: _Text
    mark: _Text


@dataclass
class _Detector:
    name: _Name
    settings: Settings


async def import_model(
    service: Service, name: str, request_id: str, pieces: AsyncIterator[bytes]
) -> Host:
    size, most = 0, service.caps.model + ROOM_BESIDE_ROWS
    with tempfile.TemporaryFile() as file:
        # Read to the end before any refusal: a client that is still writing can lose the reason.
        async for piece in pieces:
            if (size := size + len(piece)) <= most:
                await asyncio.to_thread(file.write, piece)
        if size > most:
            raise LimitExceeded(
                f"the file has {size:,} bytes, and this server imports up to {most:,}; "
                "raise its --retain-model-mb"
            )
        async with service.importing:
            return await service.create_from(name, request_id, partial(_contents, file))


def _contents(file: IO[bytes]) -> Contents:
    try:
        found = archive.read(file)
        model = loading.load(found.state)
        state, rows = snapshot.dump(model), model.rows
        sizes = [_check_rows(model, payload) for payload in found.rows]
        require(sum(sizes) <= model.rows, "it holds more rows than its model has seen")
        _check_records(found, model)
        followers = _followers(found, model)
    except InvalidInput as error:
        raise type(error)(f"the file cannot be imported: {error}") from None
    ends = list(accumulate(sizes, initial=model.rows - sum(sizes)))[1:]
    log = [
        {"position": position, "kind": entries.ROWS, "rows_after": end, "payload": payload}
        for position, (end, payload) in enumerate(zip(ends, found.rows, strict=True), 1)
    ]
    position = 0 if model.warmup else len(log) + 1
    tables = followers | {
        schema.log: log,
        schema.alerts: found.alerts,
        schema.alert_events: found.events,
        schema.versions: found.versions,
    }
    return Contents(state, position, rows, tables)


def _check_rows(model: Model, payload: bytes) -> int:
    """Check an entry as any batch is checked, and count its rows. A warm-up also takes them."""
    try:
        batch = entries.to_batch_for(model, rows_pb2.Rows.FromString(payload), Screening())
    except DecodeError:
        raise InvalidInput("some of its rows are not a valid Rows message") from None
    require(batch.size > 0, "it holds a batch of no rows")
    if model.warmup:
        require(model.rows + batch.size < model.spec.options.warmup, "its warm-up is overfull")
        model.observe(batch, Screening(), lambda *_: ())
    else:
        encoder.to_codes(model.design, batch)
    return batch.size


def _check_records(found: archive.Archive, model: Model) -> None:
    _check_table(schema.alerts, found.alerts, "an alert", last_alert_id(model))
    _check_table(schema.alert_events, found.events, "an event", MOST_ROWS)
    last_version = 0 if model.warmup else model.design.version
    _check_table(schema.versions, found.versions, "a version", last_version)
    for alert in (*found.alerts, *found.events):
        require(
            alert["raised_at"] < model.rows,
            f"alert {alert['id']} is of a row that its model never saw",
        )


def _followers(found: archive.Archive, model: Model) -> dict[sa.Table, Sequence[Any]]:
    """Feeds go on where they were. Detectors start at the next row, as when they are attached."""
    fed = _checked(_Feed, found.feeds, "feed")
    positions = _checked(_Position, found.positions, "feed", "part")
    require(len(found.detectors) <= MOST_ATTACHED, "it has too many detectors")
    start = dict.fromkeys(("first_row", "fitted_at", "next_row"), model.rows)
    attached = [
        own | start | {"rows_scored": 0, "error": ""}
        for own in _checked(_Detector, found.detectors, "name")
    ]
    return {schema.feeds: fed, schema.feed_positions: positions, schema.detectors: attached}


def _checked(kind: type, records: Sequence[Any], *key: str) -> list[dict[str, Any]]:
    label = kind.__name__.strip("_").lower()
    try:
        parsed = TypeAdapter(list[kind]).validate_json(json.dumps(records), strict=True)  # type: ignore[valid-type]
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InvalidInput(f"its {label}s are wrong at {quoted(place)}") from None
    keys = {tuple(record[name] for name in key) for record in records}
    require(len(keys) == len(records), f"it has a {label} twice")
    return list(map(asdict, parsed))


def _check_table(table: sa.Table, records: Sequence[Any], one: str, last: int) -> None:
    """Pruning leaves gaps in the records' numbers, but they must rise, and stop by `last`."""
    columns = [column for column in table.columns if column.name != "model_id"]
    key, previous = number_of(table).name, 0
    for number, record in enumerate(records, 1):
        label = f"{one.split()[-1]} {number}"
        require(
            isinstance(record, dict) and record.keys() == {column.name for column in columns},
            f"{label} does not have the fields of {one}",
        )
        for column in columns:
            require(_suits(record[column.name], column), f"{label} has a bad {quoted(column.name)}")
        require(previous < record[key] <= last, f"{label} has the {key} {record[key]}")
        previous = record[key]


def _suits(value: Any, column: sa.Column[Any]) -> bool:
    if value is None:
        return bool(column.nullable)
    if column.name in _CHOICES:
        return value in _CHOICES[column.name]
    if column.name == "edges":
        return type(value) is list and all(_fits(edge, list) and len(edge) == 2 for edge in value)
    if column.name == "updated_at":
        return _fits(value, float) and 0 <= value <= _LAST_STORED_SECOND
    return _fits(value, column.type.python_type)


def _fits(value: Any, kind: type) -> bool:
    if kind is int:
        return type(value) is int and 0 <= value <= MOST_ROWS
    if kind is float:
        return type(value) is float and abs(value) <= MOST_ROWS
    if kind is str:
        return type(value) is str and "\0" not in value and _is_unicode(value)
    if kind is bool:
        return type(value) is bool
    return type(value) is list and all(_fits(name, str) for name in value)


def _is_unicode(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which neither SQL nor protobuf takes."""
    return text.encode(errors="replace").decode() == text
