import uuid

import pytest

from prequent.api.running import in_thread
from prequent_client import Client
from tests.service.support import LAWN
from tests.support import http_client


@pytest.fixture(scope="package")
def endpoints():
    with in_thread(http="127.0.0.1:0", http_host="watch.example") as running:
        yield running


@pytest.fixture(scope="package")
def web(endpoints):
    with http_client(endpoints.http) as connected:
        yield connected


@pytest.fixture(scope="package")
def grpc_client(endpoints):
    with Client(endpoints.grpc) as connected:
        yield connected


@pytest.fixture
def lawn(grpc_client):
    return grpc_client.create_model(uuid.uuid4().hex, **LAWN)
