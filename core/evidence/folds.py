"""Cross-validation without labels: which rows to hold out, and what they then show."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence

FOLD_COUNT = 5
MAX_LEVERAGE = 0.1  # a bag that carries a larger share of some estimate is never left out whole


@dataclass(frozen=True)
class Folds:
    fold_of_row: Ints
    masks: Mask  # folds × rows: the rows that each fold's model is trained on

    @classmethod
    def split(cls, evidence: Evidence, count: int = FOLD_COUNT) -> Self | None:
        """Return folds of rows that are in random order, or None if they are too few to spare any.

        Small bags go whole: their proportions are usually exact counts, so that one part of such
        a bag gives away the labels of the other. Bags that a fit cannot do without are split.
        """
        bags, index = evidence.bags, evidence.bag_index
        appearance = np.unique(index, return_index=True)[1].argsort().argsort()
        # Large bags appear early, so that order is shuffled again.
        turns = np.random.default_rng(0).permutation(len(appearance))[appearance]
        fold_of_row = (turns[index] + is_indispensable(bags)[index] * rank_in_bag(index)) % count
        masks = fold_of_row != np.arange(count)[:, None]
        usable = all(is_as_informative(evidence.take(mask).bags, bags) for mask in masks)
        return cls(fold_of_row, masks) if usable else None

    @classmethod
    def single(cls, row_count: int) -> Self:
        """Return one fold whose model is trained on every row."""
        return cls(np.zeros(row_count, dtype=np.int64), np.ones((1, row_count), dtype=bool))

    def held_out(self, values: Floats) -> Floats:
        """Return each row's values under its own fold: labels × rows from folds × labels × rows."""
        return np.ascontiguousarray(values[self.fold_of_row, :, np.arange(values.shape[-1])].T)


@dataclass(frozen=True)
class HeldOut:
    """The probabilities of rows under models that were not trained on them."""

    evidence: Evidence
    probabilities: Floats  # rows × labels, under the evidence's prior
    is_calibrated: bool

    @cached_property
    def posterior_weights(self) -> Floats:
        """Class weights by Bayes' rule from each row's probabilities and bag. None is negative."""
        bags = self.evidence.bags
        ratios = self.probabilities / bags.prior + 1e-12
        joint = ratios * bags.proportions[self.evidence.bag_index]
        posteriors = joint.T / joint.sum(axis=1) * self.evidence.weights
        return np.asarray(posteriors / posteriors.sum(axis=1, keepdims=True))

    @cached_property
    def class_weights(self) -> Floats:
        """The weights of (4), averaged with the steadier posterior ones if those can be trusted."""
        unbiased = self.evidence.class_weights
        return (unbiased + self.posterior_weights) / 2 if self.is_calibrated else unbiased


def is_indispensable(bags: Bags) -> Mask:
    leverage = np.einsum("by,yb->b", bags.proportions, bags.unmixing)
    in_target = bags.proportions * (bags.sizes * bags.is_target)[:, None]
    carries_prior = (in_target > MAX_LEVERAGE * bags.target_counts).any(axis=1)
    return np.asarray((leverage > MAX_LEVERAGE) | carries_prior | ~bags.is_exact)


def is_as_informative(part: Bags, whole: Bags) -> bool:
    """Return whether the part's proportions have the same rank, and its target the same labels."""
    same_labels = np.array_equal(part.target_counts > 0, whole.target_counts > 0)
    return same_labels and len(part.null_space) == len(whole.null_space)


def rank_in_bag(bag_index: Ints) -> Ints:
    """Return 0 for the first row of each bag, 1 for its second, and so on."""
    order = np.argsort(bag_index, kind="stable")
    return np.asarray(np.argsort(order) - np.searchsorted(bag_index[order], bag_index))
