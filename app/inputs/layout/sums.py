"""Finds the rows of a matrix that are the sum of other rows."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask

# Only ever a hint beside the sums, since tables come in every language.
TOTAL_WORD = re.compile(r"\b((sub)?totals?|sum)\b", re.IGNORECASE)
NEARBY = 256  # rows that are searched before all the rest are

IsTotal = Callable[[int, Ints], bool]  # of a row, and the rows that it may add up


@dataclass(frozen=True)
class Sums:
    """Each column's sum over some rows, and how many of its terms are not zero."""

    values: Floats
    terms: Ints

    @classmethod
    def of(cls, figures: Floats) -> Self:
        return cls(figures.sum(axis=0), np.count_nonzero(figures, axis=0))

    def __add__(self, other: Self) -> Self:
        return type(self)(self.values + other.values, self.terms + other.terms)

    def without(self, row: Floats) -> Self:
        return type(self)(self.values - row, self.terms - (row != 0))

    def matched_by(self, row: Floats) -> Mask:
        return _equal(row, self.values)

    def coincidence(self, row: Floats) -> float:
        """Return a rough probability that an ordinary row would match as many of these sums.

        It matches a sum s of k terms once in about s × k times, and any of its columns might have.
        """
        telling = (row != 0) & (self.terms > 1)
        matched = telling & self.matched_by(row)
        odds = np.log(np.maximum(np.abs(self.values[matched]), 1) * self.terms[matched]).sum()
        return math.exp(min(math.log(math.comb(int(telling.sum()), int(matched.sum()))) - odds, 0))


def total_rows(figures: Floats, is_total: IsTotal) -> list[int]:
    """Return the subtotals that close or open groups of rows, and the grand total.

    `figures` are rows × columns, with 0 for what is no number. `is_total` judges each row that
    matches a sum in some column.
    """
    everything = np.arange(len(figures))
    found = list(_subtotals(figures, everything, is_total)) or list(
        _subtotals(figures, everything[::-1], is_total)
    )
    rest = np.setdiff1d(everything, found)
    halves = _equal(2 * figures[rest], figures[rest].sum(axis=0)).any(axis=1)
    found += [row for row in rest[halves].tolist() if is_total(row, rest[rest != row])][:1]
    return sorted(found)


def _subtotals(figures: Floats, order: Ints, is_total: IsTotal) -> Iterator[int]:
    """Yield each row that adds up those since the previous such row, in this order."""

    def first_total(rows: Ints) -> int | None:
        before = figures[rows].cumsum(axis=0) - figures[rows]
        matches = np.flatnonzero(_equal(figures[rows], before).any(axis=1))[:NEARBY].tolist()
        return next((at for at in matches if is_total(int(rows[at]), rows[:at])), None)

    while at := first_total(order[:NEARBY]) or (len(order) > NEARBY and first_total(order)):
        yield int(order[at])
        order = order[at + 1 :]


def _equal(values: Floats, sums: Floats) -> Mask:
    return np.asarray((values != 0) & (np.abs(values - sums) <= 1e-11 * np.abs(values)))
