"""All that a fit knows of the labels: which rows are in which bags, and what the bags hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.duplicates import duplicate_groups


@dataclass(frozen=True)
class Evidence:
    """Rows in their bags. Every row is in at least one bag, and every bag has a row."""

    bags: Bags
    membership: sparse.csr_array  # rows × bags, with a 1 where the row is in the bag
    weights: Floats  # how many rows each row stands for
    groups: Ints | None = None  # a number that a row shares with its copies, once they are sought

    @classmethod
    def of(cls, bags: Bags, membership: sparse.csr_array, weights: Floats) -> Self:
        """Return the evidence with the bags' sizes counted anew, and without empty bags."""
        bags = replace(bags, sizes=weights @ membership)
        if len(used := np.flatnonzero(bags.sizes)) < len(bags.sizes):
            bags, membership = bags.take(used), membership[:, used]
        return cls(bags, membership, weights)

    @classmethod
    def disjoint(cls, bags: Bags, bag_index: Ints, weights: Floats | None = None) -> Self:
        """Return the evidence of rows that are each in one bag, given by its position."""
        count = len(bag_index)
        entries = np.ones(count, np.float32), bag_index, np.arange(count + 1)
        membership = sparse.csr_array(entries, (count, len(bags.names)))
        return cls.of(bags, membership, np.ones(count) if weights is None else weights)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Mask | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        taken = self.of(self.bags, self.membership[rows], self.weights[rows])
        return taken if self.groups is None else replace(taken, groups=self.groups[rows])

    def with_duplicates(self, features: Floats) -> Self:
        """Return the evidence with equal rows of these features in one group."""
        return replace(self, groups=duplicate_groups(features, self.bag_index))

    @property
    def group_index(self) -> Ints:
        return np.arange(len(self)) if self.groups is None else self.groups

    @cached_property
    def effective_sizes(self) -> Floats:
        """How many independent rows each bag is worth, given its copies."""
        return np.asarray(self.bags.sizes**2 / self.group_counts.power(2).sum(axis=0))

    @cached_property
    def group_counts(self) -> sparse.csr_array:
        """How many rows of each group are in each bag, as groups × bags."""
        return sparse.csr_array((self.weights, (self.group_index, self.bag_index)))

    def split_bags(self, max_size: float) -> Self:
        """Return the evidence with each larger bag cut, at random, into bags of about this size."""
        pieces = np.maximum(np.round(self.bags.sizes / max_size), 1).astype(np.int64)
        if pieces.max() == 1:
            return self
        piece = np.random.default_rng(0).integers(pieces[self.bag_index])
        bags = self.bags.take(np.arange(len(pieces)).repeat(pieces))
        return self.disjoint(bags, (pieces.cumsum() - pieces)[self.bag_index] + piece, self.weights)

    @property
    def bag_index(self) -> Ints:
        """The position of each row's bag, for the methods that need the bags to be disjoint."""
        if self.membership.nnz > len(self):
            raise ValueError("This method needs bags that do not overlap.")
        return np.asarray(self.membership.indices)

    @property
    def every_row(self) -> Mask:
        """The training mask, as 1 × rows, of one model that sees them all."""
        return np.ones((1, len(self)), dtype=bool)

    @cached_property
    def target_weights(self) -> Floats:
        return self.weights * self.rows_in(self.bags.is_target)

    def rows_in(self, bags: Mask) -> Mask:
        return np.asarray(self.membership @ bags > 0)

    def bag_means(self, values: Floats) -> Floats:
        """Return each bag's mean of `values`, from rows × columns to bags × columns."""
        sums = (self.membership * self.weights[:, None]).T @ values
        return np.asarray(sums / self.bags.sizes[:, None])

    @cached_property
    def class_weights(self) -> Floats:
        """Each row's share in each class mean, as labels × rows. Some shares are negative."""
        of_rows = self.membership @ (self.bags.unmixing / self.bags.sizes).T
        return np.ascontiguousarray(of_rows.T * self.weights)

    def class_weights_within(self, rows: Mask) -> Floats:
        """Return the class weights when only these rows may be used, with 0 for the others."""
        if rows.all():
            return self.class_weights
        weights = np.zeros((len(self.bags.labels), len(self)))
        weights[:, rows] = self.take(rows).class_weights
        return weights

    def mean_operator(self, features: Floats) -> Floats:
        """Return μ̂ of (5), as labels × features. It is all that (2) needs to know of the labels."""
        return self.bags.prior[:, None] * (self.class_weights @ features)
