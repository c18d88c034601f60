"""Losses that use each row's probabilities P, where the mean map uses only the bags' means.

P is under the pooled prior p. Arrays are models × labels × rows, or models × labels × bags.
"""

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.bags.bounds import firmness
from meanmap.core.bags.sample import Sample
from meanmap.core.solving.entropies import softmax
from meanmap.core.solving.losses import mean_weights

FLOOR = 1e-12  # of a probability, so that a model which is sure and wrong has a finite loss


class MixtureLoss:
    """−log Σᵧ Pᵧ·πᵢᵧ/pᵧ: how unlikely a row's bag is, if only its label ties it to the bag.

    To that it adds −Σᵧ pᵧ·log(mean Pᵧ), which holds the mean of P to the prior. Without it a
    strongly penalised model gives up on a label, and never finds it again.
    """

    def __init__(self, sample: Sample, training_rows: Mask) -> None:
        self._ratios = _single((sample.proportions / sample.prior)[sample.bag_of_row].T)
        self._weights = _single(mean_weights(training_rows))
        self._priors = _single(np.array([sample.take(rows).prior for rows in training_rows]))

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        probabilities = softmax(scores)
        joint = (probabilities + FLOOR) * self._ratios
        likelihoods = joint.sum(axis=1, keepdims=True)
        means = (probabilities * self._weights).sum(axis=2, dtype=float) + FLOOR
        value = -np.sum(np.log(likelihoods) * self._weights, dtype=float)
        value -= np.sum(self._priors * np.log(means))
        to_prior = _through_softmax(probabilities, _single(-self._priors / means)[..., None])
        return float(value), (probabilities - joint / likelihoods + to_prior) * self._weights


class CountLoss:
    """−log of the chance that labels drawn from P give each bag its counts, by a saddle point.

    Tilt each label's probabilities within a bag, renormalising the rows, until they add up to the
    bag's counts: call that Q. The loss is Σ KL(Q‖P), whose slope is P − Q, plus half the logarithm
    of the counts' variance. Without that second term a blunt model would do as well as a sharp one.

    It assumes nothing about how rows got into their bags, so it also suits real groupings.
    """

    # A real bag has quirks of its own, worth about this much in every row's log-odds. Allowing for
    # them keeps the few largest bags from deciding the fit.
    QUIRK = 0.15
    MOST_SWEEPS = 30
    TOLERANCE = 1e-5  # of the divergence, for each count

    def __init__(self, sample: Sample, training_rows: Mask) -> None:
        self._bag_of_row = sample.bag_of_row
        self._members = (sample.averaging > 0).astype(np.float32)
        self._in_training = _single(training_rows[:, None])
        self._sizes = training_rows.sum(axis=1)
        self._counts = self._by_bag(self._in_training) * sample.proportions.T
        self._slack = (self.QUIRK * self._counts * (1 - sample.proportions.T)) ** 2
        self._possible = (self._counts > 0) | ~self._counts.any(axis=1, keepdims=True)
        self._tilts = np.zeros_like(self._counts)  # kept between calls, as a warm start

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        probabilities = softmax(scores)
        tilted, divergences = self._tilt(probabilities + FLOOR)

        spreads = probabilities * (1 - probabilities) * self._in_training
        variances = self._by_bag(spreads) + self._slack + 0.5  # a count is a whole number
        half = (1 - 1 / scores.shape[1]) / 2  # the last count follows from the others
        values = divergences + half * np.log(variances).sum(axis=(1, 2))
        sharpening = self._by_row(half / variances) * (1 - 2 * probabilities)
        slopes = probabilities - tilted + _through_softmax(probabilities, sharpening)
        weights = self._in_training / _single(self._sizes[:, None, None])
        return float(np.sum(values / self._sizes)), slopes * weights

    def tilted(self, scores: Floats) -> Floats:
        """Q."""
        return self._tilt(softmax(scores) + FLOOR)[0]

    def _tilt(self, probabilities: Floats) -> tuple[Floats, Floats]:
        """Q, and each model's Σ KL(Q‖P). By Newton: Sinkhorn's sweeps crawl once P is sharp."""
        step = np.zeros_like(self._tilts)
        for _ in range(self.MOST_SWEEPS):
            tilts = self._tilts + step
            # Tilting all labels alike changes only the slack's term, so solve for that outright.
            common = np.sum(self._slack * tilts, axis=1) / (self._slack.sum(axis=1) + FLOOR)
            tilts = self._tilts = np.clip(tilts - common[:, None], -25, 25)
            joint = probabilities * self._by_row(np.exp(tilts) * self._possible)
            totals = joint.sum(axis=1, keepdims=True)
            tilted = joint / totals
            counted = tilted * self._in_training
            gaps = self._counts - self._by_bag(counted) - self._slack * tilts
            # Twice the diagonal bounds the Hessian, and the gap's own size keeps a step below 2.
            curvatures = 2 * self._by_bag(counted * (1 - tilted)) + self._slack
            step = gaps / (curvatures + np.abs(gaps) / 2 + 1e-3)
            if np.vdot(gaps, step) < self.TOLERANCE * np.count_nonzero(self._counts):
                break
        dual = self._counts * tilts - self._slack * tilts**2 / 2 + gaps * step / 2
        partitions = np.sum(np.log(totals) * self._in_training, axis=(1, 2), dtype=float)
        return tilted, dual.sum(axis=(1, 2)) - partitions

    def _by_bag(self, values: Floats) -> Floats:
        sums = self._members @ values.reshape(-1, values.shape[-1]).T
        return np.asarray(sums.T.reshape(*values.shape[:-1], -1))

    def _by_row(self, values: Floats) -> Floats:
        return np.take(_single(values), self._bag_of_row, axis=-1)


class ConfidentLoss:
    """The count likelihood, and a reward for being sure: −Σ P², weighed against the bags' evidence.

    It draws the boundary to where rows are sparse, which finds classes that stand well apart even
    when the bags say little. Where they overlap it is wrong, and held-out rows show that.
    """

    def __init__(self, sample: Sample, training_rows: Mask) -> None:
        self._counts = CountLoss(sample, training_rows)
        self._rewards = _single(firmness(sample) * mean_weights(training_rows))

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        value, slopes = self._counts(scores)
        probabilities = softmax(scores)
        rewards = probabilities * self._rewards
        value -= float(np.sum(rewards * probabilities, dtype=float))
        return value, slopes - 2 * _through_softmax(probabilities, rewards)


def _through_softmax(probabilities: Floats, slopes: Floats) -> Floats:
    """From slopes in the probabilities to slopes in the scores."""
    weighted = probabilities * slopes
    return np.asarray(weighted - probabilities * weighted.sum(axis=1, keepdims=True))


def _single(values: Floats | Mask) -> Floats:
    """Single precision halves the time, and is far finer than what bags can tell."""
    return np.ascontiguousarray(values, dtype=np.float32)
