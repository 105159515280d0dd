"""Run the named benchmarks, or all of them."""

import argparse

from bench import (
    board,
    calls,
    dashboard,
    em,
    endurance,
    imputing,
    inference,
    ingest,
    outliers,
    prediction,
    production,
    quality,
    sequences,
    structure,
)

TASKS = {
    task.__name__: task
    for task in (
        ingest.alarm,
        ingest.andes,
        ingest.writer,
        calls.calls,
        inference.posteriors,
        inference.blanks,
        inference.node_monitors,
        prediction.prediction,
        prediction.steady_prediction,
        em.em,
        sequences.sequences,
        structure.hill_climbing,
        structure.bootstrap,
        structure.default_search,
        structure.large_searches,
        structure.sachs,
        imputing.imputing_alarm,
        imputing.imputing_tables,
        endurance.endurance,
        dashboard.dashboard,
        production.postgresql,
        production.takeover,
        production.crowd,
        production.fairness,
        production.soak,
        board.small,
        board.wide,
        board.states,
        board.long,
        board.strings,
        quality.changes,
        quality.steady,
        quality.calibration,
        quality.streams,
        quality.planted,
        outliers.outliers,
        outliers.swapped_cells,
        outliers.tails,
    )
}

parser = argparse.ArgumentParser("python -m bench", description=__doc__)
parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
chosen = parser.parse_args().tasks or list(TASKS)
if unknown := set(chosen) - TASKS.keys():
    parser.error(f"no task is named {min(unknown)}; the tasks are {', '.join(TASKS)}")
for name in chosen:
    for result in TASKS[name]():
        print(result, flush=True)
