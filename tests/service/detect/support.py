import numpy as np
import pandas as pd

from prequent.network.graph import Graph, Variable
from prequent.plugin import Observations
from prequent.plugin.beliefs import Beliefs
from tests.support import built_in

DETECTORS = built_in("detector")


def orders(size, seed=0):
    """The currency follows the country, and the price follows the weight."""
    random = np.random.default_rng(seed)
    country, weight = random.integers(3, size=size), random.normal(10, 2, size).clip(6, 14)
    return pd.DataFrame(
        {
            "country": np.array(["de", "uk", "us"])[country],
            "currency": np.array(["EUR", "GBP", "USD"])[country],
            "gift": random.choice(["no", "yes"], size, p=[0.8, 0.2]),
            "weight": weight,
            "price": (3 * weight + random.uniform(-1, 1, size)).clip(19, 41),
        }
    )


def mismatched(frame, *rows):
    """Each value stays common, and only the pair is unheard of."""
    frame = frame.copy()
    frame.loc[list(rows), ["country", "currency"]] = ["de", "USD"]
    return frame


def fed(model, frame):
    model.observe(frame)
    model.finish_warmup()
    return model


def observations(numbers=None, codes=None, states=3):
    """Columns of categories, and then columns of numbers, under a network that knows nothing."""
    rows = len(codes if numbers is None else numbers)
    numbers = np.empty((rows, 0)) if numbers is None else np.array(numbers, float)
    codes = np.empty((rows, 0)) if codes is None else np.asarray(codes)
    whole = np.hstack([codes, np.zeros(numbers.shape)]).astype(np.int16)
    columns = range(whole.shape[1])
    graph = Graph.from_edges([Variable(f"c{c:02}", tuple("abcdef"[:states])) for c in columns], [])
    ones = [np.ones((1, states)) for _ in columns]
    return Observations.of(Beliefs(graph, ones, ones), whole, numbers, columns[codes.shape[1] :])


def fitted(name, usual, **options):
    detector = DETECTORS[name].create(options)
    detector.fit(usual, np.random.default_rng(0))
    return detector


def scores(name, usual, rows, **options):
    return fitted(name, observations(usual), **options).score(observations(rows))


def standardised(usual, *others):
    """As the detectors see numbers."""
    low, centre, high = np.quantile(usual, [0.25, 0.5, 0.75], axis=0)
    return [(own - centre) / (high - low) * 1.349 for own in (usual, *others)]
