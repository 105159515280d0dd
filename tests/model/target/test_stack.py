"""The default predictor: how well it forecasts, and that it cannot see the answer."""

import math

import numpy as np
import pandas as pd
import pytest

from bench.prediction import STREAMS, WARMUP, read_stream, true_log_scores
from bench.support import draw_codes, load_network, to_frame
from prequent.encoding.batch import Batch
from prequent.model.spec import Spec, declared_design
from prequent.model.target import views
from prequent.model.target.predictor import Predictor
from prequent.options import Options
from prequent.state import component

RIVERS_BEST = {"elec2": 0.290, "noaa_weather": 0.464, "bank": 0.301}


def test_it_beats_river_on_the_public_streams(create, data):
    ratios = []
    for name, target in STREAMS.items():
        model = create(target=target, node_monitors="off")
        scores = model.observe(read_stream(name)).target_log_score
        assert np.isnan(scores[:WARMUP]).all()
        ratios.append(scores[WARMUP:].mean() / RIVERS_BEST[name])
        for band in model.monitors().target.calibration:
            assert band.rows < 1000 or abs(band.confidence - band.accuracy) < 0.05
    assert max(ratios) < 1
    assert np.mean(ratios) < 0.88


def test_it_comes_near_the_truth_on_a_steady_network(create, data):
    network = load_network("alarm")
    codes = draw_codes(network, 12_000, np.random.default_rng(0))
    scores = create(target="CO").observe(to_frame(network, codes)).target_log_score
    excess = (scores - true_log_scores(network, codes, "CO"))[WARMUP:].mean()
    assert 0 < excess < 0.02


def test_noise_stays_unpredictable_and_a_signal_among_it_is_found(create):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2500, 200))).add_prefix("x")
    for labels, low, high in ((random.random(2500) < 0.5, 0.68, 0.73), (frame["x77"] > 0, 0, 0.15)):
        model = create(target="y", edges=[], warmup=500, node_monitors="off")
        model.observe(frame.assign(y=labels))
        assert low < model.monitors().target.log_loss < high


def test_it_learns_an_interaction_and_follows_its_reversal(create):
    a, b = np.random.default_rng(0).integers(2, size=(2, 4000))
    rows = {"a": a, "b": b, "y": a ^ b ^ (np.arange(4000) >= 3000)}
    model = create(variables=dict.fromkeys(rows, (0, 1)), edges=[], target="y")
    scores = model.observe(rows).target_log_score
    assert scores[0] == pytest.approx(math.log(2))
    assert max(scores[500:3000].mean(), scores[3400:].mean()) < 0.1


def test_each_key_has_its_own_past_until_it_is_the_idlest(monkeypatch):
    monkeypatch.setattr(views, "MOST_KEYS", 8)
    random = np.random.default_rng(0)
    keys = np.append(random.integers(8, size=1000), [100, 101, 0, 1, 2, 3, 4, 5, 6, 102, 7, 7])
    labels, options = (keys % 2).tolist(), Options(target="y")
    design = declared_design(Spec(options, {"y": ("0", "1")}))
    whole, pieces = Predictor.create(options, design), Predictor.create(options, design)
    scores = whole.learn(Batch(len(keys), {"y": labels}), keys)
    assert scores[500:1000].mean() < 0.05
    assert scores[-2] > 0.1 > scores[-1]

    for start in range(0, len(keys), 37):
        saved, pieces = component.save(pieces, "predictor"), Predictor.create(options, design)
        component.restore(pieces, "predictor", saved, None)
        span = slice(start, start + 37)
        batch = Batch(len(keys[span]), {"y": labels[span]})
        pieces.copy().learn(batch, keys[span])
        assert pieces.score(batch, keys[span])[0] == scores[start]
        np.testing.assert_array_equal(pieces.learn(batch, keys[span]), scores[span])
