"""Check the JSON records of a `.prequent` file against the SQL tables that they are to fill."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from prequent.errors import InvalidInput, quoted
from prequent.model.model import Model
from prequent.service.alerts.events import EVENT_TYPES, last_alert_id
from prequent.service.alerts.messages import SEVERITIES, STATES
from prequent.service.detect.attached import MOST_ATTACHED
from prequent.service.detect.follower import Settings
from prequent.service.feeds.connection import LONGEST_PARTITION
from prequent.service.transfer.archive import Archive
from prequent.state.fields import MOST_ROWS, require
from prequent.store import schema
from prequent.store.alerts import Columns
from prequent.store.numbering import number_of
from prequent.tabular.cleaning.habits import FEWEST_TRAITS, Trait

_Count = Annotated[int, Field(ge=0, le=MOST_ROWS)]
_Number = Annotated[float, Field(ge=-MOST_ROWS, le=MOST_ROWS)]
_Time = Annotated[float, Field(ge=0, le=2**37)]
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]
_Traits = Annotated[list[_Count], Field(min_length=FEWEST_TRAITS, max_length=len(Trait))]
_BY_TYPE: dict[type, Any] = {int: _Count, float: _Number, str: _Text, bool: bool}
_BY_NAME: dict[str, Any] = {
    "state": Literal[STATES],
    "severity": Literal[SEVERITIES],
    "peak_severity": Literal[SEVERITIES],
    "type": Literal[EVENT_TYPES],
    "effects": list[_Text],
    "edges": list[tuple[_Text, _Text]],
    "created_at": _Time,
    "updated_at": _Time,
    "feed": _Name,
    "unknown_columns": dict[str, str],
    "habits": dict[str, tuple[str, _Traits] | tuple[str, _Traits, list[_Text]]],
    "gaps": list[tuple[_Time, str]],
    "part": Annotated[_Text, Field(max_length=LONGEST_PARTITION)],
    "at_offset": Annotated[int, Field(gt=-(2**63), lt=2**63)],
    "name": _Name,
    "settings": Settings,
}
"""Every JSON column, and any other that takes less than its SQL type does."""


def to_tables(found: Archive, model: Model) -> dict[sa.Table, list[Columns]]:
    """Feeds go on where they were. Detectors start at the next row, as when they are attached."""
    require(len(found.detectors) <= MOST_ATTACHED, "it has too many detectors")
    start: Columns = dict.fromkeys(("first_row", "fitted_at", "next_row"), model.rows)
    start |= {"rows_scored": 0, "error": ""}
    last_version = 0 if model.warmup else model.design.version
    tables = {
        schema.feeds: _checked(schema.feeds, "feed", found.feeds, {}),
        schema.feed_positions: _checked(schema.feed_positions, "position", found.positions, {}),
        schema.detectors: _checked(schema.detectors, "detector", found.detectors, start),
        schema.alerts: _numbered(schema.alerts, "alert", found.alerts, last_alert_id(model)),
        schema.alert_events: _numbered(schema.alert_events, "event", found.events, MOST_ROWS),
        schema.versions: _numbered(schema.versions, "version", found.versions, last_version),
    }
    for alert in (*tables[schema.alerts], *tables[schema.alert_events]):
        require(
            alert["raised_at"] < model.rows,
            f"alert {alert['id']} is of a row that its model never saw",
        )
    return tables


def _numbered(table: sa.Table, label: str, records: Sequence[Any], last: int) -> list[Columns]:
    """Pruning leaves gaps in the records' numbers, but they must rise, and stop by `last`."""
    rows, key = _checked(table, label, records, {}), number_of(table).name
    for place, (previous, own) in enumerate(pairwise([0, *(row[key] for row in rows)]), 1):
        require(previous < own <= last, f"{label} {place} has the {key} {own}")
    return rows


def _checked(
    table: sa.Table, label: str, records: Sequence[Any], given: Mapping[str, Any]
) -> list[Columns]:
    """`given` has the columns that the records leave out."""
    kind, rows = _record_type(table, "model_id", *given), []
    for place, record in enumerate(records, 1):
        try:
            rows.append({**kind.model_validate_json(json.dumps(record)).model_dump(), **given})
        except ValidationError as error:
            first = error.errors()[0]
            where = f" at {quoted('.'.join(map(str, first['loc'])))}" if first["loc"] else ""
            raise InvalidInput(f"{label} {place} is wrong{where}: {first['msg']}") from None
    key = [column.name for column in table.primary_key if column.name != "model_id"]
    keys = {tuple(row[name] for name in key) for row in rows}
    require(len(keys) == len(rows), f"it has the same {label} twice")
    return rows


@cache
def _record_type(table: sa.Table, *left_out: str) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for column in table.columns:
        if column.name not in left_out:
            kind = _BY_NAME.get(column.name) or _BY_TYPE[column.type.python_type]
            fields[column.name] = (kind | None if column.nullable else kind, ...)
    return create_model(table.name, __config__=ConfigDict(strict=True, extra="forbid"), **fields)
