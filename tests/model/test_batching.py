"""Batching, restarts, column order and the hash seed change nothing, down to the last bit."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import prequent
from bench.support import draw_frame
from tests.model.oracle import OPTIONS, random_rows, structures
from tests.model.support import everything

ROWS = 2600


def check_against_one_batch(create, folder, rows, weights, cuts, restarts, options):
    whole = create(**options)
    expected = whole.observe(rows, weights)
    scores, alerts = [], []
    batches = list(pairwise([0, *sorted(cuts), len(rows)]))
    lives = np.array_split(np.arange(len(batches)), restarts + 1)
    with prequent.local(folder / "pieces.db") as client:
        client.create_model("pieces", retain_rows=0, **options)
    for life in lives:
        with prequent.local(folder / "pieces.db") as client:
            for start, stop in (batches[number] for number in life):
                backwards = [dict(reversed(row.items())) for row in rows[start:stop]]
                result = client.model("pieces").observe(backwards, weights[start:stop])
                scores += result.log_score.tolist()
                alerts += result.alerts
    with prequent.local(folder / "pieces.db") as client:
        np.testing.assert_equal(everything(client.model("pieces")), everything(whole))
    np.testing.assert_array_equal(scores, expected.log_score)
    assert alerts == expected.alerts


CUTS = st.lists(
    st.one_of(st.integers(0, ROWS), st.sampled_from([1, 99, 100, 128, 300, 301, 2048])), max_size=12
)


@settings(max_examples=25)
@given(
    structures(12),
    OPTIONS,
    st.sampled_from([0, 0.002, 0.2]),
    CUTS,
    st.integers(0, 3),
    st.booleans(),
)
def test_declared_models(
    create, tmp_path_factory, frequent_snapshots, structure, options, blank, cuts, restarts, hides
):
    variables, edges = structure
    random = np.random.default_rng(len(edges) + sum(cuts))
    rows = random_rows(variables, ROWS, random, blank)
    for row in rows[: 1500 * hides]:
        row[min(variables)] = None
    options = {"variables": variables, "edges": edges, "rows_per_false_alert": 1000, **options}
    weights = random.choice([1, 0.5, 3], ROWS)
    check_against_one_batch(
        create, tmp_path_factory.mktemp("db"), rows, weights, cuts, restarts, options
    )


@settings(max_examples=10)
@given(CUTS, st.integers(0, 3))
def test_inferred_models(create, tmp_path_factory, frequent_snapshots, cuts, restarts):
    random = np.random.default_rng(sum(cuts))
    rows = []
    for row in range(ROWS):
        size = random.lognormal(row > 1500)
        city = f"city {random.zipf(2) % 50}"
        rows.append({"row": row, "size": size, "large": bool(size > 1.5), "city": city})
        rows[-1]["grade"] = [1, "2", 1.0, None, "1"][random.integers(5)]
    check_against_one_batch(
        create, tmp_path_factory.mktemp("db"), rows, np.ones(ROWS), cuts, restarts, {"warmup": 300}
    )


def test_threads_change_nothing(create, data):
    frame = draw_frame("alarm", 30_000)
    frame.loc[20_000:, "HR"] = frame["HR"].sample(frac=1, random_state=0).to_numpy()[20_000:]
    large, small = (create(network=data / "networks/alarm.bif") for _ in range(2))
    pieces = [
        small.observe(frame[start : start + 1000]).log_score for start in range(0, 30_000, 1000)
    ]
    np.testing.assert_array_equal(large.observe(frame).log_score, np.concatenate(pieces))
    assert "HR" in [alert.node for alert in large.alerts()]
    assert (large.monitors(), large.alerts()) == (small.monitors(), small.alerts())


def test_the_hash_seed_and_column_order_change_nothing(data, tmp_path):
    frame = pd.read_csv(data / "streams/adult_train.csv.gz", nrows=5000)
    outputs = set()
    for seed, columns in (("1", frame.columns), ("2", frame.columns[::-1])):
        frame[columns].to_csv(tmp_path / "rows.csv", index=False)
        program = (
            "import sys, pandas, prequent\n"
            "with prequent.local() as client:\n"
            "    model = client.create_model('m')\n"
            "    scores = model.observe(pandas.read_csv(sys.argv[1], na_values='?')).log_score\n"
            "    print(scores.tolist(), model.edges, model.monitors(), model.alerts())\n"
        )
        command = [sys.executable, "-c", program, tmp_path / "rows.csv"]
        outputs.add(subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}))
    assert len(outputs) == 1
