"""Tests whether rows are still a mixture of the known labels, from sums that keep no row."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from scipy.special import gammaincinv, ndtri

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import Notice
from meanmap.core.features.conditions import Conditions
from meanmap.core.model.quantifiers import MIN_SHIFT_ROWS, nearest_mixture, plausible_noise

WINDOW_ROWS = 1000  # that count as recent traffic
SIGNIFICANCE = 1e-4  # of all the conditions together
BOUND_CONFIDENCE = 0.999  # that a share is no higher than the fit's rows make it seem
MIN_GAP = 0.02  # between a share and the one expected; less is not worth an alarm
MAX_NAMED_COLUMNS = 20
STRETCH = 1.25  # of the class means from their middle, in case the bags' proportions were off
SCORE_BINS = 16  # for each likeliest label


class MovedColumn(TypedDict):
    name: str
    message: str


@dataclass(frozen=True)
class Drift:
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    is_mixture: bool | None  # None if the rows are too few, or the model has no test
    columns: list[MovedColumn]
    warnings: list[Notice]  # as of any set's proportions; to be shown with them


@dataclass(frozen=True)
class ColumnTest:
    """Tests each condition's share against the mixture of labels that fits the others best."""

    conditions: Conditions
    row_count: float  # of the fit, as far as they are independent
    prior: Floats  # the labels' proportions among those rows
    shares: Floats  # of those rows, that meet each condition
    class_shares: Floats  # labels × conditions; unbiased, and so not always between 0 and 1
    noise: Floats  # labels × labels: the covariance of those, in units of a row's
    dispersions: Floats  # by which each varies more among the bags than their labels explain

    def moved(self, shares: Floats, row_count: float, highest: Floats) -> list[MovedColumn]:
        """Return the columns that no mixture explains, given the tops of the labels' intervals."""
        columns, limit = np.array(self.conditions.columns), -ndtri(SIGNIFICANCE / 2 / len(shares))
        found: list[MovedColumn] = []
        used = np.full(len(shares), row_count >= MIN_SHIFT_ROWS)
        while used.any() and len(found) < MAX_NAMED_COLUMNS:
            expected, scores = self._misfits(shares, row_count, highest, used)
            if (scores * used)[at := np.argmax(scores * used)] < limit:
                break
            phrase = self.conditions.phrases[at]
            message = f"{shares[at]:.0%} of the rows {phrase}, and {expected[at]:.0%} should."
            found.append(MovedColumn(name=self.conditions.columns[at], message=message))
            # It has pulled the mixture and the intervals along, and innocent columns would misfit.
            used, highest = used & (columns != columns[at]), np.ones_like(highest)
        return found

    def _misfits(
        self, shares: Floats, row_count: float, highest: Floats, used: Mask
    ) -> tuple[Floats, Floats]:
        """Return the shares of the mixture nearest in the `used` conditions, and the z-scores."""
        corners = self.shares + STRETCH * (self.class_shares - self.shares)
        units = np.sqrt(_variance(self.shares) + MIN_GAP)
        mixture = nearest_mixture((corners / units)[:, used], (shares / units)[used])
        expected = (mixture @ corners).clip(0, 1)
        of_rows = np.maximum(_variance(expected), _variance((expected + shares) / 2))
        noise = plausible_noise(self.noise, mixture, highest) * self.dispersions
        variances = of_rows / row_count + np.maximum(of_rows, _variance(self.shares)) * noise
        # Noisy class means allow nearly anything, but what the fit's rows rarely do stays rare.
        limits = 1 - self._ceiling(1 - self.shares, highest), self._ceiling(self.shares, highest)
        allowed = shares.clip(*limits)
        of_bounds = _z(shares - allowed, _variance((shares + allowed) / 2) / row_count, row_count)
        scores = np.maximum(_z(shares - expected, variances, row_count), of_bounds)
        return expected.clip(*limits), scores * (np.abs(shares - expected) >= MIN_GAP)

    def _ceiling(self, shares: Floats, highest: Floats) -> Floats:
        """Return the most that these shares become, if their rows' labels grew the most."""
        order = np.argsort(-highest / self.prior)
        upper = gammaincinv(shares * self.row_count + 1, BOUND_CONFIDENCE) / self.row_count
        before, after = (np.append(0, one[order].cumsum()) for one in (self.prior, highest))
        return np.asarray(np.interp(upper, before, after).clip(upper, 1))


def binned_scores(scores: Floats) -> Floats:
    """Return a histogram of labels × rows by the top label and its lead, as (1 + labels) × bins.

    Each bin has its count and then its sums, so the histograms of two sets can be added.
    """
    sizes = np.abs(scores) + 1e-300
    doubt = 1 - sizes.max(axis=0) / sizes.sum(axis=0)
    steps = np.minimum(-2 * np.log(doubt + 1e-9), SCORE_BINS - 1).astype(int)
    bins, count = scores.argmax(axis=0) * SCORE_BINS + steps, len(scores) * SCORE_BINS
    return np.array([np.bincount(bins, own, count) for own in [np.ones(len(bins)), *scores]])


def typical_scores(histogram: Floats) -> tuple[Floats, RowWeights]:
    """Return the mean scores of each bin that has rows, and how many rows each stands for."""
    counts, *sums = histogram[:, histogram[0] > 0]
    return np.array(sums) / counts, RowWeights(counts, counts)


def _z(gaps: Floats, variances: Floats, row_count: float) -> Floats:
    """Return the z-scores with Yates's correction, for conditions that few rows meet."""
    return np.asarray((np.abs(gaps) - 0.5 / row_count).clip(0) / np.sqrt(variances + 1e-12))


def _variance(shares: Floats) -> Floats:
    return shares * (1 - shares)
