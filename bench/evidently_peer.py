"""Evidently's drift report of two tables. This runs in Evidently's own environment.

For each line on standard input, it prints the seconds that one report took.
"""

import sys
import time
from pathlib import Path

import pandas as pd
from evidently import DataDefinition, Dataset, Report
from evidently.presets import DataDriftPreset


def main(folder: Path, time_column: str, id_column: str) -> None:
    frames = [pd.read_parquet(folder / f"{side}.parquet") for side in ("before", "after")]
    measured = frames[0].drop(columns=[time_column, id_column])
    numbers = list(measured.select_dtypes("number"))
    definition = DataDefinition(
        numerical_columns=numbers,
        categorical_columns=[name for name in measured if name not in numbers],
    )
    for _ in sys.stdin:
        started = time.perf_counter()
        before, after = (Dataset.from_pandas(frame[list(measured)], definition) for frame in frames)
        Report([DataDriftPreset()]).run(current_data=after, reference_data=before)
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
