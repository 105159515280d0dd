"""`prequent demo`: plant a fault in a simulated stream, and compare the alerts with the truth."""

import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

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
from prequent.cli.output.wording import say_alert, subject
from prequent.cli.registry import Topic, command
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent.cli.demo.shop import Traffic
    from prequent_client import Alert, Model

_BATCH_ROWS = 2_500
_PAUSE_SECONDS = 0.04


@command(Topic.FILES)
def demo(
    seed: Annotated[int, Option(min=0, metavar="N", help="Draw another stream.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Watch a simulated shop, and find the fault planted in it. Needs no server.

    It sends a temporary server three days of checkouts, in which one slice's payments fail for two
    hours, and shows the page and the recovery. On a terminal the dashboard stays open until Ctrl-C,
    which then exits with 0.
    """
    from prequent.cli.demo import shop
    from prequent_client import Client

    is_watched = sys.stdin.isatty() and sys.stdout.isatty() and not as_json
    with ExitStack() as stack:
        with progress("Starting"):
            from prequent.api.running import in_thread

            endpoints = stack.enter_context(in_thread(http="127.0.0.1:0"))
        # Any token or certificate in the environment is another server's.
        client = stack.enter_context(Client(endpoints.grpc, token="", tls=False))
        model = client.create_model("shop", metrics=[shop.METRIC], dimensions=shop.DIMENSIONS)
        address = f"{endpoints.http}/#/models/{model.name}"
        _run(model, address, seed, as_json)
        if is_watched:
            heading(f"The dashboard stays open at {address} until Ctrl-C.")
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(3600)


def _run(model: "Model", address: str, seed: int, as_json: bool) -> None:
    from prequent.cli.demo import shop

    traffic = shop.simulate(seed, datetime.now(UTC))
    if not as_json:
        _say_setting(traffic, address)
    pages = _stream(model, traffic, is_paced=sys.stderr.isatty() and not as_json)
    alerts = model.alerts()
    hit = next((alert for alert in alerts if _names_the_fault(alert, traffic)), None)
    page = pages.get(hit.id, hit) if hit else None
    if as_json:
        info = model.info()
        planted = {
            "node": shop.NODE,
            "where": shop.WHERE,
            "row": traffic.first_row,
            "end_row": traffic.end_row,
            "story": shop.STORY,
            "downstream": shop.DOWNSTREAM,
        }
        found = {"found": hit is not None, "edges": info.edges, "page": page, "alerts": alerts}
        say_json({"rows": info.rows, "planted": planted} | found)
        return
    _say_shares(traffic)
    if hit and page:
        _say_story(traffic, page, hit)
    else:
        heading(f"Missed: no alert names {shop.NODE} in that slice.", "bold red")
    others = [alert for alert in alerts if alert is not hit]
    heading(f"Other alerts in {shop.DAYS} days: {len(others) or 'none'}.")
    for alert in others:
        say_alert(alert)
    say("Now try a file of your own: prequent watch FILE")


def _stream(model: "Model", traffic: "Traffic", is_paced: bool) -> dict[int, "Alert"]:
    """By id, each alert as it first was `high`, which is when a pager would get it."""
    from prequent.cli.kernels import ahead

    pages: dict[int, Alert] = {}
    with (
        progress("Streaming checkouts", COMPILING) as advance,
        ahead.compiling_ahead(ahead.WATCHING, advance),
    ):
        for start in range(0, len(traffic.rows), _BATCH_ROWS):
            scores = model.observe(traffic.rows.slice(start, _BATCH_ROWS))
            stop = min(start + _BATCH_ROWS, len(traffic.rows))
            advance(stop, stop / len(traffic.rows))
            for alert in [*scores.alerts, *scores.revisions]:
                if alert.severity == "high" and alert.id not in pages:
                    pages[alert.id] = alert
                    if is_paced:
                        note(f"A page: {subject(alert)}.", "bold red")
            if is_paced:
                time.sleep(_PAUSE_SECONDS)  # slow enough for a person to follow
    return pages


def _names_the_fault(alert: "Alert", traffic: "Traffic") -> bool:
    from prequent.cli.demo.shop import NODE, WHERE

    return (alert.node, alert.where) == (NODE, WHERE) and alert.row >= traffic.first_row


def _say_setting(traffic: "Traffic", address: str) -> None:
    from prequent.cli.demo.shop import DAYS, DIMENSIONS, METRIC, STORY

    rows, names = len(traffic.rows), ", ".join(traffic.rows.column_names)
    say(f"An online shop streams {DAYS} days of checkouts, {rows:,} in all: {names}.", "bold")
    say(f"The planted fault: from {traffic.start:%H:%M} to {traffic.end:%H:%M} UTC, {STORY}.")
    say(f"Prequent is told a metric ({METRIC}) and dimensions ({', '.join(DIMENSIONS)}).")
    say("It has no rules or thresholds: it learns what is usual from the rows.")
    say(f"Dashboard, while this command runs: {address}")
    sys.stdout.flush()


def _say_shares(traffic: "Traffic") -> None:
    from prequent.cli.demo.shop import NODE

    is_declined = traffic.rows[NODE].to_numpy() == "declined"
    first, end = traffic.first_row, traffic.end_row
    spans = (slice(first), slice(first, end), slice(end, None))
    groups = {"Android in Germany": traffic.is_in_slice, "everyone else": ~traffic.is_in_slice}
    heading("What happened")
    say_table(
        ["payments declined", "before", "during", "after"],
        (
            [name, *(f"{is_declined[span][is_in[span]].mean():.1%}" for span in spans)]
            for name, is_in in groups.items()
        ),
    )


def _say_story(traffic: "Traffic", page: "Alert", alert: "Alert") -> None:
    paged = traffic.time_of(page.revised_at)
    wait = counted(round((paged - traffic.start).total_seconds() / 60), "minute")
    heading(f"The page, at {paged:%H:%M} UTC, {wait} into the fault", "bold red")
    say(f"  [{page.severity}] shop: {subject(page)}", "bold")
    say(f"  {page.summary}")
    if alert.ended_time is None:
        heading("Missed: the alert did not recover.", "bold red")
        return
    heading(f"The recovery, at {traffic.time_of(alert.revised_at):%H:%M} UTC", "green")
    say(f"  [{alert.outcome}] shop: {subject(alert)}", "bold")
    say(f"  It lasted from {alert.changed_time:%H:%M} to {alert.ended_time:%H:%M}.")
