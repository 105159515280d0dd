"""The options and refusals of decoding, the asyncio client, and the commands."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prequent.model.sequences import sequences
from prequent.service.queries import decoding
from prequent_client import AsyncClient, InvalidArgumentError, LimitExceededError
from prequent_client.rows.chunks import MAX_ROWS
from tests.model.sequences.support import draw, hidden, options

ROWS = {"key": [1, 2, 1, 1], "symbol": [0, 3, 2, 2]}


def test_without_rows_the_retained_ones_are_read(create, truth):
    model, rows = create(**options(key="key", retain_rows=150)), hidden(draw(truth, 2, 100, 0))
    assert len(model.smooth()) == len(model.viterbi([])) == 0
    model.observe(rows)
    retained, sent = model.smooth(), model.smooth(rows[50:])
    assert (retained.first_row, len(retained)) == (50, 150)
    assert_array_equal(retained.probabilities, sent.probabilities)


def test_a_bad_row_keeps_its_place_and_is_left_out_of_its_sequence(taught):
    rows = {"key": [1, 2, 1, 1, 1], "symbol": [0, 3, 9, 2, 2]}
    with pytest.raises(InvalidArgumentError, match="row 2: column 'symbol' holds '9'"):
        taught.smooth(rows)
    found, clean = taught.smooth(rows, skip_bad_rows=True), taught.smooth(ROWS)
    assert [bad.index for bad in found.bad_rows] == found.is_set_aside.nonzero()[0].tolist() == [2]
    assert (found.states[2], np.isnan(found.probabilities[2]).all()) == (None, True)
    assert_array_equal(np.delete(found.probabilities, 2, axis=0), clean.probabilities)
    posteriors = taught.posteriors(rows, "state", skip_bad_rows=True)["state"]
    assert_allclose(np.delete(posteriors, 2, 0), taught.filter(ROWS, resume=True).probabilities)
    assert taught.viterbi({"symbol": [9]}, skip_bad_rows=True).states.tolist() == [None]


@pytest.mark.parametrize(
    ("chosen", "keywords", "message"),
    [
        ({"edges": [("state", "symbol")]}, {}, "no hidden Markov model"),
        ({"edges": [("state[t-1]", "state")]}, {}, "from it to another column"),
        ({"retain_rows": 0}, {}, "send the rows"),
        ({}, {"resume": True}, "needs rows"),
        ({}, {"rows": {"simbol": [0]}}, "no column 'simbol'"),
        ({}, {"lag": 2}, "no option 'lag'"),
    ],
)
def test_refusals_name_their_cause(create, chosen, keywords, message):
    with pytest.raises(InvalidArgumentError, match=message):
        create(**options(**chosen)).filter(**keywords)


def test_only_a_hidden_markov_model_has_several_starts(create, cli):
    model, plain = create(**options()), create(**options(edges=[]))
    for own in (model, plain):
        own.observe({"symbol": [0, 1, 2]})
    assert cli("fit", model.name, "--starts", 2, "--json").json["rows"] == 3
    assert "from 1 to 100" in cli("fit", model.name, "--starts", 101).error
    assert "only a hidden Markov model" in cli("fit", plain.name, "--starts", 2).error


def test_imputing_leaves_the_previous_state_out_of_the_rows(taught):
    filled = taught.impute(pd.DataFrame(ROWS).assign(state=None)).rows
    assert (sorted(filled), filled.state.isna().any()) == (["key", "state", "symbol"], False)


def test_too_many_beliefs_are_refused(taught, monkeypatch):
    monkeypatch.setattr(sequences, "MOST_BELIEF_CELLS", 11)
    with pytest.raises(LimitExceededError, match="4 rows by 3 states"):
        taught.viterbi(ROWS)


def test_too_many_cells_are_refused(taught, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_CODED_CELLS", 11)
    with pytest.raises(LimitExceededError, match=r"4 rows by 3 columns.*send fewer rows"):
        taught.viterbi(ROWS)


def test_bad_rows_keep_their_places_across_the_clients_chunks(taught):
    symbols, bad = np.arange(MAX_ROWS + 50) % 4, [3, MAX_ROWS + 7]
    symbols[bad] = 9
    found = taught.smooth({"symbol": symbols}, skip_bad_rows=True)
    assert [row.index for row in found.bad_rows] == found.is_set_aside.nonzero()[0].tolist() == bad
    clean = taught.smooth({"symbol": np.delete(symbols, bad)})
    assert_array_equal(np.delete(found.probabilities, bad, axis=0), clean.probabilities)


async def test_the_asyncio_client_gives_the_same(client, taught):
    async with AsyncClient(client.address) as connected:
        model = await connected.model(taught.name)
        assert (await model.filter(ROWS))[0] == taught.filter(ROWS)[0]
        assert (await model.smooth(ROWS))[0] == taught.smooth(ROWS)[0] != taught.filter(ROWS)[0]
        assert (await model.viterbi(ROWS)).log_probability == taught.viterbi(ROWS).log_probability
        assert await model.log_likelihood(ROWS) == taught.filter(ROWS).log_likelihood
        assert await model.allocate("symbol", 50) == taught.allocate("symbol", 50)


def test_the_decode_command(cli, write, taught):
    file = write("key,symbol\n1,0\n2,3\n1,9\n1,2\n1,2\n")
    result, expected = cli("decode", taught.name, file), taught.smooth(ROWS)
    table = pd.read_csv(io.StringIO(result.out))
    assert table.line.tolist() == [2, 3, 5, 6]
    assert_allclose(table[["p(0)", "p(1)", "p(2)"]], expected.probabilities)
    assert "line 4: column 'symbol' holds '9'" in result.err

    path = cli("decode", taught.name, file, "--method", "viterbi", "--json").json
    assert [row["state"] for row in path["states"]] == taught.viterbi(ROWS).states.tolist()
    assert (path["log_probability"], path["set_aside"]) == (taught.viterbi(ROWS).log_probability, 1)
    assert len(cli("decode", taught.name, "--method", "filter").out.splitlines()) == 2001
    assert "must be one of" in cli("decode", taught.name, "--method", "best").error
    assert "no row of" in cli("decode", taught.name, write("key,symbol\n1,9\n")).error
