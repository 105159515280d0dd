"""`prequent apply`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, progress, say, say_json
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted

if TYPE_CHECKING:
    from prequent.cli.applying.steps import Step


@command(Topic.MODELS)
def apply(
    file: Annotated[Path, Argument(metavar="FILE", help="A settings file, such as prequent.toml.")],
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check the file and show the plan, but change nothing.")
    ] = False,
    prune: Annotated[
        bool,
        Option("--prune", help="End the mutes that an apply made, and the file no longer has."),
    ] = False,
    server: Annotated[
        str | None,
        Option(
            envvar="PREQUENT_SERVER",
            metavar="HOST:PORT",
            help="The running server. Default: the file's `listen` if that is on this machine, "
            f"or else {opt.DEFAULT_SERVER}.",
        ),
    ] = None,
    as_json: opt.AsJson = False,
) -> None:
    """Make the models and their mutes match a settings file.

    It checks the whole file before it changes anything, and reads none of its secrets. An option
    that the file leaves out goes back to its default. It never deletes a model, or a mute that was
    made by hand. The file's [server], [[feeds]] and [[sinks]] are for `prequent serve --config`.
    """
    from prequent.service.config import load

    config = load(file)
    with connect(server or config.address or opt.DEFAULT_SERVER) as client:
        with progress("Checking"):
            from prequent.cli.applying.planning import make_plan

            plan = make_plan(config, client, prunes=prune, is_dry_run=dry_run)
        _refuse(plan.faults)
        for done, step in enumerate(plan.steps):
            if not dry_run:
                _take(step, done, len(plan.steps))
            if not as_json:
                _say_step(step)
    if as_json:
        steps = [{"action": s.action, "model": s.model, "details": s.details} for s in plan.steps]
        say_json({"dry_run": dry_run, "changes": steps, "notes": plan.notes})
        return
    if not plan.steps:
        say("Nothing to change.")
    else:
        say(f"{'Would make' if dry_run else 'Made'} {counted(len(plan.steps), 'change')}.", "bold")
    sys.stdout.flush()  # so that a log of both streams has the notes last
    for text in plan.notes:
        note(text)
    if config.server or config.plugins:
        note("The server reads its settings, feeds and sinks only when it starts, with --config.")


def _refuse(faults: list[str]) -> None:
    if len(faults) == 1:
        raise InvalidInput(f"nothing was changed: {faults[0]}")
    for fault in faults:
        note(fault)
    if faults:
        raise InvalidInput(f"nothing was changed, because of these {len(faults):,} faults")


def _take(step: "Step", done: int, total: int) -> None:
    try:
        with progress(f"Changing {step.model}"):
            step.take()
    except Exception as error:
        error.add_note(
            f"it stopped at `{step.action} {step.model}`, after {done:,} of "
            f"{counted(total, 'change')}; apply again for the rest"
        )
        raise


def _say_step(step: "Step") -> None:
    say(f"{step.action} {step.model}", "bold")
    for line in step.details:
        say(f"  {line}")
    sys.stdout.flush()
