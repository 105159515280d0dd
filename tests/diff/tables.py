"""Tables with a known change, and a diff of them with no server."""

import numpy as np
import pandas as pd
import pyarrow as pa

from prequent.diff.explain import explain
from prequent.diff.question import Question
from prequent.diff.side import Side
from prequent.encoding.batch import Batch

_MERCHANT_SHARES = 1 / np.arange(1, 3_001)


def side_of(table, question, batch_rows=50_000):
    side = Side(question)
    table = pa.Table.from_pandas(pd.DataFrame(table), preserve_index=False)
    for batch in table.to_batches(batch_rows):
        side.add(Batch(batch.num_rows, dict(zip(batch.schema.names, batch.columns, strict=True))))
    return side


def diff(before, after, **asked):
    question = Question(**asked)
    return explain(side_of(before, question), side_of(after, question), question)


def named(found):
    """The column and slice of each cause that is not low."""
    return [(each.node, dict(each.where)) for each in found.causes if each.severity != "low"]


def shop(seed, rows=8_000, german=0.2, failing=lambda table, usual: usual):
    """Orders fail at 8% in Germany and at 2% elsewhere, and are larger in the US."""
    random = np.random.default_rng(seed)
    country = random.choice(["DE", "US", "FR", "BR"], rows, p=[german, 0.7 - german, 0.2, 0.1])
    merchants = random.choice(3_000, rows, p=_MERCHANT_SHARES / _MERCHANT_SHARES.sum())
    table = pd.DataFrame(
        {
            "order": np.arange(rows) + seed * rows,
            "country": country,
            "os": random.choice(["ios", "android", "web"], rows),
            "gateway": random.choice(["a", "b", "c"], rows),
            "version": random.choice(["v1", "v2", "v3", "v4"], rows),
            "merchant": [f"m{merchant}" for merchant in merchants],
            "amount": random.lognormal(3.0 + (country == "US"), 0.5).round(2),
        }
    )
    chances = failing(table, np.where(country == "DE", 0.08, 0.02))
    return table.assign(status=np.where(random.random(rows) < chances, "failed", "paid"))
