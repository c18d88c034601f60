"""Finds numbers and dates that lie far beyond all others, such as -9999 or 9999-12-31.

One such cell sets its column's standard deviation, and the other cells then all look the same.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells, dates
from meanmap.core.data.dataset import Dataset

# A long tail thins out by degrees, so outliers are told by a gap and not by a z-score.
MIN_GAP = 30  # the ratio of an outlier's distance from the median to that of any other cell
MIN_INLIERS = 20  # that differ from the median
MAX_SHARE = 0.25  # of the cells that differ from the median
# Many different values beyond the gap are a population of their own, and may be a label.
MAX_DISTINCT, MAX_DISTINCT_SHARE = 5, 0.01
# Predictions are not winsorized, so a value that is common must stay for the model to learn it.
MAX_WINSORIZED_SHARE = 0.02
SCREENING_ROWS = 5000


@dataclass(frozen=True)
class Outliers:
    column: str
    count: int
    position: int  # in the dataset, of the furthest
    text: str  # of that cell
    winsorized: bool


def winsorize(dataset: Dataset, keys: Collection[str] = ()) -> tuple[Dataset, list[Outliers]]:
    """Return the dataset with rare outliers set to the nearest other cell, and all that it had.

    The `keys` of aggregates stay as they are, so that their rows stay in their cells.
    """
    sample, found = dataset.systematic_sample(SCREENING_ROWS), []
    for name in dataset.schema.of_kind("number", "date"):
        read = dates.days if dataset.schema.kinds[name] == "date" else cells.numbers
        stats = dataset.schema.stats[name]
        if _has_short_tails(read(sample.columns[name]), stats.low, stats.high):
            continue
        table = dataset.column(name)
        values = read(table.columns[name])
        values = np.where(cells.unusable(values), np.nan, values)  # the encoder refuses those
        if len(rows := _outlying_rows(values)):
            is_rare = len(rows) <= max(MAX_WINSORIZED_SHARE * len(table), 1) and name not in keys
            text = str(table.columns[name][int(rows[0])])
            found.append(Outliers(name, len(rows), int(rows[0]), text, is_rare))
            if is_rare:
                dataset = dataset.with_columns(table.take(_nearest_inliers(values, rows)))
    return dataset, found


def _has_short_tails(sample: Floats, low: float, high: float) -> bool:
    """Return whether a column's range is too small for outliers, which spares reading it all."""
    if not len(sample := sample[np.isfinite(sample)]):
        return False
    distances = np.abs(sample - (median := np.median(sample)))
    typical = np.median(distances[distances > 0]) if distances.any() else 0
    return bool(max(high - median, median - low) <= MIN_GAP / 2 * typical)


def _outlying_rows(values: Floats) -> Ints:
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
