"""The Kafka and NATS feeds by themselves, where a broker has lost what they had read."""

import ctypes
import time

import pytest

from prequent.plugin import Gap, check_feed
from prequent_builtin.feeds.kafka import Kafka
from prequent_builtin.feeds.nats import Nats
from tests.service.support import wait_until


def kafka_feed(kafka, topic="lawn"):
    return Kafka(topic, kafka.brokers, group=f"g{time.monotonic()}", session_seconds=3)


def take(feed, positions, count):
    """Opens the feed, and moves the positions on. Gives each message's data, or gap's reason."""
    items, deadline = [], time.monotonic() + 60
    with feed.open("test", dict(positions)):
        while len(items) < count:
            assert time.monotonic() < deadline, items
            items += feed.read()
            feed.acknowledge()
    for item in items:
        assert item.position.follows(positions.get(item.partition))
        positions[item.partition] = item.position
    return [item.reason if isinstance(item, Gap) else item.data for item in items]


def test_nats_conforms(jetstream):
    check_feed(Nats("LAWN", jetstream.url), jetstream.publish)


def test_kafka_conforms(kafka):
    check_feed(Kafka("lawn", kafka.brokers, session_seconds=1.2), kafka.publish)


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


def test_a_topic_that_lost_messages_or_was_made_anew(kafka):
    positions = {}
    kafka.publish(b"0", b"1", timestamp=1000)
    assert take(kafka_feed(kafka), positions, 2) == [b"0", b"1"]
    for data in (b"2", b"3", b"4"):
        kafka.publish(data, timestamp=1000)
    assert not kafka.call("partition_delete_records", b"lawn", 0, ctypes.c_int64(4))
    lost = "partition 0 no longer has offsets 2 to 3"
    assert take(kafka_feed(kafka), positions, 2) == [lost, b"4"]
    with pytest.raises(LookupError, match="not known which are new"):
        take(kafka_feed(kafka), {"lawn/0": positions["lawn/0"]._replace(offset=9)}, 1)
    for size, timestamp in ((8, 2000), (2, 3000)):
        kafka.call("topic_delete", b"lawn")
        kafka.call("topic_create", b"lawn", 1, 1)
        kafka.publish(*[b"new"] * size, timestamp=timestamp)
        reason, *data = take(kafka_feed(kafka), positions, size + 1)
        assert "made anew" in reason and data == [b"new"] * size


def test_each_partition_has_its_own_position(kafka):
    positions = {}
    kafka.call("topic_create", b"wide", 3, 1)
    for partitions in ([0, 2, 2], [1, 2]):
        for partition in partitions:
            kafka.publish(b"%d" % partition, topic="wide", partition=partition)
        found = take(kafka_feed(kafka, "wide"), positions, len(partitions))
        assert sorted(map(int, found)) == partitions
    assert [positions[f"wide/{n}"].offset for n in range(3)] == [0, 0, 2]
