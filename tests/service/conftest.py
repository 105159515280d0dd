import pytest

from tests.service.support import raw_stub


@pytest.fixture(scope="session")
def stub(client):
    with raw_stub(client.address) as connected:
        yield connected
