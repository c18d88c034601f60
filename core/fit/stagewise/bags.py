"""What bags with stated proportions, and labelled rows, add to aggregates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from meanmap.core.fit.losses.loss import Loss, LossFactory

# Simulated labels and noise often come from a small seed, whose very numbers must not recur here.
STREAM = 0x6D65616E
HELD_OUT_SHARE = 0.2
SMALL_BAG = 0.02  # as a share of the rows. Such a bag is held out whole, as in `Folds`.


@dataclass(frozen=True)
class BagLikelihood:
    """The loss of some bags, summed over their rows. The twin is kept from some of those."""

    rows: Ints
    evidence: Evidence
    likelihood: LossFactory
    offsets: Floats  # from the prior of the aggregates' rows to that of these

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        value, gradient = self._loss(scores[..., self.rows] + self.offsets[:, None])
        return value * (size := self.evidence.weights.sum()), gradient * size

    def held_out(self, scores: Floats) -> float:
        if not self._is_held.any():
            return 0.0
        loss = self.likelihood(self.evidence, self._is_held[None])
        value, _ = loss(scores[1:, :, self.rows] + self.offsets[:, None])
        return float(value * self.evidence.weights.sum())

    def estimated_from(self, sample: Ints, factor: float) -> Self | None:
        """Return the loss on those of its rows that are in the sample, unless labels go missing."""
        kept = np.flatnonzero(np.isin(self.rows, sample))
        weights = self.evidence.row_weights.take(kept).scaled(np.array(factor))
        evidence = self.evidence.take(kept, weights)
        if not np.array_equal(evidence.bags.target_counts > 0, self.evidence.bags.prior > 0):
            return None
        return replace(self, rows=sample.searchsorted(self.rows[kept]), evidence=evidence)

    @cached_property
    def _loss(self) -> Loss:
        return self.likelihood(self.evidence, np.vstack([self.evidence.every_row, ~self._is_held]))

    @cached_property
    def _is_held(self) -> Mask:
        sizes, index = self.evidence.bags.sizes, self.evidence.bag_index
        random, is_small = np.random.default_rng(STREAM), sizes < SMALL_BAG * sizes.sum()
        draws = np.where(
            is_small[index], random.random(len(sizes))[index], random.random(len(index))
        )
        return np.asarray((draws < HELD_OUT_SHARE) & (draws.max() >= HELD_OUT_SHARE))


def bag_likelihoods(
    evidence: Evidence, is_counted: Mask, prior: Floats, assumption: AssumptionTest
) -> Iterator[BagLikelihood]:
    """Yield the stated bags' losses. `prior` is that of the bags which the aggregates count.

    The mixture likelihood learns far more from a large bag, but needs the assumption. A bag that
    aggregates count can do without it, and so takes it only if a test bears it out.
    """
    bags = evidence.bags
    is_mixture = bags.is_exact & bool(assumption.classes_agree)
    is_mixture &= ~is_counted | bool(assumption.holds)
    proportions = np.where(bags.is_stated[:, None], bags.proportions, prior)
    if len(np.unique(proportions[is_mixture], axis=0)) == 1:
        # One bag has nothing to differ from, unless it is pure, as a spam trap is.
        is_mixture = (is_mixture | is_counted) & (proportions[is_mixture].max() == 1)
    is_mixture &= (is_mixture @ proportions).all()
    ranges = (bags.sizes * (bags.upper - bags.lower).max(axis=1)) ** 2 / 12
    everyone = np.ones(len(bags.names), dtype=bool)
    bags = replace(bags, proportions=proportions, is_target=everyone, is_stated=everyone)
    if len(rows := np.flatnonzero(evidence.rows_in(is_mixture))):
        part = replace(evidence, bags=bags).take(rows)
        yield BagLikelihood(rows, part, MixtureLoss, np.log(part.bags.prior / prior))
    if len(rows := np.flatnonzero(evidence.rows_in(evidence.bags.is_stated & ~is_mixture))):
        part = replace(evidence, bags=replace(bags, variances=ranges)).take(rows)
        yield BagLikelihood(rows, part, CountLoss, 0 * prior)
