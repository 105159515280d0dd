import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="package")
def one_thread():
    """As in a worker process. Small fits are many times slower on threads that wait for a core."""
    import sklearn.linear_model  # noqa: F401 (loads the libraries that are to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def people():
    """Job follows age, pay follows job, and kids and owner stand apart."""
    random, rows = np.random.default_rng(0), 600
    age = random.integers(18, 70, rows)
    job = np.where(age < 30, "student", np.where(random.random(rows) < 0.7, "clerk", "boss"))
    pay = pd.Series(job).map({"student": 10, "clerk": 40, "boss": 90}) + random.normal(0, 2, rows)
    others = {"kids": random.choice([0, 1, 2, 2], rows), "owner": random.random(rows) < 0.8}
    return pd.DataFrame({"age": age, "job": job, "pay": pay, **others})


@pytest.fixture(scope="session")
def staff(create, people):
    edges = [("age", "job"), ("job", "pay")]
    model = create(edges=edges, warmup=len(people), ignore=["id"], forgetting="never")
    model.observe(people)
    return model


@pytest.fixture(scope="session")
def pair(create, tmp_path_factory):
    """The joint is 00 = 0, 01 = 0.4, 10 = 0.3 and 11 = 0.3."""
    (path := tmp_path_factory.mktemp("pair") / "pair.bif").write_text(
        "network pair {}\n"
        + "".join(f"variable {name} {{ type discrete [2] {{ 0, 1 }}; }}\n" for name in "ab")
        + "probability (a) { table 0.4, 0.6; }\n"
        + "probability (b | a) { (0) 0, 1; (1) 0.5, 0.5; }\n"
    )
    return create(network=path)
