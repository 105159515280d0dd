"""The rows that a model retains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from prequent_client.calls.arguments import Bound, Nodes, building, node_names, set_bounds
from prequent_client.calls.operations import Operation, resource
from prequent_client.calls.results import Floats, codes_of
from prequent_client.rows.by_row import ByRow, column_named
from prequent_client.transport.wire import LABEL_POSITION, ROW_NUMBER, get_doubles
from prequent_client.v1.retained_pb2 import ColumnCells, ReadRowsRequest, ReadRowsResponse


class RowsOptions(TypedDict, total=False):
    """`rows` describes these keywords."""

    first_row: Bound
    end_row: Bound | None
    most_rows: int | None


@dataclass(frozen=True, eq=False, repr=False)
class RetainedRows(ByRow):
    """Rows for `observe` or a data frame. `rows[position]` is a dict, and `rows[name]` an array."""

    row_numbers: NDArray[np.int64]
    columns: dict[str, NDArray[Any]]
    """Numbers with NaN for a blank, or text with None."""
    states: dict[str, list[str]]
    """The model's states or bins, for the columns that are nodes."""
    codes: dict[str, NDArray[np.int16]]
    """Each row's position among those, or -1 for a blank."""
    weights: Floats
    set_cells: dict[str, NDArray[np.bool_]]
    """For some columns, the rows in which an intervention set the value."""
    rows_in_range: int
    retained: range

    @classmethod
    def of(cls, pages: Sequence[ReadRowsResponse]) -> "RetainedRows":
        header = pages[0].header
        columns, codes = {}, {}
        for place, column in enumerate(header.columns):
            parts = [page.cells[place] for page in pages]
            columns[column.name] = np.concatenate([_values(column.kind, part) for part in parts])
            if column.states:
                codes[column.name] = codes_of(parts, "codes")
        weights, start = np.ones(header.rows), 0
        set_cells: dict[str, NDArray[np.bool_]] = {}
        for page in pages:
            weights[start : start + len(page.weights)] = get_doubles(page, "weights")
            for marked in page.set_cells:
                mask = set_cells.setdefault(marked.column, np.zeros(header.rows, np.bool_))
                mask[start:][marked.rows[:]] = True
            start += len(page.row_numbers) // ROW_NUMBER.itemsize
        return cls(
            np.frombuffer(b"".join(page.row_numbers for page in pages), ROW_NUMBER),
            columns,
            {column.name: column.states[:] for column in header.columns if column.states},
            codes,
            weights,
            set_cells,
            header.rows_in_range,
            range(header.retained_from, header.retained_to),
        )

    def to_arrow(self) -> Any:
        import pyarrow as pa

        return pa.table(
            {
                name: pa.array(
                    column_values,
                    pa.string() if column_values.dtype == object else None,
                    from_pandas=True,
                )
                for name, column_values in self.columns.items()
            }
        )

    def to_pandas(self) -> Any:
        """A frame whose index is the rows' numbers."""
        return self.to_arrow().to_pandas().reindex(range(len(self))).set_axis(self.row_numbers)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def _column(self, name: str) -> NDArray[Any]:
        return column_named(self.columns, name)

    def _records(self, rows: slice) -> Iterator[dict[str, Any]]:
        parts = (column_values[rows] for column_values in self.columns.values())
        cells = (
            np.where(column_values == column_values, column_values, np.array(None)).tolist()
            for column_values in parts
        )
        return (dict(zip(self.columns, row, strict=True)) for row in zip(*cells, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self):,} of {self.rows_in_range:,} rows by {len(self.columns):,} columns>"


def _values(kind: str, cells: ColumnCells) -> NDArray[Any]:
    if kind == "number":
        return np.frombuffer(cells.numbers, "<f8")
    labels = np.array([text or None for text in cells.labels], object)
    return labels[np.frombuffer(cells.positions, LABEL_POSITION)]


def rows(
    model: str, /, columns: Nodes = None, **options: Unpack[RowsOptions]
) -> Operation[RetainedRows]:
    """The retained rows from `first_row` up to `end_row`, or `most_rows` spread over them.

    The range leaves out `end_row`, and either end may be an event time. The result has
    `to_pandas()` and `to_arrow()`. Its `rows_in_range` is how many rows a sample came from, and
    `retained` the range that is retained.
    """
    with building("rows", options, RowsOptions):
        request = ReadRowsRequest(
            model=resource(model), columns=node_names(columns), most_rows=options.get("most_rows")
        )
    set_bounds(request, first_row=options.get("first_row"), end_row=options.get("end_row"))
    return RetainedRows.of((yield "ReadRows", request))
