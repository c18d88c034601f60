from itertools import combinations, product

import numpy as np
import pytest

from meanmap.core.aggregates.counts import Counts
from meanmap.core.aggregates.membership import Membership
from meanmap.core.data.crosses import NONE, Crosses


@pytest.mark.parametrize("vectors", [1, 9])
def test_the_product_by_strata_is_that_of_the_whole_matrix(vectors):
    random, sizes = np.random.default_rng(0), np.array([2, 3, 4, 2, 3])
    starts, codes = sizes.cumsum() - sizes, random.integers(-1, sizes, (3000, 5))
    of_sets = [range(start, start + size) for start, size in zip(starts, sizes, strict=True)]
    levels = [pair for sets in combinations(of_sets, 2) for pair in product(*sets)][::2]
    levels = np.array([*levels, (NONE, 3), (NONE, NONE)])
    held = np.column_stack([np.where(codes < 0, -2, codes + starts), np.full(3000, NONE)])
    matrix = (held[:, None, None] == levels[..., None]).any(axis=3).all(axis=2)

    membership = Membership.of(Crosses(levels, sizes), codes)
    assert len(membership.strata) < 5
    of_rows, of_cells = random.random((vectors, 3000)), random.random((vectors, len(levels)))
    assert np.allclose(membership.sums(of_rows), of_rows @ matrix)
    assert np.allclose(membership.spread(of_cells), of_cells @ matrix.T)
    assert np.allclose(membership.take(np.arange(7)).spread(of_cells), of_cells @ matrix[:7].T)


def test_a_hidden_count_takes_its_expectation_within_its_bounds():
    sizes, lower = np.array([100.0, 100, 100]), np.zeros((2, 3))
    counts = Counts(sizes, lower, np.array([[1.0, 4, 4], [np.inf] * 3]), np.zeros(3))
    expected = counts.expected(np.array([[1.0, 0.01, 90], [99, 99.99, 10]]))
    assert np.allclose(expected[0], [0.5, 0.01, 4], atol=0.05)
    assert np.allclose(expected.sum(axis=0), sizes, atol=0.05)
