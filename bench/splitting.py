"""A metric's change, split among mechanisms, against DoWhy and the closed form."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from bench.support import ROOT, SEED, Comparison, seconds, server, side_by_side
from prequent_client import Client

ROWS = 20_000
"""On each side."""
COUNTRIES, PLANS = np.array(["DE", "FR", "US"]), np.array(["basic", "plus"])
EDGES = [("country", "plan"), ("country", "amount"), ("plan", "amount")]
# Before, then after. The mix of country and the price of plus change, and the choice of plan holds.
COUNTRY_SHARES = np.array([[0.5, 0.3, 0.2], [0.3, 0.3, 0.4]])
PLUS_SHARES = np.array([0.2, 0.4, 0.6])
MEAN_AMOUNTS = np.array([[[20, 50], [25, 55], [30, 60]], [[20, 60], [25, 65], [30, 70]]])
NOISE = 8.0


def metric_split() -> Iterator[Comparison | str]:
    random = np.random.default_rng(SEED)
    before, after = _draw(0, random), _draw(1, random)
    ours: dict[str, list[str]] = {}
    theirs: dict[str, float] = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        server() as running,
        Client(running.address) as client,
    ):
        before.to_csv(Path(folder, "before.csv"), index=False)
        after.to_csv(Path(folder, "after.csv"), index=False)
        task = {"edges": EDGES, "metric": "amount", "seed": SEED}
        Path(folder, "task.json").write_text(json.dumps(task))
        command = [ROOT / ".venv-dowhy/bin/python", ROOT / "bench/dowhy_peer.py", folder]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:

            def peer() -> float:
                assert process.stdin and process.stdout
                print(file=process.stdin, flush=True)
                found = json.loads(process.stdout.readline())
                theirs.update(found["parts"])
                return 2 * ROWS / found["seconds"]

            def diff() -> None:
                found = client.diff(before, after, metric="amount", edges=EDGES)
                ours.clear()
                for cause in found.causes:
                    said = "{:.3f} ({:.3f} to {:.3f})".format(cause.contribution, *cause.interval)
                    ours.setdefault(cause.node, []).append(said)

            our_rate, peer_rate = side_by_side(lambda: 2 * ROWS / seconds(diff), peer)
    yield Comparison("A metric's change, split by cause", our_rate, "DoWhy", peer_rate, 50)
    yield f"  {'Part of':<10}{'Truth':>8}{'DoWhy':>8}  Prequent, with its 95% interval"
    for column, truth in _true_parts().items():
        said = " + ".join(ours.get(column, ["not a cause"]))
        yield f"  {column:<10}{truth:>8.3f}{theirs[column]:>8.3f}  {said}"


def _draw(side: int, random: np.random.Generator) -> pd.DataFrame:
    country = random.choice(len(COUNTRIES), ROWS, p=COUNTRY_SHARES[side])
    plan = (random.random(ROWS) < PLUS_SHARES[country]).astype(int)
    amount = random.normal(MEAN_AMOUNTS[side, country, plan], NOISE)
    return pd.DataFrame({"country": COUNTRIES[country], "plan": PLANS[plan], "amount": amount})


def _true_parts() -> dict[str, float]:
    """With two changes, each one's part is its effect, averaged over the other's two sides."""
    plans = np.stack([1 - PLUS_SHARES, PLUS_SHARES], axis=1)
    means = np.einsum("mc,cp,acp->ma", COUNTRY_SHARES, plans, MEAN_AMOUNTS)
    mix, amount = (np.diff(means, axis=axis).mean() for axis in (0, 1))
    return {"country": mix, "plan": 0.0, "amount": amount}
