"""The `.prequent` file: a signature and a version, then frames, then a SHA-256 of all before it.

A frame is one byte for its kind, its length in four, and its content. Numbers are
little-endian, and nothing is pickled. The frames hold one snapshot (S), the retained rows (R), and
JSON: the SQL rows of alerts, their events and counts, incidents' metrics, versions, feeds and
positions, detectors' settings, mutes and decisions.
Version 2 added a frame (M) that names the SQL schema whose rows these are. In version 1 that is the
first schema. An import migrates older ones as it would a database.
It also added frames (O) with a row's number and a snapshot from before that row, for fits by EM.

An import gives the same alert ids, and on the same kind of processor the same scores to the last
bit. Attached detectors start afresh. Jobs, sinks' cursors, producers' sequence numbers and the
texts that feeds set aside stay behind.
"""

import hashlib
import io
import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

from prequent.errors import InvalidInput, quoted
from prequent.store import schema

VERSION = 2
_SIGNATURE = b"PREQUENT"
_OPENING, _FRAME = struct.Struct("<8sI"), struct.Struct("<cI")
_ROW = struct.Struct("<Q")
_STATE, _ROWS, _REVISION, _OLDER = b"S", b"R", b"M", b"O"
_REVISION_OF_VERSION_1 = b"0001"
_RECORDS = {
    b"A": "alerts",
    b"E": "events",
    b"V": "versions",
    b"F": "feeds",
    b"P": "positions",
    b"D": "detectors",
    b"C": "changes",
    b"I": "metrics",
    b"U": "mutes",
    b"N": "decisions",
}
"""The frames that hold JSON, and the field of `Archive` for each."""
_DIGEST_BYTES = 32
_MAX_RECORD_BYTES = 16 << 20


@dataclass(frozen=True)
class Archive:
    state: bytes
    """A snapshot. During a warm-up it is from before the rows, and otherwise from after them."""
    rows: Sequence[bytes]
    """Serialised `Rows` messages, oldest first."""
    alerts: Sequence[Any]
    """The columns of each row of the `alerts` table."""
    events: Sequence[Any] = ()
    versions: Sequence[Any] = ()
    feeds: Sequence[Any] = ()
    positions: Sequence[Any] = ()
    detectors: Sequence[Any] = ()
    """The name and the settings of each that is attached."""
    changes: Sequence[Any] = ()
    """The counts that alerts keep."""
    metrics: Sequence[Any] = ()
    """How incidents moved the metrics."""
    mutes: Sequence[Any] = ()
    decisions: Sequence[Any] = ()
    revision: str = schema.REVISION
    """The last migration that the records have been through."""
    older: Sequence[tuple[int, bytes]] = ()
    """Some retained rows' numbers, in order, each with a snapshot of what was kept before it."""


def write(archive: Archive) -> Iterator[bytes]:
    frames = chain(
        [(_REVISION, archive.revision.encode()), (_STATE, archive.state)],
        ((_ROWS, payload) for payload in archive.rows),
        ((_OLDER, _ROW.pack(row) + state) for row, state in archive.older),
        (
            (kind, json.dumps(record).encode())
            for kind, name in _RECORDS.items()
            for record in getattr(archive, name)
        ),
    )
    parts = (
        part for kind, content in frames for part in (_FRAME.pack(kind, len(content)), content)
    )
    digest = hashlib.sha256()
    for part in chain([_OPENING.pack(_SIGNATURE, VERSION)], parts):
        digest.update(part)
        yield part
    yield digest.digest()


def read(file: IO[bytes]) -> Archive:
    """Split a file into its parts, whose content is still to be checked."""
    end = file.seek(0, io.SEEK_END) - _DIGEST_BYTES
    file.seek(0)
    signature, version = _OPENING.unpack(file.read(_OPENING.size).ljust(_OPENING.size, b"\0"))
    if signature != _SIGNATURE:
        raise InvalidInput("it is not a .prequent export")
    if not 1 <= version <= VERSION:
        raise InvalidInput(f"it has version {version}, and this server reads up to {VERSION}")
    _check_digest(file, end)
    file.seek(_OPENING.size)
    kinds = (_STATE, _ROWS, _REVISION, _OLDER, *_RECORDS)
    found: dict[bytes, list[bytes]] = {kind: [] for kind in kinds}
    if version == 1:
        found[_REVISION].append(_REVISION_OF_VERSION_1)
    while file.tell() < end:
        kind, size = _FRAME.unpack(file.read(_FRAME.size))
        most = min(end - file.tell(), _MAX_RECORD_BYTES if kind in _RECORDS else end)
        least = _ROW.size if kind == _OLDER else 0
        if kind not in found or not least < size <= most:
            raise InvalidInput(f"it has a bad frame, of kind {quoted(kind)} and {size:,} bytes")
        found[kind].append(file.read(size))
    for kind, label in ((_STATE, "states"), (_REVISION, "schema revisions")):
        if len(found[kind]) != 1:
            raise InvalidInput(f"it holds {len(found[kind])} {label}, and not one")
    records: dict[str, Any] = {}
    for kind, name in _RECORDS.items():
        try:
            records[name] = list(map(json.loads, found[kind]))
        except (ValueError, RecursionError):
            raise InvalidInput(f"one of its {name} is not JSON") from None
    revision = found[_REVISION][0].decode(errors="replace")
    older = [(_ROW.unpack_from(frame)[0], frame[_ROW.size :]) for frame in found[_OLDER]]
    return Archive(found[_STATE][0], found[_ROWS], revision=revision, older=older, **records)


def _check_digest(file: IO[bytes], end: int) -> None:
    file.seek(0)
    digest = hashlib.sha256()
    for start in range(0, end, 1 << 20):
        digest.update(file.read(min(end - start, 1 << 20)))
    if digest.digest() != file.read():
        raise InvalidInput("it is damaged or cut short: its checksum does not match")
