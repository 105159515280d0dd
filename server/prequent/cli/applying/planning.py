"""Check a whole file against a server, and change nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from prequent.cli.applying import models
from prequent.cli.applying.mutes import plan_mutes
from prequent.cli.applying.plugins import plugin_faults
from prequent.cli.applying.steps import Plan
from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.service.config import Config
from prequent.service.config.keys import Key
from prequent_client import (
    Client,
    InvalidArgumentError,
    Model,
    NotFoundError,
    PermissionDeniedError,
)

_ORDER = ("create", "unmute", "mute", "update")
"""Within a model. An update may take a mute's column away."""


def make_plan(config: Config, client: Client, *, prunes: bool, is_dry_run: bool) -> Plan:
    plan = Plan(faults=list(plugin_faults(config, client.plugins())))
    for name, table in config.models.items():
        with _noting_faults(plan, table.key):
            wanted, model = models.describe(name, table), Model(client, name)
            try:
                live = model.definition().message
            except NotFoundError:
                models.plan_creation(plan, client, name, table)
                plan_mutes(plan, client, name, table, wanted, (), prunes)
            else:
                with _noting_faults(plan, table.key):
                    models.plan_update(plan, model, table, live, wanted, is_dry_run)
                plan_mutes(plan, client, name, table, live, model.mutes(), prunes)
    # New models go first, since only the server knows whether it has room for them.
    new = {step.model for step in plan.steps if step.action == "create"}
    places = {name: place for place, name in enumerate(config.models)}
    plan.steps.sort(key=lambda s: (s.model not in new, places[s.model], _ORDER.index(s.action)))
    plan.notes += _other_models(config, [model.name for model in client.list_models()])
    return plan


@contextmanager
def _noting_faults(plan: Plan, key: Key) -> Iterator[None]:
    """So that one run tells of every model's fault."""
    try:
        yield
    except (InvalidInput, InvalidArgumentError, PermissionDeniedError) as error:
        plan.faults.append(str(error) if str(error).startswith(str(key)) else f"{key}: {error}")
    except OSError as error:
        plan.faults.append(f"{key / 'network'}: cannot read {error.filename}: {error.strerror}")


def _other_models(config: Config, served: list[str]) -> Iterator[str]:
    if not config.models:
        yield f"{config.path} has no [models.NAME] table."
    if others := [name for name in served if name not in config.models]:
        yield f"Not in the file, and left alone: {listed(others)}."
    known = [*config.models, *others]
    for feed in config.plugins.get("feed", ()):
        if isinstance(name := feed.options.get("model"), str) and name not in known:
            yield f"{feed.key.name} will wait for the model {quoted(name)}{suggestion(name, known)}"
