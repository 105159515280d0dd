"""Numbers, dates, blanks and margins as people write them, and the values that they stand for."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prequent.encoding.columns import to_numbers
from prequent.encoding.times import read_times
from prequent.errors import InvalidInput
from prequent.tabular import source
from prequent.tabular.records import read_json_lines
from tests.cli.support import column, read_text

NUMBERS = {
    "brackets": (["(5)", "3", "(1,200.50)"], ["-5", "3", "-1200.50"]),
    "trailing minus": (["5-", "3", "1.200,5-"], ["-5", "3", "-1200.5"]),
    "dashes": (["\u22125", "\u20133.5", "2"], ["-5", "-3.5", "2"]),
    "full width": (["\uff0d\uff11\uff13\uff0e\uff10\uff16", "\uff17"], ["-13.06", "7"]),
    "currency": (["$1,200.50", "-$3", "$-4", "($5)", "6"], ["1200.50", "-3", "-4", "-5", "6"]),
    "currency after": (["1\u00a0200,5\u00a0€", "3- €"], ["1200.5", "-3"]),
    "percent": (["12.5%", "-3 %"], ["12.5", "-3"]),
    "unit": (["5 kg", "6.5kg"], ["5", "6.5"]),
    "lakhs": (["1,23,456.5", "2"], ["123456.5", "2"]),
    "exponent": (["1,5E+03", "2"], ["1.5E+03", "2"]),
    "gaps": (["1.5", "-", "None", ".", "#DIV/0!", "<NA>"], ["1.5", *[None] * 5]),
}
TEXTS = [
    ["5 kg", "300 g"],
    ["18-", "19-64", "65+"],
    ["(1)", "yes", "no"],
    ["None", "1", "2", "-"],
    ["10²", "3"],
    ["4G", "5G"],
    ["1.2.10", "1.3.11"],
    ["192.168.100.200", "192.168.100.201"],
    ["10", "10g", "12"],
    ["40-47-84", "60-16-13"],
    ["10\u201320", "20\u201330"],
]


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers(kind):
    written, meant = NUMBERS[kind]
    assert column(written).values == meant


@pytest.mark.parametrize("written", TEXTS)
def test_text_that_is_like_a_number_or_a_date_stays_as_it_is(written):
    found = column(written)
    assert (found.values, found.notes) == (written, [])


def test_states_stay_and_so_do_their_like():
    for states in (["(1)", "(2)"], ["01/02/2024", "02/02/2024"], ["1,234", "1.234"]):
        assert column(states, states={"x": states}).values == states
    assert column(["5%", "20%"], states={"x": ["5%"]}).values == ["5%", "20%"]


@pytest.mark.parametrize(
    "written",
    [["(1)", "(2)"], ["5-", "5", "5+", "4"], [f"({code})" for code in range(201, 240)]],
)
def test_brackets_and_a_trailing_minus_are_no_signs_in_codes(written):
    found = column(written)
    assert found.values == written
    [note] = found.notes
    assert f"'{written[0]}' in column 'x' is kept as a code" in note


def test_they_are_signs_among_many_numbers_or_beside_negative_states():
    found = column(["(7)", *range(20)])
    assert found.values[0] == "-7" and "is read as a negative number" in found.notes[0]
    assert column(["(1)", "0", "1", "1-"]).values == ["-1", "0", "1", "-1"]
    assert column(["(1)", "0"], states={"x": ["-1", "0", "1"]}).values == ["-1", "0"]


def test_an_address_is_no_number_where_points_mark_thousands():
    addresses = [f"192.168.100.{n}" for n in range(100, 130)]
    assert column(addresses, decimal="comma").values == addresses


@pytest.mark.parametrize("value", ["10 g", "1,5", "$5", "10.11.12", "1/2/24"])
@pytest.mark.parametrize("states", [["A1", "B2", "other"], []])
def test_a_new_value_of_a_column_of_names_is_not_rewritten(value, states):
    found = column([value], states={"x": states})
    assert (found.values, found.notes) == ([value], [])


def test_a_date_that_may_be_a_version_gets_a_note():
    [note] = column(["10.11.12"]).notes
    assert "is read as a date" in note


def test_what_is_done_to_a_column_is_said_once(monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 64)
    found = column(["$1.5"] * 20 + ["about 3", "€2.5", "-"] * 20)
    assert found.values[19:22] == ["1.5", "about 3", "€2.5"]
    assert found.notes == [
        "Column 'x' is read without its '$'.",
        "On line 22, 'about 3' in column 'x' is text among numbers.",
        "On line 24, '-' in column 'x' is read as a blank.",
    ]


def test_a_point_that_may_mark_thousands():
    text = "a;b\nx;12\ny;1.234\n"
    with pytest.raises(InvalidInput, match=r"line 3, the point of '1.234' in .*'b'.*--decimal"):
        read_text(text)
    assert read_text(text, decimal="comma").rows[1]["b"] == "1234"
    assert read_text(text, decimal="point").rows[1]["b"] == "1.234"
    assert read_text(text.replace("x", "0,5").replace("y", "2")).rows[1]["b"] == "1234"
    found = read_text(text.replace(";", ","))
    assert found.rows[1]["b"] == "1.234"
    assert "read as decimals; if not, pass --decimal comma" in found.notes[0]


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%d-%m-%Y", "%m/%d/%y", "%Y/%m/%d"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p"),
        *("%Y-%m-%d %H:%M:%S UTC", "%d.%m.%Y, %H:%M:%S.%f %z"),
    ],
)
@pytest.mark.parametrize("is_padded", [True, False])
def test_dates(form, is_padded):
    start = datetime.datetime(2024, 1, 1, 0, 5, 7, tzinfo=datetime.UTC)
    written = [(start + datetime.timedelta(hours=211 * n)).strftime(form) for n in range(48)]
    meant = [datetime.datetime.strptime(text, form) for text in written]
    if not is_padded and "." not in form:
        written = [text.removeprefix("0").replace("/0", "/").replace(" 0", " ") for text in written]
    found = column(written)
    assert len(found.notes) == (form == "%d.%m.%y")  # which may be a version
    assert read_times("x", pa.array(found.values))[0].tolist() == [
        time.replace(tzinfo=datetime.UTC).timestamp() for time in meant
    ]


def test_a_date_that_reads_either_way():
    written = ["01/01/2024", "01/02/2024"]
    cure = "line 3, the date '01/02/2024' in column 'x'.*--dates day-first or --dates month-first$"
    with pytest.raises(InvalidInput, match=cure):
        column(written)
    assert column(written, dates="day-first").values[1] == "2024-02-01"
    assert column(written, dates="month-first").values[1] == "2024-01-02"
    assert read_text("a,b\n01/02/2024,02/13/2024\n").rows[0]["a"] == "2024-01-02"
    with pytest.raises(InvalidInput, match="day-first or --dates year-first"):
        column(["24-01-31"])
    assert column(["24-01-31"], dates="year-first").values == ["2024-01-31"]
    with pytest.raises(InvalidInput, match="--dates takes day-first"):
        column(written, dates="iso")


def test_a_column_keeps_its_order_of_day_and_month(monkeypatch):
    monkeypatch.setattr(source, "_BLOCK_BYTES", 64)
    found = column(["31/01/2024"] * 9 + ["01/02/2024"] * 9 + ["02/13/2024", "31/02/2024"])
    assert found.values[-3:] == ["2024-02-01", "02/13/2024", "31/02/2024"]
    [note] = found.notes
    assert "line 20, '02/13/2024' in column 'x' does not fit the column's order" in note


def test_serial_dates_are_dates_in_a_column_that_is_named_so():
    names = "order date,pay,sales_per_day,year_to_date"
    found = read_text(f"{names}\n45292,45292,45292,45292\n45293.04167,45293,45293,45293\n")
    assert list(found.rows[0].values()) == ["2024-01-01", "45292", "45292", "45292"]
    assert found.rows[1]["order date"] == "2024-01-02 01:00:00"
    [note] = found.notes
    assert "'45292' in column 'order date' is read as a spreadsheet's date" in note
    seconds = read_text("time\n" + "".join(f"{n}\n" for n in range(0, 50_000, 1000)))
    assert seconds.rows[-1] == {"time": "49000"}


ISO = st.builds(
    lambda time, digits, zone: time.isoformat()[:digits] + zone,
    st.datetimes(),
    st.sampled_from([10, 16, 19, 23, 26]),
    st.sampled_from(["", "", "Z", "+05:30", "-08:00"]),
)
ODD = st.sampled_from([None, "", "1e3", "20240131", "1e99", "2023-02-29", "2024-01-01 23:59:60"])


@settings(max_examples=200)
@given(st.lists(ISO | ODD, min_size=1, max_size=3))
def test_times_are_the_same_from_arrow_as_one_by_one(texts):
    for form in arrow_forms(texts):
        np.testing.assert_array_equal(read_times("x", form), read_times("x", texts))


@given(st.lists(ODD | st.floats().map(str) | st.sampled_from([" 1", "1_0", "+.5"]), min_size=1))
def test_numbers_are_the_same_from_arrow_as_one_by_one(texts):
    for form in arrow_forms(texts):
        np.testing.assert_array_equal(to_numbers("x", form), to_numbers("x", texts))


def arrow_forms(texts):
    plain, longer = pa.array(texts, pa.string()), pa.array([*texts, "x", "y"])
    coded = [plain.dictionary_encode(nulls) for nulls in ("mask", "encode")]
    return [plain, plain.cast("large_string"), *coded, longer.dictionary_encode()[:-2]]


TABLE = "town,heat,price\nOslo,1.5,3\nRome,-2.5,4\nOslo,0.5,5\n"


@pytest.mark.parametrize("units", [",°C,$", "name,[°C],(EUR)", ",-,kg", "-,deg C,"])
def test_a_row_of_units_is_skipped(units):
    found = read_text(TABLE.replace("price\n", f"price\n{units}\n"))
    assert (found.rows, found.lines) == (read_text(TABLE).rows, [3, 4, 5])
    assert found.notes == ["Line 2 holds units, not a row, and was skipped."]


@pytest.mark.parametrize(
    "first", ["Oslo,hot,dear", "Bern,NA,-", "Bern,hot,3", "Bern,hot,", "Bern,None,"]
)
def test_a_first_row_with_blanks_or_a_bad_cell_is_no_row_of_units(first):
    assert read_text(TABLE.replace("price\n", f"price\n{first}\n")).lines == [2, 3, 4, 5]


@pytest.mark.parametrize("block_bytes", [50, 61, 67, 1 << 20])
@pytest.mark.parametrize(
    "totals",
    [
        "Total,-0.5,12",
        '"Grand total:",,"$1,200"\n\n,,\n',
        "SUMME,,12\nMean,0,4\n",
        ",Sum,12\n",
    ],
)
def test_totals_at_the_end_are_skipped(monkeypatch, totals, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    found = read_text(TABLE + totals)
    assert (found.rows, found.malformed) == (read_text(TABLE).rows, [])
    assert found.notes[0] == "Line 5 holds totals, and was skipped."
    assert read_text(TABLE.replace("Rome", "Mean Town") + totals).lines == [2, 3, 4]


@pytest.mark.parametrize("block_bytes", [50, 61, 1 << 20])
@pytest.mark.parametrize("end", ["Total,1,2\nOslo,1,2\nTotal,3,4\n", "Total,1,2\nbad\nRome,1,2\n"])
def test_total_may_be_a_category(monkeypatch, end, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    found = read_text(TABLE + end)
    assert sorted([*found.lines, *(bad.line for bad in found.malformed)]) == [2, 3, 4, 5, 6, 7]
    assert found.notes == []


LONG_TABLE = TABLE + TABLE.partition("\n")[2] * 3


@pytest.mark.parametrize("block_bytes", [50, 61, 67, 1 << 20])
@pytest.mark.parametrize(
    "text",
    [
        LONG_TABLE + ",-2,48\n",
        LONG_TABLE + ",,$48.00\n,,\n",
        "a;b\n" + "x;1.200,1\ny;300\nx;1.000\n" * 4 + ";10.000,4\n",
        "a,b\n" + "1,0.1\n2,0.2\n4,0.3\n" * 4 + "28,2.4\n",
    ],
    ids=["plain", "currency", "decimal commas", "only numbers"],
)
def test_totals_without_a_label_are_skipped(monkeypatch, text, block_bytes):
    monkeypatch.setattr(source, "_BLOCK_BYTES", block_bytes)
    found = read_text(text)
    assert found.lines == [*range(2, 14)]
    assert "Line 14 holds totals, and was skipped." in found.notes


@pytest.mark.parametrize(
    "text",
    [
        *(LONG_TABLE + end for end in (",-2,49\n", ",1,48\n", "Bern,-2,48\n", ",,48\nOslo,1,1\n")),
        LONG_TABLE + ",-2,48.01\n",
        "a,b\na,1\nb,1\na,1\n,3\n",
        *("a,b\n" + "".join(f"{2**n},{3 * 2**n}\n" for n in range(rows)) for rows in (14, 50)),
        "a,b\n1,1\n" + "".join(f"{2**n},{2**n}\n" for n in range(14)),
        "a\n" + "1\n" * 12 + "12\n",
        "a,b\nx,1\ny,2\n,3\n",
        "a,b\nx,1\ny,-1\nx,1\n,1\n",
        "a\n1\n2\n3\n6\n",
        "a,b\nx,1\ny,99999\nx,2\n,99999\n",
    ],
)
def test_a_row_that_is_only_like_a_sum_is_a_row(text):
    assert read_text(text).lines == [*range(2, text.count("\n") + 1)]


def test_a_last_row_rated_average_is_a_row():
    assert read_text("rating,price\ngood,1\naverage,2\n").lines == [2, 3]


def test_a_label_that_comes_twice_is_a_category():
    assert read_text(TABLE + "Total,1,2\nTotal,3,4\n").lines == [2, 3, 4, 5, 6]


def test_a_state_called_total_is_a_row(cli, create, write):
    model = create(variables={"brand": ["Esso", "Total"], "pumps": [2, 4]}, edges=[])
    path = write("brand,pumps\nEsso,2\nTotal,4\n")
    assert cli("observe", model.name, path, "--json").json["accepted"] == 2


def test_a_columns_given_kind_settles_what_a_sign_is(cli, create, write):
    path = write("code,change\n" + "(1),(1)\n2.5,2\n" * 10)
    model = create(columns={"code": "category", "change": [0]}, warmup=20, edges=[])
    assert cli("observe", model.name, path, "--json").json["accepted"] == 20
    assert "(1)" in model.info().variables["code"]
    assert model.table("change").counts.tolist() == [[10, 10]]


def test_json_objects_with_keys_of_their_own_come_in_bounded_batches():
    lines = [f'{{"key{n % 3000}": {n}}}' for n in range(6000)]
    batches = list(read_json_lines([lines]))
    assert max(len(own.lines) * len(own.columns) for own in batches) < 1_100_000
    assert [line for own in batches for line in own.lines] == [*range(1, 6001)]
    assert batches[-1].columns["key2999"][-1].as_py() == "5999"


def test_a_json_object_that_gives_a_column_twice_is_set_aside():
    [bad] = read_text('{"a.b": 1, "a": {"b": 2}}\n{"a": {"b": 3}}\n').malformed
    assert (bad.line, bad.reason) == (1, "it gives the column 'a.b' twice")


def test_a_json_list_keeps_its_numbers_apart_from_its_text():
    [row] = read_text('{"a": {"b": [1, "1", true]}, "c": 1.10}\n').rows
    assert row == {"a.b": '[1, "1", true]', "c": "1.10"}


def test_quotes_in_a_databases_dump_are_text():
    written = ['"big" one', '5" disk', '"open', "plain", '"a" and "b"', '"x', '12"'] * 20
    found = column(written)
    assert (found.values, found.malformed) == (written, [])


def test_impute_passes_an_identifier_on_as_it_was_written(cli, create, write):
    phones = [f"0{n * 37 % 101} {n:03}" if n % 2 else f"612 345 {n:03}" for n in range(40)]
    model = create(warmup=40)
    model.observe({"phone": phones, "kind": ["a", "b"] * 20})
    found = cli("impute", model.name, write("phone,kind\n612 345 678,\nNA,a\n"), "--json").json
    assert [own["row"]["phone"] for own in found["imputed"]] == ["612 345 678", "NA"]


PLAIN_JSON = ["1.10", "-0", "1e400", "123456789012345678901", "true", "null", '""', '"2024-01-31"']
PLAIN_JSON += [r'"\u00e9\n\\"', r'"\u0000"', '"a: 1, }"', '"é"']
ODD_JSON = ['":5"', r'"\":5"', r'"\ud800"', "01", "NaN", "[1]", '1, "a": 2', '1, "c": 2', "1}{", ""]


@pytest.mark.parametrize("odd", [None, *ODD_JSON])
def test_many_json_lines_are_read_as_each_is_alone(monkeypatch, odd):
    lines = [f'{{"a": {own},"b":{own}}}\n' for own in PLAIN_JSON] * 10 + ["\n", '{"b": 1}\n']
    lines.append('{"a": 1}' if odd is None else f'{{"a": {odd}}}')
    alone = list(read_json_lines([line] for line in lines))
    if odd is None:
        monkeypatch.delattr("prequent.tabular.records._one_by_one")
    [batch] = read_json_lines([lines])
    assert batch.lines == [line for own in alone for line in own.lines]
    assert list(batch.malformed) == [bad for own in alone for bad in own.malformed]
    rows = [row for own in alone for row in pa.table(own.columns).to_pylist()]
    assert pa.table(batch.columns).to_pylist() == [dict.fromkeys(batch.columns) | r for r in rows]


NESTED_JSON = st.recursive(
    st.sampled_from([None, True, 1.5, -3, "", "x", "2024-01-31", [1]]),
    lambda inner: st.dictionaries(st.sampled_from(["a", "b", "a.b"]), inner, max_size=3),
    max_leaves=5,
)


def filled_cells(batches):
    rows = (row for batch in batches for row in pa.table(batch.columns).to_pylist())
    return [{name: cell for name, cell in row.items() if cell is not None} for row in rows]


@settings(max_examples=60)
@given(st.lists(NESTED_JSON, min_size=1, max_size=3), st.sampled_from(["", "}", ', "z": {"b": 1']))
def test_many_nested_lines_are_read_as_each_is_alone(values, flaw):
    first, *others = (f'{{"n": 1, "user": {json.dumps(value)}}}\n' for value in values)
    lines = [first] * 130
    lines[1:1] = [*others, f"{first[:-2]}{flaw}}}\n"]
    alone = {line: next(read_json_lines([[line]])) for line in set(lines)}
    together = list(read_json_lines([lines]))
    assert filled_cells(together) == filled_cells(alone[line] for line in lines)
    assert sum(len(own.malformed) for own in together) == sum(not alone[n].lines for n in lines)


def test_nested_lines_with_optional_keys_are_read_at_once(monkeypatch):
    monkeypatch.delattr("prequent.tabular.records._one_by_one")
    lines = ['{"user": {"id": 1}}\n', '{"user": {"id": 2, "os": {"v": 3.10}}, "ok": true}\n'] * 60
    assert filled_cells(read_json_lines([lines]))[:2] == [
        {"user.id": "1"},
        {"user.id": "2", "user.os.v": "3.10", "ok": "true"},
    ]


def test_versions_and_long_identifiers_stay_apart(cli, create, write):
    ids = [str(10**20 + n) for n in range(3)]
    rows = [f"{own},{number},{number},{number}\n" for own in ids for number in ("3.1", "3.10")]
    path = write("account,app_version,tag,price\n" + "".join(rows) + f"{ids[0]},3.9,beta,2\n")
    model = create(warmup=7, edges=[])
    cli("observe", model.name, path)
    model.observe([{"account": Decimal(f"{ids[2]}.00"), "tag": "3.100"}])
    info = model.info()
    assert info.variables["account"] == [*ids, "other"]
    assert info.variables["app_version"] == ["3.1", "3.10", "3.9", "other"]
    assert info.variables["tag"] == ["beta", "3.1", "other"]
    assert (info.kinds["price"], "3.1" in info.variables["price"]) == ("number", True)


@pytest.mark.parametrize("size", [1, 4, 20])
def test_a_number_is_one_state_in_any_form_unless_it_is_a_version(create, size):
    cells = ["0.50", 0.5, "2", "0.500", Decimal("0.50"), "1.10", 1.1, "1.100", 2.0, "1.1"] * 2
    kinds = {"dose": "category", "version": "category"}
    model = create(columns=kinds, warmup=4, edges=[], forgetting="never")
    for at in range(0, len(cells), size):
        model.observe(dict.fromkeys(kinds, cells[at : at + size]))
    states = model.info().variables
    assert states["dose"] == ["0.50", "2", "1.10", "other"]
    assert states["version"] == ["0.5", "0.50", "0.500", "2", "1.10", "1.1", "1.100", "other"]
    assert model.table("dose").counts.tolist() == [[8, 4, 8, 0]]


def test_a_float_finds_the_state_that_a_file_began(cli, create, write):
    model = create(columns={"dose": "category"}, warmup=8, edges=[("dose", "ill")])
    cli("observe", model.name, write("dose,ill\n" + "0.50,no\n1.25,yes\n" * 4))
    assert model.query("ill", {"dose": 0.5}) == model.query("ill", {"dose": "0.50"})
    model.observe(pa.table({"dose": [0.5], "ill": ["no"]}))
    assert model.info().variables["dose"] == ["0.50", "1.25", "other"]


def test_a_measurement_whose_name_is_like_a_version_stays_a_number(create):
    many = np.random.default_rng(0).random(200).round(3)
    few = many.round(1)
    rows = {"conversion": few, "risk_aversion": few, "heat_release": many, "osVersion": few}
    model = create(warmup=200, edges=[])
    model.observe(rows)
    assert model.info().kinds == dict.fromkeys(rows, "number") | {"osVersion": "category"}


def test_a_declared_number_takes_trailing_zeros(create):
    model = create(variables={"x": [3.1, "2.50"]}, edges=[], forgetting="never")
    model.observe({"x": ["3.10", 2.5, "2.500"]})
    assert model.table("x").counts.tolist() == [[1, 2]]
