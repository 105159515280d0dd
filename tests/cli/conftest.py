import pytest

from tests.support import free_port


@pytest.fixture
def free_address():
    return f"127.0.0.1:{free_port()}"


@pytest.fixture
def lawn(create):
    states = ["no", "yes"]
    return create(
        variables={"rain": states, "wet": states}, edges=[("rain", "wet")], forgetting="never"
    )
