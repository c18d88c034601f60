"""Finds aggregates that count the same rows, and disagree about their labels."""

from typing import Any, NamedTuple

import numpy as np

from meanmap.core.aggregates.matching import Matched, MatchedTable
from meanmap.core.arrays import Floats, Ints

Z = 5.0  # standard errors by which each of two sums may be off
ROUNDING = 0.01  # of a proportion that a bag states


class Sums(NamedTuple):
    """A table's counts in each margin that it covers whole."""

    crosses: Ints
    counts: Floats  # labels × margins
    errors: Floats
    cells: Ints  # one of each margin's
    columns: Ints  # the position in the table's `margins`


class Contradiction(NamedTuple):
    tables: tuple[MatchedTable, MatchedTable]
    rows: str  # in words
    label: int
    counts: tuple[float, float]


def contradictions(matched: Matched, label_count: int) -> list[Contradiction]:
    """Return each table's worst contradiction with an earlier one, if it has any."""
    shape = 2, label_count, len(matched.crosses)
    # The lowest count that the tables so far allow, and minus the highest; then whose those are.
    ends, owners, counts = np.full(shape, -np.inf), np.zeros(shape, int), np.zeros(shape)
    found, signs = [], np.array([1, -1])[:, None, None]
    for position, table in enumerate(matched.tables):
        own = _sums(table, matched)
        limits, so_far = signs * own.counts - Z * own.errors - 0.25, ends[..., own.crosses]
        gaps = limits[::-1] + so_far
        if gaps.max(initial=0) > 0:
            side, label, margin = np.unravel_index(gaps.argmax(), gaps.shape)
            at = side, label, own.crosses[margin]
            rows = table.margin(int(own.columns[margin]), int(own.cells[margin]))
            both = float(counts[at]), float(own.counts[label, margin])
            found.append(Contradiction((matched.tables[owners[at]], table), rows, int(label), both))
        for kept, new in (ends, limits), (owners, position), (counts, own.counts):
            kept[..., own.crosses] = np.where(limits > so_far, new, kept[..., own.crosses])
    return found


def overall_shares(table: MatchedTable, matched: Matched) -> tuple[Floats, float] | None:
    """Return the labels' shares among all the table's rows and their tolerance, if it has them."""
    own = _sums(table, matched)
    for margin in np.flatnonzero(own.crosses == table.margins[-1, 0]):
        size = matched.sizes[own.crosses[margin]]
        return own.counts[:, margin] / size, float(Z * own.errors[margin] / size + ROUNDING)
    return None


def _sums(table: MatchedTable, matched: Matched) -> Sums:
    counts = table.reconciled.counts
    known = np.flatnonzero(counts.is_known & (counts.sizes > 0))
    crosses, first, index = np.unique(table.margins[:, known], True, True)
    columns, cells = np.divmod(first, max(len(known), 1))
    # A table by one column has each cell as its own margin, and must not count it twice.
    members = np.unique(index.reshape(len(table.margins), -1) * len(known) + np.arange(len(known)))
    margin, cell = np.divmod(members, max(len(known), 1))

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(margin, values[known][cell], len(crosses)))

    is_whole = np.isclose(total(counts.sizes), matched.sizes[crosses], rtol=1e-9)
    sums, errors = np.array(list(map(total, counts.lower))), np.sqrt(total(counts.variances))
    parts: list[Any] = [crosses, sums, errors, known[cells], columns]
    return Sums(*(part[..., is_whole] for part in parts))
