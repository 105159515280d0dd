"""Stream a table or a query from a database."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from prequent.cli.sources.connecting import GUARDED, name_of, read_only, url_of
from prequent.errors import InvalidInput, listed, quoted, suggestion
from prequent.tabular import Batch, Layout, Source
from prequent.tabular.batch import Note
from prequent.tabular.origins import Origins
from prequent_client.errors import InvalidArgumentError
from prequent_client.rows.streams import fetched

_QUERY = re.compile(r"(?is)(?>(?:[\s(]++|--[^\n]*+|/\*.*?\*/)*)(select|with|values|table|from)\b")


class SqlSource(Source):
    """The layout has one table, or one query. With neither, reading it names the tables."""

    def __init__(self, location: str, layout: Layout, note: Note) -> None:
        self._url = url_of(location)
        self._table = layout.tables[0] if layout.tables else None
        self._query = layout.queries[0] if layout.queries else None
        what = ""
        if self._table is not None:
            what = f"table {quoted(self._table)} in "
        elif self._query is not None:
            what = f"query {quoted(' '.join(self._query.split()), 100)} in "
        database = name_of(self._url)
        super().__init__(what + database, layout, note)
        self.title = what + Path(database).name
        self.origins = Origins("row", "the table" if self._query is None else "the query")
        self.delimiter = ","  # numbers that are kept as text are read as in a CSV file

    def batches(self) -> Iterator[Batch]:
        try:
            with read_only(self._url) as connection, self._result(connection) as result:
                done = 0
                for part in fetched(result):
                    self._check_renames(names := part.column_names)
                    columns = (column.combine_chunks() for column in part.columns)
                    rows = range(done + 1, (done := done + len(part)) + 1)
                    yield self._renamed(Batch(dict(zip(names, columns, strict=True)), rows))
        except (InvalidInput, InvalidArgumentError, sa.exc.SQLAlchemyError) as error:
            raise InvalidInput(f"cannot read {self.name}: {_cause(error)}") from None

    def _result(self, connection: sa.Connection) -> sa.CursorResult[Any]:
        if self._query is None:
            statement = self._whole_table(sa.inspect(connection))
            return connection.execute(statement, execution_options={"stream_results": True})
        if not _QUERY.match(self._query):
            raise InvalidInput("--query takes a SELECT, since the database is only read")
        if self._url.get_backend_name() not in GUARDED and ";" in self._query.rstrip("; \n"):
            raise InvalidInput("--query takes one statement, with no semicolon within it")
        # As it was typed: neither % nor :name marks a parameter.
        options = {"stream_results": True, "no_parameters": True}
        return connection.exec_driver_sql(self._query, execution_options=options)

    def _whole_table(self, inspector: sa.Inspector) -> sa.Select[Any]:
        """Untyped, since a column of SQLite's may hold anything, whatever it declares."""
        schema, name = self._found(inspector)
        table = sa.table(sa.quoted_name(name, True), schema=schema and sa.quoted_name(schema, True))
        statement: sa.Select[Any] = sa.select(sa.literal_column("*")).select_from(table)
        # A serial key has the order in which the rows came, which an update does not keep.
        key = inspector.get_pk_constraint(name, schema)["constrained_columns"]
        for column in inspector.get_columns(name, schema) if len(key) == 1 else ():
            if [column["name"]] == key and isinstance(column["type"], sa.Integer):
                return statement.order_by(sa.column(sa.quoted_name(key[0], True)))
        return statement

    def _found(self, inspector: sa.Inspector) -> tuple[str | None, str]:
        """The table's schema and name. A dot may also be part of the name."""
        if self._table is None:
            known = _tables(inspector, None)
            held = f"its tables are {listed(known)}" if known else "it has no tables"
            raise InvalidInput(f"give --table or --query; {held}")
        if inspector.has_table(self._table):
            return None, self._table
        schema, _, name = self._table.partition(".")
        if name and schema in inspector.get_schema_names():
            if inspector.has_table(name, schema):
                return schema, name
            known = [f"{schema}.{each}" for each in _tables(inspector, schema)]
        else:
            known = _tables(inspector, None)
        raise InvalidInput(f"there is no such table{suggestion(self._table, known)}")


def _tables(inspector: sa.Inspector, schema: str | None) -> list[str]:
    names = inspector.get_table_names(schema) + inspector.get_view_names(schema)
    with suppress(NotImplementedError):
        names += inspector.get_materialized_view_names(schema)
    return sorted(names)


def _cause(error: Exception) -> str:
    """The driver's first line. The rest quotes the statement, and links to a manual."""
    cause = getattr(error, "orig", None) or error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__
