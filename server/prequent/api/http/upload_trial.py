"""Try a posted file on a model in memory, so that a file which would fail creates nothing.

A token that may create a model need not be allowed to delete it again. All of this blocks.
"""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from prequent.api.handlers import convert
from prequent.api.http.upload_file import File, check_size
from prequent.api.http.upload_target import unscored
from prequent.encoding.batch import Batch, concatenate
from prequent.encoding.encoder import Screening
from prequent.errors import InvalidInput, LimitExceeded, quoted, suggestion
from prequent.model.model import Model
from prequent.service.ingest import entries
from prequent.service.metric_columns import to_declare
from prequent.sniffing import codec_of, network_format
from prequent.tabular.feeding import Feeder
from prequent_client import ModelInfo, Scores
from prequent_client.rows.chunks import Chunks
from prequent_client.transport.wire import MAX_MESSAGE_BYTES, NATIVE_FORMAT, PIECE_BYTES
from prequent_client.v1 import models_pb2, rows_pb2

ROWS = "rows"
_HEAD_BYTES = 1 << 16
_NETWORK_SUFFIXES = ("bif", "xmlbif", "bifxml", "net", "xdsl", "dne", "dnet", "uai")


def format_of(file: File) -> str:
    """A network's suffix, that of an export, or `ROWS`."""
    head = b""
    with suppress(OSError, EOFError, zlib.error):  # the reader of rows says what is damaged
        head = _unpacked(file).read(_HEAD_BYTES)
    if head.startswith(b"PREQUENT") and b"\0" in head[:12]:
        return NATIVE_FORMAT
    # A network that is damaged at its start would otherwise pass for a column of text.
    suffix = file.name.lower().removesuffix(".gz").rpartition(".")[2]
    named = suffix if suffix in _NETWORK_SUFFIXES else ROWS
    return network_format(head.decode(codec_of(head), "replace")) or named


def pieces_of(file: File) -> Iterator[bytes]:
    stream, size = _unpacked(file), 0
    try:
        while piece := stream.read(PIECE_BYTES):
            check_size(size := size + len(piece))
            yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInput(f"cannot read the file: {error}") from None


def with_network(asked: models_pb2.Model, file: File, file_format: str) -> models_pb2.Model:
    content = bytearray()
    for piece in pieces_of(file):
        if len(content := content + piece) > MAX_MESSAGE_BYTES:
            raise LimitExceeded(f"a network file is limited to {MAX_MESSAGE_BYTES >> 20} MiB")
    network = models_pb2.NetworkFile(format=file_format, content=bytes(content))
    return _merged(asked, models_pb2.Model(network=network))


def tried_whole(asked: models_pb2.Model, file: File) -> models_pb2.Model:
    """What to create for a file of rows that can be read to its end, and can be modelled."""
    trial = _Trial(asked)
    file.feed(trial)
    trial.declare_metric_columns()
    trial.check_names()
    trial.warmed_up()
    return trial.wanted()


def tried_briefly(file: File) -> Model:
    """What the first rows would make, without edges. The file may have been cut short."""
    trial, source = _Trial(models_pb2.Model()), file.source(lambda _: None)
    head, rows = [], 0
    for batch in source.batches():
        head.append(batch)
        if (rows := rows + len(batch.lines)) >= trial.rows_kept:
            break
    for _ in Feeder(trial, source, weights=file.weights).feed(head):
        pass
    return trial.warmed_up()


class _Trial:
    """Takes a feeder's rows as a new model would, and keeps the first of them."""

    def __init__(self, asked: models_pb2.Model) -> None:
        self._asked, blank = asked, convert.build_model(asked)
        self._spec, self._info = blank.spec, ModelInfo.of(convert.description(None, blank))
        self._head: list[Batch] = []
        self._names: set[str] = set()
        self._rows, self.rows_kept = 0, 2 * blank.spec.options.warmup

    def info(self) -> ModelInfo:
        return self._info

    def observe(self, rows: Any, weights: Any, *, skip_bad_rows: bool) -> Scores:
        self._names.update(rows)
        if self._rows < self.rows_kept:
            chunks = Chunks(rows, weights)
            for chunk in range(len(chunks.bounds)):
                chunks.fill(chunk, message := rows_pb2.Rows())
                self._head.append(entries.to_batch(message))
        self._rows += (size := len(next(iter(rows.values()))))
        return Scores.of([unscored(size)])

    def declare_metric_columns(self) -> None:
        more, spec = models_pb2.Model(), self._spec
        for name, kind in to_declare(spec.options.metrics, spec.named_columns, self._names).items():
            more.options.columns[name].kind = kind
        if more.options.columns:
            self._asked = _merged(self._asked, more)
            self._spec = convert.build_model(self._asked).spec

    def check_names(self) -> None:
        """A live model would wait for a misspelt column to come."""
        if self._rows:
            for name in sorted(self._spec.needed_columns - self._names - {*self._spec.variables}):
                hint = suggestion(name, sorted(self._names))
                raise InvalidInput(f"the file has no column {quoted(name)}{hint}")

    def wanted(self) -> models_pb2.Model:
        """As in `prequent watch`, at most half of a short file is warm-up."""
        warmup = max(min(self._spec.options.warmup, self._rows // 2), 1)
        return _merged(self._asked, models_pb2.Model(options=models_pb2.Options(warmup=warmup)))

    def warmed_up(self) -> Model:
        if not self._rows:
            raise InvalidInput("the file has no rows")
        model, head = convert.build_model(self.wanted()), concatenate(self._head)
        rows = head.slice(0, min(model.spec.options.warmup, head.size))
        outcome = model.observe(rows, Screening(skip_bad_rows=True), _no_edges)
        if not model.rows:
            raise InvalidInput(
                f"none of the file's first rows can be used: {outcome.reasons[0][1]}"
            )
        model.finish_warmup(_no_edges)
        return model


def _no_edges(*_: object) -> tuple[()]:
    return ()


def _merged(*parts: models_pb2.Model) -> models_pb2.Model:
    whole = models_pb2.Model()
    for part in parts:
        whole.MergeFrom(part)
    return whole


def _unpacked(file: File) -> IO[bytes] | gzip.GzipFile:
    file.content.seek(0)
    is_gzipped = file.content.read(2) == b"\x1f\x8b"
    file.content.seek(0)
    return gzip.GzipFile(fileobj=file.content, mode="rb") if is_gzipped else file.content
