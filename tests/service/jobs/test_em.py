"""What a fit does to a model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import prequent
from prequent_client import InvalidArgumentError, WarmingUpError
from tests.service.jobs.support import (
    EXACT,
    assert_counts,
    everything,
    holed_rows,
    plain_em,
    tables,
)
from tests.service.support import DRY, LAWN, lawn_rows, sql

THREE_PASSES = {"max_passes": 3, "tolerance": 0}


@pytest.mark.parametrize("forgetting", ["never", "auto", 300])
def test_a_fit_equals_plain_em_with_weights_set_cells_and_fading(create, forgetting):
    model, frame = create(**LAWN, forgetting=forgetting), holed_rows(2500)
    random = np.random.default_rng(2)
    weights = random.choice([0, 0.5, 2], len(frame))
    is_set = (random.random(len(frame)) < 0.2) & frame["rain"].notna().to_numpy()
    model.observe(frame, weights, do={"rain": is_set})
    if forgetting == 300:
        weights = weights * 0.5 ** (np.arange(len(frame))[::-1] / 300)
    counts, objectives = plain_em(frame, tables(model, "probabilities"), 3, weights, is_set)

    fit = model.fit_em(**THREE_PASSES).result()
    assert (fit.stopped, fit.first_row, fit.rows, fit.applied_at) == ("pass_limit", 0, 2500, 2500)
    assert_allclose(fit.objectives, objectives, rtol=1e-10)
    assert_counts(model, counts)
    wet = counts[1] + 0.5
    assert_allclose(model.table("wet").probabilities, wet / wet.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("half_life", [None, 300])
def test_rows_older_than_the_retained_ones_keep_their_counts(create, half_life):
    model = create(**LAWN, forgetting=half_life or "never", retain_rows=250)
    model.observe(holed_rows(750))
    fading = 0.5 ** (np.arange(251)[::-1] / (half_life or np.inf))
    older = [counts * fading[0] for counts in tables(model)]
    model.observe(frame := holed_rows(250, seed=2, phases=2))
    for _ in range(3):  # another fit takes nothing more from them
        counts, _ = plain_em(frame, tables(model, "probabilities"), 3, fading[1:], older=older)
        assert model.fit_em(**THREE_PASSES).result().first_row == 750
        assert_counts(model, counts)


@pytest.mark.parametrize("forgetting", ["never", "auto", 500, "1h"])
@pytest.mark.parametrize("rows", [1100, 9000])
def test_a_fit_of_complete_rows_changes_no_count(create, forgetting, rows):
    """The retained rows begin in the warm-up, or before a refit and a new state."""
    random = np.random.default_rng(3)
    frame = lawn_rows(rows).assign(
        at=pd.date_range("2026-01-05", periods=rows, freq="5s"),
        size=random.normal(np.where(np.arange(rows) < 7000, 0, 50)),
        city=np.where(np.arange(rows) == 8899, "Riga", random.choice(["Oslo", "Bern"], rows)),
    )
    edges = [("rain", "wet"), ("wet", "size"), ("city", "wet")]
    model = create(edges=edges, warmup=1000, retain_rows=rows // 3, forgetting=forgetting)
    model.observe(frame)
    assert (model.info().version > 1) == (rows > 7000)
    before = {node: model.table(node).counts for node in model.info().variables}
    model.fit_em().result()
    for node, counts in before.items():
        assert_allclose(model.table(node).counts, counts, rtol=1e-6, atol=1e-6)


def test_older_rows_are_discarded_if_asked_and_never_come_back(create, cli):
    model, frame = create(**EXACT, retain_rows=250), lawn_rows(1100)
    model.observe(frame[:1000])
    assert "count as they did" in cli("fit", model.name).out
    assert "Rows before 750 were not retained, and no longer count" in (
        cli("fit", model.name, "--discard-older").out
    )
    assert_allclose(model.table("wet").counts, pd.crosstab(frame.rain[750:1000], frame.wet[750:]))
    model.observe(frame[1000:])
    model.fit_em().result()
    assert_allclose(model.table("wet").counts, pd.crosstab(frame.rain[750:], frame.wet[750:]))


def test_a_fit_brings_back_no_older_row_that_was_rolled_back(create):
    model, frame = create(**EXACT, retain_rows=500), lawn_rows(1200)
    model.observe(frame[:1000])
    model.rollback(600)
    model.observe(frame[1000:])
    model.fit_em().result()
    kept = frame.drop(frame.index[600:1000])
    assert_allclose(model.table("wet").counts, pd.crosstab(kept.rain, kept.wet))


def test_rows_with_blanks_count_once_after_an_import(create, tmp_path):
    model = create(**EXACT, retain_rows=250)
    model.observe(holed_rows(1000))
    model.export(path := tmp_path / "lawn.prequent")
    (imported := create(network=path)).fit_em().result()
    model.fit_em().result()
    for found, exact in zip(tables(imported), tables(model), strict=True):
        assert found.tolist() == exact.tolist()


def test_a_fit_just_before_the_retained_rows_is_kept(create):
    model = create(**LAWN, forgetting="never", retain_rows=250)
    model.observe(holed_rows(750))
    model.fit_em().result()
    older = tables(model)
    model.observe(frame := holed_rows(250, seed=2, phases=2))
    counts, _ = plain_em(frame, tables(model, "probabilities"), 3, np.ones(250), older=older)
    model.fit_em(**THREE_PASSES).result()
    assert_counts(model, counts)


@pytest.mark.parametrize("half_life", [None, 200])
def test_rows_that_arrive_meanwhile_keep_their_counts(create, gate, half_life):
    model, frame = create(**LAWN, forgetting=half_life or "never"), holed_rows(1000)
    model.observe(frame)
    fading = 0.5 ** (np.arange(3500)[::-1] / (half_life or np.inf))
    counts, _ = plain_em(frame, tables(model, "probabilities"), 3, fading[-1000:])
    job = model.fit_em(**THREE_PASSES)
    gate.wait_for()
    model.observe(later := lawn_rows(2500, seed=3))
    gate.opened.set()
    assert (job.result().rows, job.result().applied_at) == (1000, 3500)
    added, _ = plain_em(later, tables(model, "probabilities"), 1, fading[-2500:])
    assert_counts(model, [c * fading[999] + more for c, more in zip(counts, added, strict=True)])


def test_categories_may_gain_states_meanwhile(create, gate):
    kinds = {"rain": "category", "wet": "category"}
    model = create(columns=kinds, edges=[("rain", "wet")], warmup=50, forgetting="never")
    model.observe(lawn_rows(200))
    model.observe({"rain": "hail", "wet": "no"})
    job = model.fit_em()
    gate.wait_for()
    model.observe([{"rain": "snow", "wet": "icy"}, {"rain": "hail", "wet": "icy"}, DRY] * 3)
    before = tables(model)
    gate.opened.set()
    assert job.result().rows == 201
    assert before[1].shape == (5, 4)
    assert_counts(model, before)  # on complete rows, EM only counts


def test_a_fit_leaves_monitors_history_and_alerts_alone(create):
    frame, fitted, twin = lawn_rows(4000), create(**LAWN), create(**LAWN)
    (alert,) = twin.observe(frame).alerts
    fitted.observe(frame[: alert.row - 2])
    before = fitted.monitors(), fitted.history()
    fitted.fit_em().result()
    assert (fitted.monitors(), fitted.history()) == before
    assert fitted.observe(frame[alert.row - 2 :]).alerts == [alert]


def test_a_hidden_variable_is_found(create):
    random, names = np.random.default_rng(4), list("abcd")
    cause = random.random(3000) < 0.3
    frame = pd.DataFrame({n: (cause ^ (random.random(3000) < 0.1)).astype(int) for n in names})
    variables = {name: [0, 1] for name in ["cause", *names]}
    model = create(variables=variables, edges=[("cause", name) for name in names])
    model.observe(frame)
    fit = model.fit_em().result()
    assert fit.stopped == "converged" and (np.diff(fit.objectives) > -1e-9).all()
    assert_allclose(np.sort(model.table("a").probabilities[:, 0]), [0.1, 0.9], atol=0.03)


@pytest.mark.parametrize("forgetting", ["never", "frozen"])
def test_a_report_changes_nothing(create, forgetting):
    model, frame = create(**LAWN, forgetting=forgetting), holed_rows(300)
    model.observe(frame)
    before = everything(model)
    fit = model.fit_em(**THREE_PASSES, report_only=True).result()
    assert_allclose(fit.objectives, plain_em(frame, tables(model, "probabilities"), 3)[1])
    assert fit.applied_at is None and everything(model) == before


@pytest.mark.parametrize(
    ("options", "rows", "asked", "words"),
    [
        ({"forgetting": "frozen"}, 1, {}, "frozen"),
        ({"retain_rows": 0}, 1, {}, "retain_rows"),
        ({}, 0, {}, "observed none"),
        ({}, 1, {"max_passes": 0}, "max_passes is 0"),
        ({}, 1, {"max_passes": "many"}, "max_passes cannot be"),
        ({}, 1, {"tolerance": float("nan")}, "tolerance is nan"),
        ({}, 1, {"passes": 3}, "no option 'passes'"),
    ],
)
def test_a_hopeless_fit_is_refused_and_not_stored(create, options, rows, asked, words):
    model = create(**LAWN, **options)
    for _ in range(rows):
        model.observe(DRY)
    with pytest.raises(InvalidArgumentError, match=words):
        model.fit_em(**asked)
    assert model.jobs() == []


def test_a_warm_up_is_refused_and_then_its_rows_count(create):
    model = create(warmup=500)
    model.observe([{"size": "n/a" if n == 7 else str(n * 7 % 311 / 3)} for n in range(400)])
    with pytest.raises(WarmingUpError):
        model.fit_em()
    assert model.finish_warmup().kinds["size"] == "number"
    assert model.fit_em().result().rows == 400
    assert model.table("size").counts.sum() == pytest.approx(399)


def test_a_restart_replays_the_fit_without_running_em(db, create, monkeypatch):
    frame, twin = holed_rows(900), create(**LAWN)
    with prequent.local(db) as client:
        for model in (client.create_model("lawn", **LAWN), twin):
            model.observe(frame[:300])
            fit = model.fit_em().result()
            model.observe(frame[300:600])
    assert sql(db, "SELECT kind FROM log ORDER BY position") == [("rows",), ("counts",), ("rows",)]
    monkeypatch.delattr("prequent.inference.em.fit")
    with prequent.local(db) as client:
        for model in (client.model("lawn"), twin):
            model.observe(frame[600:])
        assert everything(client.model("lawn")) == everything(twin)
        assert client.model("lawn").job(1).result() == fit
