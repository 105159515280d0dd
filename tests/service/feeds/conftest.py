import shutil

import pytest

from tests.service.feeds.brokers import MockKafka, NatsServer
from tests.support import lacking


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("prequent.service.feeds.running.FIRST_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr("prequent.service.feeds.running.LONGEST_PAUSE_SECONDS", 0.1)
    monkeypatch.setattr("prequent.service.feeds.running.LINGER_SECONDS", 0.005)
    monkeypatch.setattr("prequent_builtin.feeds.file.READ_SECONDS", 0.02)
    monkeypatch.setattr("prequent_builtin.feeds.file.SAVING_SECONDS", 0)


@pytest.fixture
def jetstream(tmp_path):
    if not (program := shutil.which("nats-server") or shutil.which("/usr/sbin/nats-server")):
        lacking("nats-server is not installed")
    server = NatsServer(program, tmp_path / "nats")
    try:
        server.start()
        server.make_stream()
        yield server
    finally:
        server.kill()


@pytest.fixture
def kafka():
    cluster = MockKafka()
    yield cluster
    cluster.close()
