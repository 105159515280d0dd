"""`prequent demo`: plant a fault in a simulated stream, and compare the alerts with the truth."""

import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from prequent.cli.options import AsJson
from prequent.cli.output.terminal import (
    COMPILING,
    heading,
    note,
    progress,
    say,
    say_json,
    say_table,
)
from prequent.cli.output.wording import columns_of, say_alerts, say_graph
from prequent.cli.registry import Topic, command
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent_client import Alert, Model, ModelInfo

_BATCH_ROWS = 250
_PAUSE_SECONDS = 0.04


@command(Topic.FILES)
def demo(
    seed: Annotated[int, Option(min=0, metavar="N", help="Draw another stream.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Watch a simulated shop, and find the fault planted in it. Needs no server.

    It simulates 20,000 checkouts, changes one mechanism at row 12,000, and tells a temporary server
    nothing but the rows. On a terminal the dashboard stays open until Ctrl-C, which then exits with
    0.
    """
    from prequent_client import Client

    is_watched = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    with ExitStack() as stack:
        with progress("Starting"):
            from prequent.api.running import in_thread

            endpoints = stack.enter_context(in_thread(http="127.0.0.1:0"))
        # Any token or certificate in the environment is another server's.
        client = stack.enter_context(Client(endpoints.grpc, token="", tls=False))
        model = client.create_model("shop")
        address = f"{endpoints.http}/#/models/{model.name}"
        _run(model, address, seed, as_json)
        if is_watched:
            heading(f"The dashboard stays open at {address} until Ctrl-C.")
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(3600)


def _run(model: "Model", address: str, seed: int, as_json: bool) -> None:
    from prequent.cli.demo import shop

    fault, columns = shop.FAULT, shop.simulate(seed)
    if not as_json:
        say(f"An online shop streams {shop.ROWS:,} checkouts: {', '.join(columns)}.", "bold")
        say(f"The planted fault: from row {fault.row:,}, {fault.story}.")
        say("Prequent gets only the rows. It learns a graph from them, and watches its tables.")
        say(f"Dashboard, while this command runs: {address}")
        sys.stdout.flush()
    info, alerts = _stream(model, columns, is_paced=sys.stderr.isatty() and not as_json)
    hit = next((a for a in alerts if a.node == fault.node and a.row >= fault.row), None)
    if as_json:
        planted = {
            "node": fault.node,
            "row": fault.row,
            "story": fault.story,
            "downstream": shop.downstream(fault.node),
        }
        found = {"found": hit is not None, "edges": info.edges, "alerts": alerts}
        say_json({"rows": info.rows, "planted": planted} | found)
        return
    say_graph(columns_of(info), info.edges)
    say_alerts(alerts)
    _say_columns(columns, alerts)
    _say_verdict(hit, len(alerts))


def _stream(
    model: "Model", columns: Mapping[str, Any], is_paced: bool
) -> tuple["ModelInfo", list["Alert"]]:
    from prequent.cli.demo.shop import ROWS

    with progress("Streaming checkouts", COMPILING) as advance:
        warmup = model.info().options["warmup"]
        for start in range(0, ROWS, _BATCH_ROWS):
            stop = start + _BATCH_ROWS
            scores = model.observe(
                {name: values[start:stop].tolist() for name, values in columns.items()}
            )
            if stop > warmup:  # until then the kernels may still be compiling
                advance(stop, stop / ROWS)
            if is_paced:
                for alert in scores.alerts:
                    note(f"Row {alert.row:,}: an alert on {alert.node}.", "bold red")
                time.sleep(_PAUSE_SECONDS)  # slow enough for a person to follow
        return model.info(), model.alerts()


def _say_columns(columns: Mapping[str, Any], alerts: Sequence["Alert"]) -> None:
    from prequent.cli.demo.shop import FAULT, downstream

    roles = {FAULT.node: "the cause"} | dict.fromkeys(downstream(FAULT.node), "downstream")
    rows = []
    for name, column in columns.items():
        rarest = min(sorted(set(column)), key=lambda state: (column == state).sum())
        is_rarest = column == rarest
        shares = (f"{part.mean():.1%}" for part in (is_rarest[: FAULT.row], is_rarest[FAULT.row :]))
        alert_count = sum(alert.node == name for alert in alerts)
        rows.append([f"{name} = {rarest}", *shares, roles.get(name, "untouched"), alert_count])
    heading("Column by column, everything downstream of the fault moved too")
    say_table(["share of rows", "before", "after", "in truth", "alerts"], rows)


def _say_verdict(hit: "Alert | None", alerts: int) -> None:
    from prequent.cli.demo.shop import FAULT

    if hit is None:
        heading(f"Missed: no alert names {FAULT.node} after row {FAULT.row:,}.", "bold red")
        return
    heading(f"Found: {hit.node}, {counted(hit.row - FAULT.row, 'row')} after the fault.", "green")
    say(
        f"It was dated to row {hit.changed_at:,}; the truth is {FAULT.row:,}. "
        f"Other alerts: {alerts - 1 or 'none'}."
    )
    say("Now try a file of your own: prequent watch FILE")
