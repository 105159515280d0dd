"""What an imputer may learn from: the model's tables, and its recent rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from prequent.errors import InvalidInput
from prequent.imputation.cells import Cells, Gaps, row_keys
from prequent.inference.junction import flatten
from prequent.inference.links import link
from prequent.network.compiled import Codes, Floats
from prequent.network.graph import Graph
from prequent.network.priors import Network
from prequent.structure.dataset import Dataset
from prequent.structure.filling import gibbs_sweep

_LEAST_DRAWN = 1e-12
_LEAST_CHANCE = 1e-300


@dataclass(frozen=True)
class Background:
    network: Network
    """The model's tables. Its nodes are in the order of their names."""
    priors: Sequence[Floats]
    """Each table's Dirichlet prior."""
    reference: Cells
    """The model's most recent rows, with their blanks."""
    weights: Floats
    """Of the reference rows. All are above 0."""
    random: np.random.Generator
    """For `Imputer.fit` alone. Filling draws from `Gaps.uniforms`."""

    @property
    def graph(self) -> Graph:
        return self.network.graph

    def counts(self, node: int) -> Floats:
        """The weight of each of the node's states in the reference rows."""
        codes, states = self.reference.codes[node], self.graph.sizes[node]
        return np.bincount(codes + 1, self.weights, states + 1)[1:].astype(np.float64)

    def family_counts(self, codes: Codes, weights: Floats | None = None) -> list[Floats]:
        """Each table's counts, where `codes` are the reference rows with no blank left."""
        data = self._dataset(self.graph.sizes, codes, self.weights if weights is None else weights)
        return [data.counts(node, parents) for node, parents in enumerate(self.graph.parents)]

    def counts_with_blanks(self, most_cells: int = 20_000_000) -> list[Floats]:
        """Each family's counts, with an axis for each member whose last state is "blank"."""
        graph, sizes = self.graph, np.array(self.graph.sizes) + 1
        shapes = [sizes[[*parents, node]] for node, parents in enumerate(graph.parents)]
        if (cells := sum(shape.prod(dtype=np.float64) for shape in shapes)) > most_cells:
            raise InvalidInput(
                f"with a state for blanks the tables would have {cells:,.0f} cells, and the limit "
                f"is {most_cells:,}; use another imputer"
            )
        codes = self.reference.codes
        codes = np.where(codes < 0, (sizes - 1).astype(np.int16)[:, None], codes)
        data = self._dataset(sizes.tolist(), codes, self.weights)
        return [
            data.counts(n, parents).reshape(shapes[n]) for n, parents in enumerate(graph.parents)
        ]

    def with_tables(self, masses: Sequence[Floats]) -> Network:
        """The model's graph, with tables in proportion to `masses`."""
        return Network(self.graph, tuple(mass / mass.sum(axis=1, keepdims=True) for mass in masses))

    def with_drawn_tables(self, masses: Sequence[Floats]) -> Network:
        """The same, with every row drawn from the Dirichlet distribution of those masses."""
        # A draw for a small mass underflows, and would make a possible row impossible.
        drawn = [
            self.random.standard_gamma(mass).clip(_LEAST_DRAWN) * (mass > 0) for mass in masses
        ]
        return self.with_tables(drawn)

    def redraw(self, codes: Codes, network: Network) -> Codes:
        """One Gibbs sweep over the reference rows' blanks, which `codes` has filled."""
        rows, known = codes.T.copy(), self.reference
        # A first guess can be impossible, and has to be able to move away.
        logs = np.log(flatten(network.tables).clip(_LEAST_CHANCE))
        masks = (known.codes < 0).T.copy(), (~known.is_set).T.copy()
        gibbs_sweep(link(self.graph), logs, self.random, rows, *masks)
        return rows.T

    def reference_gaps(self) -> Gaps:
        """The reference rows as rows to fill."""
        return self.reference.to_fill(row_keys(self.random, np.arange(self.reference.rows)))

    def perturbed(self) -> "Background":
        """What another sample of the same size might have shown: drawn tables, resampled rows."""
        network = self.network
        masses = [table * network.experience[n][:, None] for n, table in enumerate(network.tables)]
        rows = self.random.integers(self.reference.rows or 1, size=self.reference.rows)
        tables = list(self.with_drawn_tables(masses).tables)
        for node in self.reference.context:  # it learns no table, so its experience is no guide
            tables[node] = network.tables[node]
        return replace(
            self,
            network=replace(network, tables=tuple(tables)),
            reference=self.reference.take(rows),
            weights=self.weights[rows],
        )

    def _dataset(self, sizes: Sequence[int], codes: Codes, weights: Floats) -> Dataset:
        is_set = self.reference.is_set
        return Dataset(self.graph.names, sizes, codes, weights=weights, is_set=is_set)
