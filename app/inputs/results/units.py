"""Tells counts from shares, where the caller has not said which the figures are."""

import numpy as np

from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.results.keys import having, split_keys
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import chosen_labels
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError
from meanmap.core.evidence.proportions import SLACK, Unit

MOST = 0.75  # of the bags; the others may be totals, or have no figures


def of_results(table: Table, options: ResultsOptions, notes: Notes) -> Unit | None:
    """Return `count`, unless the results are evidently percentages or, as None, fractions."""
    if options.total_column:
        return "count"
    keys, table = split_keys(table, options.key_columns, options.key_option)
    if options.value_column:
        names, option = [options.value_column], "value_column"
    else:
        names, option = chosen_labels(options.labels, table.columns), "labels"
    table = having(table, names, option)
    columns = [table.columns[name] for name in names or table.columns]
    if any("%" in cell for column in columns for cell in cells.as_list(column)):
        return None
    figures = np.nan_to_num(np.array(list(map(cells.numbers, columns))), posinf=0, neginf=0)
    sums = sums_by(np.unique(keys, return_inverse=True)[1], figures.clip(0, 1e100).T)
    if not (figures % 1).any():
        if add_up_to(100, sums):
            message = "Read the results as counts, though each bag's add up to 100."
            notes.add("assumed_unit", f"{message} If they are percentages, set `unit`.")
        return "count"
    if np.mean(sums <= 1 + SLACK) >= MOST:
        return None
    if add_up_to(100, sums):
        notes.add("assumed_unit", "Read the results as percentages. If not, set `unit` to count.")
        return "percent"
    if figures.max() <= 100:
        detail = "The results are not whole, and may be counts or percentages."
        raise InputError("ambiguous_value", f"{detail} Set `unit` to count or percent.")
    return "count"


def sums_by(bag: Ints, figures: Floats) -> Floats:
    """Return the sum of each bag's figures, which are given as lines × columns."""
    return np.bincount(bag, figures.sum(axis=1)).astype(float)


def add_up_to(whole: float, sums: Floats) -> bool:
    """Return whether nearly all the bags' sums are this, but for rounding."""
    sums = sums[sums > 0]
    return len(sums) > 1 and bool(np.mean(np.abs(sums / whole - 1) <= SLACK) >= MOST)
