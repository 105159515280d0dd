"""A hidden Markov model's likelihood, posteriors, path and Baum-Welch, against hmmlearn."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from hmmlearn.hmm import CategoricalHMM

from bench.support import Comparison, seconds, server, side_by_side
from prequent.inference.junction import flatten
from prequent.model.model import Model
from prequent.model.sequences.sequences import Sequences
from prequent.model.spec import Spec
from prequent.network.cells import BLANK, SET
from prequent_client import Client

ROWS, SYMBOLS, PASSES = 200_000, 16, 10
SHAPES = ((4, 1), (4, 2_000), (32, 1))
"""States and keys."""
EDGES = [("state[t-1]", "state"), ("state", "symbol")]


def sequences() -> Iterator[Comparison]:
    with server() as running, Client(running.address) as client:
        for states, keys in SHAPES:
            yield from _compare(client, states, keys)


def _draw(states: int, keys: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    state = np.cumsum(random.integers(states, size=ROWS) * (random.random(ROWS) < 0.2)) % states
    bounds = random.dirichlet(np.ones(SYMBOLS), states).cumsum(axis=1)[:, :-1]
    symbol = (random.random(ROWS)[:, None] > bounds[state]).sum(axis=1)
    columns = {"key": np.arange(ROWS) // (ROWS // keys), "state": state, "symbol": symbol}
    frame = pd.DataFrame(columns).astype("category")
    return frame.drop(columns="key") if keys == 1 else frame


def _compare(client: Client, states: int, keys: int) -> Iterator[Comparison]:
    frame = _draw(states, keys)
    rows, symbols = frame.drop(columns="state"), frame[["symbol"]].to_numpy(int)
    variables = {"state": list(map(str, range(states))), "symbol": list(map(str, range(SYMBOLS)))}
    model = client.create_model(
        f"hmm-{states}-{keys}",
        variables=variables,
        edges=EDGES,
        key="key" if keys > 1 else None,
        forgetting="never",
    )
    model.observe(frame)
    model.observe(rows)  # these are the rows that are retained for Baum-Welch
    moves, shows = (model.table(name).probabilities for name in variables)

    def peer(call: str, arithmetic: str = "scaling") -> object:
        """Its scaled arithmetic is faster than its default, which is "log"."""
        hmm = CategoricalHMM(
            states, n_iter=PASSES, tol=-np.inf, init_params="", implementation=arithmetic
        )
        hmm.startprob_, hmm.transmat_, hmm.emissionprob_ = moves[0], moves[1:], shows
        return getattr(hmm, call)(symbols, [ROWS // keys] * keys)

    # In this process the rows are already state codes, as they are for the peer.
    design = Model.create(Spec(variables=variables, edges=EDGES)).design
    codes, slots = np.full((3, ROWS), BLANK, np.int16), np.arange(ROWS) // (ROWS // keys)
    codes[1], codes[2, :: ROWS // keys] = symbols[:, 0], SET
    chances = flatten([moves, shows, np.ones(states + 1)])

    def local(call: str) -> object:
        return getattr(Sequences(design, codes, slots), call)(chances)

    def fit() -> None:
        job = model.fit_em(max_passes=PASSES, tolerance=0, starts=1, report_only=True)
        assert len(job.result().objectives) == PASSES, "it converged, so did less than the peer"

    def rate(work: Callable[[], object]) -> Callable[[], float]:
        return lambda: ROWS / seconds(work)

    shape = f"{states} states, {keys:,} {'keys' if keys > 1 else 'key'}"
    for task, here, served, theirs in (
        ("Likelihood", "filter", partial(model.log_likelihood, rows), "score"),
        ("Smoothing", "smooth", partial(model.smooth, rows), "score_samples"),
        ("Viterbi", "best_path", partial(model.viterbi, rows), "decode"),
    ):
        runs = (partial(local, here), served, partial(peer, theirs), partial(peer, theirs, "log"))
        in_process, remote, scaled, usual = side_by_side(*map(rate, runs))
        yield Comparison(f"{task}, {shape}, in process", in_process, "hmmlearn", scaled, 1)
        yield Comparison(f"{task}, {shape}, gRPC", remote, "hmmlearn", scaled, 1)
        if theirs != "decode":  # which always uses logarithms
            yield Comparison(f"{task}, {shape}, gRPC", remote, "its default", usual, 1)
    ours_fit, other = side_by_side(rate(fit), rate(partial(peer, "fit")))
    yield Comparison(f"Baum-Welch, {shape}", ours_fit * PASSES, "hmmlearn", other * PASSES, 1)
