"""The query methods of `Model` and `AsyncModel`."""

from typing import TYPE_CHECKING, Any, Unpack

from prequent_client import questions
from prequent_client.answers import Answer, EvidenceProbability, Explanation, MostProbable
from prequent_client.arguments import Nodes
from prequent_client.bulk_answers import Posteriors, Prediction, Sample
from prequent_client.interventions import Do
from prequent_client.operations import Bookmark
from prequent_client.questions import (
    Costs,
    EstimateOptions,
    Known,
    QueryOptions,
    SampleOptions,
    Values,
)

if TYPE_CHECKING:
    from prequent_client.async_client import AsyncClient
    from prequent_client.client import Client


class Queries:
    _client: "Client"
    name: str

    def query(
        self, nodes: Nodes = None, evidence: Values = None, **options: Unpack[QueryOptions]
    ) -> Answer:
        """Each node's distribution, as in `{"wet": {"no": 0.1, "yes": 0.9}}`.

        `do` sets nodes, `joint` gives one distribution over them all, `level` adds credible
        intervals, and `allow_sampling` estimates what is too large to answer exactly.
        """
        return self._client._run(questions.query(self.name, nodes, evidence, options))

    def most_probable(self, evidence: Values = None, **options: Unpack[Known]) -> MostProbable:
        """The likeliest whole row that agrees with the evidence."""
        return self._client._run(questions.most_probable(self.name, evidence, options))

    def evidence_probability(
        self, evidence: Values = None, **options: Unpack[EstimateOptions]
    ) -> EvidenceProbability:
        """The probability of the evidence, under any interventions."""
        return self._client._run(questions.evidence_probability(self.name, evidence, options))

    def posteriors(
        self,
        rows: Any,
        nodes: Nodes = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Posteriors:
        """Every blank cell's distribution, given the rest of its row."""
        return self._client._run(
            questions.posteriors(self.name, rows, nodes, do, skip_bad_rows, bookmark)
        )

    def predict(
        self,
        rows: Any,
        target: str,
        *,
        costs: Costs = None,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Prediction:
        """The target given each row's other cells. Costs are indexed `[truth][decision]`."""
        return self._client._run(
            questions.predict(self.name, rows, target, costs, do, skip_bad_rows, bookmark)
        )

    def explain(self, row: Any) -> Explanation:
        """How surprising each cell of one row is, and what its other cells led one to expect."""
        return self._client._run(questions.explain(self.name, row))

    def sample(self, rows: int, **options: Unpack[SampleOptions]) -> Sample:
        """Rows drawn from the model. Without a `seed`, each call gives other rows."""
        return self._client._run(questions.sample(self.name, rows, options))


class AsyncQueries:
    _client: "AsyncClient"
    name: str

    async def query(
        self, nodes: Nodes = None, evidence: Values = None, **options: Unpack[QueryOptions]
    ) -> Answer:
        return await self._client._run(questions.query(self.name, nodes, evidence, options))

    async def most_probable(
        self, evidence: Values = None, **options: Unpack[Known]
    ) -> MostProbable:
        return await self._client._run(questions.most_probable(self.name, evidence, options))

    async def evidence_probability(
        self, evidence: Values = None, **options: Unpack[EstimateOptions]
    ) -> EvidenceProbability:
        return await self._client._run(questions.evidence_probability(self.name, evidence, options))

    async def posteriors(
        self,
        rows: Any,
        nodes: Nodes = None,
        *,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Posteriors:
        return await self._client._run(
            questions.posteriors(self.name, rows, nodes, do, skip_bad_rows, bookmark)
        )

    async def predict(
        self,
        rows: Any,
        target: str,
        *,
        costs: Costs = None,
        do: Do = None,
        skip_bad_rows: bool = False,
        bookmark: Bookmark | None = None,
    ) -> Prediction:
        return await self._client._run(
            questions.predict(self.name, rows, target, costs, do, skip_bad_rows, bookmark)
        )

    async def explain(self, row: Any) -> Explanation:
        return await self._client._run(questions.explain(self.name, row))

    async def sample(self, rows: int, **options: Unpack[SampleOptions]) -> Sample:
        return await self._client._run(questions.sample(self.name, rows, options))
