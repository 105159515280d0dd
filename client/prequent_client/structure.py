"""A model's methods for learning and inspecting its graph."""

from typing import TYPE_CHECKING, Any

from prequent_client import structure_calls as calls
from prequent_client.arguments import Nodes
from prequent_client.jobs import AsyncJob, Job
from prequent_client.results import ModelInfo
from prequent_client.structure_calls import GraphChoice
from prequent_client.structure_results import Cpdag, GraphDifference, Independence, SearchResult

if TYPE_CHECKING:
    from prequent_client.async_client import AsyncClient
    from prequent_client.client import Client


class StructureMethods:
    _client: "Client"
    name: str

    def search(self, method: str | None = None, **options: Any) -> Job[SearchResult]:
        """Start a search for a graph. docs/structure.md lists the methods and their options."""
        started = self._client._run(calls.search(self.name, method, options))
        return Job(self._client, self.name, started.id)

    def score_graph(self, graph: GraphChoice = "current", **options: Any) -> SearchResult:
        """Score a graph on the retained rows, or on `rows`."""
        return self.search("given", start=graph, **options).result()

    def set_edges(self, edges: GraphChoice) -> ModelInfo:
        """Take this graph as a new version. Changed tables are rebuilt from the retained rows."""
        return self._client._run(calls.set_graph(self.name, edges))

    def cpdag(self, graph: GraphChoice = "current") -> Cpdag:
        """The arrows that all equivalent graphs share, and the edges that they do not."""
        return self._client._run(calls.cpdag(self.name, graph))

    def markov_blanket(self, node: Nodes, graph: GraphChoice = "current") -> list[str]:
        return self._client._run(calls.markov_blanket(self.name, node, graph))

    def d_separated(
        self, a: Nodes, b: Nodes, given: Nodes = (), graph: GraphChoice = "current"
    ) -> bool:
        return self._client._run(calls.d_separated(self.name, a, b, given, graph))

    def compare_graphs(self, old: GraphChoice, new: GraphChoice = "current") -> GraphDifference:
        """Each is a list of edges, or the number of one of the model's versions."""
        return self._client._run(calls.compare_graphs(self.name, old, new))

    def test_independence(self, a: str, b: str, given: Nodes = (), **options: Any) -> Independence:
        """Test on the retained rows, or on `rows`. `test` is "g2", "chi2" or "permutation"."""
        return self._client._run(calls.test_independence(self.name, a, b, given, options))


class AsyncStructureMethods:
    _client: "AsyncClient"
    name: str

    async def search(self, method: str | None = None, **options: Any) -> AsyncJob[SearchResult]:
        started = await self._client._run(calls.search(self.name, method, options))
        return AsyncJob(self._client, self.name, started.id)

    async def score_graph(self, graph: GraphChoice = "current", **options: Any) -> SearchResult:
        return await (await self.search("given", start=graph, **options)).result()

    async def set_edges(self, edges: GraphChoice) -> ModelInfo:
        return await self._client._run(calls.set_graph(self.name, edges))

    async def cpdag(self, graph: GraphChoice = "current") -> Cpdag:
        return await self._client._run(calls.cpdag(self.name, graph))

    async def markov_blanket(self, node: Nodes, graph: GraphChoice = "current") -> list[str]:
        return await self._client._run(calls.markov_blanket(self.name, node, graph))

    async def d_separated(
        self, a: Nodes, b: Nodes, given: Nodes = (), graph: GraphChoice = "current"
    ) -> bool:
        return await self._client._run(calls.d_separated(self.name, a, b, given, graph))

    async def compare_graphs(
        self, old: GraphChoice, new: GraphChoice = "current"
    ) -> GraphDifference:
        return await self._client._run(calls.compare_graphs(self.name, old, new))

    async def test_independence(
        self, a: str, b: str, given: Nodes = (), **options: Any
    ) -> Independence:
        return await self._client._run(calls.test_independence(self.name, a, b, given, options))
