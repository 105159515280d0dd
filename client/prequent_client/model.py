"""A model, as the blocking client sees it."""

import time
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import grpc
from numpy.typing import ArrayLike

from prequent_client import transfer
from prequent_client.calls import alerts, jobs, models, searches
from prequent_client.calls.alerts import AlertEvent
from prequent_client.calls.detectors import RareSearch
from prequent_client.calls.graphs import GraphChoice
from prequent_client.calls.jobs import EmFit, EmOptions
from prequent_client.calls.operations import T, Watch
from prequent_client.calls.results import Alert, Edge
from prequent_client.calls.scores import Scores
from prequent_client.calls.searches import SearchResult
from prequent_client.connection import Connection
from prequent_client.delivery.buffer import DEFAULT_LINGER
from prequent_client.delivery.merging import Merger
from prequent_client.delivery.upload import Parts, Upload
from prequent_client.delivery.writers import Writer
from prequent_client.errors import from_rpc_error
from prequent_client.job import Job
from prequent_client.methods import ModelCalls, blocking
from prequent_client.rows.chunks import Chunks
from prequent_client.rows.interventions import Do
from prequent_client.rows.streams import is_stream
from prequent_client.transport.files import FilePath
from prequent_client.transport.stream import WarmStream


@blocking
class Model(ModelCalls):
    """A model on a server. Get one from `Client.create_model` or `Client.model`."""

    def __init__(self, client: Connection, name: str) -> None:
        self._client, self.name = client, name
        client._streams.add(stream := WarmStream(client._stub))
        # A stream has no timeout for each of its batches.
        call = stream.observe if client._timeout is None else None
        self._merger = client._mergers.setdefault(name, Merger(partial(self._upload, call=call)))

    @property
    def edges(self) -> list[Edge]:
        return self._client._run(models.edges(self.name))

    def observe(
        self,
        rows: Any,
        weights: ArrayLike | None = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
    ) -> Scores:
        """Score each row and then learn it. When this returns, the rows are stored.

        Rows are a pandas or polars frame, an Arrow table or record batch, a list of dicts, a dict
        of columns, or one dict. A cell holds text, a number, a boolean, a time or a `pandas.cut`
        bin. `do` marks the cells that an intervention set: a column's name for every row, a dict
        from names to boolean masks, or a list of each row's set columns.

        An Arrow dataset, scanner or reader, a SQLAlchemy result and a DB-API cursor are read a part
        at a time, unless `weights` or `do` has an entry for each row.

        A large call travels as batches of up to 65,536 rows. Each is stored whole or not at all,
        and other callers' rows may fall between them. If one is refused, the later ones are not
        learned, and the error's `rows_accepted` says where to go on from. Row numbers in messages
        are positions in your rows. Small calls that wait at the same time share a batch, and each
        still gets its own scores and errors.
        """
        if is_stream(rows):
            with Parts() as parts:
                for chunks in Chunks.each(rows, weights, do):
                    parts.scores.append(self._upload(chunks, skip_bad_rows, chunks.first_index))
            return Scores.joined(parts.scores)
        chunks = Chunks(rows, weights, do=do)
        if chunks.names and not skip_bad_rows:
            return self._merger.observe(chunks)
        return self._upload(chunks, skip_bad_rows)

    def writer(self, *, skip_bad_rows: bool = False, linger: float = DEFAULT_LINGER) -> Writer:
        """Take rows one at a time, and send them once many are held or `linger` seconds pass."""
        self._client._writers.add(writer := Writer(self._upload, skip_bad_rows, linger))
        return writer

    def export(self, path: FilePath) -> None:
        """Save the network in the suffix's format, or the whole model as `.prequent`."""
        transfer.export(self._client, self.name, Path(path))

    def watch_alerts(
        self, after_id: int = 0, *, revisions: bool = False
    ) -> Generator[Alert, None, None]:
        """Each alert after `after_id` as it opened, stored or new. It resumes after a restart."""
        return self._watch(alerts.watch_alerts(self.name, after_id, revisions))

    def watch_events(self, after_sequence: int = 0) -> Generator[AlertEvent, None, None]:
        """All that happens to the model's alerts, in order. It resumes after a restart."""
        return self._watch(alerts.watch_events(self.name, after_sequence))

    def search(self, method: str | None = None, **options: Any) -> Job[SearchResult]:
        """Start a search for a graph. docs/structure.md lists the methods and their options.

        rows, weights, do: Rows to read in place of the retained ones, up to 63 MiB.
        first_row, columns: Only the rows from this one or this event time, and only these nodes.
        lags: Whether previous values and the calendar may be parents.
        max_parents, parent_count_prior: The most parents (30), and how likely 0, 1, 2... are.
        edge_prior: Each edge's prior probability (0.5), or a dict from edges to theirs, with None
            for the rest. Among many nodes, 1 / (nodes + 1) keeps out most chance edges.
        chains, draws: A sampler runs 4 chains of 1,000 graphs.
        seed: 0. The same rows and seed give the same graph, unless time runs out.
        options: Options of the search or the score whose names are taken here.
        """
        job_id = self._client._run(searches.search(self.name, method, options))
        return Job(self._client, self.name, job_id)

    def score_graph(self, graph: GraphChoice = "current", **options: Any) -> SearchResult:
        """Score a graph on the retained rows, or on `rows`."""
        return self.search("given", start=graph, **options).result()

    def fit_em(self, **options: Unpack[EmOptions]) -> Job[EmFit]:
        """Start batch EM over the retained rows. What older rows taught is kept.

        max_passes: 100. `.stopped` is converged or pass_limit; either way the fit is applied.
        tolerance: The gain in nats a row at which it has converged: 1e-6.
        seed: For the noise that parts a hidden variable's states.
        starts: Runs to take the best of, for a hidden Markov model.
        discard_older: Fits the retained rows alone, and forgets all before them.
        report_only: Leaves the model as it is.

        Rows that arrive meanwhile are added to the fit, and a half-life fades each row by its age.
        The prior, monitors, alerts and a target's predictor are untouched. A fit takes at most
        500,000,000 cells.
        """
        job_id = self._client._run(jobs.fit_em(self.name, options))
        return Job(self._client, self.name, job_id)

    def job(self, job_id: int) -> Job[Any]:
        """An existing job."""
        found = self._client._run(jobs.status(self.name, job_id))
        return Job(self._client, self.name, found.id)

    def find_rare(
        self, rows: Any, is_rare: Callable[[int], bool], budget: int = 50, **options: Any
    ) -> RareSearch:
        """Ask `is_rare` about one row's position after another, until it says yes.

        The pool of `rows` may hold up to 10,000.
        """
        asked = []
        for row in self.suggest_labels(rows, count=budget, **options):
            asked.append(row)
            if is_rare(row):
                return RareSearch(row, asked)
        return RareSearch(None, asked)

    def _upload(
        self,
        chunks: Chunks,
        skip_bad_rows: bool = False,
        first_index: int = 0,
        call: Callable[[Any], Any] | None = None,
    ) -> Scores:
        client = self._client
        call = call or partial(client._stub.Observe, timeout=client._timeout)
        upload = Upload(
            client._producers, client._retries(), self.name, chunks, skip_bad_rows, first_index
        )
        while upload.remaining:
            try:
                if upload.is_pipelined:
                    self._stream(upload)
                else:
                    upload.receive(call(next(upload.requests())))
            except grpc.RpcError as failure:
                time.sleep(upload.pause(failure))
        return upload.result()

    def _stream(self, upload: Upload) -> None:
        call = self._client._stub.ObserveStream(upload.requests(), timeout=self._client._timeout)
        try:
            for reply in call:
                upload.receive(reply)
        finally:
            call.cancel()

    def _watch(self, watch: Watch[T]) -> Generator[T, None, None]:
        retries = self._client._retries()
        while True:
            call = getattr(self._client._stub, watch.method)(watch.request)
            try:
                if call.initial_metadata():
                    retries.succeeded()
                for message in call:
                    yield from watch.take(message)
            except grpc.RpcError as failure:
                time.sleep(retries.pause(from_rpc_error(failure)))
            finally:
                call.cancel()

    def __repr__(self) -> str:
        return f"<Model {self.name!r} at {self._client.address}>"
