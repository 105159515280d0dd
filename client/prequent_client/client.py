"""The blocking client."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Self, Unpack, cast
from weakref import WeakSet, WeakValueDictionary

import grpc

from prequent_client import calls, transfer
from prequent_client.calls.comparing import CompareOptions, Comparison
from prequent_client.calls.creating import ModelOptions, with_options_help
from prequent_client.calls.models import ListedModel
from prequent_client.calls.operations import Operation, T
from prequent_client.calls.plugins import Plugin
from prequent_client.calls.tokens import Token
from prequent_client.delivery.merging import Merger
from prequent_client.delivery.upload import Producers
from prequent_client.delivery.writers import Writer
from prequent_client.errors import from_rpc_error
from prequent_client.model import Model
from prequent_client.transport import channels
from prequent_client.transport.channels import Tls
from prequent_client.transport.files import FilePath
from prequent_client.transport.retries import DEFAULT_RETRY_FOR, Link, Retries
from prequent_client.transport.stream import WarmStream
from prequent_client.transport.wire import DEFAULT_ADDRESS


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
        self._mergers: WeakValueDictionary[str, Merger] = WeakValueDictionary()
        self._streams: WeakSet[WarmStream] = WeakSet()
        self._writers: WeakSet[Writer] = WeakSet()

    @with_options_help
    def create_model(self, name: str, **options: Unpack[ModelOptions]) -> Model:
        """Create a model from `variables` and `edges`, from a `network` file, or from nothing."""
        if path := transfer.native_file(options):
            return self.import_model(name, path)
        self._run(calls.creating.create_model(name, options))
        return Model(self, name)

    def import_model(self, name: str, path: FilePath) -> Model:
        """Create a model that goes on exactly where a `.prequent` export left off."""
        transfer.import_model(self, name, path)
        return Model(self, name)

    def merge(self, name: str, shards: Iterable[str]) -> Model:
        """Create a model whose counts are the sum of the shards', with the prior counted once."""
        self._run(calls.creating.merge(name, shards))
        return Model(self, name)

    def model(self, name: str) -> Model:
        """An existing model."""
        self._run(calls.models.info(name))
        return Model(self, name)

    def list_models(self) -> list[ListedModel]:
        return self._run(calls.models.list_models())

    def delete_model(self, name: str) -> None:
        self._run(calls.models.delete_model(name))

    def compare(self, name: str, other: str, **options: Unpack[CompareOptions]) -> Comparison:
        """Say how much better `name` forecast than `other`, over the rows that both were fed."""
        return self._run(calls.comparing.compare(name, other, options))

    def plugins(self) -> list[Plugin]:
        return self._run(calls.plugins.list_plugins())

    def create_token(self, name: str, role: str, *, prefix: str = "") -> Token:
        """Make a token with the role read, write or admin. Its `secret` is never shown again."""
        return self._run(calls.tokens.create(name, role, prefix))

    def tokens(self) -> list[Token]:
        return self._run(calls.tokens.listed())

    def revoke_token(self, name: str) -> None:
        self._run(calls.tokens.revoke(name))

    def close(self) -> None:
        """Close the writers that are still open, which stores their rows, and disconnect."""
        with ExitStack() as stack:
            stack.callback(self._channel.close)
            for stream in list(self._streams):
                stack.callback(stream.hang_up)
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
