"""All that a fit knows of the labels: which rows are in which bags, and what the bags hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.weights import RowWeights
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.duplicates import COMMON, duplicate_groups, first_equal


@dataclass(frozen=True)
class Evidence:
    """Rows in their bags. Every row is in at least one bag, and every bag has a row."""

    bags: Bags
    membership: sparse.csr_array  # rows × bags, with a 1 where the row is in the bag
    row_weights: RowWeights
    groups: Ints | None = None  # as `duplicate_groups` returns them, once copies are sought

    @classmethod
    def of(
        cls, bags: Bags, membership: sparse.csr_array, rows: RowWeights, groups: Ints | None = None
    ) -> Self:
        """Return the evidence with the bags' sizes counted anew, and without empty bags."""
        sizes, squares = rows.weights @ membership, rows.squares @ membership
        bags = replace(bags, sizes=sizes, squared_weights=squares)
        if len(used := np.flatnonzero(bags.sizes)) < len(bags.sizes):
            bags, membership = bags.take(used), membership[:, used]
        return cls(bags, membership, rows, groups)

    @classmethod
    def disjoint(cls, bags: Bags, bag_index: Ints, rows: RowWeights | None = None) -> Self:
        """Return the evidence of rows that are each in one bag, given by its position."""
        count = len(bag_index)
        entries = np.ones(count, np.float32), bag_index, np.arange(count + 1)
        membership = sparse.csr_array(entries, (count, len(bags.names)))
        return cls.of(bags, membership, RowWeights.ones(count) if rows is None else rows)

    def __len__(self) -> int:
        return len(self.row_weights)

    @property
    def weights(self) -> Floats:
        return self.row_weights.weights

    def take(self, rows: Mask | Ints, weights: RowWeights | None = None) -> Self:
        """Return the evidence on these rows, with their own weights or these new ones."""
        if weights is None and rows.dtype == bool and rows.all():
            return self
        groups = None if self.groups is None else self.groups[rows]
        weights = self.row_weights.take(rows) if weights is None else weights
        return self.of(self.bags, self.membership[rows], weights, groups)

    def normalized(self) -> Self:
        """Return the evidence with survey weights that add up to the effective sample size.

        Their scale is arbitrary, while a likelihood takes a weight of 1 for one row's evidence.
        """
        if not (rows := self.row_weights).is_survey:
            return self
        weights = rows.weights * (rows.effective_size / rows.weights.sum())
        return self.of(self.bags, self.membership, replace(rows, weights=weights), self.groups)

    def merged(self, features: Floats) -> tuple[Ints, Self]:
        """Return one of each bag's equal rows, and the evidence in which it stands for them all.

        So a row with a count of 3, and three such rows, become the very same.
        """
        first = first_equal(np.column_stack([features, self.bag_index]))
        rows, index = np.unique(first, return_inverse=True)
        return rows, self.take(rows, self.row_weights.summed(index))

    def with_duplicates(self, features: Floats) -> Self:
        """Return the evidence with equal rows of these features in one group."""
        groups = duplicate_groups(features, self.bag_index, self.row_weights.counts)
        return replace(self, groups=groups)

    @cached_property
    def group_index(self) -> Ints:
        """A number for each row, which only its copies share."""
        if self.groups is None:
            return np.arange(len(self))
        own = self.groups.max() + np.cumsum(self.groups == COMMON)
        return np.where(self.groups == COMMON, own, self.groups)

    @cached_property
    def independent_counts(self) -> Floats:
        """How many independent people each row stands for. Copies are all of one."""
        is_common = self.groups is None or self.groups == COMMON
        return np.where(is_common, self.row_weights.counts, self.row_weights.counts.clip(0, 1))

    def variance_of_sum(self, values: Floats) -> float:
        """Return that of the weighted sum of centred values, given the copies and the weights."""
        terms = self.weights * values / np.sqrt(self.independent_counts)
        return float(np.sum(np.bincount(self.group_index, terms) ** 2))

    @cached_property
    def effective_sizes(self) -> Floats:
        """How many independent rows each bag is worth, given its copies and survey weights."""
        return np.asarray(self.bags.sizes**2 / self.group_weights.power(2).sum(axis=0))

    @cached_property
    def group_weights(self) -> sparse.csr_array:
        """The groups × bags whose squares add up to the variance of a bag's weighted sum."""
        roots = self.weights / np.sqrt(self.independent_counts)
        return sparse.csr_array((roots, (self.group_index, self.bag_index)))

    def split_bags(self, max_size: float) -> Self:
        """Return the evidence with each larger bag cut, at random, into bags of about this size.

        A few heavy rows cannot be cut into typical parts, so their weights are scaled down instead.
        """
        sizes, index = self.bags.sizes, self.bag_index
        pieces = np.maximum(np.round(sizes / max_size), 1)
        if pieces.max() == 1:
            return self
        as_rows = np.round(sizes**2 / np.bincount(index, self.weights**2) / max_size)
        scales, pieces = as_rows.clip(1, pieces) / pieces, as_rows.clip(1, pieces).astype(np.int64)
        piece = np.random.default_rng(0).integers(pieces[index])
        bags = self.bags.take(np.arange(len(pieces)).repeat(pieces))
        rows = self.row_weights.scaled(scales[index])
        return self.disjoint(bags, (pieces.cumsum() - pieces)[index] + piece, rows)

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
