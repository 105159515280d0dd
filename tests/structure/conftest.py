import json

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def reference(data):
    return lambda name: json.loads((data / f"reference/{name}.json").read_text())


@pytest.fixture(scope="session")
def known(data, reference, create):
    """For each reference data set, a model with its graph and rows, and the rows."""
    found = {}
    for name in ("asia", "coronary", "alarm"):
        graph = reference("graphs")[name]
        frame = pd.read_csv(data / f"reference/{name}.csv.gz", dtype=str)
        model = create(variables=graph["states"], edges=graph["edges"])
        model.observe(frame)
        found[name] = model, frame
    return found
