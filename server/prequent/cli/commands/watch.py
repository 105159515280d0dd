"""`prequent watch`: the main job on files, through a server of its own."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

import prequent
from prequent.cli import options as opt
from prequent.cli.failing import FINDING, FailOn, reaches, telling_trouble_apart
from prequent.cli.output.html_report import reporting
from prequent.cli.output.terminal import COMPILING, heading, note, progress, say_json, say_table
from prequent.cli.output.wording import (
    VOLUME,
    columns_of,
    note_set_aside,
    say_graph,
    say_ignored,
    say_incidents,
    say_tally,
    say_target,
    say_warnings,
    subject,
)
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted, quoted, suggestion

if TYPE_CHECKING:
    from prequent.tabular import Batch, Source
    from prequent.tabular.feeding import Tally
    from prequent_client import Alert, Incident, Model
    from prequent_client.calls.creating import ModelOptions

_INCIDENTS_EXPLAINED = 20
_ROWS_LISTED = 6


@command(Topic.FILES)
def watch(
    sources: opt.Sources,
    *,
    model_flags: opt.ModelFlags,
    file_flags: opt.FileFlags,
    report: opt.Report = None,
    fail_on: FailOn = None,
    as_json: opt.AsJson = False,
) -> None:
    """Say which mechanisms changed in files or a table, when and how. Needs no server.

    It reports when the input ends, warms up on at most half of a short file, and gives the same
    answer on every run. Times are on the data's own clock. Beyond 20 incidents, the text explains
    only the first on each column. --fail-on goes by the highest severity that an alert has had,
    even if it recovered.

    The JSON has rows (accepted plus set_aside); scored and mean_log_score, for the rows after the
    warm-up; ignored, with reasons; variables, kinds and edges; alerts, as last revised; incidents
    (id, cause, alerts, metrics); warnings; bad_rows (the first 20, with line or row, and reason);
    impossible and approximate, as counts; unknown_columns; and with --target, target (column,
    predictor, rows, log_loss, brier, accuracy, calibration). With several files, each line comes
    with its file.
    """
    with telling_trouble_apart() if fail_on else nullcontext():
        tally = _watch(sources, model_flags, file_flags, report, as_json)
        if (gravest := tally.gravest) and reaches(gravest.severity, fail_on):
            note(
                f"--fail-on {fail_on}: alert #{gravest.id}, on {subject(gravest)}, "
                f"was {gravest.severity} at row {gravest.revised_at:,}."
            )
            raise Exit(FINDING)


def _watch(
    sources: Sequence[str],
    model_flags: opt.ModelFlags,
    file_flags: opt.FileFlags,
    report: Path | None,
    as_json: bool,
) -> "Tally":
    from prequent.cli.reading import open_source

    options = model_flags.options()
    if not report:  # nothing else shows them
        options["node_monitors"] = options.get("node_monitors") or "off"
    with (
        open_source(sources, file_flags.layout()) as source,
        reporting(report, source.title) as write_report,
        fed_locally(source, options, "Watching") as (model, tally),
    ):
        info, forecasts = model.info(), model.monitors().target if model_flags.target else None
        incidents = _whole_incidents(model)
        write_report(model, tally)
    ignored = info.ignored | tally.unknown_columns
    if as_json:
        found: dict[str, object] = {"ignored": ignored, "edges": info.edges, "alerts": tally.alerts}
        found |= {"incidents": _incident_ids(incidents), "warnings": info.warnings}
        found |= {"target": forecasts} if forecasts else {}
        say_json(tally.as_json() | found | {"variables": info.variables, "kinds": info.kinds})
        note_set_aside(tally, "and not learned")
    else:
        say_tally(tally)
        say_warnings(info.warnings)
        say_ignored(ignored)
        say_graph(columns_of(info), info.edges)
        say_target(forecasts)
        _say_changes(tally, incidents)
    return tally


@contextmanager
def fed_locally(
    source: "Source", options: "ModelOptions", doing: str
) -> Iterator[tuple["Model", "Tally"]]:
    """A model, on a server in this process, that has learned the whole file."""
    from prequent.cli.kernels import ahead
    from prequent.options import Options
    from prequent.service.metric_columns import to_declare
    from prequent.tabular.feeding import Feeder

    warmup = Options(warmup=options.get("warmup") or Options.warmup).warmup
    with ExitStack() as stack:
        with progress(doing, COMPILING) as advance, ahead.compiling_ahead(ahead.WATCHING, advance):
            batches = source.batches()
            head, rows = _read_ahead(batches, 2 * warmup)
            if not any(batch.lines or batch.malformed for batch in head):
                raise InvalidInput(f"{source.name} has no rows")
            present = {name for batch in head for name in batch.columns}
            _check_names(present, options)
            if kinds := to_declare(options.get("metrics") or (), (), present):
                options["columns"] = {**kinds, **(options.get("columns") or {})}
            options["warmup"] = max(min(warmup, rows // 2), 1)
            model = stack.enter_context(prequent.local()).create_model("file", **options)
            feeder = Feeder(model, source)
            for _ in feeder.feed(chain(head, batches)):
                advance(feeder.tally.rows, source.share)
            model.finish_warmup()  # rows that were set aside can leave it short
        yield model, feeder.tally


def _read_ahead(batches: Iterator["Batch"], wanted: int) -> tuple[list["Batch"], int]:
    head, rows = [], 0
    for batch in batches:
        head.append(batch)
        rows += len(batch.lines)
        if rows >= wanted:
            break
    return head, rows


def _check_names(present: set[str], options: "ModelOptions") -> None:
    """The server cannot tell a misspelt name from a column that has yet to come."""
    for flag, names in (("--ignore", options.get("ignore")), ("--column", options.get("columns"))):
        for name in names or ():
            if name.casefold() not in map(str.casefold, present):
                hint = suggestion(name, sorted(present))
                note(f"{flag}: the first rows have no column {quoted(name)}{hint}", "yellow")


def _whole_incidents(model: "Model") -> list["Incident"]:
    """Each listing works out the metrics of a few more."""
    pending = math.inf
    while True:
        incidents = model.incidents()
        earlier, pending = pending, sum(incident.metrics_pending for incident in incidents)
        if not 0 < pending < earlier:
            return incidents


def _incident_ids(incidents: Sequence["Incident"]) -> list[dict[str, object]]:
    return [
        {
            "id": each.id,
            "cause": each.cause.node,
            "where": each.where,
            "summary": each.summary,
            "alerts": [alert.id for alert in each.alerts],
            "metrics": each.metrics,
        }
        for each in incidents
    ]


def _say_changes(tally: "Tally", incidents: Sequence["Incident"]) -> None:
    from prequent.model.scout import FIRST_ROWS

    if not (alerts := tally.alerts):
        too_short = f"The file is too short to judge: that takes {FIRST_ROWS} rows."
        is_judged = tally.rows - tally.set_aside >= FIRST_ROWS
        heading("No change was found." if is_judged else too_short)
        return
    by_node: defaultdict[str, list[Alert]] = defaultdict(list)
    for alert in alerts:
        by_node[alert.node].append(alert)
    subjects = [counted(columns, "column")] if (columns := len(by_node.keys() - {""})) else []
    if "" in by_node:
        subjects.append(VOLUME)
    heading(
        f"{counted(len(alerts), 'alert')} on {' and '.join(subjects)}, "
        f"in {counted(len(incidents), 'incident')}"
    )
    say_table(
        ["column", "alerts", "changed near row"],
        ([node or f"({VOLUME})", len(found), _onsets(found)] for node, found in by_node.items()),
    )
    if len(incidents) > _INCIDENTS_EXPLAINED:
        heading("The first incident on each column (--json has them all)")
        firsts = {found[0].incident for found in by_node.values()}
        incidents = [incident for incident in incidents if incident.id in firsts]
    say_incidents(incidents, tally)


def _onsets(alerts: Sequence["Alert"]) -> str:
    rows = [f"{alert.changed_at:,}" for alert in alerts]
    if len(rows) > _ROWS_LISTED:
        rows[_ROWS_LISTED - 1 : -1] = ["..."]
    return "  ".join(rows)
