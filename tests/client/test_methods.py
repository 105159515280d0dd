"""What holds for all of the client's methods."""

import inspect

import numpy as np
import pytest

from prequent_client import AsyncClient, AsyncModel, Client, InvalidArgumentError, Model, Table

LAWN = {"variables": {"rain": ["no", "yes"], "wet": ["no", "yes"]}, "edges": [("rain", "wet")]}


def calls_of(shell):
    return {
        name: [(own.name, own.kind, own.default) for own in parameters]
        for name, method in inspect.getmembers(shell, inspect.isfunction)
        if not name.startswith("_")
        for parameters in [inspect.signature(method).parameters.values()]
    }


@pytest.mark.parametrize(("blocking", "awaiting"), [(Client, AsyncClient), (Model, AsyncModel)])
def test_both_clients_offer_the_same_calls(blocking, awaiting):
    assert calls_of(blocking) == calls_of(awaiting) != {}


def test_a_method_shows_its_own_help(create):
    table = create(**LAWN).table
    assert list(inspect.signature(table).parameters) == ["node", "level"]
    assert "credible intervals" in table.__doc__
    for shell in (Model, AsyncModel):
        shown = inspect.signature(shell.table)
        assert (next(iter(shown.parameters)), shown.return_annotation) == ("self", Table)


def test_rolling_back_to_no_row_unlearns_nothing(create):
    model = create(**LAWN, forgetting="never")
    model.observe([{"rain": "no", "wet": "no"}] * 3)
    with pytest.raises(InvalidArgumentError, match="to_row"):
        model.rollback(None)
    assert model.table("rain").counts.tolist() == [[3, 0]]


def test_names_may_come_as_an_array(create):
    model = create(**LAWN, ignore=np.array(["id", "note"]))
    assert model.info().options["ignore"] == ["id", "note"]


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("variables", lambda client, model: client.create_model("wrong", variables=["rain"])),
        ("level", lambda client, model: model.table("wet", "high")),
        ("node", lambda client, model: model.history(["wet"])),
        ("row", lambda client, model: model.change("wet", 1.5)),
        ("options", lambda client, model: model.search(options=3)),
    ],
)
def test_a_wrong_argument_is_named(client, create, name, call):
    with pytest.raises(InvalidArgumentError, match=name):
        call(client, create(**LAWN))


def test_a_definition_makes_the_same_model_afresh(create):
    model = create(**LAWN, forgetting=50, ess=3)
    model.observe([{"rain": "no", "wet": "no"}])
    keywords = model.definition().keywords
    assert keywords.items() >= (LAWN | {"forgetting": 50, "ess": 3}).items()
    assert create(**keywords).info().options == model.info().options


def test_any_read_gives_its_reply_as_it_came(create):
    model = create(**LAWN)
    model.observe([{"rain": "no", "wet": "no"}] * 3)
    assert model.read("GetModel").rows == 3
    assert model.read("GetTable", node="wet").parents == ["rain"]
    assert list(model.read("ListAlerts").alerts) == []
    for method, fields in [("DeleteModel", {}), ("ListModels", {}), ("GetTable", {"nod": "wet"})]:
        with pytest.raises(InvalidArgumentError, match=method):
            model.read(method, **fields)
