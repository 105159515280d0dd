"""Read a request from JSON.

Protobuf's own parser is slow for each cell, so a batch's `records` go round it, into columns.
"""

import json
from collections import Counter
from typing import Any

from google.protobuf import json_format

from prequent.encoding.arrow import check_size
from prequent.errors import InvalidInput, quoted
from prequent_client import InvalidArgumentError
from prequent_client.rows import frames
from prequent_client.rows.chunks import Chunks
from prequent_client.v1 import rows_pb2

_BATCH_FIELDS = ("rows", "before", "after")
_BESIDE_RECORDS = {"records", "weights", "set_cells", "setCells"}


def parse(data: bytes, request: Any) -> Any:
    fields = json.loads(data, object_pairs_hook=_without_repeats)
    if not isinstance(fields, dict):
        raise ValueError("it must be a JSON object")
    batches = {
        name: _take_records(name, fields.get(name))
        for name in _BATCH_FIELDS
        if isinstance(getattr(request, name, None), rows_pb2.Rows)
    }
    try:
        json_format.ParseDict(fields, request)
    except (TypeError, OverflowError) as error:
        raise ValueError(error) from None
    except SystemError as error:  # protobuf's look-up of a name that is not valid Unicode
        raise ValueError(error.__cause__ or error) from None
    for name, records in batches.items():
        if records:
            getattr(request, name).MergeFrom(_to_rows(records, getattr(request, "first_index", 0)))
    return request


def _to_rows(records: list[dict[str, Any]], first_index: int) -> rows_pb2.Rows:
    check_size(len(records), len(frames.column_names(records)))
    try:
        chunks = Chunks(records, first_index=first_index)
        chunks.fill_between(0, chunks.size, rows := rows_pb2.Rows())
    except InvalidArgumentError as error:
        raise InvalidInput(str(error)) from None
    return rows


def _take_records(name: str, rows: object) -> list[dict[str, Any]] | None:
    """Anything but a list of objects is left where it is, to be refused in protobuf's words."""
    if isinstance(rows, list):
        raise ValueError(
            f'"{name}" is an object, as in "{name}": {{"records": [{{"rain": "no"}}]}}'
        )
    if not (isinstance(rows, dict) and rows.keys() <= _BESIDE_RECORDS):
        return None
    records = rows.get("records")
    is_regular = isinstance(records, list) and set(map(type, records)) == {dict}
    return rows.pop("records") if is_regular else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {quoted(name)} twice")
    return fields
