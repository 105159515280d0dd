"""What GetModel gives, sent to CreateModel, makes a model that does the same with the same rows."""

import uuid

import numpy as np
import pytest

from prequent_client import InvalidArgumentError
from prequent_client.v1 import models_pb2

STATES = ["no", "yes"]
KINDS = {
    "inferred": {"warmup": 200},
    "warming up": {"warmup": 10_000, "columns": {"size": [0, 1.5], "rain": "category"}},
    "with options": {
        "warmup": 200,
        "forgetting": "7d",
        "target": "wet",
        "predictor": "tan",
        "ignore": ["note"],
        "metrics": ["wet=yes", "size"],
        "columns": {"size": [0, 1.5]},
    },
    "with context": {"warmup": 200, "edges": [("rain[t-1]", "rain"), ("at[hour]", "wet")]},
    "declared": {
        "variables": {"wet": STATES, "rain": STATES},
        "columns": {"size": [0.5]},
        "edges": [("size", "wet"), ("rain", "wet"), ("wet[t-1]", "wet")],
        "time": "at",
        "ignore": ["note"],
        "forgetting": 300,
    },
    "ensemble": {
        "warmup": 200,
        "members": [{"forgetting": 50}, {"name": "flat", "edges": [], "ess": 3}],
        "combine": "bagging",
        "seed": 2**63 + 1,
    },
}


def weather(size=500):
    random = np.random.default_rng(1)
    rain = random.random(size) < 0.4
    wet = rain ^ (random.random(size) < 0.1)
    times = np.datetime64("2026-03-02T00:00:00") + np.arange(size) * 600
    sizes = random.normal(wet * 2.0)
    return [
        {"at": str(at), "rain": STATES[int(r)], "wet": STATES[int(w)], "size": s, "note": "x"}
        for at, r, w, s in zip(times, rain, wet, sizes.tolist(), strict=True)
    ]


def described(client, model, **asked):
    return client._stub.GetModel(models_pb2.GetModelRequest(name=f"models/{model.name}", **asked))


def created(client, message):
    name = uuid.uuid4().hex
    client._stub.CreateModel(models_pb2.CreateModelRequest(model_id=name, model=message))
    return client.model(name)


def assert_same(client, model, result, copy, rows):
    again = copy.observe(rows)
    assert copy.info().rows == model.info().rows == len(rows)
    np.testing.assert_array_equal(again.log_score, result.log_score)
    first, second = described(client, model), described(client, copy)
    second.name = first.name
    second.create_time.CopyFrom(first.create_time)
    assert first == second


@pytest.mark.parametrize("kind", KINDS)
def test_a_description_makes_the_same_model(client, create, kind):
    model, rows = create(**KINDS[kind]), weather()
    result = model.observe(rows)
    assert_same(client, model, result, created(client, described(client, model)), rows)


@pytest.mark.parametrize("file", ["networks/alarm.bif", "formats/experience_hugin.net"])
def test_a_networks_prior_goes_with_it(client, create, data, file):
    model = create(network=data / file, ess=7.3, members=[{}, {"ess": 2}])
    rows = model.sample(100, seed=1)
    result = model.observe(rows)
    copy = created(client, described(client, model))
    np.testing.assert_allclose(copy.observe(rows).log_score, result.log_score, rtol=1e-12)
    assert not described(client, model, with_prior_tables=False).prior_tables


def test_an_edit_or_cleared_origins_pin_what_was_inferred(client, create):
    model = create(warmup=200)
    model.observe(weather())
    message = described(client, model)
    assert created(client, message).info().options["time"] is None
    del message.graph.edges[1:]
    message.options.time = "other"
    edited = created(client, message).info()
    assert (edited.edges, edited.options["time"]) == (model.edges[:1], "other")
    message = described(client, model)
    message.ClearField("origins")
    pinned = created(client, message).info()
    assert (pinned.edges, pinned.options["time"]) == (model.edges, "at")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"rain": {"probabilities": [1]}}, "has 1 numbers, but its states and parents need 2"),
        ({"rain": {"probabilities": [1, 1]}}, "must sum to 1"),
        ({"rain": {"probabilities": [2, -1]}}, "not negative"),
        ({"rain": {"probabilities": [1, 0], "experience": [np.nan]}}, "must be finite"),
        ({"rain": {"probabilities": [1, 0]}}, "lacks the table of 'wet'"),
        ({"rian": {}}, "did you mean 'rain'"),
    ],
)
def test_bad_prior_tables(create, tables, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(variables={"rain": STATES, "wet": STATES}, edges=[], prior_tables=tables)
