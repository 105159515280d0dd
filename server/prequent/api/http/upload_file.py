"""A posted file, and the parameters that say how to read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

from pydantic import Field, PositiveInt

from prequent.api.http.parameters import Query
from prequent.assignments import assignments
from prequent.errors import LimitExceeded
from prequent.service.alerts.messages import plain
from prequent.tabular import FileSource, Layout
from prequent.tabular.batch import Batch, Note
from prequent.tabular.feeding import Fed, Feeder

MOST_BYTES = 1 << 30
_OF_LAYOUT = {"delimiter", "decimal", "header_line", "encoding", "sheet", "dates"}


class Parameters(Query):
    taker = "an upload"

    delimiter: str | None = None
    decimal: str | None = None
    header_line: PositiveInt | None = None
    encoding: str | None = None
    sheet: str | None = None
    dates: str | None = None
    rename: list[str]
    weights: str | None = None
    file_name: str = Field("", max_length=255)

    def layout(self) -> Layout:
        renames = assignments("rename", self.rename, "rename=A=asia")
        return Layout(**self.model_dump(include=_OF_LAYOUT), renames=renames)


@dataclass(frozen=True)
class File:
    content: IO[bytes]
    layout: Layout
    weights: str | None
    name: str
    fingerprint: str
    """Of its bytes, its parameters and its key."""

    def feed(self, model: Fed) -> dict[str, Any]:
        """Read the whole file, and return what became of its rows. It blocks."""
        notes = list[str]()
        source = self.source(notes.append)
        feeder = Feeder(model, source, weights=self.weights)
        for _ in feeder.feed(source.batches()):
            pass
        alerts = list(map(plain, feeder.tally.alerts))
        more = {"alerts": alerts, "warming_up": model.info().warming_up, "notes": notes}
        return feeder.tally.as_json() | more

    def read(self, model: Fed) -> Iterator[tuple[Batch, Any]]:
        """The batches and weights that `feed` would send."""
        source = self.source(lambda _: None)
        feeder = Feeder(model, source, weights=self.weights)
        return feeder.usable(feeder.in_time_order(source.batches()))

    def source(self, note: Note) -> FileSource:
        self.content.seek(0)
        return FileSource(
            "the file", self.content, self.layout, note, is_live=False, most_bytes=MOST_BYTES
        )


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise LimitExceeded(
            f"an upload is limited to {MOST_BYTES >> 30} GiB; gzip or split the file"
        )
