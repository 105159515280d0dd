"""Match columns whose names differ only in case or spacing."""

import unicodedata
from collections.abc import Iterable, Set
from dataclasses import replace

from prequent.tabular.batch import Batch


def spelled_as(batch: Batch, known: Set[str]) -> Batch:
    """A column takes the `known` name that it alone matches."""
    absent = _by_key(known - batch.columns.keys())
    names = {
        spellings[0]: absent[key][0]
        for key, spellings in _by_key(batch.columns.keys() - known).items()
        if len(spellings) == len(absent.get(key, ())) == 1
    }
    return replace(batch, columns={names.get(n, n): cells for n, cells in batch.columns.items()})


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        key = " ".join(unicodedata.normalize("NFC", name).casefold().split())
        groups.setdefault(key, []).append(name)
    return groups
