import asyncio
import gzip
import os
from contextlib import ExitStack

import pandas as pd
import pytest

from prequent.plugin import MAX_MESSAGE_BYTES, Gap, check_feed
from prequent_builtin.feeds.file import File
from tests.service.feeds.support import ROWS, append, is_fault_free, reached, status
from tests.service.support import LAWN, inside


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.csv"


class Follower:
    def __init__(self, path, **options):
        self._options, self.positions = {"path": str(path), **options}, {}

    def open(self):
        self._feed = File(**self._options)
        return self._feed.open("test", self.positions)

    def take(self):
        items = [item for _ in range(5) for item in self._feed.read()]
        self.positions |= {item.partition: item.position for item in items}
        return [own.reason if isinstance(own, Gap) else own.fault or own.data for own in items]


def test_it_conforms(path):
    path.touch()
    check_feed(File(str(path)), lambda data: append(path, data, b"\n"))


def test_a_row_waits_until_it_is_whole(path):
    path.write_bytes(b"title\na,")
    with (follower := Follower(path, header_line=2)).open():
        for written, rows in [
            (b"b\n1,", []),
            (b'2\n\n3,"x\n', [b"1,2\n"]),
            (b'""y"\n4,5" disk\n', [b'3,"x\n""y"\n', b'4,5" disk\n']),
            (b'5,"never\n' + b"6,7\n" * 60, [b'5,"never\n', *[b"6,7\n"] * 60]),
            (b"x" * (MAX_MESSAGE_BYTES + 9), []),
            (b"\n8,9\n", [b"x" * (MAX_MESSAGE_BYTES + 1), b"8,9\n"]),
        ]:
            append(path, written)
            assert follower.take() == rows
    assert follower.positions["file"].offset == 70


@pytest.mark.parametrize("is_followed", [True, False])
@pytest.mark.parametrize("change", ["rotate", "rotate twice", "rewrite", "copy"])
def test_a_file_that_changes_under_its_name(path, change, is_followed):
    def make_change():
        if change == "rewrite":
            path.write_bytes(b"a,b\n5,6\n7,8\n")
            return [True, b"5,6\n", b"7,8\n"]
        if change == "copy":
            append(copy := path.with_name("copy"), path.read_bytes(), b"3,4\n")
            copy.replace(path)
            return [b"3,4\n"]
        append(old := path.rename(path.with_name("rows.csv.2")), b"3,4")
        path.write_bytes(b"a,b\n1,2\n")
        if change == "rotate":
            return [b"3,4", b"1,2\n"]
        append(path.with_name("rows.csv.1"), b"a,b\n0,0\n")
        os.utime(old, (0, 0))
        return [b"3,4", True, b"1,2\n"]

    def taken():
        return [isinstance(own, str) or own for own in follower.take()]

    path.write_bytes(b"a,b\n1,2\n")
    with (follower := Follower(path)).open():
        assert taken() == [b"1,2\n"]
        if is_followed:
            wanted = make_change()
            assert taken() == wanted
    wanted = [] if is_followed else make_change()
    with follower.open():
        assert taken() == wanted


async def test_a_file_is_followed_through_its_making_a_restart_and_a_rotation(db, path, create):
    setting = f"file model=lawn path={path}"
    async with inside(db, feed=setting) as server:
        await server.client.create_model("lawn", **LAWN)
        assert "no file is at" in (await status(server, lambda feed: feed.state == "failing")).error
        ROWS[:2000].to_csv(path, index=False, lineterminator="\r\n", encoding="utf-8-sig")
        assert (await reached(server, 2000)).positions == {"file": 2001}
    ROWS[2000:3500].to_csv(path, index=False, header=False, mode="a")
    path.rename(path.with_name("old"))
    ROWS[3500:][["wet", "rain"]].to_csv(path, index=False, sep="\t")
    async with inside(db, feed=setting) as server:
        assert await is_fault_free(server, create)
        await server.client.delete_model("lawn")
        await server.client.create_model("lawn", **LAWN)
        assert (await reached(server, 2500)).rows == 2500


async def test_cells_are_cleaned_as_observe_cleans_them(db, path, cli, create):
    prices = [f'"${n * 37 % 101 * 29:,}.50"' if n % 9 else "N/A" for n in range(120)]
    lines = [f"{n % 28 + 1}/02/2024, {'ab?'[n % 3]} ,{own}\n" for n, own in enumerate(prices)]
    path.write_text("".join(["day,kind,price\n", *lines[:80], "1/02/2024,a,dear\n", *lines[80:]]))
    alone = create(warmup=60)
    observed = await asyncio.to_thread(cli, "observe", alone.name, path, "--json")
    assert observed.json["accepted"] == 121
    async with inside(db, feed=f"file model=lawn path={path} dates=day-first") as server:
        model = await server.client.create_model("lawn", warmup=60)
        assert not (await reached(server, 121)).set_aside
        info = await model.info()
        assert (info.variables, info.options) == (alone.info().variables, alone.info().options)
        assert await model.monitors() == alone.monitors()
    assert info.options["time"] == "day"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"a,b\r1,2\r", "CR alone"),
        (gzip.compress(b"a,b\n1,2\n"), "packed"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
        ("a,b\n1,2\n".encode("utf-16-le"), "UTF-16"),
        (b"in,,out,\na,b,c,d\n1,2,3,4\n", "set header_line=2"),
        (b"in,in,out\na,b,c\n1,2,3\n", "2 columns named 'in'"),
        (b"@relation r\n@attribute a real\n@data\n1,2\n3,4\n", "an ARFF file"),
        (b"network n {\n}\nvariable a {\n", "a network in the BIF format"),
        (b'[\n {"a": 1},\n {"a": 2}\n]\n', "a JSON array"),
        (b"1.3e+05,2e3\n1,2\n", "looks like a row"),
    ],
    ids=range(10),
)
def test_a_file_that_cannot_be_followed_is_named_and_not_used_up(path, content, words):
    path.write_bytes(content)
    with (follower := Follower(path)).open(), pytest.raises(ValueError, match=words):
        follower.take()


@pytest.mark.parametrize("way", ["cp1252", "row labels", "spaces"])
async def test_a_feed_and_observe_read_a_file_alike(db, path, cli, create, way):
    table = [["day", "Größe", "town"]]
    table += [[f"{n % 16 + 13}/02/2024", f"{n % 7}.5", ["Köln", "Évry"][n % 2]] for n in range(32)]
    table += [[f"{n % 28 + 1:02}/03/2024", f"{n % 5}.5", "Köln"] for n in range(28)]
    if way == "row labels":
        table[1:] = [[f"r{n}", *row] for n, row in enumerate(table[1:])]
    text = "".join((" " if way == "spaces" else ",").join(row) + "\n" for row in table)
    path.write_bytes(text.encode("cp1252" if way == "cp1252" else "utf-8"))
    alone = create(warmup=30, forgetting="7d")
    await asyncio.to_thread(cli, "observe", alone.name, path)
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        model = await server.client.create_model("lawn", warmup=30, forgetting="7d")
        await reached(server, 60)
        info = await model.info()
        assert await model.monitors() == alone.monitors()
    assert (info.options["time"], info.variables["town"][:2]) == ("day", ["Köln", "Évry"])
    assert info.variables == alone.info().variables and "Größe" in info.variables


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
@pytest.mark.parametrize("options", [{}, {"time": "at"}, {"forgetting": "7d"}])
async def test_later_rows_show_the_order_of_the_first_dates(db, path, cli, create, form, options):
    times = pd.date_range("2024-02-01", periods=60, freq="7h")
    rows = (f"{time.strftime(form)},{'abb'[n % 3]}\n" for n, time in enumerate(times))
    path.write_text("at,kind\n" + "".join(rows))
    alone = create(warmup=30, **options)
    await asyncio.to_thread(cli, "observe", alone.name, path)
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        model = await server.client.create_model("lawn", warmup=30, **options)
        await reached(server, 60)
        info = await model.info()
        assert (info.options["time"], info.warnings) == ("at", [])
        assert await model.monitors() == alone.monitors()
        assert (await model.rows()).to_pandas().equals(alone.rows().to_pandas())


async def test_an_unclear_time_stops_the_feed_until_a_row_shows_the_order(db, path):
    path.write_text("at,kind\n01/01/2024,a\n02/01/2024,b\n")
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        model = await server.client.create_model("lawn", warmup=3)
        feed = await status(server, lambda feed: feed.state == "failing")
        assert "'02/01/2024'" in feed.error and "dates=day-first or dates=month-first" in feed.error
        assert (feed.rows, feed.set_aside) == (1, 0)
        append(path, b"13/01/2024,a\n")
        await reached(server, 3)
        days = (await model.rows()).to_pandas()["at"]
    assert [str(day)[:10] for day in days] == ["2024-01-01", "2024-01-02", "2024-01-13"]


@pytest.mark.parametrize(
    "options", [{"ignore": ["at"]}, {"columns": {"at": "category"}}, {"time": "sent"}]
)
async def test_an_unclear_date_that_is_not_the_time_does_not_stop_it(db, path, options):
    path.write_text("at,sent,kind\n02/01/2024,2024-01-02,a\n03/01/2024,2024-01-03,b\n")
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        await server.client.create_model("lawn", **options)
        await reached(server, 2)


async def test_a_name_in_the_header_may_have_a_line_break(db, path):
    path.write_bytes(b'"rain\r\ntoday",wet\r\nno,no\r\nno\r\nyes,no\r\n')
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        variables = {"rain\ntoday": ["no", "yes"], "wet": ["no", "yes"]}
        model = await server.client.create_model("lawn", variables=variables, edges=[])
        [kept] = (await reached(server, 2)).latest_set_aside
        assert (kept.offset, (await model.table("rain\ntoday")).counts.sum()) == (
            4,
            pytest.approx(2, 0.01),
        )


async def test_an_import_goes_on_where_its_export_was(db, path, create, tmp_path, monkeypatch):
    monkeypatch.setattr("prequent_builtin.feeds.file.READ_MESSAGES", 50)
    ROWS.to_csv(path, index=False)
    async with inside(db, feed=f"file model=lawn path={path}") as server:
        model = await server.client.create_model("lawn", **LAWN)
        await reached(server, 100)
        await model.export(saved := tmp_path / "lawn.prequent")  # while the feed runs
        await server.client.delete_model("lawn")
        await server.client.import_model("lawn", saved)
        assert await is_fault_free(server, create)


ROWS_OF_A_REPORT = [b"Oslo,1.5,3\n", b"Rome,-2.5,4\n", b"Oslo,0.5,5\n"] * 4


@pytest.mark.parametrize("totals", [b"Total,-2,48\n", b",-2,48\n"])
@pytest.mark.parametrize("is_reopened", [False, True])
def test_a_reports_margins_are_no_rows_even_if_it_comes_line_by_line(path, totals, is_reopened):
    path.write_bytes(b"Sales\nWeather,,\ntown,heat,price\n")
    follower, taken = Follower(path), []
    with ExitStack() as stack:
        stack.enter_context(follower.open())
        for line in [b",[C],EUR\n", *ROWS_OF_A_REPORT, totals]:
            append(path, line)
            if is_reopened:
                stack.close()
                stack.enter_context(follower.open())
            taken += follower.take()
        assert taken == ROWS_OF_A_REPORT
        path.rename(path.with_name("old"))
        path.write_bytes(b"a,b\n1,2\n")
        assert follower.take() == ["it holds totals", b"1,2\n"]


def test_a_row_like_totals_waits_only_for_the_next(path):
    path.write_bytes(b"brand,pumps\nEsso,2\nTotal,4\n")
    with (follower := Follower(path)).open():
        assert follower.take() == [b"Esso,2\n"]
        append(path, b"Shell,1\nTotal,3\n")
        assert follower.take() == [b"Total,4\n", b"Shell,1\n", b"Total,3\n"]


async def test_the_header_is_found_with_the_feeds_delimiter(db, path):
    path.write_text("Lawn\nrain:wet\nno:no\nyes:1,5\nno:yes\nTotal:3\n")
    async with inside(db, feed=f"file model=lawn path={path} delimiter=:") as server:
        await server.client.create_model("lawn", **LAWN)
        feed = await reached(server, 2)
    assert (feed.positions, feed.set_aside) == ({"file": 5}, 1)


@pytest.mark.parametrize("is_followed", [True, False])
@pytest.mark.parametrize("keeps_backup", [True, False])
def test_an_editor_may_save_the_file_slowly(path, monkeypatch, keeps_backup, is_followed):
    monkeypatch.setattr("prequent_builtin.feeds.file.SAVING_SECONDS", 600)
    path.write_bytes(b"a,b\nx,2\ny,4\nTotal,6\n")
    follower = Follower(path)
    with ExitStack() as stack:
        stack.enter_context(follower.open())
        assert follower.take() == [b"x,2\n", b"y,4\n"]
        if keeps_backup:
            path.rename(path.with_name("rows.csv~"))
        if is_followed:
            path.write_bytes(b"a,b\nx,2\n")
            assert follower.take() == []
        path.write_bytes(b"a,b\nx,2\ny,4\nz,1\nTotal,7\n")
        if not is_followed:
            stack.close()
            stack.enter_context(follower.open())
        assert follower.take() == [b"z,1\n"]


def test_a_copy_with_an_edited_row_is_reported(path):
    path.write_bytes(b"a,b\n1,2\n3,4\n5,6\n7,8\n")
    with (follower := Follower(path)).open():
        follower.take()
        append(copy := path.with_name("copy"), path.read_bytes().replace(b"8", b"9"))
        copy.replace(path)
        assert "rewritten" in follower.take()[0]


@pytest.mark.parametrize("is_followed", [True, False])
@pytest.mark.parametrize("name", ["rows.csv.1", "rows-2024-01-31.csv"])
@pytest.mark.parametrize("count", [1, 9])
def test_a_rotated_files_successor_may_begin_with_the_same_rows(path, count, name, is_followed):
    rows = [b"ok,ok\n"] * count
    path.write_bytes(b"".join([b"a,b\n", *rows]))
    follower = Follower(path)
    with ExitStack() as stack:
        stack.enter_context(follower.open())
        assert follower.take() == rows
        append(path, path.rename(path.with_name(name)).read_bytes(), b"ok,down\n")
        if not is_followed:
            stack.close()
            stack.enter_context(follower.open())
        assert follower.take() == [*rows, b"ok,down\n"]
