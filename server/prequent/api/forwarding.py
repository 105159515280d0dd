"""Pass a call to the replica that owns its model, and bring back the replies."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any

import grpc

from prequent.api.caller import Caller
from prequent.api.methods import Method
from prequent.api.status import Relayed
from prequent.errors import Unavailable
from prequent.service.replicas import Peer
from prequent_client.errors import TlsError, from_rpc_error
from prequent_client.transport.channels import open_channel


class Forwarder:
    def __init__(self, tls: grpc.ChannelCredentials | None) -> None:
        self._tls = tls
        self._channels: dict[Peer, tuple[grpc.aio.Channel, asyncio.Task[None]]] = {}

    async def reply(self, peer: Peer, method: Method, incoming: Any, caller: Caller) -> bytes:
        async with aclosing(self.replies(peer, method, incoming, caller)) as replies:
            [reply] = [reply async for reply in replies]
        return reply

    async def replies(
        self, peer: Peer, method: Method, incoming: Any, caller: Caller
    ) -> AsyncGenerator[bytes, None]:
        # On the wire, a single request or reply is a stream of one.
        channel, metadata, writer = self._channel(peer), caller.passed_on(), None
        if method.takes_stream:
            call: Any = channel.stream_stream(method.path)(metadata=metadata)
            writer = asyncio.create_task(_write(incoming, call))
        else:
            call = channel.unary_stream(method.path)(
                incoming.SerializeToString(), metadata=metadata
            )
        try:
            with _relaying(peer):
                async for reply in call:
                    yield reply
        finally:
            call.cancel()
            # A request that this replica could not take ends the stream, with its own error.
            if writer and not writer.cancel() and not writer.cancelled():
                writer.result()

    def _channel(self, peer: Peer) -> grpc.aio.Channel:
        if peer.gone.is_set():
            raise _unreachable(peer)
        if peer not in self._channels:
            channel = open_channel(grpc.aio, peer.address, self._tls)
            self._channels[peer] = channel, asyncio.create_task(self._close_when_gone(peer))
        return self._channels[peer][0]

    async def _close_when_gone(self, peer: Peer) -> None:
        """A replica that is paused would otherwise hold its calls for ever."""
        await peer.gone.wait()
        await self._channels.pop(peer)[0].close(None)


async def _write(requests: AsyncIterator[Any], call: Any) -> None:
    # If the call has ended, its reader reports why.
    with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
        try:
            async for request in requests:
                await call.write(request.SerializeToString())
        finally:
            await call.done_writing()


@contextmanager
def _relaying(peer: Peer) -> Iterator[None]:
    try:
        yield
    except grpc.aio.AioRpcError as failure:
        if isinstance(error := from_rpc_error(failure), TlsError):
            raise Unavailable(f"a replica, at {peer.address}, fails --tls-ca: {error}") from None
        if not error.reason:  # gRPC's own, and not the owner's
            raise _unreachable(peer) from None
        raise Relayed(error.code, error.reason, str(error)) from None
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if peer.gone.is_set() and task and not task.cancelling():
            raise _unreachable(peer) from None
        raise


def _unreachable(peer: Peer) -> Unavailable:
    return Unavailable(f"the replica that owns the model, at {peer.address}, did not answer")
