"""Losses that use each row's probabilities P, where the mean map uses only the bags' means.

P is under the pooled prior p. Arrays are models × labels × rows, or models × labels × bags. They
have single precision, which halves the time and is far finer than what bags can tell.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.evidence.bounds import relative_efficiency
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.fit.losses.loss import Batch, Loss, mean_weights, through_softmax
from meanmap.core.parallel import parallel_map

FLOOR = 1e-12  # of a probability, so that a model which is sure and wrong has a finite loss
# The standard deviation of a bag's own effect on its rows' log-odds. Allowing for one keeps the
# few largest bags from deciding the fit.
BAG_EFFECT_SD = 0.15
SHARPENING = 2.0  # labels as unsure as their model would teach the next one that doubt as well
MAX_NEWTON_STEPS = 30
NEWTON_TOLERANCE = 1e-5  # of the divergence, for each count


class MixtureLoss(Loss):
    """−log Σᵧ Pᵧ·πᵢᵧ/pᵧ: how unlikely a row's bag is, if only its label ties it to the bag.

    To that it adds −Σᵧ pᵧ·log(mean Pᵧ), which holds the mean of P to the prior. Without it a
    strongly penalised model gives up on a label, and never finds it again.
    """

    def __init__(self, evidence: Evidence, masks: Mask, prior: Floats | None = None) -> None:
        """A few rows that were drawn from many are given the `prior` of them all."""
        bags = evidence.bags
        self.curvature = relative_efficiency(bags)
        pooled = (bags.prior if prior is None else prior).clip(FLOOR)
        self._ratios = _single((bags.proportions / pooled)[evidence.bag_index].T)
        self._weights = _single(mean_weights(masks * evidence.weights))
        self._priors = np.array([evidence.take(mask).bags.prior for mask in masks])

    def reduce(self, batches: Sequence[Batch]) -> tuple[float, Floats]:
        def partial_mean(batch: Batch) -> Any:
            return (batch.probabilities() * self._weights[..., batch.rows]).sum(axis=2, dtype=float)

        means = sum(parallel_map(partial_mean, batches), FLOOR)
        return -np.sum(self._priors * np.log(means)), _single(-self._priors / means)[..., None]

    def terms(self, batch: Batch, multipliers: Floats) -> tuple[float, Floats]:
        probabilities, weights = batch.probabilities(), self._weights[..., batch.rows]
        joint = (probabilities + FLOOR) * self._ratios[:, batch.rows]
        likelihoods = joint.sum(axis=1, keepdims=True)
        gradient = probabilities - joint / likelihoods
        gradient += through_softmax(probabilities, multipliers)
        return -float(np.sum(np.log(likelihoods) * weights, dtype=float)), gradient * weights


class CountLoss(Loss):
    """−log of the chance that labels drawn from P give each bag its counts, by a saddle point.

    Tilt each label's probabilities within a bag, renormalising the rows, until they add up to the
    bag's counts: call that Q. The loss is Σ KL(Q‖P), whose gradient is P − Q, plus half the log of
    the counts' variance. Without that second term a blunt model would do as well as a sharp one.
    It assumes nothing about how rows got into their bags, so it also suits real groupings.

    `confident` adds a reward for being sure, −Σ P², which draws the boundary to where rows are
    sparse. That finds classes which stand well apart, even when the bags say little.
    """

    def __init__(self, evidence: Evidence, masks: Mask, confident: bool = False) -> None:
        bags, weights = evidence.bags, masks * evidence.weights
        self.curvature = relative_efficiency(bags)
        self._reward = self.curvature * confident
        self._membership, self._bag_index = evidence.membership, evidence.bag_index
        self._weights, self._sizes = _single(weights[:, None]), weights.sum(axis=1)[:, None, None]
        self._counts = (weights @ evidence.membership)[:, None] * bags.proportions.T
        bag_effects = BAG_EFFECT_SD * self._counts * (1 - bags.proportions.T)
        self._slack = bag_effects**2 + bags.variances
        is_possible = (self._counts > 0) | (bags.variances > 0)
        self._is_possible = is_possible | ~self._counts.any(axis=1, keepdims=True)
        self._tilts = np.zeros_like(self._counts)  # kept between calls, as a warm start
        self._members: dict[tuple[int, int], Any] = {}  # of each partition: its bags, bags × rows

    def reduce(self, batches: Sequence[Batch]) -> tuple[float, tuple[Floats, Floats]]:
        factors, dual = self._solve_tilts(batches)
        variances = self._sum_by_bag(batches, lambda batch: (p := batch.probabilities()) * (1 - p))
        variances += self._slack + 0.5  # a count is a whole number
        half = (1 - 1 / variances.shape[1]) / 2  # the last count follows from the others
        value = np.sum((dual + half * np.log(variances)) / self._sizes)
        return float(value), (factors, _single(half / variances))

    def terms(self, batch: Batch, multipliers: tuple[Floats, Floats]) -> tuple[float, Floats]:
        probabilities, (factors, precisions) = batch.probabilities(), multipliers
        tilted, totals = self._tilt(batch, factors)
        values = -np.log(totals)
        of_rows = precisions.take(self._bag_index[batch.rows], -1)
        in_probabilities = of_rows * (1 - 2 * probabilities)
        if self._reward:
            values -= self._reward * np.square(probabilities).sum(axis=1, keepdims=True)
            in_probabilities -= 2 * self._reward * probabilities
        gradient = probabilities - tilted + through_softmax(probabilities, in_probabilities)
        weights = self._weights[..., batch.rows] / _single(self._sizes)
        return float(np.sum(values * weights, dtype=float)), gradient * weights

    def posteriors(self, scores: Floats) -> Floats:
        """Return Q: each row's label probabilities given its bag's counts, in the scores' shape."""
        batch = Batch.of(slice(0, None), lambda: scores)
        return self._tilt(batch, self._solve_tilts([batch])[0])[0]

    def _tilt(self, batch: Batch, factors: Floats) -> tuple[Floats, Floats]:
        """Return Q, and the sums by which its rows were renormalised."""
        joint = (batch.probabilities() + FLOOR) * factors.take(self._bag_index[batch.rows], -1)
        return joint / (totals := joint.sum(axis=1, keepdims=True)), totals

    def _solve_tilts(self, batches: Sequence[Batch]) -> tuple[Floats, Floats]:
        """Return the factors that give Q, and the bags' terms of Σ KL(Q‖P), by Newton's method.

        Sinkhorn's sweeps would crawl once P is sharp.
        """

        def moments(batch: Batch) -> Floats:
            tilted, _ = self._tilt(batch, factors)
            return np.array([tilted, tilted * (1 - tilted)])

        step = np.zeros_like(self._tilts)
        for _ in range(MAX_NEWTON_STEPS):
            tilts = self._tilts + step
            # Tilting all labels alike changes only the slack's term, so solve for that outright.
            common = np.sum(self._slack * tilts, axis=1) / (self._slack.sum(axis=1) + FLOOR)
            tilts = self._tilts = np.clip(tilts - common[:, None], -25, 25)
            factors = _single(np.exp(tilts) * self._is_possible)
            expected, variances = self._sum_by_bag(batches, moments)
            gaps = self._counts - expected - self._slack * tilts
            # Twice the diagonal bounds the Hessian, and the gap's own size keeps a step below 2.
            step = gaps / (2 * variances + self._slack + np.abs(gaps) / 2 + 1e-3)
            if np.vdot(gaps, step) < NEWTON_TOLERANCE * np.count_nonzero(self._counts):
                break
        return factors, self._counts * tilts - self._slack * tilts**2 / 2 + gaps * step / 2

    def _sum_by_bag(self, batches: Sequence[Batch], values_of: Callable[[Batch], Floats]) -> Floats:
        """Return the weighted sums of values of … × rows, as … × bags."""

        def partial_sums(batch: Batch) -> tuple[Any, Floats]:
            if (span := (batch.rows.start, batch.rows.stop)) not in self._members:
                bags = np.unique(self._bag_index[batch.rows])
                self._members[span] = bags, self._membership[batch.rows][:, bags].T.tocsr()
            bags, members = self._members[span]
            values = values_of(batch) * self._weights[..., batch.rows]
            sums = members @ values.reshape(-1, values.shape[-1]).T
            return bags, sums.reshape(-1, *values.shape[:-1])

        parts = list(parallel_map(partial_sums, batches))
        total = np.zeros((self._membership.shape[1], *parts[0][1].shape[1:]))
        for bags, sums in parts:
            total[bags] += sums
        return np.moveaxis(total, 0, -1)


def soft_labels(scores: Floats, evidence: Evidence, masks: Mask) -> Floats:
    """Return each row's labels by Bayes' rule given its bag, drawn to a small bag's exact counts.

    A large bag's counts are not forced, since its proportions may be only roughly right.
    """
    odds = np.log((evidence.bags.proportions / evidence.bags.prior).clip(FLOOR))
    return CountLoss(evidence, masks).posteriors(SHARPENING * (scores + odds[evidence.bag_index].T))


def _single(values: Floats) -> Floats:
    return np.ascontiguousarray(values, dtype=np.float32)
