"""The steps that give a model the options in its table."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from prequent.api.handlers import convert
from prequent.cli.applying.steps import Plan, Step, author
from prequent.errors import InvalidInput, counted, listed
from prequent.service.config.models import ModelTable
from prequent.service.config.writing import tidy
from prequent.store.catalog import check_model_name
from prequent_client import Client, InvalidArgumentError, Model, PermissionDeniedError
from prequent_client.calls import creating
from prequent_client.calls.definitions import keywords_of
from prequent_client.calls.options import OPTION_NAMES
from prequent_client.calls.results import Edge, edges_of
from prequent_client.transfer import native_file
from prequent_client.v1 import models_pb2

_FIXED = ("variables", "members", "combine", "seed")
_WIDEST_VALUE = 200


def describe(name: str, table: ModelTable) -> models_pb2.Model:
    """The model that the table would make. It is built here, and so checked as a server would."""
    check_model_name(name)
    options = cast(creating.ModelOptions, table.options)
    if native_file({"network": options.get("network")}):
        raise InvalidInput("`network` is a whole model's export; `prequent import` takes that")
    model = convert.build_model(creating.describe(options))
    return convert.description(None, model, with_prior_tables=True)


def plan_creation(plan: Plan, client: Client, name: str, table: ModelTable) -> None:
    details = [f"{key} = {_shown(key, value)}" for key, value in table.options.items()]
    create = partial(client.create_model, name, **table.options)
    plan.steps.append(Step("create", name, details, create))


def plan_update(
    plan: Plan,
    model: Model,
    table: ModelTable,
    live: models_pb2.Model,
    wanted: models_pb2.Model,
    is_dry_run: bool,
) -> None:
    old, new = keywords_of(live), keywords_of(wanted)
    _refuse_fixed(table, old, new, live)
    changes: dict[str, Any] = {key: new.get(key) for key in OPTION_NAMES if _differs(key, old, new)}
    old.setdefault("edges", None)
    try:
        if _edges_differ(plan, model, live, wanted, old["edges"]):
            changes["edges"] = _declared_edges(wanted)
        if changes:
            model.update(dry_run=True, **changes)
    except PermissionDeniedError:
        if not is_dry_run:
            raise
        plan.notes.append(f"{model.name}: this token only reads, so the update was not checked.")
    if changes:
        details = [_change(key, old.get(key), value, table) for key, value in changes.items()]
        update = partial(model.update, by=author(), **changes)
        plan.steps.append(Step("update", model.name, details, update))


def _differs(key: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    if key == "ignore":
        return set(old.get(key, ())) != set(new.get(key, ()))
    return bool(old.get(key) != new.get(key))


def _refuse_fixed(
    table: ModelTable, old: Mapping[str, Any], new: Mapping[str, Any], live: models_pb2.Model
) -> None:
    fixed = [key for key in _FIXED if _differs(key, old, new)]
    if "members" in fixed:
        fixed = [key for key in fixed if key not in ("combine", "seed")]
    if "variables" not in fixed and _priors_differ(old, new, live):
        fixed.append("prior_tables")
    if "network" in table.options:
        fixed = ["network" if key in ("variables", "prior_tables") else key for key in fixed]
    if fixed:
        raise InvalidInput(
            f"{listed(fixed)} cannot change in a live model (`prequent show --toml` gives what it "
            "has); give the model another name, or delete it and apply again"
        )


def _priors_differ(old: Mapping[str, Any], new: Mapping[str, Any], live: models_pb2.Model) -> bool:
    """A change of `prior` or `ess` itself is left for the server to refuse."""
    if not ("prior_tables" in old and "prior_tables" in new) or old["ess"] != new["ess"]:
        return False
    if set(old["edges"]) != set(new["edges"]):
        # A graph that was set later has a prior of its own, so the file's cannot be compared.
        return set(new["edges"]) != set(_declared_edges(live) or ())
    for name, table in new["prior_tables"].items():
        for part in ("probabilities", "experience"):
            ours, theirs = table.get(part, []), old["prior_tables"][name].get(part, [])
            if len(ours) != len(theirs) or not np.allclose(ours, theirs, rtol=1e-9, atol=0):
                return True
    return False


def _declared_edges(model: models_pb2.Model) -> list[Edge] | None:
    has_any = model.origins.HasField("declared_graph")
    return edges_of(model.origins.declared_graph.edges) if has_any else None


def _edges_differ(
    plan: Plan,
    model: Model,
    live: models_pb2.Model,
    wanted: models_pb2.Model,
    pinned: list[Edge] | None,
) -> bool:
    """`pinned` are the live edges, unless the model is free to learn others."""
    declared, asked = _declared_edges(live), _declared_edges(wanted)
    if asked is None:
        if declared is None and pinned:
            plan.notes.append(
                f"{model.name} keeps the graph that it was given by hand; "
                f"`prequent update {model.name} --reset edges` lets it learn one."
            )
        return declared is not None
    if pinned is not None and set(pinned) == set(asked):
        return False
    if declared is None or set(declared) != set(asked):
        return True
    # The file is as it was, and the model's graph has moved.
    if wanted.options.graph_updates == "always":
        return False
    if live.options.prior == "network":
        plan.notes.append(f"{model.name} keeps the graph that it was given after its network.")
        return False
    try:
        model.update(dry_run=True, edges=asked)
    except InvalidArgumentError as error:  # as when an edge's column has not come
        plan.notes.append(f"{model.name} lacks some of its edges for now: {error}")
        return False
    except PermissionDeniedError:
        pass  # the whole update's check meets it again
    return True


def _change(key: str, old: Any, new: Any, table: ModelTable) -> str:
    if key == "edges" and old is not None and new is not None:
        added = [f"{parent} -> {child}" for parent, child in new if (parent, child) not in old]
        gone = [f"{parent} -> {child}" for parent, child in old if (parent, child) not in new]
        parts = (("add", added), ("remove", gone))
        return "edges: " + "; ".join(f"{verb} {listed(some)}" for verb, some in parts if some)
    is_default = key not in table.options and not (key == "edges" and new is not None)
    return f"{key}: {_shown(key, old)} -> {_shown(key, new)}{' (the default)' * is_default}"


def _shown(key: str, value: Any) -> str:
    if value is None:
        return {"edges": "learned", "time": "inferred"}.get(key, "none")
    if key == "edges":
        value = [f"{parent} -> {child}" for parent, child in value]
    text = json.dumps(tidy(value), ensure_ascii=False, default=str)
    is_long = isinstance(value, list | dict) and len(text) > _WIDEST_VALUE
    return f"{text[:_WIDEST_VALUE]}... ({counted(len(value), 'item')})" if is_long else text
