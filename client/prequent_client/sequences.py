"""A model's methods for hidden states, and for what to sample next."""

from typing import TYPE_CHECKING, Any, Unpack

from prequent_client import allocation
from prequent_client import sequence_calls as calls
from prequent_client.allocation import AllocateOptions, Allocation
from prequent_client.sequence_calls import DecodeOptions, StateBeliefs, StatePath

if TYPE_CHECKING:
    from prequent_client.async_client import AsyncClient
    from prequent_client.client import Client


class SequenceMethods:
    _client: "Client"
    name: str

    def filter(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StateBeliefs:
        """Each row's hidden state, given its key's rows up to it. By default, of retained rows."""
        return self._client._run(calls.beliefs(self.name, "filter", rows, options))

    def smooth(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StateBeliefs:
        """Each row's hidden state, given all of its key's rows."""
        return self._client._run(calls.beliefs(self.name, "smooth", rows, options))

    def viterbi(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StatePath:
        """The likeliest hidden states of all the rows together."""
        return self._client._run(calls.viterbi(self.name, rows, options))

    def log_likelihood(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> float:
        """ln P(the observed cells), with a hidden Markov model's states summed out."""
        return self._client._run(calls.log_likelihood(self.name, rows, options))

    def allocate(self, node: str, rows: int = 1, **options: Unpack[AllocateOptions]) -> Allocation:
        """Spread the next rows over the node's parent configurations, or over `strata`."""
        return self._client._run(allocation.allocate(self.name, node, rows, options))


class AsyncSequenceMethods:
    _client: "AsyncClient"
    name: str

    async def filter(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StateBeliefs:
        return await self._client._run(calls.beliefs(self.name, "filter", rows, options))

    async def smooth(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StateBeliefs:
        return await self._client._run(calls.beliefs(self.name, "smooth", rows, options))

    async def viterbi(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> StatePath:
        return await self._client._run(calls.viterbi(self.name, rows, options))

    async def log_likelihood(self, rows: Any = None, **options: Unpack[DecodeOptions]) -> float:
        return await self._client._run(calls.log_likelihood(self.name, rows, options))

    async def allocate(
        self, node: str, rows: int = 1, **options: Unpack[AllocateOptions]
    ) -> Allocation:
        return await self._client._run(allocation.allocate(self.name, node, rows, options))
