"""Turn messages in Schema Registry's wire format into JSON.

Such a message is a zero byte, a schema's id in four bytes, and then the value.
"""

import base64
import io
import json
import re
from collections.abc import Collection
from datetime import date, time
from decimal import Decimal
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit
from urllib.request import Request, urlopen

_HEADER_BYTES = 5
_JSON_START = re.compile(rb'\s*[\[{]\s*["{}\]]')


class BadValue(ValueError):
    """The message is at fault, and no change of settings would make it a row."""


class SchemaRegistry:
    def __init__(self, url: str, user_info: str, skipped: Collection[int], timeout: float) -> None:
        """Without a `url` only JSON is read. `user_info` is USER:PASSWORD, unless `url` has it."""
        parts = urlsplit(url)
        if url and not (parts.scheme in ("http", "https") and parts.hostname):
            raise ValueError("the schema registry's address must begin with http:// or https://")
        in_url, _, host = parts.netloc.rpartition("@")
        self._url = parts._replace(netloc=host).geturl().rstrip("/")
        self._user_info = unquote(in_url) or user_info
        self._skipped, self._timeout = skipped, timeout
        self._avro_schemas: dict[int, Any] = {}
        """None for a schema of JSON."""

    def to_json(self, data: bytes) -> bytes:
        """A message in another format is given back as it is.

        Raises LookupError if the message may be sound, but its schema cannot be had or used.
        """
        if len(data) < _HEADER_BYTES or data[0]:
            return data
        schema_id, value = int.from_bytes(data[1:_HEADER_BYTES]), data[_HEADER_BYTES:]
        if schema_id in self._skipped:
            raise BadValue(f"it has schema {schema_id}, which is in `skip_schemas`")
        if schema_id not in self._avro_schemas:
            self._avro_schemas[schema_id] = self._find_schema(schema_id, value)
        if (schema := self._avro_schemas[schema_id]) is None:
            return value
        return _avro_to_json(value, schema, schema_id)

    def _find_schema(self, schema_id: int, value: bytes) -> Any:
        way_past = f"to set such messages aside, add {schema_id} to skip_schemas="
        if not self._url:
            if _JSON_START.match(value):
                return None
            raise LookupError(
                f"it has Schema Registry's schema {schema_id}, and is not JSON; to read Avro, give "
                f"the registry's address as registry=; {way_past}"
            )
        try:
            found = self._get(f"schemas/ids/{schema_id}")
            kind = found.get("schemaType", "AVRO")
            if kind == "AVRO":
                return self._parse_avro(found)
        except HTTPError as error:
            error.close()
            advice = f"; if it is the right one, {way_past}" if error.code == 404 else ""
            answer = f"the schema registry answers HTTP {error.code} for schema {schema_id}"
            raise LookupError(answer + advice) from None
        except Exception as error:  # of the connection, or of a schema that cannot be parsed
            raise LookupError(
                f"schema {schema_id} cannot be had from the registry: {error}"
            ) from None
        if kind != "JSON":
            raise LookupError(f"schema {schema_id} is {kind}, not Avro or JSON; {way_past}")
        return None

    def _parse_avro(self, found: dict[str, Any]) -> Any:
        from fastavro import parse_schema

        named: dict[str, Any] = {}
        self._add_references(found, named, set())
        # A record of one field is written as that field is, and only a record keeps named types.
        field = {"name": "value", "type": json.loads(found["schema"])}
        return parse_schema({"type": "record", "name": "_PrequentValue", "fields": [field]}, named)

    def _add_references(self, found: dict[str, Any], named: dict[str, Any], seen: set[str]) -> None:
        from fastavro import parse_schema

        for reference in found.get("references") or ():
            subject = quote(reference["subject"], safe="")
            path = f"subjects/{subject}/versions/{reference['version']}?deleted=true"
            if path not in seen:
                seen.add(path)
                referenced = self._get(path)
                self._add_references(referenced, named, seen)
                parse_schema(json.loads(referenced["schema"]), named)

    def _get(self, path: str) -> dict[str, Any]:
        request = Request(f"{self._url}/{path}", headers={"Accept": "application/json"})
        if self._user_info:
            encoded = base64.b64encode(self._user_info.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {encoded}")
        with urlopen(request, timeout=self._timeout) as response:
            found: dict[str, Any] = json.load(response)
        return found


def _avro_to_json(value: bytes, schema: Any, schema_id: int) -> bytes:
    from fastavro import schemaless_reader

    stream = io.BytesIO(value)
    try:
        record: Any = schemaless_reader(stream, schema, None)
        text = json.dumps(record["value"], default=_as_text)
    except Exception as error:  # fastavro has no one error for bad data
        raise BadValue(f"it is not Avro of schema {schema_id}: {error!r}") from None
    if stream.read(1):
        raise BadValue(f"it is not Avro of schema {schema_id}: bytes are left over")
    return text.encode()


def _as_text(value: object) -> str:
    """For Avro's bytes and logical types: dates, times, decimals and UUIDs."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return value.hex() if isinstance(value, bytes) else str(value)
