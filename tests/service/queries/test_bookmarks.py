"""Cutting a read into batches changes no answer, though each row looks back at earlier ones."""

import numpy as np
import pandas as pd
import pytest

from prequent.service.impute import imputing
from prequent.service.queries import bookmarks
from prequent_client import Bookmark, InvalidArgumentError

LAG = [("light[t-1]", "light"), ("light", "hum")]
BASE = {"variables": {"light": ["off", "on"], "hum": ["no", "yes"]}, "key": "room"}
MODELS = {
    "lag": {"edges": LAG},
    "target": {"edges": LAG[1:], "target": "light"},
    "members": {"edges": LAG[1:], "members": [{"edges": LAG}, {"edges": []}]},
}


def rows(size, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"room": random.integers(7, size=size), "flip": random.random(size) < 0.1})
    light = frame.groupby("room").flip.cumsum() % 2
    hum = (light + (random.random(size) < 0.2)) % 2
    return frame[["room"]].assign(
        light=np.where(random.random(size) < 0.4, None, np.array(["off", "on"])[light]),
        hum=np.array(["no", "yes"])[hum],
    )


def answers(model, frame, **bookmarked):
    scores = model.score(frame, bookmark=bookmarked.get("score"))
    found = [scores.log_score, scores.target_log_score, scores.combined_log_score]
    found.append(model.predict(frame, "light", bookmark=bookmarked.get("light")).probabilities)
    found.append(model.predict(frame, "hum", bookmark=bookmarked.get("hum")).probabilities)
    found.append(model.posteriors(frame, bookmark=bookmarked.get("all"))["light"])
    return np.column_stack([own for own in found if own is not None])


@pytest.mark.parametrize("kind", MODELS)
def test_batches_and_bookmarked_calls_answer_as_one_call_does(create, monkeypatch, kind):
    model, asked = create(**BASE, **MODELS[kind]), rows(300, 2)
    model.observe(rows(3000, 1))
    whole = answers(model, asked)
    marks = {name: Bookmark() for name in ("score", "light", "hum", "all")}
    parts = [answers(model, asked[a:b], **marks) for a, b in ((0, 1), (1, 2), (2, 90), (90, 300))]
    assert np.vstack(parts) == pytest.approx(whole, abs=1e-12)
    assert answers(model, asked[90:]) != pytest.approx(whole[90:], abs=1e-3)
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 70)
    assert answers(model, asked) == pytest.approx(whole, abs=1e-12)


def test_a_bookmark_that_is_gone_or_another_models_is_refused(create):
    first, second = (create(**BASE, edges=LAG) for _ in range(2))
    first.score(rows(5, 1), bookmark=(mark := Bookmark()))
    with pytest.raises(InvalidArgumentError, match="bookmark is gone"):
        second.score(rows(5, 1), bookmark=mark)
    for _ in range(bookmarks.MOST_KEPT):
        first.score(rows(5, 1), bookmark=Bookmark())
    with pytest.raises(InvalidArgumentError, match="bookmark is gone"):
        first.score(rows(5, 1), bookmark=mark)


def test_an_imputation_that_outlasts_its_bookmark_renews_it(create, monkeypatch):
    model, copies = create(**BASE, edges=LAG), imputing.Imputation.copies

    def after_expiry(self, service):
        for name in list(service.bookmarks._marks):
            service.bookmarks._drop(name)
        return copies(self, service)

    monkeypatch.setattr(imputing.Imputation, "copies", after_expiry)
    monkeypatch.setattr("prequent_client.rows.chunks.MAX_ROWS", 30)
    assert model.impute(rows(70, 1)).rows.light.notna().all()


def test_bookmarks_hold_a_bounded_amount_of_old_tables(create, monkeypatch):
    monkeypatch.setattr(bookmarks, "MOST_BYTES", 0)
    model, marks = create(**BASE, edges=LAG), [Bookmark() for _ in range(3)]
    for mark in marks[:2] * 2:  # these share one copy of the tables
        model.score(rows(5, 1), bookmark=mark)
    model.observe(rows(5, 1))
    for _ in range(2):
        model.score(rows(5, 1), bookmark=marks[2])
    with pytest.raises(InvalidArgumentError, match="bookmark is gone"):
        model.score(rows(5, 1), bookmark=marks[0])


@pytest.mark.parametrize("command", [["score"], ["posteriors"], ["predict", "hum"], ["impute"]])
def test_a_files_blocks_change_no_answer(create, cli, tmp_path, monkeypatch, command):
    model = create(**BASE, edges=LAG)
    model.observe(rows(3000, 1))
    rows(600, 2).to_csv(file := tmp_path / "rows.csv", index=False)
    arguments = (command[0], model.name, *command[1:], file, "--json")
    whole = cli(*arguments).json
    monkeypatch.setattr("prequent.tabular.source._BLOCK_BYTES", 500)
    assert cli(*arguments).json == whole


def test_predict_tells_a_keys_first_row_from_one_whose_previous_value_it_did_not_read(create):
    model = create(variables={"page": ["home", "shop"]}, edges=[("page[t-1]", "page")], key="visit")
    model.observe({"visit": np.arange(400) // 4, "page": ["home", "shop", "shop", "shop"] * 100})
    first = model.posteriors({"visit": -1})["page"][0, 0]
    asked, mark = [{"visit": visit, "page": "home"} for visit in (-1, -2, -1, 7, 7)], Bookmark()
    home = model.predict(asked, "page").probabilities[:, 0]
    assert first > 0.95 and home[:2] == pytest.approx([first, first])
    assert home[[2, 4]] == pytest.approx([0.25, 0.25], abs=0.02)  # any page of a visit
    assert home[3] < 0.05
    singly = [model.predict(row, "page", bookmark=mark).probabilities[0, 0] for row in asked]
    assert singly == home.tolist()
    new_visit = {"visit": -1}
    assert model.query(["page"], evidence=new_visit)["page"]["home"] == pytest.approx(first)
    assert model.explain(new_visit | {"page": "home"})["page"].surprise < 0.05
