"""Naive Bayes, its average over structures, and TAN, against enumeration."""

from itertools import product

import numpy as np
import pytest
from scipy.special import gammaln, softmax

SIZES = {"a": 2, "b": 3, "c": 2, "y": 3}
VARIABLES = {name: range(size) for name, size in SIZES.items()}


def draw(rows, blank, seed=0):
    """`a` follows the class, `b` follows both, and `c` follows neither. -1 is a blank."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=rows)
    a = (random.random(rows) < 0.25 + 0.25 * y).astype(int)
    b = np.where(random.random(rows) < 0.8, (y + a) % 3, random.integers(3, size=rows))
    cells = np.stack([a, b, random.integers(2, size=rows), y], axis=1)
    return np.where(random.random(cells.shape) < blank, -1, cells)


def as_rows(cells):
    return [{n: v for n, v in zip(SIZES, row, strict=True) if v >= 0} for row in cells.tolist()]


def counted(cells, weights, *columns):
    counts = np.zeros([list(SIZES.values())[column] for column in columns])
    known = (cells[:, [*columns, 3]] >= 0).all(axis=1)
    np.add.at(counts, tuple(cells[known][:, columns].T), weights[known])
    return counts


def means(counts):
    return (counts + 1 / counts.shape[-1]) / (counts.sum(axis=-1, keepdims=True) + 1)


def log_evidence(counts):
    prior = 1 / counts.shape[-1]
    return (gammaln(counts + prior) - gammaln(prior)).sum() - gammaln(counts.sum(-1) + 1).sum()


def averaged_over(structures, earlier, weights, row):
    evidences, joints = [], []
    for structure in structures:
        evidence, joint = 0.0, means(counted(earlier, weights, 3))
        for column, is_linked in enumerate(structure):
            counts = counted(earlier, weights, *[3] * is_linked, column)
            evidence += log_evidence(counts)
            if row[column] >= 0:
                joint = joint * means(counts)[..., row[column]]
        evidences.append(evidence)
        joints.append(joint)
    joint = softmax(evidences) @ np.array(joints)
    return joint / joint.sum()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("predictor", "structures"),
    [("naive_bayes", [(1, 1, 1)]), ("averaged", list(product((0, 1), repeat=3)))],
)
def test_scores_and_monitors_match_enumeration(create, predictor, structures, weighted):
    cells = draw(120, blank=0.15)
    weights = np.random.default_rng(1).choice([0, 0.5, 1, 3], 120) if weighted else np.ones(120)
    model = create(variables=VARIABLES, edges=[], target="y", predictor=predictor)
    scores = model.observe(as_rows(cells), weights).target_log_score

    known = np.flatnonzero(cells[:, 3] >= 0)
    forecasts = np.array(
        [averaged_over(structures, cells[:n], weights[:n], cells[n]) for n in known]
    )
    truth = np.eye(3)[cells[known, 3]]
    np.testing.assert_allclose(scores[known], -np.log(forecasts[truth == 1]), rtol=1e-10)
    assert not np.delete(scores, known).any()
    found = model.monitors().target
    assert (found.column, found.predictor, found.rows) == ("y", predictor, len(known))
    assert found.log_loss == pytest.approx(scores[known].mean())
    assert found.brier == pytest.approx(((forecasts - truth) ** 2).sum(axis=1).mean())


def test_tan_finds_the_link_and_sums_out_blanks(create):
    cells, ones = draw(1500, blank=0.1), np.ones(1500)
    model = create(variables=VARIABLES, edges=[], target="y", predictor="tan")
    model.observe(as_rows(cells))
    y, a, c = (means(counted(cells, ones, *columns)) for columns in ([3], [3, 0], [3, 2]))
    joint = np.einsum("y,ya,yab,yc->abcy", y, a, means(counted(cells, ones, 3, 0, 1)), c)

    asked = np.array(list(product(range(-1, 2), range(-1, 3), range(-1, 2), [0])))
    for row, found in zip(asked, model.predict(as_rows(asked), "y").probabilities, strict=True):
        fitting = joint[tuple(slice(None) if cell < 0 else cell for cell in row[:3])]
        expected = fitting.reshape(-1, 3).sum(axis=0)
        np.testing.assert_allclose(found, expected / expected.sum(), rtol=1e-10)


def test_accuracy_and_calibration_are_those_of_the_forecasts(create):
    cells = draw(60, blank=0)
    model, forecasts = create(variables=VARIABLES, edges=[], target="y"), []
    for row in as_rows(cells):
        forecasts.append(model.predict([row], "y").probabilities[0])
        model.observe([row])
    confidence, hits = np.max(forecasts, axis=1), np.argmax(forecasts, axis=1) == cells[:, 3]
    found = model.monitors().target
    assert found.accuracy == pytest.approx(hits.mean())
    assert sum(band.rows for band in found.calibration) == 60
    for band in found.calibration:
        inside = (band.lower <= confidence) & (confidence < band.upper)
        expected = (inside.sum(), confidence[inside].mean(), hits[inside].mean())
        assert (band.rows, band.confidence, band.accuracy) == pytest.approx(expected)
