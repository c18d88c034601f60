"""Sorts rows into the groups of a cross-tabulation, by their values in some columns."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.data import booleans, cells, dates
from meanmap.core.data.dataset import Dataset
from meanmap.core.errors import InputError, listed

MAX_GROUPS = 500


class Grouping(NamedTuple):
    by: list[str]
    groups: list[list[str | None]]  # the combinations of those columns' values that occur
    of_rows: Ints  # each row's position among the groups

    @classmethod
    def of(cls, dataset: Dataset, columns: Sequence[str]) -> "Grouping":
        by = dataset.schema.crosstab_columns(columns)
        levels, codes = zip(*(_levels(dataset, name) for name in by), strict=True)
        index = np.zeros_like(codes[0])
        for of_column in codes:
            keys = index * (of_column.max() + 1) + of_column
            _, first, index = np.unique(keys, return_index=True, return_inverse=True)
        if len(first) > MAX_GROUPS:
            raise InputError(
                "too_many_groups",
                f"{listed(by)} would make {len(first):,} groups, and the limit is {MAX_GROUPS}. "
                "Tabulate by fewer columns, or merge values into ranges.",
            )
        pairs = list(zip(levels, codes, strict=True))
        return cls(by, [[names[of_rows[row]] for names, of_rows in pairs] for row in first], index)


def _levels(dataset: Dataset, name: str) -> tuple[list[str | None], Ints]:
    """Return the values that the model tells apart, as most rows spell them, and rows' codes."""
    column, kind = dataset.column(name).columns[name], dataset.schema.kinds[name]
    counts = Counter(texts := ["" if cell is None else str(cell) for cell in cells.as_list(column)])
    spellings = sorted(counts, key=lambda text: (-counts[text], text))
    values = dates.days(spellings) if kind == "date" else booleans.as_numbers(spellings)
    keys = booleans.unified(cells.categories(spellings))
    if kind != "category":
        keys = ["" if np.isnan(value) else str(value) for value in values]
    shown: dict[str, tuple[float, str]] = {}
    for key, value, spelling in zip(keys, values, spellings, strict=True):
        text = cells.spelled_plainly(spelling)
        shown.setdefault(key, (value, text.removesuffix(".0") if np.isfinite(value) else text))
    # Numbers and dates come by their size, then words, and then the missing value.
    order = sorted(shown, key=lambda key: (not key, shown[key][0] if key else 0, key))
    positions = {key: position for position, key in enumerate(order)}
    code_of = {spelling: positions[key] for spelling, key in zip(spellings, keys, strict=True)}
    names = [shown[key][1] if key else None for key in order]
    return names, np.array([code_of[text] for text in texts])
