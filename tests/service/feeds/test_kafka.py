"""The Kafka feed, on librdkafka's mock cluster."""

import ctypes
import socket
import zlib

import pytest

from prequent.plugin import Position, check_feed
from prequent_builtin.feeds import kafka_config
from prequent_builtin.feeds.kafka import Kafka
from tests.service.feeds.support import LINES, reached, read_on, status, take
from tests.service.support import LAWN, inside, until, wait_until

JOIN_GROUP = 11
ANEW = "partition 0 was made anew, and is read from its start"


@pytest.fixture
def feed(kafka):
    return Kafka("lawn", kafka.brokers, session_seconds=60)


@pytest.fixture
def no_broker(monkeypatch):
    """An address of the test's own that refuses connections. It also stands in for the default."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        monkeypatch.setitem(kafka_config._DEFAULTS, "bootstrap.servers", address)
        yield address


@pytest.fixture(params=["topic ids", "no topic ids"])
def any_version(request, kafka):
    if request.param == "no topic ids":
        kafka.hide_topic_ids()


def test_it_conforms(kafka, feed):
    check_feed(feed, kafka.publish)


def test_a_topic_that_lost_messages_or_was_made_anew(kafka, feed, any_version):
    positions = {}
    kafka.publish(b"0", b"1", timestamp=1000)
    assert take(feed, positions, 2) == [b"0", b"1"]
    for data in (b"2", b"3", b"4"):
        kafka.publish(data, timestamp=1000)
    kafka.delete_before(4)
    assert take(feed, positions, 2) == ["partition 0 no longer has offsets 2 to 3", b"4"]
    with pytest.raises(LookupError, match="not known which are new"):
        take(feed, {"lawn/0": positions["lawn/0"]._replace(offset=9)}, 1)
    for size, timestamp in ((8, 2000), (2, 3000), (0, 4000)):
        kafka.make_anew()
        kafka.publish(*[b"new"] * size, timestamp=timestamp)
        assert take(feed, positions, size + 1) == [ANEW, *[b"new"] * size]


def test_a_topic_is_made_anew_and_refilled_while_it_is_read(kafka, feed):
    positions, refill = {}, [b"new %d" % n for n in range(5)]
    kafka.publish(b"0", b"1")
    with feed.open("test", {}):
        read_on(feed, positions, 2)
        kafka.make_anew()
        kafka.publish(*refill)
        assert read_on(feed, positions, 3) == [ANEW, *refill]


def test_a_topic_is_made_anew_and_refilled_with_older_messages(kafka, feed):
    positions = {}
    kafka.publish(b"0", b"1", timestamp=2000)
    take(feed, positions, 2)
    kafka.make_anew()
    kafka.publish(b"a", b"b", b"c", timestamp=1000)
    assert take(feed, positions, 4) == [ANEW, b"a", b"b", b"c"]


def test_a_mirror_with_the_same_offsets_is_not_read_again(kafka, feed):
    positions = {}
    kafka.publish(b"0", b"1", timestamp=1000)
    take(feed, positions, 2)
    kafka.make_anew()
    kafka.publish(b"0", b"1", b"2", timestamp=1000)
    assert take(feed, positions, 1) == [b"2"]


@pytest.mark.parametrize("generation", ["", "5f0c" * 8])
@pytest.mark.parametrize("mark", [f"1000 {zlib.crc32(b'1')}", ""], ids=["message", "gap"])
def test_a_position_without_a_topic_id_is_followed_and_gains_one(kafka, feed, generation, mark):
    positions = {"lawn/0": Position(1, generation, mark)}
    kafka.publish(b"0", b"1", b"2", timestamp=1000)
    assert take(feed, positions, 1) == [b"2"]
    kafka.make_anew()
    kafka.publish(*[b"new"] * 4, timestamp=500)
    assert take(feed, positions, 5) == [ANEW, *[b"new"] * 4]


def test_each_partition_has_its_own_position(kafka, feed):
    positions = {}
    kafka.make_anew(partitions=3)
    for partitions in ([0, 2, 2], [1, 2]):
        for partition in partitions:
            kafka.publish(b"%d" % partition, partition=partition)
        assert sorted(map(int, take(feed, positions, len(partitions)))) == partitions
    assert [positions[f"lawn/{n}"].offset for n in range(3)] == [0, 0, 2]


def test_partitions_are_added_while_it_reads_and_while_it_does_not(kafka, feed, monkeypatch):
    def widen(partitions):
        """The mock cannot add any. Without topic ids, a wider copy looks the same."""
        kafka.make_anew(partitions)
        for number in range(partitions):
            kafka.publish(b"%d" % number, partition=number, timestamp=1000)

    monkeypatch.setattr("prequent_builtin.feeds.kafka.IDLE_CHECK_SECONDS", 0, raising=False)
    kafka.hide_topic_ids()
    positions = {}
    widen(1)
    with feed.open("test", {}):
        assert read_on(feed, positions, 1) == [b"0"]
        widen(2)
        assert read_on(feed, positions, 1) == [b"1"]
    widen(3)
    assert take(feed, positions, 1) == [b"2"]


def test_it_joins_no_group(kafka, feed):
    """A group gives a static member its old assignment, even when it asks for another topic."""
    kafka.publish(b"0")
    kafka.call("set_apiversion", *map(ctypes.c_int16, (JOIN_GROUP, -1, -1)))
    assert take(feed, {}, 1) == [b"0"]


async def test_a_restart_with_another_topic_and_back(db, kafka):
    kafka.call("topic_create", b"other", 1, 1)
    for number, topic in enumerate(["lawn", "other", "lawn"], 1):
        kafka.publish(*LINES[:10], topic=topic)
        async with inside(db, feed=kafka.setting_for(topic)) as server:
            if number == 1:
                await server.client.create_model("lawn", **LAWN)
            feed = await reached(server, 10 * number)
    assert (feed.rows, feed.positions, feed.gaps) == (30, {"lawn/0": 19, "other/0": 9}, [])


async def test_markers_and_tombstones_are_no_rows_no_lag_and_no_gap(db, kafka):
    kafka.publish_in_transaction(LINES[0], None, LINES[1])
    async with inside(db, feed=kafka.setting) as server:
        await server.client.create_model("lawn", **LAWN)
        assert (await reached(server, 2)).set_aside == 0
        await until(lambda: kafka.committed("prequent.lawn.kafka") == 4)
    kafka.publish(LINES[2])
    kafka.delete_before(4)
    async with inside(db, feed=kafka.setting) as server:
        feed = await status(server, lambda feed: feed.rows == 3)
    assert (feed.messages, feed.set_aside, feed.gaps) == (3, 0, [])


def test_the_lag_is_zero_after_a_transaction(kafka, feed):
    def committed():
        feed.read()
        feed.acknowledge()
        return kafka.committed("test")

    kafka.publish_in_transaction(b"0")
    with feed.open("test", {}):
        wait_until(lambda: committed() == 2)


@pytest.mark.parametrize("name", ["bootstrap.servers", "metadata.broker.list"])
def test_the_config_file_may_name_the_brokers_and_the_group(kafka, no_broker, tmp_path, name):
    (config := tmp_path / "config").write_text(f"{name}={kafka.brokers}\ngroup.id = gardeners\n")
    kafka.publish(b"0")
    with (feed := Kafka("lawn", config=str(config))).open("test", {}):
        assert read_on(feed, {}, 1) == [b"0"]
        wait_until(lambda: kafka.committed("gardeners") == 1)


def test_a_config_file_that_notepad_saved(kafka, tmp_path):
    text = f"\ufeffbootstrap.servers={kafka.brokers}\r\n# Köln\r\n"
    (config := tmp_path / "config").write_bytes(text.encode())
    kafka.publish(b"0")
    assert take(Kafka("lawn", config=str(config)), {}, 1) == [b"0"]


def test_what_is_overridden_in_the_config_file_is_named(kafka, no_broker, tmp_path, caplog):
    lines = [f"bootstrap.servers={no_broker}", "group.id=a", "enable.auto.commit=true"]
    (config := tmp_path / "config").write_text("\n".join(lines))
    kafka.publish(b"0")
    assert take(Kafka("lawn", kafka.brokers, "b", config=str(config)), {}, 1) == [b"0"]
    assert all(f"ignores {line.partition('=')[0]}" in caplog.text for line in lines)


def test_a_mistyped_line_of_the_config_file_is_not_repeated(kafka, tmp_path):
    (config := tmp_path / "config").write_text("sasl.password: hunter2secret==\n")
    with pytest.raises(ValueError, match="must be PROPERTY=VALUE") as caught:
        take(Kafka("lawn", kafka.brokers, config=str(config)), {}, 0)
    assert "hunter2" not in str(caught.value)


def test_the_longest_session_works(kafka):
    kafka.publish(b"0")
    assert take(Kafka("lawn", kafka.brokers, session_seconds=3600), {}, 1) == [b"0"]


def test_a_missing_topic_and_brokers_that_are_down_are_named(kafka, feed):
    with pytest.raises(ConnectionError, match="Unknown topic"):
        take(Kafka("absent", kafka.brokers), {}, 0)
    kafka.call("broker_set_down", 1)
    with pytest.raises(ConnectionError, match="Connection refused"):
        take(feed, {}, 0)
