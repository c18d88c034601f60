"""Reconciles an aggregate's published figures with how many rows each of its cells has."""

from typing import NamedTuple

import numpy as np
from scipy.special import pdtr

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.aggregates import Aggregate

MAX_DECIMALS = 6  # to which a share may have been rounded
EM_STEPS = 30


class Counts(NamedTuple):
    """How many of each cell's rows have each label, as far as that is known."""

    sizes: Floats
    lower: Floats  # labels × cells
    upper: Floats
    variances: Floats  # of the noise in each of a cell's counts

    @staticmethod
    def concat(parts: list["Counts"]) -> "Counts":
        return Counts(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))

    def take(self, cells: Mask | Ints) -> "Counts":
        return Counts(*(array[..., cells] for array in self))

    def scaled(self, factors: Floats | float) -> "Counts":
        sizes, lower, upper = (array * factors for array in self[:3])
        return Counts(sizes, lower, upper, self.variances * factors**2)

    @property
    def is_known(self) -> Mask:
        return np.asarray((self.lower == self.upper).all(axis=0))

    @property
    def is_informative(self) -> Mask:
        is_bounded = (self.lower != 0) | (self.upper < self.sizes)
        return np.asarray(is_bounded.any(axis=0) & (self.sizes > 0))

    def overall_shares(self) -> Floats:
        """Return the labels' shares in all the cells, by EM, with half a row more of each."""
        weights = self.sizes / (self.sizes + self.variances)  # as noise swamps a small cell
        totals = np.ones(len(self.lower))
        for _ in range(1 if self.is_known.all() else EM_STEPS):
            counts = self.expected(np.outer(totals / totals.sum(), self.sizes))
            totals = (counts @ weights).clip(0) + 0.5
        return np.asarray(totals / totals.sum())

    def expected(self, means: Floats) -> Floats:
        """Return the counts, with each open one at its expectation, given a model's `means`."""
        counts, cells = self.lower.copy(), ~self.is_known
        sizes, lower, upper, _ = self.take(cells)
        upper, means = np.minimum(upper, np.maximum(sizes, lower)), means[:, cells] + 1e-9
        guesses = _truncated_poisson_mean(means, lower, upper)
        # What is left of the cell's rows goes to the labels whose counts are the least certain.
        doubts = np.minimum(means, (upper - lower) ** 2 / 12)
        for _ in range(len(guesses)):  # as a label may have no room for its part
            left = sizes - guesses.sum(axis=0)
            shares = doubts * np.where(left > 0, guesses < upper, guesses > lower) + 1e-30
            guesses = (guesses + left * shares / shares.sum(axis=0)).clip(lower, upper)
        counts[:, cells] = guesses
        return counts


class Reconciled(NamedTuple):
    counts: Counts
    published: Floats  # each cell's total by the aggregate or, if it gives none, the least possible
    is_totalled: Mask  # the cells of the first kind
    differs: Mask  # the cells whose total is not their rows', beyond the noise


def reconcile(table: Aggregate, labels: list[str], index: Ints, sizes: Floats) -> Reconciled:
    """Return the counts of cells with these sizes. `index` gives the cell of each published line.

    Counts are made to add up to the size: by scaling where they differ from it beyond the noise,
    and otherwise by equal shifts, which takes out a part of the noise.
    """
    lines = np.bincount(index)  # keys that differ only in letter case are one cell

    def of_labels(ends: Floats, absent: float) -> Floats:
        given = dict(zip(table.labels, (np.bincount(index, of) for of in ends.T), strict=True))
        return np.array([given.get(label, np.full(len(sizes), absent)) for label in labels])

    lower, upper = of_labels(table.lower, 0.0), of_labels(table.upper, np.inf)
    totals, variances = np.bincount(index, table.totals), table.noise**2 * lines
    if table.is_share:
        people = np.where(totals > 0, totals, sizes.clip(1e-9))
        lower, upper = (ends / lines * people for ends in (lower, upper))
        variances = variances + (_rounding_unit(table.lower) * people) ** 2 / 12
    else:
        is_whole = (table.lower == table.upper).all(axis=1) & (len(table.labels) > 1)
        is_whole = (np.bincount(index, is_whole) == lines) & (len(table.labels) == len(labels))
        totals = np.where(is_whole, lower.sum(axis=0), totals)

    is_totalled = np.isfinite(totals)
    published = np.where(is_totalled, totals, lower.sum(axis=0))
    errors = np.sqrt(variances * len(table.labels))
    # Wide enough for the Laplace noise of differential privacy, whose tails are long.
    tolerances = (4.5 + 0.6 * np.log(len(sizes))) * errors + 0.5
    ratio = _common_ratio(published, sizes, errors, is_totalled & (sizes > 0))
    gaps = np.where(is_totalled, published - ratio * sizes, (published - sizes).clip(0))
    is_off = np.abs(gaps) > tolerances

    is_scalable = is_off & is_totalled & (published > 0) & (sizes > 0)
    factors = np.where(is_scalable, sizes / published.clip(1e-9), 1 / ratio)
    counts = Counts(sizes, lower, upper, variances).scaled(factors)._replace(sizes=sizes)
    counts.lower[:, is_off & ~is_scalable], counts.upper[:, is_off & ~is_scalable] = 0, np.inf
    # The people who were counted are then not quite the rows, and their labels differ by chance.
    shares = counts.lower.sum(axis=1).clip(0) / sizes.sum().clip(1e-9)
    chance = np.mean(shares.clip(0, 1) * (1 - shares.clip(0, 1))) * sizes * np.abs(factors - 1)
    counts = _added_up(counts._replace(variances=counts.variances + chance))
    return Reconciled(counts, published, is_totalled, is_off | is_totalled & (ratio != 1))


def _common_ratio(published: Floats, sizes: Floats, errors: Floats, used: Mask) -> float:
    """Return people per row, if it is clearly not 1. Noise can hide that in each single cell."""
    people, rows, error = published @ used, sizes @ used, np.sqrt(errors**2 @ used)
    return float(people / rows) if error and people > 0 and abs(people - rows) > 5 * error else 1.0


def _added_up(counts: Counts) -> Counts:
    """Return the counts with what each cell lacks given to its one open label, or to all."""
    sizes, lower, upper, variances = counts
    is_open = lower != upper
    is_settled, takes = is_open.sum(axis=0) <= 1, is_open | ~is_open.any(axis=0)
    settled = np.where(is_open, 0, lower)
    settled += takes * (sizes - settled.sum(axis=0)) / takes.sum(axis=0)
    lower, upper = (np.where(is_settled, settled, end) for end in (lower, upper))
    return Counts(sizes, lower, upper, variances * (1 - takes.all(axis=0) / len(lower)))


def _rounding_unit(shares: Floats) -> float:
    units = (10.0**-decimals for decimals in range(2, MAX_DECIMALS + 1))
    return next((unit for unit in units if np.allclose((shares / unit + 0.5) % 1, 0.5)), 0.0)


def _truncated_poisson_mean(means: Floats, lower: Floats, upper: Floats) -> Floats:
    def chance(low: Floats, high: Floats) -> Floats:
        ends = np.array([np.ceil(low) - 1, np.floor(high)])
        return np.asarray(np.diff(np.where(ends < 0, 0, pdtr(ends.clip(0), means)), axis=0)[0])

    within = chance(lower, upper)
    exact = means * chance(lower - 1, upper - 1) / within.clip(1e-12)
    return np.asarray(np.where(within > 1e-9, exact, means).clip(lower, upper))
