"""Cross-validation without labels: which rows to hold out, and what they then show."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.duplicates import first_copy_of_bag
from meanmap.core.evidence.evidence import Evidence

FOLD_COUNT = 5
MAX_LEVERAGE = 0.1  # a bag that carries a larger share of some estimate is never left out whole
MIN_Z_SCORE = 2.0
NULL_DEVIATION = 1.5  # of the z-score on noise: every two rows both train and test each other


@dataclass(frozen=True)
class Folds:
    fold_of_row: Ints
    masks: Mask  # folds × rows: the rows that each fold's model is trained on

    @classmethod
    def split(cls, evidence: Evidence, count: int = FOLD_COUNT) -> Self | None:
        """Return folds of rows that are in random order, or None if they are too few to spare any.

        Small bags go whole: their proportions are usually exact counts, so that one part of such
        a bag gives away the labels of the other. Bags that a fit cannot do without are split.
        Copies of a row stay together, or a model would be tested on rows that it has learned.
        """
        bags, index = evidence.bags, evidence.bag_index
        appearance = np.unique(index, return_index=True)[1].argsort().argsort()
        # Large bags appear early, so that order is shuffled again.
        turns = np.random.default_rng(0).permutation(len(appearance))[appearance]
        turns = turns[first_copy_of_bag(evidence.group_weights)][index]
        is_split = is_indispensable(bags)[index]
        _, first, group = np.unique(evidence.group_index, return_index=True, return_inverse=True)
        ranks, leaders = np.zeros(len(index), dtype=np.int64), np.sort(first)
        ranks[leaders] = rank_in_bag(index[leaders])
        fold_of_row = np.where(is_split, (turns + is_split * ranks)[first[group]], turns) % count
        masks = fold_of_row != np.arange(count)[:, None]
        usable = all(is_as_informative(evidence.take(mask).bags, bags) for mask in masks)
        return cls(fold_of_row, masks) if usable else None

    @classmethod
    def single(cls, row_count: int) -> Self:
        """Return one fold whose model is trained on every row."""
        return cls(np.zeros(row_count, dtype=np.int64), np.ones((1, row_count), dtype=bool))

    def prior_offsets(self, evidence: Evidence) -> Floats:
        """Return what moves held-out log-odds from their models' priors to that of all the rows.

        Holding out bags that are rich in a label leaves a prior that is poor in it, which would
        make a weak model seem worse than none.
        """
        priors = np.array([evidence.take(mask).bags.prior for mask in self.masks])
        return np.asarray(np.log(evidence.bags.prior / priors)[self.fold_of_row].T)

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
    def posteriors(self) -> Floats:
        """Each row's label probabilities given its bag too, by Bayes' rule."""
        bags = self.evidence.bags
        ratios = self.probabilities / bags.prior + 1e-12
        joint = ratios * bags.proportions[self.evidence.bag_index]
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    @cached_property
    def posterior_weights(self) -> Floats:
        """Class weights from the posteriors. None is negative."""
        posteriors = self.posteriors.T * self.evidence.weights
        return np.asarray(posteriors / posteriors.sum(axis=1, keepdims=True))

    @cached_property
    def class_weights(self) -> Floats:
        """The weights of (4), averaged with the steadier posterior ones if those can be trusted."""
        unbiased = self.evidence.class_weights
        return (unbiased + self.posterior_weights) / 2 if self.is_calibrated else unbiased

    @property
    def beats_prior(self) -> bool:
        return self.z_score > MIN_Z_SCORE * NULL_DEVIATION

    @property
    def credit(self) -> float:
        """The share of its apparent skill that is believed. A narrow win may still be luck."""
        return float(np.clip(self.z_score / NULL_DEVIATION - MIN_Z_SCORE, 0, 1))

    @cached_property
    def z_score(self) -> float:
        """How clearly the probabilities rise with the proportions of their rows' bags."""
        evidence = self.evidence
        stated = evidence.rows_in(evidence.bags.is_stated)
        shares, values = evidence.bags.midpoints[evidence.bag_index], self.probabilities
        weights = evidence.weights * stated
        shares, values = (one - np.average(one, 0, weights) for one in (shares, values))
        products = np.sum(shares * values, axis=1) * stated
        return float(weights @ products / (np.sqrt(evidence.variance_of_sum(products)) + 1e-9))


def split_counts(evidence: Evidence) -> tuple[Ints, Evidence]:
    """Return the rows, and their evidence, with counts dealt at random into a part for each fold.

    That is needed in the bags that folds split. A row's parts follow each other, and so do folds.
    """
    people = np.ceil(evidence.independent_counts - 1e-9).astype(np.int64)
    is_split = (people > 1) & evidence.rows_in(is_indispensable(evidence.bags))
    shares = np.tile(np.eye(FOLD_COUNT)[0], (len(evidence), 1))
    chances = np.full(FOLD_COUNT, 1 / FOLD_COUNT)
    dealt = np.random.default_rng(0).multinomial(people[is_split], chances)
    shares[is_split] = dealt / people[is_split, None]
    rows, parts = np.nonzero(shares)
    return rows, evidence.take(rows, evidence.row_weights.take(rows).scaled(shares[rows, parts]))


def is_indispensable(bags: Bags) -> Mask:
    in_target = bags.proportions * (bags.sizes * bags.is_target)[:, None]
    carries_prior = (in_target > MAX_LEVERAGE * bags.target_counts).any(axis=1)
    return np.asarray((bags.leverage > MAX_LEVERAGE) | carries_prior | ~bags.is_stated)


def is_as_informative(part: Bags, whole: Bags) -> bool:
    """Return whether the part's proportions have the same rank, and its target the same labels."""
    same_labels = np.array_equal(part.target_counts > 0, whole.target_counts > 0)
    return same_labels and len(part.null_space) == len(whole.null_space)


def rank_in_bag(bag_index: Ints) -> Ints:
    """Return 0 for the first row of each bag, 1 for its second, and so on."""
    order = np.argsort(bag_index, kind="stable")
    return np.asarray(np.argsort(order) - np.searchsorted(bag_index[order], bag_index))
