import pytest

from tests.service.detect.support import fed, orders


@pytest.fixture(scope="session")
def shop(create):
    return fed(create(), orders(3_000))
