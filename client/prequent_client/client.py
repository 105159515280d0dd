"""The blocking client."""

from collections.abc import Iterable
from typing import Unpack

from prequent_client import transfer
from prequent_client.calls import creating, models
from prequent_client.calls.creating import ModelOptions, with_options_help
from prequent_client.connection import Connection
from prequent_client.methods import ClientCalls, blocking
from prequent_client.model import Model
from prequent_client.transport.files import FilePath


@blocking
class Client(Connection, ClientCalls):
    """A connection to a server. Threads may share it.

    While the server is unavailable, a call is retried for `retry_for` seconds. `timeout` limits
    each attempt, in seconds. `token` and `tls` default to PREQUENT_TOKEN and PREQUENT_CLIENT_*.

    A retry never learns a row twice, but calling `observe` again is a new batch. A removal that is
    retried after a lost reply, and finds nothing, succeeds.
    """

    @with_options_help
    def create_model(self, name: str, **options: Unpack[ModelOptions]) -> Model:
        """Create a model from `variables` and `edges`, from a `network` file, or from nothing."""
        if path := transfer.native_file(options):
            return self.import_model(name, path)
        self._run(creating.create_model(name, options))
        return Model(self, name)

    def import_model(self, name: str, path: FilePath) -> Model:
        """Create a model that goes on exactly where a `.prequent` export left off."""
        transfer.import_model(self, name, path)
        return Model(self, name)

    def merge(self, name: str, shards: Iterable[str]) -> Model:
        """Create a model whose counts are the sum of the shards', with the prior counted once."""
        self._run(creating.merge(name, shards))
        return Model(self, name)

    def model(self, name: str) -> Model:
        """An existing model."""
        self._run(models.info(name))
        return Model(self, name)
