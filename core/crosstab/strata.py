"""Rows merged into strata: people of one bag and one group, who are alike in the other columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence

SURENESS_LEVELS = 8  # into which the probability of a row's likeliest label is cut
MAX_CENSUS_RATIO = 1.1  # of a bag's counts to its people, beyond which its rows are a sample


@dataclass(frozen=True)
class Strata:
    bags: Bags
    bag_index: Ints
    group_index: Ints
    sizes: Floats
    squares: Floats  # the sum of the squared weights, where the rows are a sample, and otherwise 0
    probabilities: Floats  # strata × labels: what is expected before the groups' own effects

    @classmethod
    def of(
        cls, evidence: Evidence, group_index: Ints, probabilities: Floats, is_sample: Mask
    ) -> Self:
        """Return the strata, given rows × labels of probabilities, and which bags are samples."""
        levels = (probabilities.max(axis=1) * (SURENESS_LEVELS - 1e-6)).astype(np.int64)
        parts = evidence.bag_index, group_index, probabilities.argmax(axis=1), levels
        keys = np.ravel_multi_index(parts, [part.max() + 1 for part in parts])
        _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        bag_index, sizes = evidence.bag_index[first], _summing(index) @ evidence.weights
        squares = _summing(index) @ evidence.row_weights.squares * is_sample[bag_index]
        means = _summing(index) @ (evidence.weights[:, None] * probabilities) / sizes[:, None]
        return cls(evidence.bags, bag_index, group_index[first], sizes, squares, means)

    @cached_property
    def by_bag(self) -> sparse.csr_array:
        """The matrix of bags × strata that sums over each bag, as the next two do over others."""
        return _summing(self.bag_index)

    @cached_property
    def by_group(self) -> sparse.csr_array:
        return _summing(self.group_index)

    @cached_property
    def by_pair(self) -> sparse.csr_array:
        """A pair is a bag and a group that it holds. Pairs are sorted by bag, and then by group."""
        changes = np.diff(self.bag_index, prepend=0) | np.diff(self.group_index, prepend=0)
        changes[0] = 0
        return _summing(np.cumsum(changes != 0))

    @cached_property
    def pairs(self) -> tuple[Ints, Ints]:
        """Each pair's bag, and its group."""
        first = self.by_pair.indices[self.by_pair.indptr[:-1]]
        return self.bag_index[first], self.group_index[first]

    @cached_property
    def composition(self) -> sparse.csr_array:
        """The share of each group in each bag, as bags × groups."""
        shares = self.sizes / self.bags.sizes[self.bag_index]
        return sparse.csr_array((shares, (self.bag_index, self.group_index)))

    @cached_property
    def is_sample(self) -> Mask:
        return np.asarray(self.by_bag @ self.squares > 0)

    @cached_property
    def effective_sizes(self) -> Floats:
        """Each bag's size or, if it is a sample, Kish's effective size."""
        return self.people(self.by_bag)

    def people(self, summing: sparse.csr_array) -> Floats:
        """Return how many independent people each of these sums over strata is worth."""
        squares = np.where(self.squares > 0, self.squares, self.sizes)
        return np.asarray((summing @ self.sizes) ** 2 / (summing @ squares))

    @property
    def absent(self) -> float:
        """The share of the people whom the bags' counts leave out."""
        missing = np.nan_to_num(self.bags.sizes - self.bags.counts.sum(axis=1)).clip(0)
        return float(missing.sum() / self.bags.sizes.sum())


def sampled_bags(evidence: Evidence) -> Mask:
    """Return which bags' rows are only a sample of the people whom their results count."""
    bags = evidence.bags
    if evidence.row_weights.is_survey:
        return np.ones(len(bags.names), dtype=bool)
    implied, totals = bags.proportions * bags.sizes[:, None], bags.counts.sum(axis=1)
    has_counts = evidence.weights.max() > 1
    is_whole = has_counts | (np.abs(implied - implied.round()).max(axis=1) < 1e-6)
    is_part = totals > MAX_CENSUS_RATIO * bags.sizes
    return np.asarray(is_part | (np.isnan(totals) & ~is_whole))


def _summing(index: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))))
