"""Brokers of the tests' own, on loopback."""

import asyncio
import ctypes
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import confluent_kafka
import nats
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.service.support import wait_until
from tests.support import free_port


class NatsServer:
    def __init__(self, program, folder):
        self._program, self._folder, self._port = program, folder, free_port()
        self.url = f"nats://127.0.0.1:{self._port}"
        self.setting = f"nats model=lawn stream=LAWN url={self.url}"

    def start(self):
        options = ["-js", "-a", "127.0.0.1", "-p", str(self._port), "-sd", self._folder]
        self._child = subprocess.Popen([self._program, *options], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def _is_listening(self):
        assert self._child.poll() is None
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", self._port))

    def kill(self):
        self._child.kill()
        self._child.wait()

    def run(self, action):
        async def connected():
            async with await nats.connect(self.url) as client:
                return await action(client.jetstream())

        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, connected()).result()

    def make_stream(self, **options):
        self.run(lambda js: js.add_stream(name="LAWN", subjects=["lawn.*"], **options))

    def delete_stream(self):
        self.run(lambda js: js.delete_stream("LAWN"))

    def publish(self, *messages, subject="lawn.rows"):
        async def send(streams):
            for message in messages:
                await streams.publish(subject, message)

        self.run(send)

    def consumers(self):
        return self.run(lambda js: js.consumers_info("LAWN"))


class MockKafka:
    """librdkafka's mock cluster. Only its C interface can take a broker down."""

    def __init__(self):
        # The extension module's handle also finds the symbols of the library that it links.
        self._library = library = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        for name in ("conf_new", "new", "handle_mock_cluster"):
            getattr(library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        config = ctypes.c_void_p(library.rd_kafka_conf_new())
        for key, value in ((b"test.mock.num.brokers", b"1"), (b"log_level", b"0")):
            assert not library.rd_kafka_conf_set(config, key, value, None, ctypes.c_size_t(0))
        self._handle = ctypes.c_void_p(library.rd_kafka_new(0, config, None, ctypes.c_size_t(0)))
        self._cluster = ctypes.c_void_p(library.rd_kafka_handle_mock_cluster(self._handle))
        self.brokers = self.call("cluster_bootstraps").decode()
        self.call("group_initial_rebalance_delay_ms", 0)
        self.call("set_controller_id", 1)
        self.call("topic_create", b"lawn", 1, 1)
        self._client = {"bootstrap.servers": self.brokers, "log_level": 0}
        self.setting = self.setting_for("lawn")

    def setting_for(self, topic):
        return f"kafka model=lawn topic={topic} brokers={self.brokers}"

    def call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)

    def publish(self, *messages, topic="lawn", partition=0, **options):
        producer = Producer(self._client)
        for message in messages:
            producer.produce(topic, message, partition=partition, **options)
        assert not producer.flush(60)

    def publish_in_transaction(self, *messages):
        producer = Producer(self._client | {"transactional.id": "lawn"})
        producer.init_transactions(60)
        producer.begin_transaction()
        for message in messages:
            producer.produce("lawn", message, partition=0)
        producer.commit_transaction(60)

    def make_anew(self, partitions=1):
        self.call("topic_delete", b"lawn")
        self.call("topic_create", b"lawn", partitions, 1)

    def delete_before(self, offset):
        assert not self.call("partition_delete_records", b"lawn", 0, ctypes.c_int64(offset))

    def hide_topic_ids(self):
        """As before Kafka 2.8, by offering no version of Metadata or Fetch that has them."""
        for api_key, version in ((3, 9), (1, 12)):
            self.call("set_apiversion", *map(ctypes.c_int16, (api_key, 0, version)))

    def committed(self, group):
        with closing(Consumer(self._client | {"group.id": group})) as consumer:
            return consumer.committed([TopicPartition("lawn", 0)], 60)[0].offset

    def commit(self, group, offset):
        with closing(Consumer(self._client | {"group.id": group})) as consumer:
            consumer.commit(offsets=[TopicPartition("lawn", 0, offset)], asynchronous=False)

    def close(self):
        self._library.rd_kafka_destroy(self._handle)
