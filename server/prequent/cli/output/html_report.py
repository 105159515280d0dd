"""The file that `prequent watch --report` writes."""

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
def reporting(path: Path | None, source: str) -> Iterator[Callable[["Model", "Tally"], None]]:
    """A path that cannot be written is refused before any row is learned."""
    if path is None:
        yield lambda model, tally: None
        return
    from prequent.web.report import render
    from prequent_client.transport.files import format_of, replacing

    # This also keeps a slip of the hand from replacing the file of rows.
    if format_of(path) not in ("html", "htm"):
        raise InvalidInput(f"--report takes a name that ends in .html, not {quoted(path.name)}")

    def report(model: "Model", tally: "Tally") -> None:
        with progress("Writing the report"), writing(path):
            write(render(model, Path(source).name, _remarks(tally)).encode())

    with ExitStack() as stack:
        with writing(path):
            write = stack.enter_context(replacing(path, mode=0o666))
        yield report
    note(f"Wrote the report to {path}")


def _remarks(tally: "Tally") -> list[str]:
    remarks = []
    if tally.set_aside:
        remarks.append(f"{counted(tally.set_aside, 'row')} set aside, which row numbers leave out.")
    if unknown := ", ".join(tally.unknown_columns):
        remarks.append(f"The file has columns that the model does not know: {unknown}.")
    return remarks
