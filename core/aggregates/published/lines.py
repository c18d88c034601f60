"""An aggregate's table in wide form, and the checks that make an `Aggregate` of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.aggregates.published.figures import Figures, read_totals
from meanmap.core.aggregates.published.keys import Keys
from meanmap.core.aggregates.published.options import AggregateOptions
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.proportions import SLACK, check_name

NOISE_DEVIATIONS = 6  # which noise does not exceed, even in a million cells
ROUNDING = 0.005  # of a share that is printed as a whole percentage


@dataclass(frozen=True)
class Lines:
    """A line for each cell, and a column of figures for each label."""

    keys: Keys
    numbers: Ints  # of the lines, in their file
    labels: list[str]
    figures: Figures
    totals: Floats  # NaN where there is none

    @classmethod
    def of_wide(cls, table: Table, options: AggregateOptions) -> Self:
        """Read a table whose columns are spelled as the options have them."""
        total = options.total_column
        named = [*options.by, *filter(None, [total])]
        labels = options.labels or [name for name in table.columns if name not in named]
        if not labels:
            raise InputError("no_columns", "There is no column for a label.")
        if both := [name for name in labels if name in named]:
            detail = f"Column {listed(both)} is among the `labels`, so it is no key or total."
            raise InputError("invalid_request", detail)
        figures = Figures.read(table, labels, options)
        if not (options.labels or total or figures.is_share):
            detail = "With counts, name the columns to use in `labels`, since a total is no label."
            raise InputError("invalid_proportions", f"{detail} Choose from {listed(labels, 30)}.")
        totals = read_totals(table, total, options) if total else np.full(len(table), np.nan)
        return cls(Keys.of(table, options.by), table.line_numbers, labels, figures, totals)

    def take(self, lines: Ints) -> Self:
        keys, figures = self.keys.take(lines), self.figures.take(lines)
        return type(self)(keys, self.numbers[lines], self.labels, figures, self.totals[lines])

    def aggregate(self, name: str, options: AggregateOptions) -> Aggregate:
        advice = (
            "Remove one, or add the column that tells them apart to `by`. To upload a table with "
            "a line for each label, set `label_column` and `value_column`."
        )
        self.keys.refuse_repeats(self.keys.groups(), self.numbers, advice)
        rest = [] if options.rest is None else [options.rest]
        labels = [check_name(label, "label") for label in (*self.labels, *rest)]
        if len(set(labels)) < len(labels):
            detail = f"Name each label once, in `labels` or as `rest`. They are {listed(labels)}."
            raise InputError("invalid_proportions", detail)
        if len(labels) < 2:
            detail = f"There is only the label {listed(labels)}. Name the other with `rest`."
            raise InputError("invalid_proportions", detail)
        lower, upper = self.figures.lower, self.figures.upper
        if np.isinf(upper).all() and not lower.any():
            detail = f"Every figure of {listed(self.labels)} is blank or withheld. Check `labels`."
            raise InputError("invalid_proportions", detail)
        if rest:
            lower = np.pad(lower, [(0, 0), (0, 1)])
            upper = np.pad(upper, [(0, 0), (0, 1)], constant_values=np.inf)
        self._check_sums(lower.sum(axis=1), upper.sum(axis=1), options.noise)
        facts = self.totals, self.figures.is_share, options.noise, options.bag
        return Aggregate(name, self.keys.texts, labels, lower, upper, *facts)

    def _check_sums(self, least: Floats, most: Floats, noise: float) -> None:
        """Refuse a line whose figures cannot add up to its total or, as shares, to 1."""
        terms, is_share = len(self.labels), self.figures.is_share
        if is_share:
            whole = np.where((most == 0) & (self.totals == 0), 0.0, 1.0)  # a cell without rows
            slack = whole * max(SLACK, ROUNDING * terms)
        else:
            whole = self.totals
            slack = SLACK * np.abs(whole) + NOISE_DEVIATIONS * noise * np.sqrt(terms + 1)
        is_over, is_under = least > whole + slack, most < whole - slack
        for at in np.flatnonzero(is_over | is_under)[:1]:
            found = least[at] if is_over[at] else most[at]
            if is_share:
                fault, advice = (
                    f"{100 * found:.6g}%, not 100%",
                    "Give each cell's shares of its rows",
                )
            else:
                fault = f"{found:,.10g}, but its total is {whole[at]:,.10g}"
                advice = "Check `total_column`, and set `noise` if the counts are rounded"
            advice += ", or name what is left with `rest`" * bool(is_under[at])
            detail = f"The figures of line {self.numbers[at]} add up to {fault}. {advice}."
            raise InputError("invalid_proportions", detail)
