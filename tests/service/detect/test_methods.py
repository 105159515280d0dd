"""Each method against a peer, a closed form, its definition written out, or a defining case."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm
from scipy.spatial.distance import cdist, mahalanobis, pdist
from scipy.stats import norm
from sklearn.covariance import MinCovDet
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from tests.service.detect.support import fitted, observations, scores, standardised

MIXING = np.array([[3, 1, 0], [0, 1, 0.5], [0, 0, 0.2]])


def cloud(rows, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, 3)) @ MIXING


def test_mahalanobis_is_scipys():
    usual, rows = cloud(200), cloud(20, 1)
    precision = np.linalg.inv(np.cov(usual.T, bias=True))
    expected = [mahalanobis(row, usual.mean(axis=0), precision) ** 2 for row in rows]
    assert scores("mahalanobis", usual, rows) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", ["mcd", "mve", "bacon"])
def test_robust_ellipsoids_unmask_a_cluster_that_hides_from_the_plain_one(name):
    clean, hidden = cloud(300), cloud(100, 1) / 10 + [0, 0, 5]
    usual = np.vstack([clean, hidden])
    plain, robust = (scores(own, usual, usual) for own in ("mahalanobis", name))
    assert np.median(plain[300:]) < np.quantile(plain[:300], 0.75)
    assert robust[300:].min() > robust[:300].max()
    assert np.corrcoef(robust[:300], scores("mahalanobis", clean, clean))[0, 1] > 0.95


def test_mcd_is_scikit_learns_but_for_a_factor():
    usual, rows = np.vstack([cloud(300), cloud(30, 1) + 9]), cloud(50, 2)
    ratios = scores("mcd", usual, rows) / MinCovDet(random_state=0).fit(usual).mahalanobis(rows)
    assert ratios == pytest.approx(ratios.mean(), rel=0.05)


def test_bacon_keeps_all_of_a_clean_normal_sample():
    usual = cloud(400)
    assert scores("bacon", usual, usual) == pytest.approx(scores("mahalanobis", usual, usual))


def test_depth_is_the_exact_one_in_the_plane_and_the_normal_tail_in_space():
    usual, rows = cloud(25)[:, :2], cloud(30, 1)[:, :2] / 2

    def exact(row):
        angles = np.arctan2(*(usual - row).T)
        return min(((angles - start - 1e-9) % (2 * np.pi) < np.pi).sum() for start in angles) / 25

    found = scores("depth", usual, rows, directions=2_000)
    assert -found.clip(max=0) == pytest.approx(list(map(exact, rows)))
    ball, line = np.random.default_rng(0).normal(size=(5_000, 3)), np.outer([0, 1, 2], [0, 0, 1])
    assert -scores("depth", ball, line) == pytest.approx(norm.sf([0, 1, 2]), abs=0.03)
    assert 0 < (outside := scores("depth", ball, line[1:] * 9))[0] < outside[1]


@settings(max_examples=15)
@given(seed=st.integers(0, 1_000), radius=st.floats(0.1, 4))
def test_distance_is_the_share_of_rows_beyond_the_radius(seed, radius):
    usual, rows = cloud(40, seed), cloud(10, seed + 1)
    own, points = standardised(usual, rows)
    expected = [np.mean([np.linalg.norm(p - q) > radius for q in own]) for p in points]
    assert scores("distance", usual, rows, radius=radius) == pytest.approx(expected)


def test_lof_is_scikit_learns_and_is_not_upset_by_twins():
    usual, rows = cloud(200), cloud(30, 1) * 2
    own, points = standardised(usual, rows)
    expected = -LocalOutlierFactor(10, novelty=True).fit(own).score_samples(points)
    assert scores("lof", usual, rows, neighbours=10) == pytest.approx(expected)
    assert scores("lof", usual.repeat(30, axis=0), rows, neighbours=10).max() < 2 * expected.max()


def test_cof_follows_its_definition():
    usual, rows, k = cloud(40), cloud(8, 1), 5
    own, points = standardised(usual, rows)

    def nearest(point):
        return sorted((tuple(q) for q in own if any(q != point)), key=lambda q: pdist([point, q]))[
            :k
        ]

    def chained(point):
        path, left, total = [point], nearest(point), 0
        for step in range(k):
            gaps = cdist(left, path).min(axis=1)
            total += 2 * (k - step) / (k * (k + 1)) * gaps.min()
            path.append(left.pop(gaps.argmin()))
        return total

    expected = [chained(p) / np.mean([chained(np.array(q)) for q in nearest(p)]) for p in points]
    assert scores("cof", usual, rows, neighbours=k) == pytest.approx(expected)


def test_cof_sees_a_row_beside_a_line_where_lof_does_not():
    line = np.linspace([0, 0], [99, 99], 100)
    on, beside = scores("cof", line, [[50.5, 50.5], [47, 53]])
    assert on < 1
    assert beside == pytest.approx(1 + 2 * 2 / 21)  # one first link, three times the usual length
    assert scores("lof", line, [[47, 53]])[0] < 1.1


def test_loci_follows_its_definition():
    usual, rows = cloud(60), cloud(6, 1) * 2
    own, points = standardised(usual, rows)
    detector = fitted("loci", observations(usual), neighbours=10)

    def deviations(point):
        between = cdist(*[np.vstack([point, own])] * 2)
        for radius in detector._radii:
            counts = (between <= radius / 2 + 1e-9).sum(axis=1)
            if len(sample := counts[between[0] <= radius + 1e-9]) > 10:
                yield (sample.mean() - counts[0]) / (sample.std() or 1)

    found = detector.score(observations(rows))
    assert found == pytest.approx([max(deviations(point)) for point in points])
    assert detector.score(observations([[0, 0, 9], [0, 0, 1e5]])).min() > 3


def residuals(usual, rows, components):
    own, points = standardised(usual, rows)
    lost = np.linalg.eigh(np.cov(own.T))[1][:, :-components]
    return np.square((points - own.mean(axis=0)) @ lost).sum(axis=1)


@pytest.mark.parametrize("components", [1, 2])
def test_pca_is_the_eigenvectors_residual_and_hebbian_learning_reaches_it(components):
    usual, rows = cloud(2_000) @ (np.eye(3) + 0.3), cloud(50, 1)
    expected = residuals(usual, rows, components)
    assert scores("pca", usual, rows, components=components) == pytest.approx(expected)
    learned = scores("gha", usual, rows, components=components)
    assert np.abs(learned - expected).mean() < 0.05 * expected.mean()


def test_kernel_pca_under_a_wide_kernel_is_pca():
    usual, rows = cloud(100), cloud(20, 1)
    found = scores("kernel_pca", usual, rows, components=2, width=10_000)
    assert found * 10_000**2 == pytest.approx(residuals(usual, rows, 2), rel=1e-2, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "options"), [("kernel_pca", {}), ("autoencoder", {"passes": 150})]
)
def test_curved_methods_see_the_hollow_of_a_curve(name, options):
    along = np.random.default_rng(0).uniform(-1, 1, 400)
    curve, hollow = np.column_stack([along, along**2]), [[0, 0.5]]
    assert scores("pca", curve, hollow)[0] < np.quantile(scores("pca", curve, curve), 0.7)
    found = scores(name, curve, np.vstack([curve, hollow]), **options)
    assert found[-1] > np.quantile(found[:-1], 0.99)


def test_the_svms_kernel_is_the_matrix_exponential_of_the_laplacian():
    codes = np.random.default_rng(0).choice(4, (80, 3), p=[0.5, 0.3, 0.1, 0.1])
    heat = expm(0.3 * (np.ones((4, 4)) - 4 * np.eye(4)))
    kernel = np.prod([(heat / heat[0, 0])[np.ix_(own, own)] for own in codes.T], axis=0)
    expected = -OneClassSVM(kernel="precomputed").fit(kernel).decision_function(kernel)
    rows = observations(codes=codes, states=4)
    assert fitted("one_class_svm", rows, beta=0.3).score(rows) == pytest.approx(expected, abs=2e-3)


def test_palm_reaches_the_optimum_that_enumeration_finds():
    usual = np.random.default_rng(0).normal(size=(16, 4))
    (own,) = standardised(usual)
    rows, columns = min(
        itertools.product(
            itertools.combinations(range(16), 4), itertools.combinations(range(4), 2)
        ),
        key=lambda choice: pdist(own[np.ix_(*choice)], "sqeuclidean").sum(),
    )
    detector = fitted("palm", pool := observations(usual), share=0.25)
    assert set(np.argsort(-detector.score(pool))[:4]) == set(rows)
    assert tuple(np.flatnonzero(detector.blame(pool)[0])) == columns


def test_palm_finds_a_class_that_is_tight_in_two_columns_of_ten():
    random = np.random.default_rng(0)
    usual = random.normal(size=(1_000, 10))
    usual[:50, [3, 7]] = random.normal([0.8, -0.5], 0.02, (50, 2))
    assert (np.argsort(-scores("palm", usual, usual))[:50] < 50).mean() >= 0.9


@settings(max_examples=10)
@given(seed=st.integers(0, 1_000), labelled=st.sets(st.integers(0, 249), max_size=3))
def test_nndb_asks_as_its_definition_does(seed, labelled):
    usual = cloud(250, seed)
    between = cdist(*standardised(usual) * 2)
    radius = np.sort(between)[:, 9].min() + 1e-9
    counts, asked = (between <= radius).sum(axis=1), set(labelled)
    detector = fitted("nndb", pool := observations(usual), share=0.04)
    for row in itertools.islice(detector.suggest(pool, labelled), 8):
        reach = (len(asked) + 1) * radius
        falls = {i: max(counts[i] - counts[between[i] <= reach]) for i in {*range(250)} - asked}
        assert falls[row] == max(falls.values())
        asked.add(row)
