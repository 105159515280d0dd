"""Output that answers the question that the user came with."""

import pytest

from tests.service.support import lawn_rows


def test_a_file_with_other_names_gets_one_line_with_the_cure(cli, write, lawn):
    error = cli("observe", lawn.name, write("R,W\nno,no\n")).error
    assert "('R', 'W') is in the model; rename them to the model's ('rain', 'wet')" in error


@pytest.mark.parametrize("columns", [{}, {"load": "number"}], ids=["settled", "warming up"])
def test_only_columns_are_offered_for_an_unknown_one(cli, write, create, columns):
    model = create(
        variables={"rain": ["no", "yes"]},
        columns=columns,
        time="when",
        edges=[("when[hour]", "rain"), ("rain[t-1]", "rain")],
    )
    assert model.info().warming_up == bool(columns)
    choices = ", ".join(map(repr, [*columns, "rain", "when"]))
    assert f"the model's ({choices})" in cli("observe", model.name, write("R,W\nno,no\n")).error
    done = cli("observe", model.name, write("rain,when,zzz,when[hour]\nno,2026-01-05T10:00,a,b\n"))
    assert f"the choices are {choices}" in " ".join((done.out + done.err).split())
    assert model.info().rows == 1


def test_a_json_array_under_a_comment_is_refused_for_that(cli, write, lawn):
    rows = write('// May\n[{"rain": "no", "wet": "no"},\n{"rain": "no", "wet": "yes"}]\n')
    assert "it is a JSON array with a comment" in cli("observe", lawn.name, rows).error


def test_a_table_under_given_parents(cli, lawn):
    lawn.observe(lawn_rows(100))
    whole = cli("table", lawn.name, "wet", "--json").json
    part = cli("table", lawn.name, "wet", "--given", "rain=yes", "--json").json
    by_row = {"configurations", "counts", "probabilities", "lower", "upper", "experience"}
    assert part == {key: own[1:] if key in by_row else own for key, own in whole.items()}
    assert "did you mean 'rain'?" in cli("table", lawn.name, "wet", "--given", "rian=no").error
    assert "did you mean 'yes'?" in cli("table", lawn.name, "wet", "--given", "rain=ye").error


def test_history_gives_each_spans_own_mean(cli, lawn):
    scores = lawn.observe(lawn_rows(3_000)).log_score
    *_, before, last = (line.split() for line in cli("history", lawn.name).out.splitlines())
    start, stop = (int(line[0].replace(",", "")) for line in (before, last))
    assert float(last[-1]) == pytest.approx(scores[start:stop].mean(), abs=5e-4)


def test_a_search_says_what_it_would_change(cli, lawn):
    lawn.observe(lawn_rows(500, phases=1))

    def ending(*flags):
        return cli("search", lawn.name, *flags).out.split("\n\n")[-1]

    assert ending("--require", "rain->wet") == "That is the model's own graph.\n"
    assert "  reverses rain -> wet\nThe model is unchanged" in ending("--require", "wet->rain")
    assert ending("--max-parents", 0, "--apply").endswith("it\n  removes rain -> wet\n")
    assert "  adds rain -> wet\n" in ending("--require", "rain->wet")


@pytest.mark.parametrize("text", ["wet,rain\nyes,no\n", '{"wet": "yes", "rain": "no"}\n'])
def test_columns_are_renamed_all_at_once(cli, write, lawn, text):
    swap = ["--rename", "wet=rain", "--rename", "rain=wet"]
    assert cli("observe", lawn.name, write(text), *swap, "--json").json["accepted"] == 1
    assert lawn.table("wet").counts.tolist() == [[0, 0], [1, 0]]


def test_a_wrong_rename_is_refused(cli, write, lawn):
    path = write("rainy,wet\nyes,no\n")
    assert "did you mean 'rainy'?" in cli("observe", lawn.name, path, "--rename", "rany=rain").error
    assert "two columns named" in cli("observe", lawn.name, path, "--rename", "rainy=wet").error
    assert lawn.info().rows == 0


def test_imputing_a_renamed_column(cli, write, lawn):
    lawn.observe(lawn_rows(200, phases=1))
    filled = cli("impute", lawn.name, write("R,wet\n,yes\n,no\n"), "--rename", "R=rain").out
    assert filled.replace('"', "").split() == ["rain,wet", "yes,yes", "no,no"]
