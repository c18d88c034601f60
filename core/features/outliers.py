"""Finds numbers and dates that lie far beyond all others, such as -9999 or 9999-12-31.

One such cell sets its column's standard deviation, and the other cells then all look the same.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells, dates
from meanmap.core.data.column_stats import CellLocation
from meanmap.core.data.schema import Kind
from meanmap.core.data.table import Table
from meanmap.core.evidence.stream import BaggedRows, Stream

# A long tail thins out by degrees, so outliers are told by a gap and not by a z-score.
MIN_GAP = 30  # the ratio of an outlier's distance from the median to that of any other cell
MIN_INLIERS = 20  # that differ from the median
MAX_SHARE = 0.25  # of the cells that differ from the median
# Many different values beyond the gap are a population of their own, and may be a label.
MAX_DISTINCT, MAX_DISTINCT_SHARE = 5, 0.01
# Predictions are not winsorized, so a value that is common must stay for the model to learn it.
MAX_WINSORIZED_SHARE = 0.02
TAIL_VALUES = 1000  # distinct ones, that are looked at on each side


@dataclass(frozen=True)
class Outliers:
    column: str
    kind: Kind
    count: int
    furthest: CellLocation
    winsorized: bool
    nearest: tuple[cells.Cell, cells.Cell]  # the lowest and the highest of the other cells


class _Tails(NamedTuple):
    """A column's lowest and highest distinct values, each with the first row that has it."""

    rows: BaggedRows
    values: Floats
    counts: Floats
    differing: int  # of all its cells, from the median

    @classmethod
    def of(cls, rows: BaggedRows, values: Floats, counts: Floats, differing: int) -> "_Tails":
        present = np.flatnonzero(~np.isnan(values))
        distinct, first, index = np.unique(values[present], return_index=True, return_inverse=True)
        ranks = np.arange(len(distinct))
        ends = np.minimum(ranks, ranks[::-1]) < TAIL_VALUES
        totals = np.bincount(index, counts[present]) * 1.0
        return cls(rows.take(present[first[ends]]), distinct[ends], totals[ends], differing)

    def joined(self, other: "_Tails") -> "_Tails":
        values, counts = np.append(self.values, other.values), np.append(self.counts, other.counts)
        rows = BaggedRows.concat([self.rows, other.rows])
        return self.of(rows, values, counts, self.differing + other.differing)


def find_outliers(
    stream: Stream, sample: Table, row_count: float, keys: Collection[str] = ()
) -> list[Outliers]:
    """Return each column's outliers. The `keys` of aggregates are not to be winsorized, so that
    their rows stay in their cells."""
    schema, medians = stream.schema, {}
    for name in schema.of_kind("number", "date"):
        values, stats = _values(schema.kinds[name], sample.columns[name]), schema.stats[name]
        values = values[~np.isnan(values)]
        if len(values) and not _has_short_tails(values, stats.low, stats.high):
            medians[name] = float(np.median(values))
    tails: dict[str, _Tails] = {}
    for part in stream.map(partial(_tails_of, schema.kinds, medians)) if medians else ():
        tails = {name: tails[name].joined(own) if tails else own for name, own in part.items()}

    found = []
    for name, own in tails.items():
        if len(outlying := _outlying(own, medians[name])):
            column, at = cells.as_list(own.rows.table.columns[name]), outlying[0]
            bag = stream.bags.names[own.rows.bag_index[at]]
            furthest = CellLocation(int(own.rows.numbers[at]), str(column[at]), bag)
            count, others = int(own.counts[outlying].sum()), np.delete(range(len(column)), outlying)
            is_rare = count <= max(MAX_WINSORIZED_SHARE * row_count, 1) and name not in keys
            nearest = column[others[0]], column[others[-1]]
            found.append(Outliers(name, schema.kinds[name], count, furthest, is_rare, nearest))
    return found


def winsorize(outliers: Sequence[Outliers], rows: BaggedRows) -> BaggedRows:
    """Return the rows with each rare outlier set to the nearest other cell of its column."""
    table = rows.table
    for one in (one for one in outliers if one.winsorized):
        values = _values(one.kind, table.columns[one.column])
        low, high = _values(one.kind, list(one.nearest))
        if len(outlying := np.flatnonzero((values < low) | (values > high))):
            column = list(cells.as_list(table.columns[one.column]))
            for row in outlying:
                column[row] = one.nearest[int(values[row] > high)]
            table = replace(table, columns=table.columns | {one.column: column}, matrix=None)
    return rows._replace(table=table)


def _values(kind: Kind, column: cells.Column) -> Floats:
    """Return NaN for a missing cell, and for one that the encoder will refuse."""
    values = (dates.days if kind == "date" else cells.numbers)(column)
    return np.where(cells.unusable(values), np.nan, values)


def _has_short_tails(sample: Floats, low: float, high: float) -> bool:
    """Return whether a column's range is too small for outliers, which spares reading it all."""
    distances = np.abs(sample - (median := np.median(sample)))
    typical = np.median(distances[distances > 0]) if distances.any() else 0
    return bool(max(high - median, median - low) <= MIN_GAP / 2 * typical)


def _tails_of(
    kinds: dict[str, Kind], medians: dict[str, float], rows: BaggedRows
) -> dict[str, _Tails]:
    tails = {}
    for name, median in medians.items():
        values = _values(kinds[name], column := rows.table.columns[name])
        alone = rows._replace(table=Table({name: column}, len(values)))
        differing = int(np.sum(np.abs(values - median) > 0))
        tails[name] = _Tails.of(alone, values, np.ones(len(values)), differing)
    return tails


def _outlying(tails: _Tails, median: float) -> Ints:
    """Return the positions of the outliers among the tails' values, the furthest first."""
    distances = np.abs(tails.values - median)
    order = np.argsort(-distances, kind="stable")[: min(np.sum(distances > 0), TAIL_VALUES)]
    ranked, cell_counts = distances[order], tails.counts[order].cumsum()
    is_few = cell_counts <= min(MAX_SHARE * tails.differing, tails.differing - MIN_INLIERS)
    is_few[int(max(MAX_DISTINCT, MAX_DISTINCT_SHARE * tails.differing)) :] = False
    gaps = np.flatnonzero(is_few[:-1] & (ranked[:-1] > MIN_GAP * ranked[1:]))
    return order[: gaps.max(initial=-1) + 1]
