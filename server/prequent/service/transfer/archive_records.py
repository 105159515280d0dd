"""Check the JSON records of a `.prequent` file against the SQL tables that they are to fill.

Records of an older schema first go through the migrations that a database would.
"""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from prequent.diagnosis.statement import Statement
from prequent.encoding.timeline import UtcOffset
from prequent.errors import InvalidInput, quoted
from prequent.model.model import Model
from prequent.service.alerts.events import EVENT_TYPES
from prequent.service.alerts.messages import OUTCOMES, SEVERITIES, STATES, is_within
from prequent.service.alerts.mutes import MOST_MUTES, Mute
from prequent.service.detect.attached import MOST_ATTACHED
from prequent.service.detect.follower import Settings
from prequent.service.diff.incidents import Move
from prequent.service.feeds.connection import LONGEST_PARTITION
from prequent.service.queries.counting import Change
from prequent.service.transfer.archive import Archive
from prequent.state.fields import MOST_ROWS, require
from prequent.store import schema
from prequent.store.alerts import Columns
from prequent.store.database import REVISIONS, cause_of
from prequent.store.numbering import number_of
from prequent.store.scratch import scratch_at
from prequent.tabular.cleaning.habits import FEWEST_TRAITS, Trait

_Count = Annotated[int, Field(ge=0, le=MOST_ROWS)]
_Integer = Annotated[int, Field(gt=-(2**63), lt=2**63)]
_Number = Annotated[float, Field(ge=-MOST_ROWS, le=MOST_ROWS)]
_Time = Annotated[float, Field(ge=0, le=2**37)]
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Name = Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")]
_Traits = Annotated[list[_Count], Field(min_length=FEWEST_TRAITS, max_length=len(Trait))]
_BY_TYPE: dict[type, Any] = {int: _Count, float: _Number, str: _Text, bool: bool}
_STORABLE: dict[type, Any] = {int: _Integer, float: float, str: str, bool: bool}
"""What an older table takes. The rules for each name hold only of today's."""
_BY_NAME: dict[str, Any] = {
    "state": Literal[STATES],
    "outcome": Literal[OUTCOMES],
    "severity": Literal[SEVERITIES],
    "peak_severity": Literal[SEVERITIES],
    "type": Literal[EVENT_TYPES],
    "utc_offset_seconds": UtcOffset,
    "changed_utc_offset_seconds": UtcOffset,
    "ended_utc_offset_seconds": UtcOffset,
    "effects": list[_Text],
    "slice": dict[str, Annotated[list[str], Field(min_length=1)]],
    "statement": Statement,
    "edges": list[tuple[_Text, _Text]],
    "created_at": _Time,
    "updated_at": _Time,
    "feed": _Name,
    "unknown_columns": dict[str, str],
    "habits": dict[str, tuple[str, _Traits] | tuple[str, _Traits, list[_Text]]],
    "gaps": list[tuple[_Time, str]],
    "part": Annotated[_Text, Field(max_length=LONGEST_PARTITION)],
    "at_offset": _Integer,
    "name": _Name,
    "settings": Settings,
    "counts": Change,
    "moves": list[Move],
    "rules": Annotated[list[Mute], Field(max_length=MOST_MUTES)],
}
"""Every JSON column, and any other that takes less than its SQL type does."""
_KINDS = {
    "feeds": (schema.feeds, "feed"),
    "positions": (schema.feed_positions, "position"),
    "detectors": (schema.detectors, "detector"),
    "alerts": (schema.alerts, "alert"),
    "events": (schema.alert_events, "event"),
    "changes": (schema.alert_changes, "change"),
    "metrics": (schema.incident_metrics, "incident"),
    "versions": (schema.versions, "version"),
    "mutes": (schema.mutes, "list of mutes"),
    "decisions": (schema.decisions, "decision"),
}
"""For each of an archive's lists of records, its table and what a message calls one."""


def upgraded(found: Archive) -> Archive:
    """With its records as today's schema has them."""
    if found.revision == schema.REVISION:
        return found
    require(
        found.revision in REVISIONS,
        f"its records have schema {quoted(found.revision)}, from a newer Prequent",
    )
    try:
        with scratch_at(found.revision) as scratch:
            for field, (table, label) in _KINDS.items():
                if not getattr(found, field):
                    continue
                require(scratch.has(table.name), f"its schema has no place for a {label}")
                given = _left_out(table, 0)
                older = scratch.table(table.name)
                scratch.insert(table.name, _checked(older, label, getattr(found, field), given))
            scratch.migrate(schema.REVISION)
            records: dict[str, Any] = {
                field: [_without(row, _left_out(table, 0)) for row in scratch.rows(table.name)]
                for field, (table, _) in _KINDS.items()
            }
    except sa.exc.StatementError as error:
        raise InvalidInput(f"its records cannot be upgraded: {cause_of(error)}") from None
    return replace(found, revision=schema.REVISION, **records)


def _left_out(table: sa.Table, rows: int) -> Columns:
    """The columns that records lack. Detectors start at the next row, as when they are attached."""
    if table is not schema.detectors:
        return {}
    start: Columns = dict.fromkeys(("first_row", "fitted_at", "next_row"), rows)
    return start | {"rows_scored": 0, "error": ""}


def _without(row: Columns, names: Container[str]) -> Columns:
    return {name: value for name, value in row.items() if name not in names}


def to_tables(found: Archive, model: Model) -> dict[sa.Table, list[Columns]]:
    require(len(found.detectors) <= MOST_ATTACHED, "it has too many detectors")
    found = upgraded(found)
    last_numbers = {
        schema.alerts: model.tracker.last_id,
        schema.alert_events: MOST_ROWS,
        schema.decisions: MOST_ROWS,
        schema.alert_changes: model.tracker.last_id,
        schema.incident_metrics: model.tracker.last_id,
        schema.versions: 0 if model.warmup else model.design.version,
    }
    tables = {}
    for field, (table, label) in _KINDS.items():
        tables[table] = _checked(table, label, getattr(found, field), _left_out(table, model.rows))
        if table in last_numbers:
            _check_numbers(table, label, tables[table], last_numbers[table])
    for alert in (*tables[schema.alerts], *tables[schema.alert_events]):
        require(
            is_within(alert, model.rows),
            f"alert {alert['id']} is of a row that its model never saw",
        )
    return tables


def _check_numbers(table: sa.Table, label: str, rows: Sequence[Columns], last: int) -> None:
    """Pruning leaves gaps in the records' numbers, but they must rise, and stop by `last`."""
    key = number_of(table).name
    for place, (previous, number) in enumerate(pairwise([0, *(row[key] for row in rows)]), 1):
        require(previous < number <= last, f"{label} {place} has the {key} {number}")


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


@lru_cache(len(_KINDS))
def _record_type(table: sa.Table, *left_out: str) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for column in table.columns:
        if column.name not in left_out:
            if table.metadata is schema.metadata:
                kind = _BY_NAME.get(column.name) or _BY_TYPE[column.type.python_type]
            else:
                kind = (
                    Any if isinstance(column.type, sa.JSON) else _STORABLE[column.type.python_type]
                )
            fields[column.name] = (kind | None if column.nullable else kind, ...)
    return create_model(table.name, __config__=ConfigDict(strict=True, extra="forbid"), **fields)
