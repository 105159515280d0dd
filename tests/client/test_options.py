"""Every form of a model's options, and of a server's settings, follows their declarations."""

import tomllib
from dataclasses import asdict
from datetime import timedelta

import pytest

from prequent.errors import InvalidInput
from prequent.options import MODEL_OPTIONS, Options
from prequent.service.settings import Settings, read_settings
from prequent_client import AsyncClient, Client
from prequent_client.calls.creating import ModelOptions
from prequent_client.calls.options import OPTION_NAMES
from prequent_client.v1 import models_pb2

TABLE = tomllib.loads("""
    prior = "bdeu"
    ess = 4
    forgetting = 500
    node_monitors = "off"
    rows_per_false_alert = 5_000
    warmup = 30
    retain_rows = 0
    target = "y"
    predictor = "tan"
    graph_updates = "never"
    time = "at"
    key = "device"
    ignore = ["id", "note"]
    columns = {zip = "category", size = [0, 10]}
""")


def test_each_declared_option_has_a_field_a_keyword_and_help():
    fields = models_pb2.Options.DESCRIPTOR.fields
    named = {(f.containing_oneof.fields[0] if f.containing_oneof else f).name for f in fields}
    assert named == {*MODEL_OPTIONS, "columns"} == set(OPTION_NAMES)
    for shell in (Client, AsyncClient):
        for name in ModelOptions.__annotations__:
            assert f"\n{name}: " in f"\n{shell.create_model.__doc__}"


def test_a_number_or_a_switch_can_be_set_to_zero():
    for name, option in MODEL_OPTIONS.items():
        if option.type in (int, float, bool):
            assert models_pb2.Options.DESCRIPTOR.fields_by_name[name].has_presence, name


def test_a_table_of_settings_comes_back_from_the_server(create):
    assert create(**TABLE).info().options.items() >= TABLE.items()
    week = create(forgetting=timedelta(days=7), time="at").info().options
    assert (week["forgetting"], week["predictor"], week["ignore"]) == ("604800.000000s", None, [])


def test_options_take_a_table_of_settings():
    changed = asdict(Options(warmup=7).updated({"ess": 4, "forgetting": 500}))
    assert changed == asdict(Options()) | {"warmup": 7, "ess": 4.0, "forgetting": 500.0}
    # A whole number would compile the kernels again.
    assert type(changed["ess"]) is type(changed["forgetting"]) is float


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"warmpu": 5}, "did you mean 'warmup'"),
        ({"warmup": "5"}, "warmup is '5': Input should be a valid integer"),
        ({"ess": True}, "ess is True"),
        ({"warmup": 0}, "must be from 1 to 100,000"),
    ],
)
def test_a_wrong_setting_is_named(table, message):
    with pytest.raises(InvalidInput, match=message):
        Options().updated(table)


def test_a_flag_overrides_its_variable(monkeypatch):
    monkeypatch.setenv("PREQUENT_MAX_MODELS", "5")
    monkeypatch.setenv("PREQUENT_ALLOW_INSECURE_REMOTE", "false")
    monkeypatch.setenv("PREQUENT_LEASE_SECONDS", "soon")
    assert read_settings({"lease_seconds": 2}) == Settings(max_models=5, lease_seconds=2.0)
    with pytest.raises(InvalidInput, match="PREQUENT_LEASE_SECONDS is 'soon'"):
        read_settings({})
    with pytest.raises(InvalidInput, match="--max-models is 0, but must be at least 1"):
        read_settings({"max_models": 0})
