"""Numbers, dates, categories and vectors as a matrix: standardised, and one-hot."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import compress, count
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data import booleans, cells, dates
from meanmap.core.data.column_stats import CellLocation, not_a_date, not_a_number
from meanmap.core.data.schema import Schema
from meanmap.core.data.table import Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.features.levels import MAX_LEVELS
from meanmap.core.features.vectors import VectorScaler, read_vectors

MIN_LEVEL_SHARE = 1 / 2000  # for a dense feature, in a column that has sparse ones too
MIN_SELECTED_ROWS = 20
MAX_DEVIATIONS = 1e6  # standard deviations; keeps an absurd number from overflowing the scores


@dataclass(frozen=True)
class TabularEncoder:
    """Its features are numbers, dates' parts, missing indicators, one-hot levels and vectors."""

    number_columns: list[str]
    date_columns: list[str]
    centers: Floats
    scales: Floats  # multipliers; 0 for a column that never varied
    missing_indicators: Ints  # the numbers that get a flag for a missing value
    levels: dict[str, list[str]]
    means: Floats  # of the features
    vectors: dict[str, VectorScaler] = field(default_factory=dict)  # or embeddings, by column

    @classmethod
    def fit(cls, table: Table, schema: Schema, rows: RowWeights | None = None) -> Self:
        rows = RowWeights.ones(len(table)) if rows is None else rows
        names, dated = schema.of_kind("number"), schema.of_kind("date")
        numbers = read_numbers(table, names, dated, binary=names)
        missing = np.isnan(numbers)
        spreads = np.reshape([_standardization(of, rows.weights) for of in numbers.T], (-1, 2))
        missing_indicators = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
        missing_indicators = missing_indicators[
            (missing_indicators < len(names))
            | ((missing_indicators - len(names)) % dates.FEATURE_COUNT == 0)
        ]
        levels = {name: _levels(table.columns[name], rows) for name in schema.of_kind("category")}
        frequencies = [share for shares in levels.values() for share in shares.values()]
        gaps = rows.weights @ missing[:, missing_indicators] / rows.weights.sum()
        embedded = table.embeddings.vectors if table.embeddings else {}
        vectors = {
            name: VectorScaler.fit(read_vectors(table, name), rows.weights)
            for name in [*schema.of_kind("vector"), *embedded]
        }
        dimensions = np.zeros(sum(map(len, vectors.values())))
        return cls(
            number_columns=names,
            date_columns=dated,
            centers=spreads[:, 0],
            scales=spreads[:, 1],
            missing_indicators=missing_indicators,
            levels={name: list(shares) for name, shares in levels.items()},
            means=np.hstack([np.zeros(len(spreads)), gaps, frequencies, dimensions]),
            vectors=vectors,
        )

    @cached_property
    def columns(self) -> list[str]:
        return [*self.number_columns, *self.date_columns, *self.levels, *self.vectors]

    @cached_property
    def column_of_feature(self) -> Ints:
        """The position in `columns` of the column that each feature comes from."""
        widths = [1] * len(self.number_columns) + [dates.FEATURE_COUNT] * len(self.date_columns)
        widths += [*map(len, self.levels.values()), *map(len, self.vectors.values())]
        owners = np.arange(len(widths)).repeat(np.array(widths, dtype=int))
        return np.insert(owners, len(self.centers), owners[self.missing_indicators])

    @property
    def date_features(self) -> range:
        return range(len(self.number_columns), len(self.centers))

    @cached_property
    def vector_width(self) -> int:
        return sum(map(len, self.vectors.values()))

    def __call__(self, table: Table, first_row: int = 1) -> Floats:
        matrix = np.zeros((len(table), len(self.means)), order="F")
        if not self.columns:
            return matrix
        numbers = read_numbers(
            table, self.number_columns, self.date_columns, self.binary_columns, first_row, matrix
        )
        numbers -= self.centers
        numbers *= self.scales
        if not _surely_within(numbers, MAX_DEVIATIONS):
            missing = np.isnan(numbers)
            numbers[missing] = 0
            numbers.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS, out=numbers)
            matrix[:, len(self.centers) :][:, : len(self.missing_indicators)] = missing[
                :, self.missing_indicators
            ]
        if self.levels:
            codes = np.array(
                [
                    [positions.get(level, -1) for level in cells.categories(table.columns[name])]
                    for name, positions in self._positions.items()
                ]
            )
            matrix[np.nonzero(codes >= 0)[1], codes[codes >= 0]] = 1
        start = len(self.means) - self.vector_width
        for name, scaler in self.vectors.items():
            vectors = scaler(read_vectors(table, name, len(scaler), first_row))
            matrix[:, start : start + len(scaler)] = vectors.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
            start += len(scaler)
        return matrix

    def of_ordinary_numbers(self, numbers: Floats, names: Sequence[str]) -> Floats | None:
        """Return the features of rows × `names`, for an encoder of nothing but numbers.

        It is None if any number is missing or extreme, or any row is not familiar.
        """
        if not _surely_within(numbers, cells.MAX_NUMBER):
            return None
        matrix = np.zeros((len(numbers), len(self.means)), order="F")
        features = matrix[:, : len(self.centers)]
        in_order = numbers.take(_places(tuple(names), tuple(self.number_columns)), axis=1)
        np.multiply(in_order - self.centers, self.scales, out=features)
        is_ordinary = _surely_within(features, MAX_DEVIATIONS) and all(map(any, features.tolist()))
        return matrix if is_ordinary else None

    def is_familiar(self, features: Floats) -> Mask:
        """Return which encoded rows have a number, a vector or a known category. A gap is 0."""
        found = np.asarray(features[:, : len(self.centers)].any(axis=1))
        if len(self._filled_levels) and not found.all():
            found |= features[:, self._filled_levels].any(axis=1)
        return found

    def known_counts(self, features: Floats) -> Floats:
        """Return how many features show a value that the fit saw, as rows × `columns`."""
        flags = len(self.centers) + np.arange(len(self.missing_indicators))
        shown = np.delete(np.arange(len(self.means)), flags)
        entries = np.ones(len(shown)), (shown, self.column_of_feature[shown])
        return np.asarray(
            (features != 0) @ csr_array(entries, (len(self.means), len(self.columns)))
        )

    @cached_property
    def _filled_levels(self) -> Ints:
        """The positions of the vectors' features, and of every category's but the missing one's."""
        first_level = len(self.centers) + len(self.missing_indicators)
        is_empty = [positions.get("", -1) for positions in self._positions.values()]
        return np.setdiff1d(np.arange(first_level, len(self.means)), is_empty)

    def selected_columns(self, means: Floats, variances: Floats, row_count: float) -> list[str]:
        """Return the columns by which a set seems to have been chosen, given its features' moments.

        Those are the categories that all its rows share, though the fit's rows did not. Numbers
        are often constant by nature, so they count only if no column varies.
        """
        if row_count < MIN_SELECTED_ROWS:
            return []
        first_level = len(self.centers) + len(self.missing_indicators)
        is_shared = (means > 1 - 1e-9) & (self.means.clip(0, 1) ** row_count < 1e-6)
        first_vector = len(self.means) - self.vector_width
        is_shared[:first_level] = is_shared[first_vector:] = (variances < 1e-9).all()
        is_shared[[at for of in self._positions.values() if (at := of.get("")) is not None]] = False
        return [self.columns[column] for column in np.unique(self.column_of_feature[is_shared])]

    @cached_property
    def _positions(self) -> dict[str, dict[str, int]]:
        """The position of each category's feature, under every spelling that it has."""
        position = count(len(self.centers) + len(self.missing_indicators))
        return {
            name: _with_synonyms(
                {cells.shortest_float32(level): next(position) for level in levels}
            )
            for name, levels in self.levels.items()
        }

    @cached_property
    def binary_columns(self) -> set[str]:
        """The number columns that never varied, or held only 0 and 1, with variance p(1 − p)."""
        means, scales = self.centers.clip(0, 1), self.scales
        is_binary = (scales == 0) | (np.abs(np.sqrt(means * (1 - means)) * scales - 1) < 1e-9)
        return set(compress(self.number_columns, is_binary))


def _with_synonyms(positions: dict[str, int]) -> dict[str, int]:
    """Add the other spellings of true and false. One that has a feature of its own keeps it."""
    if not booleans.is_boolean(positions):
        return positions
    of_meaning = {booleans.SPELLINGS.get(level): place for level, place in positions.items()}
    return {
        spelling: of_meaning[meaning]
        for spelling, meaning in booleans.SPELLINGS.items()
        if meaning in of_meaning
    } | positions


def read_numbers(
    table: Table,
    names: Sequence[str],
    dated: Sequence[str],
    binary: Collection[str],
    first_row: int = 1,
    within: Floats | None = None,
) -> Floats:
    """Return rows × numbers, in the first columns of `within` if that is given.

    The `binary` columns take true and false for 1 and 0.
    """
    width = len(names) + dates.FEATURE_COUNT * len(dated)
    matrix = np.empty((len(table), width), order="F") if within is None else within[:, :width]
    plain = matrix[:, : len(names)]
    if table.matrix is None:
        cells.fill(plain.T, [table.columns[name] for name in names])
    else:
        plain[:] = table.matrix[:, _places(tuple(table.columns), tuple(names))]
    if not _surely_within(plain, cells.MAX_NUMBER):
        for index in np.flatnonzero(cells.unusable(plain).any(axis=0)).tolist():
            if names[index] in binary:
                plain[:, index] = booleans.as_numbers(table.columns[names[index]])
            for row in np.flatnonzero(cells.unusable(plain[:, index]))[:1].tolist():
                raise not_a_number(names[index], _location(table, names[index], row, first_row))
    for start, name in zip(count(len(names), dates.FEATURE_COUNT), dated):
        days = dates.days(table.columns[name])
        for row in np.flatnonzero(np.isinf(days))[:1].tolist():
            raise not_a_date(name, _location(table, name, row, first_row))
        matrix[:, start : start + dates.FEATURE_COUNT] = dates.features(days)
    return matrix


def _surely_within(values: Floats, bound: float) -> bool:
    """Return True if one quick pass shows that no value is missing or beyond the bound."""
    return bool(np.vdot(values.T, values.T) < bound**2)


@lru_cache(64)
def _places(columns: tuple[str, ...], wanted: tuple[str, ...]) -> Ints:
    places = {name: place for place, name in enumerate(columns)}
    return np.array([places[name] for name in wanted], dtype=np.int64)


def _location(table: Table, name: str, row: int, first_row: int) -> CellLocation:
    return CellLocation(first_row + row, str(table.columns[name][row]))


def _standardization(column: Floats, weights: Floats) -> tuple[float, float]:
    """Return a column's mean, and the inverse of its standard deviation."""
    # Sorted, so that not even the rounding depends on the order of the rows.
    values, index = np.unique(column[(is_present := ~np.isnan(column))], return_inverse=True)
    if len(values) < 2:
        return 0.0, 0.0
    shares = (totals := np.bincount(index, weights[is_present])) / totals.sum()
    mean = float(np.sum(shares * values))
    deviation = float(np.sqrt(np.sum(shares * (values - mean) ** 2)))
    return (mean, 1 / deviation) if deviation >= 1e-150 else (0.0, 0.0)


def _levels(column: cells.Column, rows: RowWeights) -> dict[str, float]:
    """Return the categories that get a feature, with their frequencies."""
    categories = booleans.unified(cells.categories(column))
    positions = {level: position for position, level in enumerate(sorted(set(categories)))}
    index = np.array([positions[category] for category in categories])
    counts, shares = np.bincount(index, rows.counts), np.bincount(index, rows.weights)
    commonest = set(np.argsort(-counts, kind="stable")[:MAX_LEVELS].tolist())
    least = max(1, MIN_LEVEL_SHARE * counts.sum() * (len(positions) > MAX_LEVELS))
    return {
        level: float(shares[at] / rows.weights.sum())
        for level, at in positions.items()
        if at in commonest and counts[at] > least and len(positions) > 1
    }
