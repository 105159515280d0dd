"""The commands that start, list and cancel a running server's jobs."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.connection import connect
from prequent.cli.output.terminal import note, progress, say, say_json, say_table
from prequent.cli.registry import Topic, command
from prequent.errors import counted

if TYPE_CHECKING:
    from prequent_client import EmFit, Job, JobStatus

T = TypeVar("T")


@command(Topic.GRAPHS)
def fit(
    name: opt.ModelName,
    max_passes: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after this many passes (100).")
    ] = None,
    tolerance: Annotated[
        float | None, Option(min=0, metavar="NATS", help="Stop at this gain per row (1e-6).")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="For parting a hidden variable's states.")] = 0,
    starts: Annotated[
        int | None, Option(min=1, metavar="N", help="For a hidden Markov model: best of N runs.")
    ] = None,
    discard_older: Annotated[
        bool, Option("--discard-older", help="Forget the rows that are no longer retained.")
    ] = False,
    report_only: Annotated[bool, Option("--report-only", help="Leave the model as it is.")] = False,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Refit the tables to the retained rows by EM.

    Ctrl-C cancels the job.
    """
    with connect(server) as client:
        job = client.model(name).fit_em(
            max_passes=max_passes,
            tolerance=tolerance,
            seed=seed,
            starts=starts,
            discard_older=discard_older,
            report_only=report_only,
        )
        result = follow(job, "Fitting")
    if as_json:
        say_json(result)
    else:
        _say_fit(result, discard_older)


@command(Topic.GRAPHS)
def jobs(
    name: opt.ModelName, server: opt.Server = opt.DEFAULT_SERVER, as_json: opt.AsJson = False
) -> None:
    """List a model's jobs."""
    with connect(server) as client:
        found = client.model(name).jobs()
    if as_json:
        say_json(found)
    elif found:
        rows = (
            [
                job.id,
                job.kind,
                job.state,
                f"{job.created:%Y-%m-%d %H:%M}",
                job.error or job.activity,
            ]
            for job in found
        )
        say_table(["job", "kind", "state", "started (UTC)", "latest"], rows)
    else:
        say("No jobs. `prequent search` and `prequent fit` start one.")


@command(Topic.GRAPHS)
def cancel(
    name: opt.ModelName,
    job_id: Annotated[int, Argument(metavar="JOB", help="The job's number.")],
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Cancel a job."""
    with connect(server) as client:
        status = client.model(name).job(job_id).cancel()
    if as_json:
        say_json(status)
    else:
        say(_after_cancelling(status))


def follow(job: "Job[T]", doing: str) -> T:
    """Wait for a job under a progress bar. Ctrl-C cancels it."""
    from prequent_client import PrequentError

    try:
        with progress(doing) as advance:
            return job.result(on_progress=lambda s: advance(s.activity or s.state, s.progress))
    except KeyboardInterrupt:
        with suppress(PrequentError):
            note(_after_cancelling(job.cancel()))
        raise


def _after_cancelling(status: "JobStatus") -> str:
    if status.state == "cancelled":
        return f"Cancelled job {status.id}. It changed nothing."
    return f"Job {status.id} had already ended: {status.state}."


def _say_fit(fit: "EmFit", discard_older: bool) -> None:
    ending = "Converged" if fit.stopped == "converged" else "Stopped without converging"
    say(f"{ending} at pass {len(fit.objectives):,}, on {counted(fit.rows, 'row')}.", "bold")
    say(f"The objective went from {fit.objectives[0]:,.3f} to {fit.objectives[-1]:,.3f}.")
    if fit.impossible_rows:
        say(f"Left out as impossible: {counted(fit.impossible_rows, 'row')}.")
    if fit.applied_at is None:
        say("The model is unchanged.")
        return
    say(f"The fitted tables forecast from row {fit.applied_at:,} on.")
    if fit.first_row:
        fate = "no longer count" if discard_older else "count as they did"
        say(f"Rows before {fit.first_row:,} were not retained, and {fate}.")
