"""Structure searches: their speed beside peers', and how near they come to the true graph."""

import shutil
import subprocess
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from bench.support import (
    DATA,
    SEED,
    Comparison,
    draw_frame,
    load_network,
    seconds,
    server,
    side_by_side,
)
from prequent_client import Client, Model, SearchResult

ROWS = 20_000
_SEEDS = 10
_BOOT_STRENGTH = """
rows <- read.csv(commandArgs(TRUE)[1], colClasses = "factor")
cat(system.time(bnlearn::boot.strength(rows, R = 50, algorithm = "hc"))[["elapsed"]])
"""


def _shuffled(name: str, seed: int = SEED) -> pd.DataFrame:
    return draw_frame(name, ROWS, seed).sample(frac=1, axis=1, random_state=seed)


def _fed(client: Client, frame: pd.DataFrame, **options: object) -> Model:
    variables = {name: list(frame[name].cat.categories) for name in frame}
    model = client.create_model(uuid.uuid4().hex, variables=variables, edges=[])
    model.observe(frame, **options)
    return model


def _search(model: Model, method: str | None = None, **options: object) -> SearchResult:
    return model.search(method, **options).result()


def _rate(work: Callable[[], object]) -> float:
    return 60 / seconds(work)


def _race(
    task: str, ours: Callable[[], object], name: str, peer: Callable[[], float], target: float
) -> str:
    our_rate, theirs = side_by_side(partial(_rate, ours), peer)
    times = f"({60 / our_rate:.3f} s against {60 / theirs:.2f} s)"
    return f"{Comparison(task, our_rate, name, theirs, target, 'a minute')} {times}"


def hill_climbing() -> Iterator[str]:
    import pybnesian

    with server() as running, Client(running.address) as client:
        for name, target in (("alarm", 3), ("andes", 10)):
            model = _fed(client, frame := _shuffled(name))
            plain = frame.apply(
                lambda column: column.cat.rename_categories(column.cat.categories.astype(object))
            )
            peer = partial(
                pybnesian.hc, plain, pybnesian.DiscreteBNType(), score="bic", operators=["arcs"]
            )
            ours = partial(_search, model, "hill_climbing")
            yield _race(
                f"Hill climbing, {name.upper()}", ours, "PyBNesian", partial(_rate, peer), target
            )


def bootstrap() -> Iterator[str]:
    if not shutil.which("Rscript"):
        yield "50 bootstrap searches: not run, since it needs Rscript with bnlearn"
        return
    with server() as running, Client(running.address) as client:
        (frame := _shuffled("alarm")).to_csv(path := running.folder / "rows.csv", index=False)
        ours = partial(_search, _fed(client, frame), "hill_climbing", bootstrap=50)

        def peer() -> float:
            return 60 / float(subprocess.check_output(["Rscript", "-e", _BOOT_STRENGTH, path]))

        yield _race("50 bootstrap searches, ALARM", ours, "bnlearn", peer, 15)


def _andrey(frame: pd.DataFrame) -> float:
    import andrey

    codes = frame.apply(lambda column: column.cat.codes).to_numpy()
    with warnings.catch_warnings(action="ignore"):
        return _rate(partial(andrey.ges, codes, score_func="local_score_BIC_categorical"))


def _agrum(frame: pd.DataFrame) -> float:
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "rows.csv", index=False)
        learner = pyagrum.BNLearner(str(path))
    learner.useScoreBIC()
    learner.useNoPrior()
    learner.useLocalSearchWithTabuList()
    return _rate(learner.learnDAG)


def _against_truth(model: Model, name: str, found: SearchResult) -> tuple[float, int]:
    true = load_network(name).graph.edges
    return found.score - model.score_graph(true).score, model.compare_graphs(true, found.edges).shd


def default_search() -> Iterator[str]:
    with server() as running, Client(running.address) as client:
        for name, peer_name, peer in (
            ("alarm", "andrey GES", _andrey),
            ("andes", "pyAgrum tabu", _agrum),
        ):
            ours = partial(_search, _fed(client, frame := _shuffled(name)))
            yield _race(f"Default search, {name.upper()}", ours, peer_name, partial(peer, frame), 2)
        for name in ("alarm", "andes", "insurance", "hailfinder", "hepar2"):
            models = [_fed(client, _shuffled(name, SEED + seed)) for seed in range(_SEEDS)]
            gains, shds = zip(*(_against_truth(m, name, _search(m)) for m in models), strict=True)
            yield (
                f"{name.upper():<11}BIC {min(gains):+,.0f} to {max(gains):+,.0f} against the true "
                f"graph's; SHDs {', '.join(map(str, sorted(shds)))}"
            )


def large_searches() -> Iterator[str]:
    for name in ("pigs", "link"):
        for method in ("auto", "hill_climbing"):
            with server() as running, Client(running.address) as client:
                model = _fed(client, _shuffled(name))
                with running.peak_memory(pause=0.05, with_workers=True) as peak:
                    job = model.search(method)
                    taken = seconds(job.result)
                gain, shd = _against_truth(model, name, job.result())
            yield (
                f"{name.upper():<6}{method:<14} {taken:.1f} s, {peak() / 1e9:.2f} GB with the "
                f"server; BIC {gain:+,.0f} against the true graph's, SHD {shd}"
            )


def sachs() -> Iterator[str]:
    frame = pd.read_csv(DATA / "tables/sachs_interventional.csv.gz", dtype="category")
    targets, true = frame.pop("INT").astype(int).to_numpy(), set(load_network("sachs").graph.edges)
    is_set = {name: targets == number for number, name in enumerate(frame, 1)}
    with server() as running, Client(running.address) as client:
        for title, model in (
            ("rows with no intervention", _fed(client, frame[targets == 0])),
            ("all rows, interventions unmarked", _fed(client, frame)),
            ("all rows, interventions marked", _fed(client, frame, do=is_set)),
        ):
            for score in ("bic", "bdeu"):
                found = _search(model, "exact", score=score)
                difference = model.compare_graphs(true, found.edges)
                sure = set(found.edges) - set(found.undirected)
                yield (
                    f"Sachs, {title:<33}{found.rows:>6,} rows, {score:<5}"
                    f"{len(true) - len(difference.removed)} of {len(true)} links, "
                    f"{len(sure & true)} directed rightly, {len(sure & set(difference.reversed))} "
                    f"wrongly, {len(difference.added)} extra"
                )
