"""Run the named benchmarks, or all of them."""

import argparse
import importlib
import inspect

from bench.incidents import SETS
from bench.traffic import TRADES

# A module is imported only if one of its tasks is chosen, so only their peers need be installed.
MODULES = {
    "default_path": ["default_path", "real_file", "waits", "first_watch", "files"],
    "ingest": ["alarm", "andes", "writer"],
    "calls": ["calls"],
    "inference": ["posteriors", "blanks", "node_monitors"],
    "prediction": ["prediction", "steady_prediction"],
    "em": ["em"],
    "sequences": ["sequences"],
    "structure": ["hill_climbing", "bootstrap", "default_search", "large_searches", "sachs"],
    "links": ["links"],
    "imputing": ["imputing_alarm", "imputing_tables"],
    "endurance": ["endurance"],
    "dashboard": ["dashboard"],
    "production": ["postgresql", "takeover", "crowd", "fairness", "soak"],
    "board": ["small", "wide", "states", "long", "strings"],
    "on_call": ["on_call"],
    "quality": ["changes", "steady", "calibration", "streams", "planted"],
    "incidents": ["incidents", "incident_curve"],
    "traffic.task": ["traffic", "year"],
    "diffs": ["told_window", "diff_speed"],
    "splitting": ["metric_split"],
    "outliers": ["outliers", "swapped_cells", "tails"],
}
TASKS = {task: module for module, tasks in MODULES.items() for task in tasks}

parser = argparse.ArgumentParser("python -m bench", description=__doc__)
parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
parser.add_argument("--sets", nargs="+", choices=SETS, help="for tasks on real incidents")
parser.add_argument("--rows-per-false-alert", type=float, metavar="ROWS", help="for incidents")
parser.add_argument("--rates", nargs="+", type=float, help="rows a second, for traffic")
parser.add_argument("--trades", nargs="+", choices=TRADES, help="for traffic")
parser.add_argument("--days", type=float, help="for traffic")
options = {name: value for name, value in vars(parser.parse_args()).items() if value is not None}
chosen = options.pop("tasks") or list(TASKS)
if unknown := set(chosen) - TASKS.keys():
    parser.error(f"no task is named {min(unknown)}; the tasks are {', '.join(TASKS)}")
tasks = [getattr(importlib.import_module(f"bench.{TASKS[name]}"), name) for name in chosen]
for task in tasks:
    if refused := options.keys() - inspect.signature(task).parameters.keys():
        parser.error(f"{task.__name__} does not take --{min(refused).replace('_', '-')}")
for task in tasks:
    for result in task(**options):
        print(result, flush=True)
