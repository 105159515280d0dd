"""DoWhy's `distribution_change`, given the graph. This runs in DoWhy's own environment.

For each line on standard input, it prints its seconds and each column's part, as JSON.
"""

import json
import sys
import time
from pathlib import Path

import networkx as nx
import pandas as pd
from dowhy import gcm


def main(folder: Path) -> None:
    task = json.loads((folder / "task.json").read_text())
    before, after = (pd.read_csv(folder / f"{side}.csv") for side in ("before", "after"))
    gcm.config.disable_progress_bars()
    gcm.util.general.set_random_seed(task["seed"])
    model = gcm.ProbabilisticCausalModel(nx.DiGraph(task["edges"]))
    gcm.auto.assign_causal_mechanisms(model, before)  # which is not timed
    for _ in sys.stdin:
        started = time.perf_counter()
        # Its default is a divergence, and not the change in the mean.
        parts = gcm.distribution_change(
            model,
            before,
            after,
            task["metric"],
            difference_estimation_func=lambda old, new: new.mean() - old.mean(),
        )
        found = {"seconds": time.perf_counter() - started, "parts": parts}
        print(json.dumps(found, default=float), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
