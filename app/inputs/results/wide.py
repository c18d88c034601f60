"""Results in wide form: a line for each bag, and a column for each label."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.core.arrays import Floats
from meanmap.core.data import cells
from meanmap.core.data.cells import Cell


@dataclass(frozen=True)
class WideResults:
    bags: list[str]  # "" for a line without a key
    lines: list[list[int]]  # of the file, for each of those
    values: dict[str, Sequence[Cell]]  # by label
    totals: Floats | None

    @cached_property
    def figures(self) -> Floats:
        """The values as bags × labels, with NaN for what is no number."""
        columns = [cells.numbers(column) for column in self.values.values()]
        figures = np.array(columns).reshape(len(columns), len(self.bags)).T
        return np.where(cells.unusable(figures), np.nan, figures)

    @property
    def by_label(self) -> dict[str, Floats]:
        return dict(zip(self.values, self.figures.T, strict=True))


def chosen_labels(labels: Sequence[str], offered: Collection[str]) -> list[str]:
    """Return the labels, which may have come as one text with commas."""
    if len(labels) == 1 and labels[0] not in offered:
        return list(dict.fromkeys(label.strip() for label in labels[0].split(",")))
    return list(labels)


def totals_among(columns: Mapping[str, Floats], words: re.Pattern[str] = TOTAL_WORD) -> list[str]:
    """Return the names of the columns that are totals of the others, on every whole line.

    One with such `words` in its name need only be no less than their sum.
    """
    if len(columns) < 2:
        return []
    names, figures = list(columns), np.array(list(columns.values())).T
    figures = figures[np.isfinite(figures).all(axis=1) & figures.any(axis=1)]
    if not len(figures):
        return []
    named = np.array([bool(words.search(name)) for name in names])
    others = figures[:, ~named].sum(axis=1, keepdims=True)
    is_total = named & (figures >= others * (1 - 1e-9)).all(axis=0) & (~named).any()
    figures, varies = figures * ~is_total, len(np.unique(figures, axis=0)) > 1
    if varies and (~is_total).sum() > 2:
        is_total |= np.isclose(2 * figures, figures.sum(axis=1, keepdims=True)).all(axis=0)
    return [name for name, found in zip(names, is_total, strict=True) if found]
