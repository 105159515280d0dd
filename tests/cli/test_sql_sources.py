"""Tables and queries, on SQLite and on PostgreSQL."""

import sqlite3
from contextlib import closing

import psycopg
import pytest
import sqlalchemy as sa

from prequent.cli.reading import open_source, two_sides
from prequent.errors import InvalidInput
from prequent.store.locations import to_url
from prequent.tabular import Layout
from prequent_client.rows import streams
from tests.tabular.test_several import as_csv, orders, read

ODD_NAME = 'my "orders"; DROP TABLE t -- 5%.:x'


def execute(url, *statements):
    with sa.create_engine(to_url(url), poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        made = f"sqlite:///{tmp_path_factory.mktemp('sql')}/shop #1.db"
    else:
        made = request.getfixturevalue("postgres").new_database()
    odd = '"' + ODD_NAME.replace('"', '""') + '"'
    execute(
        made,
        "CREATE TABLE t (id INTEGER PRIMARY KEY, x TEXT)",
        "INSERT INTO t VALUES (2, '5%'), (1, 'a:b'), (3, NULL)",
        "CREATE VIEW v AS SELECT x FROM t WHERE id = 1",
        f"CREATE TABLE {odd} AS SELECT * FROM v",
    )
    return made


def test_tables_views_and_queries(url):
    assert read(url, tables=["t"]) == [{"id": "1", "x": "a:b"}, {"id": "2", "x": "5%"}, {"id": "3"}]
    schema = "main" if url.startswith("sqlite") else "public"
    assert read(url, tables=["v", ODD_NAME, f"{schema}.v"]) == [{"x": "a:b"}] * 3
    query = "-- all\nSELECT id FROM t WHERE x LIKE '%:b' OR x = ' :name';"
    assert read(url, queries=[query]) == [{"id": "1"}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "SELECT 1; DELETE FROM t",
        "SELECT 1; COMMIT; DROP TABLE t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM t RETURNING id",
        "SELECT * INTO u FROM t",
    ],
)
def test_a_query_changes_nothing(cli, url, query):
    assert "cannot read query" in cli("pool", url, "--query", query).error
    assert len(read(url, tables=["t"])) == 3


def test_errors_name_the_cause_on_one_line(cli, url):
    def error(*flags):
        return cli("watch", url, *flags).error

    assert "no such table; did you mean 't'?" in error("--table", "tt")
    assert "give --table or --query; its tables are" in error()
    assert "nope" in error("--query", "SELECT nope FROM t").partition(" in ")[2]
    assert "2 columns named 'x'" in error("--query", "SELECT x, x FROM t")
    assert "has no rows" in error("--query", "SELECT * FROM t WHERE id < 0")
    assert "cannot be mixed" in error("--query", "SELECT 1", "--table", "t")


def test_a_missing_sqlite_file_is_not_made(cli, tmp_path):
    for named in (f"sqlite:///{tmp_path}/absent.db", tmp_path / "absent.db"):
        assert "no such file" in cli("watch", named, "--table", "t").error.lower()
    assert not list(tmp_path.iterdir())


def test_no_password_is_shown(cli, free_address):
    for named, cause in {
        f"postgresql://ann:s3cret@{free_address}/shop": "connection",
        f"postgresql://ann@{free_address}/shop?password=s3cret": "connection",
        f"postgresql://ann:p@s3cret@{free_address}/shop": "malformed",
        f"postgresql://ann:p@ss/s3cret@{free_address}/shop": "malformed",
        f"postgresql:/ann:s3cret@{free_address}/shop": "No such file",
        f"nosuch://ann:s3cret@{free_address}/shop": "no driver for 'nosuch'",
        f"mysql+cymysql://ann:s3cret@{free_address}/shop": "'cymysql' is not installed",
    }.items():
        error = cli("watch", named, "--table", "t").error
        assert cause in error and "s3cret" not in error


def test_postgresql_types_read_as_its_own_csv(postgres, write):
    query = """
        SELECT (n * 1.111)::numeric(9, 3) AS price, md5(n::text)::uuid AS id,
            jsonb_build_object('n', n, 'é', ARRAY[1.50]) AS doc, int4send(n) AS raw,
            timestamptz '2024-03-31 00:00+00' + n * interval '10.5 min' AS at,
            CASE WHEN n = 9 THEN 'infinity' ELSE date '2024-01-01' + n END AS due,
            NULLIF(n % 3, 0) AS some, 9007199254740993 + 2 * n AS long, '10.0.0.1'::inet AS host
        FROM generate_series(1, 9) n"""
    url = postgres.new_database() + "?options=-c%20TimeZone%3DEurope/Berlin"
    export = f"COPY ({query}) TO STDOUT CSV HEADER"
    with psycopg.connect(url) as connection, connection.cursor().copy(export) as copy:
        exported = write(b"".join(copy))
    assert read(url, queries=[query]) == read(exported)


def test_postgresql_is_read_through_a_cursor_that_cannot_write(postgres):
    execute(url := postgres.new_database(), "CREATE SEQUENCE s")
    assert read(url, queries=["SELECT count(*) AS n FROM pg_cursors"]) == [{"n": "1"}]
    with pytest.raises(InvalidInput, match="read-only"):
        read(url, queries=["SELECT nextval('s')"])


def test_sqlite_with_mixed_types_is_watched_as_its_csv(cli, write, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "_FETCHED_CELLS", 300)
    rows = orders(600)
    for at, row in enumerate(rows):
        row["amount"] = [float(row["amount"]), at, None, str(at), "-"][at % (2 + at // 150)]
        row["country"] = None if at < 100 else row["country"]
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection, connection:
        connection.execute("CREATE TABLE t (at DATETIME, country INTEGER, amount)")
        connection.executemany("INSERT INTO t VALUES (:at, :country, :amount)", rows[::-1])
    found = cli("watch", tmp_path / "shop.db", "--table", "t", "--json").json
    expected = cli("watch", write(as_csv(rows)), "--json").json
    assert found | {"alerts_in_file": None} == expected | {"alerts_in_file": None}


def test_two_sides_of_one_database_or_of_two(url, write):
    def names(before, after, *tables):
        found = []
        for side in two_sides(before, after, Layout(tables=tables)):
            with open_source(*side) as source:
                found.append(source.title.partition(" in ")[0])
        return found

    assert names(url, None, "t", "v") == names(url, url, "t", "v") == ["table 't'", "table 'v'"]
    assert names(url, url, "t") == ["table 't'"] * 2
    assert names(str(write("x\n1\n")), url, "v") == ["rows.csv", "table 'v'"]
    with pytest.raises(InvalidInput, match="BEFORE and AFTER"):
        names(url, None, "t")
