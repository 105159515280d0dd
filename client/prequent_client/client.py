"""The blocking client."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack, cast
from weakref import WeakSet

import grpc
from numpy.typing import ArrayLike

from prequent_client import channels, comparing, operations, tokens, transfer
from prequent_client.alerting import AlertMethods
from prequent_client.buffer import DEFAULT_LINGER
from prequent_client.channels import Tls
from prequent_client.chunks import Chunks
from prequent_client.comparing import CompareOptions, Comparison
from prequent_client.delivery import Producers, Upload
from prequent_client.detecting import DetectorMethods
from prequent_client.errors import from_rpc_error
from prequent_client.feeds import FeedMethods
from prequent_client.files import FilePath
from prequent_client.hotline import Hotline
from prequent_client.imputing import ImputeMethods
from prequent_client.interventions import Do
from prequent_client.jobs import JobMethods
from prequent_client.merging import Merger
from prequent_client.operations import Bookmark, ModelOptions, Operation, T
from prequent_client.querying import Queries
from prequent_client.results import (
    ListedModel,
    ModelInfo,
    Monitor,
    Monitors,
    Plugin,
    Scores,
    Table,
)
from prequent_client.retained import RetainedMethods
from prequent_client.retries import DEFAULT_RETRY_FOR, Link, Retries
from prequent_client.sequences import SequenceMethods
from prequent_client.shards import merge_models
from prequent_client.structure import StructureMethods
from prequent_client.tokens import Token
from prequent_client.wire import DEFAULT_ADDRESS
from prequent_client.writers import Writer


class Client:
    """A connection to a server. Threads may share it.

    While the server is unavailable, a call is retried for `retry_for` seconds. `timeout` limits
    each attempt, in seconds. `token` and `tls` default to PREQUENT_TOKEN and PREQUENT_CLIENT_*.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | bool | None = None,
        allow_clear_token: bool | None = None,
        retry_for: float = DEFAULT_RETRY_FOR,
        timeout: float | None = None,
    ) -> None:
        self.address, self._timeout = address, timeout
        security = (token, tls, allow_clear_token)
        self._channel, self._stub, is_tls = channels.connect(grpc, address, *security)
        self._link = Link(address, retry_for, is_tls)
        self._producers = Producers()
        self._mergers: dict[str, Merger] = {}
        self._hotlines: WeakSet[Hotline] = WeakSet()
        self._writers: WeakSet[Writer] = WeakSet()

    def create_model(self, name: str, **options: Unpack[ModelOptions]) -> "Model":
        """Create a model from `variables` and `edges`, from a `network` file, or from nothing."""
        if path := transfer.native_file(options):
            return self.import_model(name, path)
        self._run(operations.create_model(name, options))
        return Model(self, name)

    def import_model(self, name: str, path: FilePath) -> "Model":
        """Create a model that goes on exactly where a `.prequent` export left off."""
        transfer.import_model(self, name, path)
        return Model(self, name)

    def merge(self, name: str, shards: Iterable[str]) -> "Model":
        """Create a model whose counts are the sum of the shards', with the prior counted once."""
        self._run(merge_models(name, shards))
        return Model(self, name)

    def model(self, name: str) -> "Model":
        """An existing model."""
        self._run(operations.get_model(name))
        return Model(self, name)

    def list_models(self) -> list[ListedModel]:
        return self._run(operations.list_models())

    def delete_model(self, name: str) -> None:
        self._run(operations.delete_model(name))

    def compare(self, name: str, other: str, **options: Unpack[CompareOptions]) -> Comparison:
        """Say how much better `name` forecast than `other`, over the rows that both were fed."""
        return self._run(comparing.compare(name, other, options))

    def plugins(self) -> list[Plugin]:
        return self._run(operations.list_plugins())

    def create_token(self, name: str, role: str, *, prefix: str = "") -> Token:
        """Make a token with the role read, write or admin. Its `secret` is never shown again."""
        return self._run(tokens.create(name, role, prefix))

    def tokens(self) -> list[Token]:
        return self._run(tokens.listed())

    def revoke_token(self, name: str) -> None:
        self._run(tokens.revoke(name))

    def close(self) -> None:
        """Close the writers that are still open, which stores their rows, and disconnect."""
        with ExitStack() as stack:
            stack.callback(self._channel.close)
            for hotline in list(self._hotlines):
                stack.callback(hotline.hang_up)
            for writer in list(self._writers):
                if writer.is_open:
                    stack.callback(writer.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _retries(self) -> Retries:
        return Retries(self._link)

    def _run(self, operation: Operation[T]) -> T:
        reply = None
        while True:
            try:
                method, request = operation.send(reply)
            except StopIteration as finished:
                return cast(T, finished.value)
            reply, retries = None, self._retries()
            while reply is None:
                try:
                    reply = _whole(getattr(self._stub, method)(request, timeout=self._timeout))
                except grpc.RpcError as failure:
                    if retries.is_done_already(method, error := from_rpc_error(failure)):
                        break
                    time.sleep(retries.pause(error))
            retries.succeeded()


def _whole(reply: Any) -> Any:
    """A call's one reply, or a list of all that it streams."""
    if not isinstance(reply, Iterator):
        return reply
    with ExitStack() as stack:
        stack.callback(cast(grpc.Call, reply).cancel)
        return list(reply)


class Model(
    Queries,
    RetainedMethods,
    SequenceMethods,
    JobMethods,
    AlertMethods,
    StructureMethods,
    ImputeMethods,
    DetectorMethods,
    FeedMethods,
):
    """A model on a server. Get one from `Client.create_model` or `Client.model`."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self.name = client, name
        client._hotlines.add(hotline := Hotline(client._stub))
        # A stream has no timeout for each of its batches.
        call = hotline.observe if client._timeout is None else None
        self._merger = client._mergers.setdefault(name, Merger(partial(self._upload, call=call)))

    def observe(
        self,
        rows: Any,
        weights: ArrayLike | None = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
    ) -> Scores:
        """Score each row and then learn it. When this returns, the rows are stored."""
        chunks = Chunks(rows, weights, do=do)
        if chunks.names and not skip_bad_rows:
            return self._merger.observe(chunks)
        return self._upload(chunks, skip_bad_rows)

    def writer(self, *, skip_bad_rows: bool = False, linger: float = DEFAULT_LINGER) -> Writer:
        """Take rows one at a time, and send them once many are held or `linger` seconds pass."""
        self._client._writers.add(writer := Writer(self._upload, skip_bad_rows, linger))
        return writer

    def score(
        self,
        rows: Any,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Scores:
        """Score each row as if it came next, and learn nothing."""
        return self._client._run(operations.score(self.name, rows, do, skip_bad_rows, bookmark))

    def finish_warmup(self) -> ModelInfo:
        """Infer what is left to infer from the rows so far."""
        return self._client._run(operations.finish_warmup(self.name))

    def export(self, path: FilePath) -> None:
        """Save the network in the suffix's format, or the whole model as `.prequent`."""
        transfer.export(self._client, self.name, Path(path))

    def rollback(self, to_row: int) -> ModelInfo:
        """Unlearn every row from `to_row` on. Row numbers, monitors and alerts go on."""
        return self._client._run(operations.roll_back(self.name, to_row))

    def info(self) -> ModelInfo:
        return self._client._run(operations.get_model(self.name))

    @property
    def edges(self) -> list[tuple[str, str]]:
        return self._client._run(operations.get_edges(self.name))

    def table(self, node: str, level: float = 0.95) -> Table:
        """The node's counts and forecasts, with credible intervals that hold `level`."""
        return self._client._run(operations.get_table(self.name, node, level))

    def monitors(self) -> Monitors:
        return self._client._run(operations.get_monitors(self.name))

    def configurations(self, node: str) -> dict[tuple[str, ...], Monitor]:
        """The node's monitor under each tuple of parent states."""
        return self._client._run(operations.get_configurations(self.name, node))

    def history(self, node: str | None = None) -> dict[int, Monitor]:
        """The node's mechanism monitor, or the total, after earlier numbers of rows."""
        return self._client._run(operations.get_history(self.name, node))

    def _upload(
        self,
        chunks: Chunks,
        skip_bad_rows: bool = False,
        first_index: int = 0,
        call: Callable[[Any], Any] | None = None,
    ) -> Scores:
        client = self._client
        call = call or partial(client._stub.Observe, timeout=client._timeout)
        upload = Upload(
            client._producers, client._retries(), self.name, chunks, skip_bad_rows, first_index
        )
        while upload.remaining:
            try:
                if upload.is_pipelined:
                    self._stream(upload)
                else:
                    upload.receive(call(next(upload.requests())))
            except grpc.RpcError as failure:
                time.sleep(upload.pause(failure))
        return upload.result()

    def _stream(self, upload: Upload) -> None:
        call = self._client._stub.ObserveStream(upload.requests(), timeout=self._client._timeout)
        try:
            for reply in call:
                upload.receive(reply)
        finally:
            call.cancel()

    def __repr__(self) -> str:
        return f"<Model {self.name!r} at {self._client.address}>"
