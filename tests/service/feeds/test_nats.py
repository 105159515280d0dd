"""The NATS feed by itself, where a broker has lost what it had read."""

import time

import pytest
from nats.js.manager import JetStreamManager

from prequent.plugin import check_feed
from prequent_builtin.feeds.nats import Nats
from tests.service.feeds.support import take
from tests.service.support import wait_until


def test_nats_conforms(jetstream):
    check_feed(Nats("LAWN", jetstream.url), jetstream.publish)


def test_a_stream_that_lost_messages_or_was_made_anew(jetstream):
    feed, positions = Nats("LAWN", jetstream.url), {}
    jetstream.publish(b"1", b"2")
    assert take(feed, positions, 2) == [b"1", b"2"]
    jetstream.publish(b"3", b"4", b"5")
    jetstream.run(lambda js: js.purge_stream("LAWN", seq=5))
    assert take(feed, positions, 2) == ["the stream no longer has messages 3 to 4", b"5"]
    for lost in ({"offset": 9}, {"mark": repr(time.time() + 1)}):
        with pytest.raises(LookupError, match="not known which are new"):
            take(feed, {"LAWN": positions["LAWN"]._replace(**lost)}, 1)
    for size in (8, 2, 0):
        jetstream.delete_stream()
        jetstream.make_stream()
        jetstream.publish(*[b"new"] * size)
        reason, *data = take(feed, positions, size + 1)
        assert "made anew" in reason and data == [b"new"] * size


def test_nats_delivers_again_what_is_not_acknowledged(jetstream):
    jetstream.publish(b"1")
    with (feed := Nats("LAWN", jetstream.url, ack_seconds=0.05)).open("test", {}):
        found = []
        wait_until(lambda: found.extend(feed.read()) or len(found) > 1)
    assert found[0] == found[1]


def test_one_subject_of_a_stream_that_retains_by_interest(jetstream):
    jetstream.delete_stream()
    jetstream.make_stream(retention="interest")
    feed, positions = Nats("LAWN", jetstream.url, "lawn.rows"), {}
    take(feed, positions, 0)
    for data in (b"1", b"2"):
        jetstream.publish(data)
        jetstream.publish(b"other", subject="lawn.other")
    assert take(feed, positions, 2) == [b"1", b"2"]
    assert len(jetstream.consumers()) == 1


@pytest.mark.parametrize(("more", "gap"), [(1, None), (4, None), (6, "messages 5 to 6")])
def test_a_full_stream_drops_messages_while_it_is_opened(jetstream, monkeypatch, more, gap):
    async def soon_out_of_date(streams, name):
        info = await stream_info(streams, name)
        jetstream.publish(*[b"later"] * more)
        return info

    jetstream.delete_stream()
    jetstream.make_stream(max_msgs=4)
    feed, positions = Nats("LAWN", jetstream.url), {}
    jetstream.publish(b"1", b"2", b"3", b"4")
    take(feed, positions, 4)
    stream_info = JetStreamManager.stream_info
    monkeypatch.setattr(JetStreamManager, "stream_info", soon_out_of_date)
    wanted = [f"the stream no longer has {gap}", *[b"later"] * 4] if gap else [b"later"] * more
    assert take(feed, positions, len(wanted)) == wanted
