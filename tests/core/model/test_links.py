import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from meanmap.core.model.links import project_on_simplex
from meanmap.core.model.quantifiers import nearest_mixture


def project(point):
    return project_on_simplex(point[:, None])[:, 0]


def by_a_general_solver(corners, point):
    return minimize(
        lambda mixture: np.sum((point - mixture @ corners) ** 2),
        np.full(len(corners), 1 / len(corners)),
        bounds=[(0, 1)] * len(corners),
        constraints={"type": "eq", "fun": lambda mixture: mixture.sum() - 1},
        tol=1e-12,
    ).x


@pytest.mark.parametrize("seed", range(5))
def test_both_agree_with_a_general_solver(seed):
    random = np.random.default_rng(seed)
    corners, point = random.normal(size=(4, 6)), random.normal(size=6)
    assert_allclose(nearest_mixture(corners, point), by_a_general_solver(corners, point), atol=1e-5)
    assert_allclose(project(point), by_a_general_solver(np.eye(6), point), atol=1e-5)


def test_huge_scores_still_land_on_the_simplex():
    assert project(np.array([1e20, 1e20, 0])).tolist() == [0.5, 0.5, 0]
