"""The file that `--report` writes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from prequent.cli.output.terminal import note, progress
from prequent.cli.output.writing import writing
from prequent.errors import InvalidInput, counted, quoted

if TYPE_CHECKING:
    from prequent.tabular.feeding import Tally
    from prequent_client import Model


@contextmanager
def report_file(path: Path | None) -> Iterator[Callable[[Callable[[], str]], None]]:
    """Takes what renders the page. A path that cannot be written is refused before any work."""
    if path is None:
        yield lambda render: None
        return
    from prequent_client.transport.files import format_of, replacing

    # This also keeps a slip of the hand from replacing the file of rows.
    if format_of(path) not in ("html", "htm"):
        raise InvalidInput(f"--report takes a name that ends in .html, not {quoted(path.name)}")

    def report(render: Callable[[], str]) -> None:
        with progress("Writing the report"), writing(path):
            write(render().encode(errors="backslashreplace"))

    with ExitStack() as stack:
        with writing(path):
            write = stack.enter_context(replacing(path, mode=0o666))
        yield report
    note(f"Wrote the report to {path}")


@contextmanager
def reporting(path: Path | None, title: str) -> Iterator[Callable[["Model", "Tally"], None]]:
    """For a model that has learned a file."""

    def page(model: "Model", tally: "Tally") -> str:
        from prequent.web.report import render

        return render(model, title, _remarks(tally))

    with report_file(path) as write:
        yield lambda model, tally: write(lambda: page(model, tally))


def _remarks(tally: "Tally") -> list[str]:
    remarks = []
    if tally.set_aside:
        remarks.append(f"{counted(tally.set_aside, 'row')} set aside, which row numbers leave out.")
    if unknown := ", ".join(tally.unknown_columns):
        remarks.append(f"The file has columns that the model does not know: {unknown}.")
    return remarks
