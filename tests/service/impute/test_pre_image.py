import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import KernelPCA

from prequent.errors import InvalidInput
from prequent_builtin.imputers.pre_image import Plane
from prequent_client import InvalidArgumentError
from tests.inference import cases
from tests.service.impute.support import fill, task_of


def curve(rows, seed):
    random = np.random.default_rng(seed)
    along = random.uniform(-1, 1, rows)
    return np.column_stack([along, along**2, along**3]) + random.normal(0, 0.02, (rows, 3))


def test_a_blank_goes_where_scikit_learns_projection_loses_least():
    usual, rows, width = curve(150, 0), curve(8, 1), 0.7
    peer = KernelPCA(4, kernel="rbf", gamma=(gamma := 0.5 / width**2)).fit(usual)
    rows[:, 1], grid = np.nan, np.linspace(-0.3, 1.3, 801)
    found = Plane(usual, 4, width).completed(rows, 100)
    for row, filled in zip(rows, found, strict=True):
        tried = np.where(np.isnan(row), grid[:, None], row)
        near = np.exp(-gamma * cdist(tried, usual, "sqeuclidean")).mean(axis=1)
        lost = -2 * near - np.square(peer.transform(tried)).sum(axis=1)
        assert filled == pytest.approx(tried[lost.argmin()], abs=0.01)


def test_under_a_wide_kernel_it_is_the_point_nearest_to_the_principal_line():
    random = np.random.default_rng(0)
    usual = random.normal(size=(200, 1)) * [1, 2, -1] + random.normal(0, 0.1, (200, 3))
    line, mean = np.linalg.svd(usual - usual.mean(axis=0))[2][0], usual.mean(axis=0)
    expected = mean[2] + line[2] * (([1, 2] - mean[:2]) @ line[:2]) / (line[:2] @ line[:2])
    found = Plane(usual, 1, 100).completed(np.array([[1, 2, np.nan]]), 100)
    assert found[0] == pytest.approx([1, 2, expected], abs=0.01)


def test_it_follows_a_curved_surface_better_than_regression_or_neighbours(create):
    a, b = np.random.default_rng(0).uniform(-1, 1, (2, 700))
    frame = pd.DataFrame({"a": a, "b": b, "product": a * b, "wave": np.sin(3 * a)})
    frame["side"] = np.where(a > 0, "right", "left")
    (model := create(warmup=600, edges=[])).observe(frame[:600].mask(np.eye(600, 5, dtype=bool)))
    truth = frame[600:]
    asked = truth.assign(product=np.nan, side=None)
    errors = {}
    for name, options in (
        ("chained_equations", {"draw": False}),
        ("nearest_neighbours", {}),
        ("pre_image", {}),
    ):
        found = model.impute(asked, name, **options)
        errors[name] = (found.rows["product"] - truth["product"]).abs().mean()
    assert min(errors, key=errors.get) == "pre_image", errors
    assert (found.rows.side == truth.side).mean() > 0.95
    with pytest.raises(InvalidArgumentError, match="`width`"):
        model.impute(asked, "pre_image", width=0)


@pytest.mark.parametrize("reference", [[[1], [0]], [[1] * 5, [0] * 5], [[-1, -1], [-1, -1]]])
def test_few_equal_or_blank_rows_are_enough(reference):
    network = cases.network_of([(), ()], [[0.5, 0.5]] * 2)
    codes, _, refused = fill("pre_image", task_of(network, [-1, 0], reference))
    assert (codes[0, 0], refused) == (max(reference[0][0], 0), {})


def test_too_many_dimensions_are_refused():
    random = np.random.default_rng(0)
    network = cases.with_random_tables(cases.graph_of([30] * 40, [()] * 40), random)
    task = task_of(network, [-1] * 40, random.integers(30, size=(40, 500)))
    with pytest.raises(InvalidInput, match="1,200 dimensions"):
        fill("pre_image", task)
