import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from meanmap.core.crosstab.regression import Posterior
from meanmap.core.crosstab.strata import Strata
from meanmap.core.data.weights import RowWeights
from meanmap.core.model.raking import rake
from tests.support.data import evidence_of


@pytest.mark.parametrize("bag_effects", [True, False])
def test_the_gradient_is_that_of_the_value(bag_effects):
    random, bags = np.random.default_rng(0), np.arange(90) % 6
    counts = random.integers(1, 30, 90) * 1.0
    evidence = evidence_of(bags, random.dirichlet([3, 3, 3], 6))
    evidence = evidence.take(np.arange(90), RowWeights(counts, counts))
    offsets, is_sample = random.dirichlet([2, 2, 2], 90), np.arange(6) < 2
    strata = Strata.of(evidence, random.integers(4, size=90), offsets, is_sample)
    posterior, point = Posterior(strata, bag_effects, 1.2), random.normal(size=2 * 4 * 3 + 1)
    numerical = approx_fprime(point, lambda at: posterior(at)[0], 1e-6)
    assert_allclose(posterior(point)[1], numerical, atol=1e-3)


@pytest.mark.parametrize("sharpness", [0.02, 1, 100])
def test_raking_reaches_any_totals_and_keeps_the_odds_ratios(sharpness):
    random, bags = np.random.default_rng(0), np.arange(300) % 50
    given, weights = random.dirichlet([sharpness] * 4, 300), random.lognormal(0, 2, 300)
    wanted = np.vstack([[1, 0, 0, 0], [0, 0.5, 0.5, 0], random.dirichlet([0.3] * 4, 48)])
    raked = rake(given, weights, bags, wanted)
    members = np.eye(50)[bags].T * weights
    assert_allclose(members @ raked / members.sum(axis=1, keepdims=True), wanted, atol=1e-9)
    factors = np.log(raked / (given + 1e-12), where=raked > 0, out=np.zeros_like(raked))[bags == 7]
    assert_allclose(np.ptp(np.diff(factors), axis=0), 0, atol=1e-6)
