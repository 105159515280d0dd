import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from prequent.structure import uncertainty
from tests.structure.support import fed, frame_of, random_codes


def wandering(seed, length=4_000):
    return lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=length))


def test_geweke_is_standard_normal_on_settled_chains_despite_their_memory():
    scores = [uncertainty.geweke(wandering(seed)) for seed in range(300)]
    assert np.std(scores) == pytest.approx(1, abs=0.12)
    assert uncertainty.geweke(wandering(1) + np.linspace(10, 0, 4_000)) > 4


def test_gelman_rubin_follows_its_formula():
    chains = [np.array([1.0, 3, 2, 4]), np.array([5.0, 7, 6, 8])]
    assert uncertainty.gelman_rubin(chains) == pytest.approx(
        np.sqrt(1 / 2 + np.var([2, 3, 6, 7], ddof=1) / 2)
    )
    still = [np.zeros(50), np.zeros(50)]
    assert (uncertainty.gelman_rubin(still) <= 1, uncertainty.geweke(still[0])) == (True, 0)


def test_edge_strength_is_high_for_true_edges_and_shares_an_open_direction(known):
    model, _ = known["asia"]
    found = model.search(bootstrap=40, seed=1).result()
    assert found.graphs == 40
    assert found.edge_probabilities["L", "E"] > 0.9
    assert found.strength("S", "B") == 1
    assert found.edge_probabilities["S", "B"] == pytest.approx(0.5, abs=0.2)
    assert found.strength("A", "D") < 0.2
    assert found.blanket_probabilities["T", "L"] > 0.9


def test_blocks_show_the_doubt_that_long_runs_hide(create):
    runs = np.random.default_rng(3).integers(2, size=(2, 30))
    model = fed(create, pd.DataFrame(runs.T.repeat(100, axis=0).astype(str), columns=["a", "b"]))
    plain, blocks = (model.search(bootstrap=100, block_rows=rows).result() for rows in (1, 200))
    assert plain.strength("a", "b") == 1
    assert blocks.strength("a", "b") < 0.95


@pytest.mark.parametrize("options", [{"bootstrap": 7}, {"method": "mcmc", "draws": 50}])
def test_the_number_of_workers_changes_nothing(create, monkeypatch, options):
    model, found = fed(create, frame_of(random_codes(5, 100, 1))), []
    for cores in (1, 2):
        monkeypatch.setattr("prequent.service.jobs.shares.CORES", cores)
        found.append(model.search(**options, seed=5).result())
    assert found[0] == found[1] != model.search(**options, seed=6).result()
