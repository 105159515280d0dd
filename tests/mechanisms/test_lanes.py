import numba
import numpy as np

from prequent.mechanisms.dirichlet import lanes


def test_the_vector_logarithm_matches_numpy():
    @numba.njit
    def logarithms(values):
        for start in range(0, len(values), lanes.WIDTH):
            lanes.store(values, start, lanes.log(lanes.load(values, start)))
        return values

    random = np.random.default_rng(0)
    edges = [1, 0.5, 2, 0.5**0.5, np.nextafter(0.5**0.5, 0), np.nextafter(1, 0), 1e-300, 1e300]
    values = np.concatenate([edges, random.random(8000), np.exp(random.uniform(-700, 700, 8000))])
    np.testing.assert_allclose(logarithms(values.copy()), np.log(values), rtol=2e-15, atol=0)
