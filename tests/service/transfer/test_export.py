"""Network files and whole models, out of a server and into another."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import prequent
from prequent.network.files import read_network
from prequent.options import PREDICTORS
from prequent.service.transfer import exporting
from prequent.store.store import Store
from prequent_client import (
    AlreadyExistsError,
    InvalidArgumentError,
    WarmingUpError,
)
from tests.network.test_public_files import REFUSED
from tests.service.jobs.support import EXACT, everything, holed_rows
from tests.service.support import DRY, LAWN, LONG_LEASE, inside, lawn_rows, on_both_databases, sql


@pytest.fixture(scope="module")
def elsewhere():
    with prequent.local() as other:
        yield other


def shop_rows(size):
    """Numbers, blanks, changes, an identifier, and a category that keeps gaining values."""
    frame, random = holed_rows(size, phases=4), np.random.default_rng(3)
    frame["price"] = random.normal(size=size).round(3)
    frame["till"] = [f"t{n}" for n in random.integers(2 + np.arange(size) // 900)]
    frame["order"] = [f"order-{n}" for n in range(size)]
    return frame


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "NET", "xdsl", "bif.gz"])
def test_a_network_export_holds_the_forecast_tables(create, tmp_path, suffix):
    model = create(**LAWN)
    model.observe(lawn_rows(500))
    model.export(path := tmp_path / f"lawn.{suffix}")
    assert list(tmp_path.iterdir()) == [path]
    assert suffix != "bif.gz" or b"probability" in gzip.decompress(path.read_bytes())
    original, loaded = model.table("wet"), create(network=path).table("wet")
    assert_allclose(loaded.probabilities, original.probabilities, rtol=1e-12)
    assert_allclose(loaded.experience, original.experience if suffix == "NET" else 100)


def test_every_readable_file_makes_a_model(create, data):
    for path in (data / "formats").iterdir():
        if path.name in REFUSED:
            with pytest.raises(InvalidArgumentError, match=REFUSED[path.name]):
                create(network=path)
            continue
        network, model = (
            read_network(path.read_bytes(), path.suffix[1:]),
            create(network=path, ess=7),
        )
        assert model.edges == list(network.graph.edges)
        for node in {0, len(network.tables) - 1, *list(network.experience)[:3]}:
            table, experience = model.table(network.graph.names[node]), network.experience.get(node)
            assert_allclose(table.probabilities, network.tables[node], atol=1e-12)
            own = 7 if experience is None else np.where(experience > 0, experience, 7)
            assert_allclose(table.experience, own)
    hugin = create(network=data / "formats" / "experience_hugin.net", ess=7)
    assert_allclose(hugin.table("Variable_a_expliquer").experience, 12669)


def test_a_refused_export_leaves_the_old_file(create, tmp_path):
    for model, name, error in (
        (create(**LAWN), "lawn.dne", InvalidArgumentError),
        (create(), "lawn.bif", WarmingUpError),
    ):
        (path := tmp_path / name).write_text("old")
        with pytest.raises(error):
            model.export(path)
        assert path.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(FileNotFoundError, match=r"lawn\.bif"):
        create(**LAWN).export(tmp_path / "nowhere" / "lawn.bif")


@pytest.mark.parametrize(
    ("cut", "forgetting"), [(0, "auto"), (150, "auto"), (400, "frozen"), (3333, "auto"), (3333, 2)]
)
def test_an_import_continues_bit_for_bit(create, elsewhere, tmp_path, cut, forgetting):
    frame, weights = shop_rows(6000), np.arange(6000) % 3 + 0.5
    model = create(warmup=400, retain_rows=100 if cut < 400 else 3000, forgetting=forgetting)
    for start in range(0, cut, 1111):
        own = slice(start, min(start + 1111, cut))
        model.observe(frame[own], weights[own], do={"price": np.arange(6000)[own] % 9 == 0})
    model.export(path := tmp_path / ("shop.prequent.gz" if cut % 2 else "shop.prequent"))
    twin = elsewhere.create_model(model.name, network=path)
    assert twin.info().rows == cut and twin.alerts() == model.alerts()
    assert cut < 3000 or twin.alerts()
    if cut >= 400:
        fits = [each.fit_em(report_only=forgetting == "frozen").result() for each in (model, twin)]
        assert fits[0] == fits[1] and fits[0].rows == min(cut, 3000)
    first, second = (each.observe(frame[cut:]) for each in (model, twin))
    assert_array_equal(first.log_score, second.log_score)
    assert first.alerts + first.revisions == second.alerts + second.revisions != []
    assert everything(model) == everything(twin)


@pytest.mark.parametrize("predictor", PREDICTORS)
@pytest.mark.parametrize("target", ["wet", "till"])
def test_a_predictor_continues_too(create, elsewhere, tmp_path, predictor, target):
    frame, model = shop_rows(3000), create(warmup=300, target=target, predictor=predictor)
    model.observe(frame[:2000])
    model.fit_em().result()
    model.export(path := tmp_path / "shop.prequent")
    twin = elsewhere.import_model(model.name, path)
    assert_array_equal(*(each.observe(frame[2000:]).target_log_score for each in (model, twin)))
    assert everything(model) == everything(twin)


def test_a_file_of_many_pieces_and_a_network_with_zeros(create, elsewhere, data, tmp_path):
    model = create(network=data / "formats" / "asia_hugin.net", key="noise")
    variables = model.info().variables
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            n: pd.Categorical.from_codes(random.integers(2, size=200_000), s)
            for n, s in variables.items()
        }
    )
    rows["noise"] = random.random(len(rows))
    model.observe(rows)
    model.export(path := tmp_path / "asia.prequent")
    assert path.stat().st_size > exporting.PIECE_BYTES
    twin = elsewhere.import_model(model.name, path)
    assert everything(twin) == everything(model)
    assert twin.fit_em().result() == model.fit_em().result()


@on_both_databases
async def test_imported_rows_are_retained_until_they_are_old(db, tmp_path):
    path, frame = tmp_path / "lawn.prequent", holed_rows(900)
    async with inside(db) as server:
        model = await server.client.create_model("lawn", **EXACT, retain_rows=300)
        await model.observe(frame[:400])
        await model.export(path)
        await server.client.create_model("twin", network=path)
    async with inside(db) as server:
        model, twin = [await server.client.model(name) for name in ("lawn", "twin")]
        for start in (400, 500, 600, 700):
            fits = []
            for each in (model, twin):
                await each.observe(frame[start : start + 100])
                await server.tidy(each.name)
                fits.append(await (await each.fit_em()).result())
            assert fits[0] == fits[1] and fits[1].rows == 300
        assert sql(db, "SELECT min(rows_after) FROM log WHERE model_id = 2")[0][0] > 400
        with pytest.raises(AlreadyExistsError):
            await server.client.import_model("twin", path)
        with pytest.raises(FileNotFoundError):
            await server.client.import_model("new", tmp_path / "absent.prequent")


CHANGES = {
    "none": lambda model: None,
    "a fit": lambda model: model.fit_em().result(),
    "a fit without older rows": lambda model: model.fit_em(discard_older=True).result(),
    "a new graph": lambda model: model.set_edges([("wet", "rain"), ("wet", "till")]),
    "a rollback": lambda model: model.rollback(model.info().rows - 200),
    "a rollback past the retained rows": lambda model: model.rollback(1100),
}


@pytest.mark.parametrize("rows_since", [0, 200])
@pytest.mark.parametrize("change", CHANGES)
def test_an_import_fits_as_its_original_does(create, tmp_path, change, rows_since):
    """So does an import's import, as the retained rows move past a change and past the export."""
    frame, path = shop_rows(3000), tmp_path / "shop.prequent"
    frame.loc[1450:, "price"] += 50  # which calls for new bins
    models = [create(warmup=400, retain_rows=600, forgetting=2000)]
    models[0].observe(frame[: 1800 - rows_since])
    CHANGES[change](models[0])
    models[0].observe(frame[1800 - rows_since : 1800])
    for start in range(1800, 2600, 100):
        if start in (1800, 1900):
            models[-1].export(path)
            models.append(create(network=path))
        for model in models:
            model.observe(frame[start : start + 100])
        first, *others = (model.fit_em(max_passes=2, report_only=True).result() for model in models)
        assert all(fit == first for fit in others), start


@pytest.mark.parametrize("takes_effect", [False, True])
@on_both_databases
async def test_an_import_is_whole_or_absent_whichever_commit_fails(
    db, create, tmp_path, takes_effect, monkeypatch
):
    model = create(**LAWN)
    model.observe(lawn_rows(2000))
    model.export(path := tmp_path / "lawn.prequent")
    transact, failures = Store._transact, []

    def flaky(store, *given):
        fails = store is server.store and failures and failures.pop()
        if takes_effect or not fails:
            transact(store, *given)
        if fails:
            raise OSError("the disk is full")

    async with inside(db, lease_seconds=LONG_LEASE) as server:
        monkeypatch.setattr(Store, "_transact", flaky)
        for commit in range(5):
            failures[:] = [True] + [False] * commit
            twin = await server.client.import_model(f"twin-{commit}", path)
            assert not failures and len(await server.client.list_models()) == commit + 1
            assert (await twin.alerts(), await twin.monitors()) == (
                model.alerts(),
                model.monitors(),
            )
            assert (await (await twin.fit_em()).result()).rows == 2000


def test_a_broken_download_starts_again(create, tmp_path, monkeypatch):
    model, whole = create(**LAWN), exporting._in_pieces
    model.observe(DRY)
    model.export(first := tmp_path / "first.bif")

    def broken(parts):
        monkeypatch.setattr(exporting, "_in_pieces", whole)
        yield b"the first piece"
        raise prequent.errors.Unavailable("the server is stopping")

    monkeypatch.setattr(exporting, "_in_pieces", broken)
    model.export(second := tmp_path / "second.bif")
    assert second.read_bytes() == first.read_bytes()


def test_a_whole_model_takes_no_other_options(create):
    for options in ({"ess": 3}, {"edges": []}):
        with pytest.raises(InvalidArgumentError, match="holds a whole model"):
            create(network="lawn.prequent", **options)
