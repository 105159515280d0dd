"""Take what `ignore` names out of nested events. A list of objects is one text, and may hold it."""

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa

from prequent.encoding.batch import Batch, distinct
from prequent.encoding.ignored import Ignored
from prequent_client.rows.nesting import list_text


def without_ignored(batch: Batch, ignored: Ignored) -> Batch:
    """The same batch, if it holds none of them."""
    batch = batch.without(frozenset(name for name in batch.columns if name in ignored))
    for name in ignored.parents & batch.columns.keys():
        labels, positions = distinct(name, batch.columns[name])
        if (kept := [_text_without(name, text, ignored) for text in labels]) != labels:
            column = pa.array(kept, pa.string()).take(positions)
            batch = replace(batch, columns={**batch.columns, name: column})
    return batch


def _text_without(name: str, text: str | None, ignored: Ignored) -> str | None:
    if not text or text[0] not in "[{":
        return text
    try:
        kept = _without(name, value := json.loads(text), ignored)
        return text if kept == value else list_text(kept)
    except (ValueError, RecursionError):
        return None  # nobody can tell where an ignored value stands in it


def _without(name: str, value: Any, ignored: Ignored) -> Any:
    if isinstance(value, list):
        return [_without(name, each, ignored) for each in value]
    if isinstance(value, dict):
        paths = ((key, f"{name}.{key}") for key in value)
        return {k: _without(path, value[k], ignored) for k, path in paths if path not in ignored}
    return value
