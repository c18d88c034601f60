"""Finds rows that are copies of each other, and so say no more than one of them does."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.weights import RowWeights

# Where columns take few values, different people have equal rows. A row is taken for such a one if
# it is this common, or comes this often and in several bags.
MIN_COMMON_SHARE, MIN_COMMON_ROWS = 0.05, 20
COMMON = -1


def first_equal(features: Floats) -> Ints:
    """Return, for each row of rows × features, the position of the first that equals it."""
    rows = np.ascontiguousarray(np.column_stack([features, np.zeros(len(features))]) + 0.0)
    as_bytes = rows.view(f"V{rows[:1].nbytes}")[:, 0]
    _, first, index = np.unique(as_bytes, return_index=True, return_inverse=True)
    return np.asarray(first[index])


def duplicate_groups(features: Floats, bag_index: Ints, row_counts: Floats) -> Ints:
    """Return a number for each row, which it shares with its copies alone, or else `COMMON`."""
    first = first_equal(features)
    counts = np.bincount(first, row_counts)[first]
    in_several_bags = np.bincount(first, bag_index != bag_index[first])[first] > 0
    is_common = counts > max(MIN_COMMON_SHARE * row_counts.sum(), 2)
    is_common |= in_several_bags & (counts >= MIN_COMMON_ROWS)
    return np.where(is_common, COMMON, first)


def first_copy_of_bag(group_counts: sparse.csr_array) -> Ints:
    """Return, for each bag of groups × bags, the first with which it shares most of its rows."""
    held = group_counts > 0
    shared = (held.T.astype(float) @ held).tocoo()
    distinct = shared.diagonal()
    shared.data *= shared.data > np.maximum(distinct[shared.row], distinct[shared.col]) / 2
    shared.eliminate_zeros()
    _, component = connected_components(shared, directed=False)
    return np.asarray(np.unique(component, return_index=True)[1][component])


def effective_row_count(values: Floats, rows: RowWeights) -> float:
    """Return how many independent rows a set is worth, given a number that tells its rows apart."""
    index = np.unique(values.astype(np.float32), return_inverse=True)[1]
    counts, weights = np.bincount(index, rows.counts), np.bincount(index, rows.weights)
    is_common = (counts > max(MIN_COMMON_SHARE * counts.sum(), 2)) | (counts >= MIN_COMMON_ROWS)
    squares = np.bincount(index, rows.squares)
    return float(weights.sum() ** 2 / np.where(is_common | (counts < 1), squares, weights**2).sum())
