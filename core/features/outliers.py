"""Finds numbers and dates that lie far beyond all others, such as -9999 or 9999-12-31.

One such cell sets its column's standard deviation, and the other cells then all look the same.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.features import cells, dates
from meanmap.core.features.columns import Kind
from meanmap.core.features.table import Table

# A long tail thins out by degrees, so outliers are told by a gap and not by a z-score.
MIN_GAP = 30  # the ratio of an outlier's distance from the median to that of any other cell
MIN_INLIERS = 20  # that differ from the median
MAX_SHARE = 0.25  # of the cells that differ from the median
# Many different values beyond the gap are a population of their own, and may be a label.
MAX_DISTINCT, MAX_DISTINCT_SHARE = 5, 0.01
# Predictions are not winsorized, so a value that is common must stay for the model to learn it.
MAX_WINSORIZED_SHARE = 0.02


@dataclass(frozen=True)
class Outliers:
    column: str
    count: int
    position: int  # in the table, of the furthest
    text: str  # of that cell
    winsorized: bool


def winsorize(table: Table, kinds: Mapping[str, Kind]) -> tuple[Table, list[Outliers]]:
    """Return the table with rare outliers set to their column's nearest other cell, and all found.

    A table that needs no change is returned itself.
    """
    found = []
    for name, kind in kinds.items():
        if kind not in ("number", "date"):
            continue
        column = table.columns[name]
        values = cells.numbers(column) if kind == "number" else dates.days(column)
        values = np.where(cells.unusable(values), np.nan, values)  # the encoder refuses those
        if not len(rows := outlying_rows(values)):
            continue
        is_rare = len(rows) <= max(MAX_WINSORIZED_SHARE * len(table), 1)
        found.append(Outliers(name, len(rows), int(rows[0]), str(column[int(rows[0])]), is_rare))
        if is_rare:
            mended = Table({name: column}, len(table)).take(_nearest_inliers(values, rows))
            table = replace(table, columns=table.columns | mended.columns, matrix=None)
    return table, found


def outlying_rows(values: Floats) -> Ints:
    """Return the positions of the outliers, the furthest first. NaN is a missing value."""
    present, none = values[~np.isnan(values)], np.array([], dtype=np.int64)
    if len(present) <= MIN_INLIERS:
        return none
    distances = np.abs(values - np.median(present))
    ranked = np.sort(distances[distances > 0])[::-1]
    max_count = max(min(int(MAX_SHARE * len(ranked)), len(ranked) - MIN_INLIERS), 0)
    gaps = np.flatnonzero(ranked[:max_count] > MIN_GAP * ranked[1 : max_count + 1])
    for last in gaps[::-1]:
        rows = np.flatnonzero(distances >= ranked[last])
        if len(np.unique(values[rows])) <= max(MAX_DISTINCT, MAX_DISTINCT_SHARE * len(ranked)):
            return rows[np.argsort(-distances[rows], kind="stable")]
    return none


def _nearest_inliers(values: Floats, outliers: Ints) -> Ints:
    """Return each row's own position or, for an outlier, that of the nearest other value."""
    inliers = values.copy()
    inliers[outliers] = np.nan
    lowest, highest = np.nanargmin(inliers), np.nanargmax(inliers)
    positions = np.arange(len(values))
    positions[outliers] = np.where(values[outliers] < values[lowest], lowest, highest)
    return positions
