"""Posteriors, predictions and samples through a server."""

import grpc
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from prequent_client import InvalidArgumentError, LimitExceededError, Prediction
from prequent_client.rows import chunks
from prequent_client.v1 import queries_pb2, service_pb2_grpc

IMPOSSIBLE = {"lung": "yes", "either": "no"}


def test_posteriors_equal_enumeration(asia, joint, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_ROWS", 40)
    frame = asia.sample(100, seed=1).to_pandas()
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.6)
    found = asia.posteriors(frame)
    assert len(found) == 100 and found["tub"].shape == (100, 2)
    for (_, row), cells in zip(frame.iterrows(), found, strict=True):
        assert list(cells) == list(row.index[row.isna()])
        for node, chances in cells.items():
            assert_allclose(list(chances.values()), joint.posterior([node], dict(row.dropna())))
    assert_allclose(asia.posteriors(frame, "tub")["tub"], found["tub"])
    assert len(asia.posteriors([])) == len(asia.predict(frame[:0], "tub")) == 0


def test_set_cells_are_interventions(asia, joint):
    rows, do = [{"bronc": "yes", "lung": "yes"}] * 3, [None, "bronc", ["bronc", "lung"]]
    expected = [
        joint.posterior(["smoke"], rows[0]),
        joint.posterior(["smoke"], {"lung": "yes"}, {"bronc": "yes"}),
        [0.5, 0.5],
    ]
    assert_allclose(asia.posteriors(rows, do=do)["smoke"], expected)
    assert_allclose(asia.predict(rows, "smoke", do=do).probabilities, expected)


def test_predictions_and_costs(asia, joint):
    rows = [{"xray": "yes", "lung": "never read"}, {"xray": "no"}]
    found = asia.predict(rows, "lung")
    expected = np.array([joint.posterior(["lung"], {"xray": row["xray"]}) for row in rows])
    assert_allclose(found.probabilities, expected)
    assert (list(found.states), found.classes) == (["no", "no"], ["yes", "no"])
    labelled = pd.DataFrame([[0, 1], [9, 0]], ["no", "yes"], ["no", "yes"])
    for costs in ([[0, 9], [1, 0]], {"yes": {"no": 9}}, labelled):
        decided = asia.predict(rows, "lung", costs=costs)
        assert list(decided.states) == ["yes", "no"]
        assert_allclose(decided.expected_costs, [expected[0, 1], 9 * expected[1, 0]])
    for costs in (np.eye(3), [0, 1, 1, 0], {"maybe": {"no": 1}}, [[0, np.inf], [1, 0]]):
        with pytest.raises(InvalidArgumentError, match=r"costs must|cannot be"):
            asia.predict(rows, "lung", costs=costs)


def test_bad_rows_are_numbered_as_the_caller_has_them(asia, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_ROWS", 100)
    rows = [{"smoke": "yes"}] * 300
    rows[170], rows[250] = IMPOSSIBLE, {"smoke": "pipe"}
    with pytest.raises(InvalidArgumentError, match=r"^row 170: .* impossible") as refusal:
        asia.predict(rows, "tub")
    assert refusal.value.reason == "IMPOSSIBLE_EVIDENCE"
    with pytest.raises(InvalidArgumentError, match=r"^row 150: .*'pipe'"):
        asia.posteriors(rows[100:170] * 2 + rows[240:])
    predicted = asia.predict(rows, "tub", skip_bad_rows=True)
    for found in (predicted, asia.posteriors(rows, skip_bad_rows=True)):
        assert [bad.index for bad in found.bad_rows] == [170, 250]
        assert np.flatnonzero(found.is_set_aside).tolist() == [170, 250]
    assert list(predicted.states[169:172]) == ["no", None, "no"]
    assert len(asia.posteriors([IMPOSSIBLE] * 50, skip_bad_rows=True).bad_rows) == 20


def test_a_state_gained_between_batches_keeps_its_own_column():
    def batch(states, chances):
        target = queries_pb2.NodeStates(states=states)
        return [
            queries_pb2.PredictResponse(target=target, probabilities=chances, decisions=b"\0\0")
        ]

    batches = [batch(["a", "other"], [0.9, 0.1]), batch(["a", "b", "other"], [0.5, 0.3, 0.2])]
    found = Prediction.of(batches, has_costs=False)
    assert list(found) == [{"a": 0.9, "b": 0, "other": 0.1}, {"a": 0.5, "b": 0.3, "other": 0.2}]


def test_replies_fit_a_default_grpc_client(client, asia):
    model, rows = f"models/{asia.name}", 400_000
    blank = {"name": "tub", "labels": [""], "rows": rows, "codes": bytes(rows // 8)}
    with grpc.insecure_channel(client.address, [("grpc.enable_http_proxy", 0)]) as channel:
        stub = service_pb2_grpc.PrequentStub(channel)
        pages = stub.Posteriors(queries_pb2.PosteriorsRequest(model=model, rows={"coded": [blank]}))
        assert sum(len(page.probabilities) for page in pages) == 16 * rows
        pages = stub.Sample(queries_pb2.SampleRequest(model=model, rows=rows))
        assert sum(len(page.codes) for page in pages) == 16 * rows


@pytest.mark.parametrize("method", ["rejection", "likelihood_weighting", "gibbs"])
def test_samples_follow_the_posterior(asia, joint, method):
    known = {"evidence": {"xray": "yes"}, "do": {"bronc": "no"}}
    drawn = asia.sample(20_000, method=method, seed=3, **known)
    assert (drawn.weights is not None) == (method == "likelihood_weighting")
    share = np.average(drawn["lung"] == "yes", weights=drawn.weights)
    assert share == pytest.approx(joint.posterior(["lung"], *known.values())[0], abs=0.04)
    assert drawn == asia.sample(20_000, method=method, seed=3, **known)
    assert drawn != asia.sample(20_000, method=method, seed=4, **known)


def test_a_sample_is_rows_to_every_library(mixed, create):
    drawn = mixed.sample(300)
    assert drawn == mixed.sample(300, seed=drawn.seed)
    rows = list(drawn)
    assert len(drawn) == 300 and drawn[-1] == rows[-1]
    assert pd.DataFrame(drawn).to_dict("records") == drawn.to_pandas().to_dict("records") == rows
    assert pl.DataFrame(drawn).to_dicts() == rows
    copy = create(
        variables={"level": [1, 2]}, columns={"size": [0, 10]}, edges=[], ignore=["flag", "city"]
    )
    copy.observe(drawn, drawn.weights)
    assert_allclose(copy.table("size").counts[0], np.bincount(drawn.codes["size"]))
    assert_allclose(mixed.score(drawn).log_score, mixed.score(rows).log_score)


def test_sample_refusals(asia):
    with pytest.raises(LimitExceededError, match="at most 12,500,000 rows"):
        asia.sample(10**12)
    for rows, options in [
        (0, {}),
        (1.5, {}),
        (5, {"method": "gibs"}),
        (5, {"evidence": IMPOSSIBLE}),
    ]:
        with pytest.raises(InvalidArgumentError):
            asia.sample(rows, **options)
