import pytest

from tests.model.sequences.support import draw, options, random_peer


@pytest.fixture(scope="session")
def truth():
    return random_peer(3, 4, seed=0)


@pytest.fixture(scope="session")
def taught(create, truth):
    """A keyed model that has counted known states. Tests only read it."""
    model = create(**options(key="key"))
    model.observe(draw(truth, 50, 40, seed=1))
    return model
