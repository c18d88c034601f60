"""Rows in their bags, and the linear algebra that takes bag means to class means (section 3.2)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.bags.known import RANK_TOLERANCE, Bags, null_space
from meanmap.core.options import FitOptions, Weighting

# Remark 1's λ, as a share of the least information that the bags give in any direction they see:
# the penalty then settles what the bags leave open, and hardly bends what they do not.
SMOOTHING = 0.01


@dataclass(frozen=True)
class Sample:
    """Which bag each row is in, and what is known of the bags. It holds no features."""

    bag_of_row: Ints
    proportions: Floats  # π: bags × labels; an estimate for a target bag that has none
    known: Mask  # bags whose proportions were stated
    is_target: Mask
    weighting: Weighting = "optimal"
    differences: Floats | None = None  # D of Remark 1, when the bags alone are too few

    @classmethod
    def of(cls, bags: Bags, bag_of_row: Ints, options: FitOptions) -> Self:
        differences = None
        if options.label_order and len(null_space(bags.proportions)):
            order = [bags.labels.index(label) for label in options.label_order]
            differences = np.diff(np.eye(len(order))[order], axis=0)
        return cls(
            bag_of_row, bags.proportions, bags.known, bags.is_target, options.weighting, differences
        )

    def __len__(self) -> int:
        return len(self.bag_of_row)

    def take(self, rows: Mask | Ints) -> Self:
        return replace(self, bag_of_row=self.bag_of_row[rows])

    def with_proportions(self, bags: Ints, estimates: Floats) -> Self:
        if self.known.all():
            return self
        proportions = self.proportions.copy()
        proportions[bags] = estimates
        return replace(self, proportions=proportions)

    def compact(self, rows: Ints) -> tuple[Self, Ints]:
        """These rows in just their own bags, and which those are."""
        bags, bag_of_row = np.unique(self.bag_of_row[rows], return_inverse=True)
        return self._of_bags(bags, bag_of_row), bags

    def in_pieces(self, size: int) -> Self:
        """With each bag that is larger cut, at random, into bags of about this size."""
        counts = np.maximum(np.round(self.sizes / size), 1).astype(np.int64)
        piece = np.random.default_rng(0).integers(counts[self.bag_of_row])
        bags = np.arange(len(counts)).repeat(counts)
        return self._of_bags(bags, (counts.cumsum() - counts)[self.bag_of_row] + piece)

    def _of_bags(self, bags: Ints, bag_of_row: Ints) -> Self:
        return replace(
            self,
            bag_of_row=bag_of_row,
            proportions=self.proportions[bags],
            known=self.known[bags],
            is_target=self.is_target[bags],
        )

    @property
    def label_count(self) -> int:
        return int(self.proportions.shape[1])

    @property
    def every_row(self) -> Mask:
        """Training rows for one model that sees them all."""
        return np.ones((1, len(self)), dtype=bool)

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.bag_of_row, minlength=len(self.proportions))

    @cached_property
    def target_rows(self) -> Mask:
        return self.is_target[self.bag_of_row]

    @cached_property
    def prior(self) -> Floats:
        """p(y): the label proportions of the target's rows."""
        return np.average(self.proportions, axis=0, weights=self.sizes * self.is_target)

    @cached_property
    def bag_weights(self) -> Floats:
        """The diagonal of W in (7), adding up to 1.

        By Gauss–Markov, a bag's size is the weight that minimises (11), whatever the prior. The
        1/√mᵢ that section 4.5 suggests does worse than no weights at all.
        """
        weights = self.known * (self.sizes if self.weighting == "optimal" else self.sizes > 0)
        return np.asarray(weights / weights.sum())

    @cached_property
    def information(self) -> Floats:
        """πᵀWπ: labels × labels."""
        return np.asarray(self.proportions.T * self.bag_weights @ self.proportions)

    @cached_property
    def unmixing(self) -> Floats:
        """(πᵀWπ)⁻¹πᵀW, labels × bags: class means are this times the bag means, by (4) and (7)."""
        information = self.information
        if self.differences is not None:
            values = np.linalg.eigvalsh(information)
            weakest = values[values > RANK_TOLERANCE**2 * values[-1]][0]
            information = information + SMOOTHING * weakest * self.differences.T @ self.differences
        return np.linalg.solve(information, self.proportions.T * self.bag_weights)

    @cached_property
    def class_weights(self) -> Floats:
        """Labels × rows: each row's share in each class mean. Some shares are negative."""
        return np.asarray((self.unmixing / np.maximum(self.sizes, 1)).take(self.bag_of_row, axis=1))

    @cached_property
    def averaging(self) -> sparse.csr_array:
        """Bags × rows: 1/mᵢ where a row is in bag i."""
        shares = 1 / self.sizes[self.bag_of_row]
        places = (self.bag_of_row, np.arange(len(self)))
        return sparse.csr_array((shares, places), shape=(len(self.sizes), len(self)))

    def bag_means(self, values: Floats) -> Floats:
        return np.asarray(self.averaging @ values)

    def class_means(self, values: Floats) -> Floats:
        """The mean of each column of `values` among the rows of each label, with no label seen."""
        return self.class_weights @ values

    def posterior_weights(self, ratios: Floats) -> Floats:
        """Like `class_weights`, from a calibrated model's p(y|x)/p(y), and never negative."""
        joint = (ratios + 1e-12) * self.proportions[self.bag_of_row]
        posteriors = joint / joint.sum(axis=1, keepdims=True)
        return np.asarray((posteriors / posteriors.sum(axis=0)).T)

    def mean_operator(self, features: Floats) -> Floats:
        """μ̂ of (5), labels × features: all that a fit needs to know of the labels."""
        return self.prior[:, None] * self.class_means(features)
