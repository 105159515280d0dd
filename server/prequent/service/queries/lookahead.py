"""A request's rows, read as if they came next in a model's stream. The model learns nothing.

All reads but `score` sum out context that is unknown, unless the recent rows had it often enough
for its table rows to be trusted. A hidden Markov model's first state is never summed out.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from prequent.encoding.encoder import Encoded, Screening
from prequent.model import scoring
from prequent.model.model import Model
from prequent.network.cells import BLANK, SET
from prequent.network.compiled import Codes
from prequent.service.ingest import entries
from prequent_client.v1.detectors_pb2 import DetectRequest
from prequent_client.v1.imputation_pb2 import ImputeRequest
from prequent_client.v1.queries_pb2 import PosteriorsRequest, PredictRequest
from prequent_client.v1.rows_pb2 import Rows, ScoreRequest

BookmarkedRequest: TypeAlias = ScoreRequest | PosteriorsRequest | PredictRequest | ImputeRequest

_FEWEST_LEARNED_ROWS = 10
"""For each row of a table, before it is trusted."""


@dataclass(frozen=True)
class Reading:
    model: Model
    screening: Screening
    encoded: Encoded
    is_accepted: NDArray[np.bool_]
    """For each row that came. `encoded` has only the accepted ones."""

    @classmethod
    def of(cls, model: Model, rows: Rows, screening: Screening, unread: str = "") -> "Reading":
        """The column `unread` counts as blank, whatever it holds."""
        batch = entries.to_batch_for(model, rows, screening).without(frozenset([unread]))
        encoded = model.encode(batch, screening)
        return cls(model, screening, encoded, encoded.acceptance())

    @classmethod
    def of_request(
        cls, model: Model, request: BookmarkedRequest | DetectRequest, unread: str = ""
    ) -> "Reading":
        screening = Screening(request.skip_bad_rows, request.first_index)
        return cls.of(model, request.rows, screening, unread)

    @property
    def size(self) -> int:
        return len(self.is_accepted)

    def with_gaps(self, values: NDArray[Any], gap: float) -> NDArray[Any]:
        """Values for the accepted rows, spread over all that came."""
        if not self.encoded.set_aside:
            return values
        whole = np.full((self.size, *values.shape[1:]), gap, values.dtype)
        whole[self.is_accepted] = values
        return whole

    def evidence(self) -> Codes:
        """The accepted rows' codes, with "unknown" context blank unless the tables know it well."""
        codes = self.encoded.codes.copy()
        for node in seldom_unknown(self.model):
            codes[node, codes[node] == SET] = BLANK
        return codes

    def moved_on(self, request: BookmarkedRequest) -> Model | None:
        """The model with these rows as its previous ones, if a later batch could need that."""
        is_needed = request.wants_bookmark and self.model.design.lags
        return scoring.after_reading(self.model, self.encoded) if is_needed else None


def seldom_unknown(model: Model) -> list[int]:
    """The context nodes for whose "unknown" the tables have seen too few rows to be trusted."""
    design, graph = model.design, model.design.graph
    first_state = design.chain and design.chain.lag
    needed = dict.fromkeys(range(len(design.coders), len(graph.names)), 1)
    for child, parents in enumerate(graph.parents):
        for node in needed.keys() & parents:
            needed[node] = max(needed[node], graph.configurations(child) // graph.sizes[node])
    return [
        node
        for node, recent in model.answers.context_counts.items()
        if recent[0] < _FEWEST_LEARNED_ROWS * needed[node] and node != first_state
    ]
