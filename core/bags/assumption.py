"""Tests of the one assumption: that every set of rows is a mixture of the same classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, fdtrc

from meanmap.core.arrays import Floats, Mask
from meanmap.core.bags.sample import Sample
from meanmap.core.solving.simplex import nearest_mixture

LEVEL = 1e-6  # alarms must be rare, since one withholds the estimates
FURTHEST = 3.0  # standard deviations; the tests are for bounded features, not for long tails
FEWEST_ROWS = 20  # in a new set, for its mean to be near normal


@dataclass(frozen=True)
class Spread:
    """How rows scatter within their bags, with S their pooled covariance."""

    variance: float  # tr S
    dimensions: float  # (tr S)² / tr S²: how many independent features they amount to
    freedom: int

    @classmethod
    def of(cls, rows: Floats, sample: Sample) -> Self | None:
        """None if the bags are too small or too uniform to tell."""
        freedom = len(sample) - int(np.count_nonzero(sample.sizes))
        deviations = rows - sample.bag_means(rows)[sample.bag_of_row]
        scatter = deviations.T @ deviations
        if freedom < FEWEST_ROWS or (total := float(np.trace(scatter))) < 1e-9:
            return None
        return cls(total / freedom, total**2 / float(np.sum(scatter**2)), freedom)


@dataclass(frozen=True)
class Verdict:
    holds: bool | None  # None if it cannot be tested
    contradicting: Mask  # bags whose stated proportions the others rule out

    @property
    def classes_agree(self) -> bool:
        """Whether a label's rows can be taken to look alike in every bag, if not as stated."""
        return self.holds is not False or bool(self.contradicting.any())


def bounded(rows: Floats) -> Floats:
    return rows.clip(-FURTHEST, FURTHEST)


def check_bags(rows: Floats, sample: Sample) -> Verdict:
    """An F test of the residuals of (7): are the bags' means mixtures of the same class means?"""
    known = sample.known[sample.bag_of_row]
    rows, sample = bounded(rows[known]), sample.take(known)
    nobody = np.zeros(len(sample.sizes), dtype=bool)
    spread = Spread.of(rows, sample)
    if spread is None or sample.differences is not None or _spare_bags(sample, sample.known) < 1:
        return Verdict(None, nobody)

    means = sample.bag_means(rows)
    if _tail(sample, means, spread, sample.known) >= LEVEL:
        return Verdict(True, nobody)
    return Verdict(False, _contradicting(sample, means, spread))


def _spare_bags(sample: Sample, bags: Mask) -> int:
    return int(bags.sum()) - sample.label_count


def _residuals(sample: Sample, means: Floats, bags: Mask) -> tuple[Floats, Floats]:
    """Of every bag, in its own standard errors, against the class means that `bags` give."""
    roots = np.sqrt(sample.sizes)[:, None]
    class_means, *_ = np.linalg.lstsq((roots * sample.proportions)[bags], (roots * means)[bags])
    return roots * (means - sample.proportions @ class_means), class_means


def _tail(sample: Sample, means: Floats, spread: Spread, bags: Mask) -> float:
    spare = _spare_bags(sample, bags)
    ratio = np.sum(_residuals(sample, means, bags)[0][bags] ** 2) / (spare * spread.variance)
    return float(fdtrc(spare * spread.dimensions, spread.freedom * spread.dimensions, ratio))


def _contradicting(sample: Sample, means: Floats, spread: Spread) -> Mask:
    """The one bag without which the rest agree, if it is itself a mixture of their classes."""
    culprit = np.zeros(len(sample.sizes), dtype=bool)
    if _spare_bags(sample, sample.known) < 2:  # any bag could then be blamed
        return culprit
    leverage = sample.sizes * np.einsum(
        "by,yz,bz->b",
        sample.proportions,
        np.linalg.pinv(sample.proportions.T * sample.sizes @ sample.proportions),
        sample.proportions,
    )
    misfits = np.sum(_residuals(sample, means, sample.known)[0] ** 2, axis=1)
    culprit[np.argmax(misfits / np.maximum(1 - leverage, 1e-6))] = True

    others = sample.known & ~culprit
    _, class_means = _residuals(sample, means, others)
    offset = means[culprit][0] - class_means[0]
    directions = (class_means[1:] - class_means[0]).T
    unexplained = offset - directions @ np.linalg.lstsq(directions, offset)[0]
    misfit = means[culprit][0] - sample.proportions[culprit][0] @ class_means
    is_mixture = unexplained @ unexplained < 0.5 * misfit @ misfit
    return culprit & bool(is_mixture and _tail(sample, means, spread, others) >= LEVEL**0.5)


@dataclass(frozen=True)
class Mixtures:
    """What the mean of a new set can be, if its rows come from the classes of the bags."""

    class_means: Floats
    noise: Floats  # labels × labels: the class means' covariance, in units of a row's
    variance: float
    dimensions: float

    @classmethod
    def of(cls, rows: Floats, sample: Sample) -> Self | None:
        rows = bounded(rows)
        if sample.differences is not None or (spread := Spread.of(rows, sample)) is None:
            return None
        noise = sample.class_weights @ sample.class_weights.T
        return cls(sample.class_means(rows), noise, spread.variance, spread.dimensions)

    def rule_out(self, mean: Floats, variance: float, row_count: int, highest: Floats) -> bool:
        """For the mean and total variance of a set's `bounded` rows, and its intervals' tops."""
        mixture = nearest_mixture(self.class_means, mean)
        # The class means' noise depends on the true mixture, so take the worst that is plausible.
        extremes = np.diag(highest) + (1 - highest[:, None]) * mixture
        noise = np.einsum("ey,yz,ez->e", extremes, self.noise, extremes).max()
        expected = max(variance, self.variance) * (1 / row_count + noise)
        ratio = np.sum((mean - mixture @ self.class_means) ** 2) / expected
        return row_count >= FEWEST_ROWS and chdtrc(self.dimensions, self.dimensions * ratio) < LEVEL
