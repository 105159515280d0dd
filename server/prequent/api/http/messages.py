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

_BESIDE_RECORDS = {"records", "weights", "set_cells", "setCells"}


def parse(data: bytes, request: Any) -> Any:
    fields = json.loads(data, object_pairs_hook=_without_repeats)
    if not isinstance(fields, dict):
        raise ValueError("it must be a JSON object")
    has_batch = isinstance(getattr(request, "rows", None), rows_pb2.Rows)
    if has_batch and isinstance(fields.get("rows"), list):
        raise ValueError('"rows" is an object, as in "rows": {"records": [{"rain": "no"}]}')
    records = _take_records(fields.get("rows")) if has_batch else None
    try:
        json_format.ParseDict(fields, request)
    except (TypeError, OverflowError) as error:
        raise ValueError(error) from None
    except SystemError as error:  # protobuf's look-up of a name that is not valid Unicode
        raise ValueError(error.__cause__ or error) from None
    if records:
        check_size(len(records), len(frames.column_names(records)))
        try:
            chunks = Chunks(records, first_index=getattr(request, "first_index", 0))
            chunks.fill_between(0, chunks.size, rows := rows_pb2.Rows())
        except InvalidArgumentError as error:
            raise InvalidInput(str(error)) from None
        request.rows.MergeFrom(rows)
    return request


def _take_records(rows: object) -> list[dict[str, Any]] | None:
    """Anything but a list of objects is left where it is, to be refused in protobuf's words."""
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
