"""What the clients make of a call that they had to send again."""

import asyncio

import pytest

from prequent.errors import Busy, Unavailable
from prequent_client import Client, NotFoundError, UnavailableError
from prequent_client.transport import retries
from tests.service.support import LAWN, inside


def fail_once(handlers, name, error, has_effect):
    async def failing(request):
        delattr(handlers, name)
        if has_effect:
            await getattr(handlers, name)(request)
        raise error

    setattr(handlers, name, failing)


async def test_a_removal_whose_reply_was_lost_succeeds(db):
    async with inside(db) as server:
        client, lost = server.client, Unavailable("the reply was lost")
        model = await client.create_model("a", **LAWN)
        await model.attach_detector()
        fail_once(server.handlers, "DetachDetector", lost, has_effect=True)
        await model.detach_detector()
        fail_once(server.handlers, "DeleteModel", lost, has_effect=True)
        await client.delete_model("a")
        await client.create_model("b", **LAWN)
        fail_once(server.handlers, "DeleteModel", lost, has_effect=True)
        with Client(client.address) as blocking:
            await asyncio.to_thread(blocking.delete_model, "b")
        assert await client.list_models() == []
        fail_once(server.handlers, "DeleteModel", Busy("none was taken"), has_effect=False)
        with pytest.raises(NotFoundError):
            await client.delete_model("a")
        fail_once(server.handlers, "GetModel", lost, has_effect=False)
        with pytest.raises(NotFoundError):
            await client.model("a")


@pytest.mark.parametrize(
    ("has_answered", "cause"), [(True, "Socket closed"), (False, "Handshake read failed")]
)
def test_a_proxy_that_hangs_up_in_a_restart_is_waited_for(has_answered, cause, monkeypatch):
    monkeypatch.setattr(retries, "REFUSED_SECONDS", 0)
    call = retries.Retries(retries.Link("proxy:1", 60, is_tls=True, has_answered=has_answered))
    text = f"failed to connect to all addresses; last error: {cause} (Socket closed)"
    assert call.pause(UnavailableError(text)) > 0
