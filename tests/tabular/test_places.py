"""Rows are learned in time order, and an alert leads to its place in the file."""

import datetime
import json
import random
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prequent.cli.reading import open_source
from prequent.tabular import Layout, source
from prequent.tabular.ordering import Direction, direction_of, last_row_first
from prequent.tabular.places import Places
from tests.encoding.test_event_time import FORMS, lights
from tests.tabular.test_files import as_parquet

START = datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
MODEL = ("--edge", "rain->wet", "--warmup", 500)
SPELLINGS = {
    "iso": lambda time: f"{time:%Y-%m-%d %H:%M}",
    "day first": lambda time: f"{time:%d/%m/%Y %H:%M}",
    "serial": lambda time: f"{time.timestamp() / 86_400 + 25_569:.5f}",
}


def weather():
    """Hourly. From row 1,500 on, it is often wet without rain."""
    draw = random.Random(1).random
    for row in range(2200):
        rain = draw() < 0.4
        wet = draw() < (0.9 if rain else 0.05 if row < 1500 else 0.9)
        yield {"date": START + datetime.timedelta(hours=row), "rain": rain, "wet": wet}


def lines_of(rows, spelling="iso"):
    spell = SPELLINGS[spelling]
    return ["date,rain,wet\n", *(f"{spell(r['date'])},{r['rain']},{r['wet']}\n" for r in rows)]


@pytest.fixture
def in_order(cli, write):
    found = cli("watch", write("".join(lines_of(weather()))), *MODEL, "--json").json
    [alert] = found["alerts"]
    assert alert["changed_at"] == pytest.approx(1500, abs=20)
    return found


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_newest_row_may_come_first(cli, write, monkeypatch, in_order, spelling):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 20_000)
    lines = lines_of([*weather()][::-1], spelling)
    lines.insert(300, "short\n")
    result = cli("watch", write("".join(lines)), *MODEL, "--json")
    [alert], [expected] = result.json["alerts"], in_order["alerts"]
    assert result.json["mean_log_score"] == in_order["mean_log_score"]
    assert alert == expected
    [place] = result.json["alerts_in_file"]
    for line, row in ((place["line"], alert["row"]), (place["changed_line"], alert["changed_at"])):
        assert lines[line - 1].startswith(
            SPELLINGS[spelling](START + datetime.timedelta(hours=row))
        )
    assert [bad["line"] for bad in result.json["bad_rows"]] == [301]
    assert "The newest row comes first" in result.err


@pytest.mark.parametrize("hours", [24, 100])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("form", "time"), [*((form, None) for form in FORMS), ("date and time", "Time")]
)
def test_in_every_form_of_the_event_time(cli, create, tmp_path, form, time, suffix, hours):
    rows, learned = pd.DataFrame(FORMS[form] | {"light": lights(4000, 12)})[:hours], []
    for step in (1, -1):
        getattr(rows[::step], f"to_{suffix}")(path := tmp_path / f"rows.{suffix}", index=False)
        result = cli("observe", (model := create(time=time, warmup=hours)).name, path)
        assert ("The newest row comes first" in result.err) == (step == -1)
        learned.append(cli("rows", model.name).out)
    assert learned[0] == learned[1] != ""


@pytest.mark.parametrize("name", ["order_id", "total_bytes", "population"])
def test_long_numbers_that_are_no_times_do_not_turn_a_file(cli, create, write, name):
    step = 10**7 if name == "population" else 1
    rows = (f"{17 * 10**8 - row * step},2024-01-01,{'ab'[row % 2]}\n" for row in range(150))
    assert cli("observe", create().name, write(f"{name},date,kind\n" + "".join(rows))).err == ""


@pytest.mark.parametrize("save", [as_parquet, lambda rows: json.dumps(rows, default=str)])
def test_also_where_there_are_no_lines(cli, write, in_order, save):
    changed_at = in_order["alerts"][0]["changed_at"]
    out = cli("watch", write(save([*weather()][::-1])), *MODEL).out
    assert f"Began near row {changed_at:,} (row {2200 - changed_at:,} of the file" in out


def test_scores_are_given_in_the_files_order(cli, create, write):
    rows = [*weather()][:600]
    model = create(edges=[("wet[t-1]", "wet"), ("rain", "wet")], warmup=500)
    cli("observe", model.name, write("".join(lines_of(rows[:550]))))
    forwards, backwards = (
        cli("score", model.name, write("".join(lines_of(part))), "--json").json["log_score"]
        for part in (rows[550:], rows[:549:-1])
    )
    assert backwards == forwards[::-1] != forwards


@pytest.mark.parametrize("parent", ["rain", "wet[t-1]"])
def test_answers_are_in_time_order_only_if_they_depend_on_it(cli, create, write, parent):
    rows = [*weather()][:600]
    model = create(edges=[(parent, "wet")], warmup=500)
    cli("observe", model.name, write("".join(lines_of(rows[:550]))))
    forwards, backwards = (
        cli("predict", model.name, "wet", write("".join(lines_of(part)))).out.splitlines()[1:]
        for part in (rows[550:], rows[:549:-1])
    )
    answers = dict(line.split(",", 1) for line in backwards)
    assert [answers[str(line)] for line in range(51, 1, -1)] == [
        line.split(",", 1)[1] for line in forwards
    ]
    assert next(iter(answers)) == ("2" if parent == "rain" else "51")


def test_an_alert_has_its_line_after_bad_rows_and_earlier_files(cli, create, write):
    lines, flags = lines_of(weather()), ["False", "True"]
    model = create(variables={"rain": flags, "wet": flags}, edges=[("rain", "wet")], time="date")
    cli("observe", model.name, write("".join(lines[:101])))
    del lines[1:101]
    for at in range(1000, 0, -2):
        lines.insert(at, "2024-01-01,hail,True\n" if at % 8 else "short\n")
    found = cli("observe", model.name, write("".join(lines)), "--json").json
    (of_bad_rows, alert), (_, place) = found["alerts"], found["alerts_in_file"]
    assert (found["set_aside"], of_bad_rows["kind"]) == (500, "schema")
    assert place["changed_line"] == alert["changed_at"] - 100 + 500 + 2
    assert place["line"] == alert["row"] - 100 + 500 + 2


@pytest.mark.parametrize(
    ("times", "direction"),
    [
        ([*range(50)] * 20, Direction.FORWARDS),
        ([*range(50, 0, -1)] * 20, Direction.BACKWARDS),
        ([-row + row % 2 * 3 for row in range(200)], Direction.BACKWARDS),
        (random.Random(1).sample(range(200), 200), Direction.SCATTERED),
        ([5, 5, 5], Direction.STILL),
    ],
)
def test_rows_may_be_grouped_by_a_key_or_a_little_out_of_order(times, direction):
    assert direction_of(pa.array(times)) is direction


def test_a_second_column_of_dates_does_not_turn_a_sorted_file(cli, write):
    rows = (f"2024-01-{day:02},{2000 - day}-01-01,{'ab'[day % 2]}\n" for day in range(1, 29))
    result = cli("watch", write("sold,built,kind\n" + "".join(rows)), "--json")
    assert (result.json["rows"], result.err) == (28, "")


def test_reading_from_the_end_holds_one_block(write, monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 1 << 16)
    path = write("a,b\n" + "".join(f"{row:07},{row:020}\n" for row in range(200_000)))
    held, last_line = [], 200_001
    with open_source(str(path), Layout()) as opened:
        before = pa.total_allocated_bytes()
        tracemalloc.start()
        try:
            for batch in last_row_first(opened.batches(), opened):
                assert (batch.lines[0], int(batch.columns["a"][0].as_py()) + 2) == (last_line,) * 2
                last_line -= len(batch.lines)
                held.append(
                    tracemalloc.get_traced_memory()[0] + pa.total_allocated_bytes() - before
                )
        finally:
            tracemalloc.stop()
    # The median, since what other threads allocate is traced too.
    assert last_line == 1 and np.median(held) < path.stat().st_size / 8


@given(st.lists(st.tuples(st.integers(0, 1), st.lists(st.integers(-1, 2), max_size=6)), max_size=5))
def test_places_equal_a_plain_list(parts):
    places, expected, line = Places(), [], 100
    for foreign_rows, steps in parts:
        expected += [None] * foreign_rows
        places.add(len(expected), lines := line + np.cumsum(steps, dtype=np.int64))
        expected += lines.tolist()
        line += sum(steps)
    assert [places.line_of(row) for row in range(len(expected) + 1)] == [*expected, None]
