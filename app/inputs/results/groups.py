"""Wide counts, as in `precinct,white,black`, where a line becomes a row for each group."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from meanmap.app.inputs.layout import totals
from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results.keys import having, only, split_keys
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import chosen_labels, totals_among
from meanmap.core.aggregates.published.keys import texts
from meanmap.core.arrays import Floats
from meanmap.core.data import cells
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted

GROUP, COUNT = "group", "count"


def apart(table: Table, options: ResultsOptions, reading: Reading) -> tuple[Table, Table]:
    """Return one table's results, and its lines of groups with the covariates that were asked for.

    Any other column might be a result too, such as a third candidate's votes.
    """
    groups = chosen_labels(options.group_columns, table.columns)
    covariates = chosen_labels(options.covariate_columns, table.columns)
    table = having(having(table, groups, "group_columns"), covariates, "covariate_columns")
    table = having(table, options.bag_column, "bag_column")
    kept = [*options.bag_column, *groups, *covariates, *filter(None, [options.weight_column])]
    table = having(table, kept, "weight_column")
    filters = [condition.partition(":")[0] for condition in options.where]
    results = found_among(table.columns, [*options.result_columns(table.columns), *filters])
    if both := [name for name in (*groups, *covariates) if name in results]:
        detail = f"Column {listed(both)} belongs to the results, so it is no group or covariate."
        raise InputError("invalid_request", detail)
    if others := [name for name in table.columns if name not in (*kept, *results)]:
        message = f"Left out column {listed(others, 30)}. To learn from one that is no result,"
        reading.notes.add("skipped_column", f"{message} name it in `covariate_columns`.")
    # A line of totals has rows here, so the matching would take it for a bag.
    if options.label_column:
        lines = _once_for_each_bag(only(table, kept), options.bag_column)
        return table, next(totals.left_out(iter([lines]), reading))
    table = next(totals.left_out(iter([table]), reading))
    return table, only(table, kept)


def check(table: Table, groups: Sequence[str], notes: Notes) -> None:
    """Refuse a total among the groups, and note a name that a cell could not keep."""
    if marks := [name for name in groups if not cells.category(name)]:
        message = f"The name {listed(marks)} marks a missing value, so that group will have none."
        notes.add("unnamed_group", f"{message} Rename the column to keep it apart.")
    if sums := totals_among({name: cells.numbers(table.columns[name]) for name in groups}):
        detail = f"{listed(sums)} is the total of the other groups."
        raise InputError("invalid_table", f"{detail} Leave it out of `group_columns`.")


def covariates(table: Table, others: Collection[str], people: Floats, notes: Notes) -> list[str]:
    """Return those of the `others` that describe a line, and neither name it nor add it up."""
    kept = []
    for name in others:
        figures, words = cells.numbers(table.columns[name]), texts(table.columns[name])
        is_sum = np.isclose(figures, people, rtol=1e-3).all()
        if is_sum or (TOTAL_WORD.search(name) and (figures >= people).all()):
            notes.add("skipped_column", f"Skipped column {quoted(name)} as the groups' total.")
        elif np.isinf(figures).all() and len(set(words)) == len(words):
            notes.add("skipped_column", f"Skipped column {quoted(name)} as the lines' names.")
        else:
            kept.append(name)
    if kept:
        message = f"Kept column {listed(kept, 30)} to learn from. `covariate_columns` picks others."
        notes.add("kept_columns", message)
    return kept


def melted(table: Table, groups: Sequence[str], counts: Floats) -> Table:
    """Return a row for each line and group, given the counts as lines × groups."""
    others = [name for name in table.columns if name not in groups]
    if taken := sorted(found_among(others, [GROUP, COUNT])):
        raise InputError(
            "duplicate_column",
            f"`group_columns` makes the columns {GROUP!r} and {COUNT!r}, and there is a column "
            f"{listed(taken)} already. Rename it, or name only others in `covariate_columns`.",
        )
    rows = only(table, others).take(np.arange(len(table)).repeat(len(groups)))
    made = {GROUP: pl.Series(list(groups) * len(table)), COUNT: counts.ravel()}
    return replace(rows, columns={**made, **rows.columns})  # type: ignore[dict-item]


def _once_for_each_bag(table: Table, bag_columns: Sequence[str]) -> Table:
    """Return each bag's first line, since in long form all its lines repeat the groups."""
    keys, others = split_keys(table, bag_columns, "bag_column")
    first: dict[str, int] = {}
    positions = [first.setdefault(key, at) for at, key in enumerate(keys)]
    for name, column in others.columns.items():
        values = texts(column)
        for key, value, at in zip(keys, values, positions, strict=True):
            if key and value != values[at]:
                detail = f"The lines of bag {quoted(key)} differ in {quoted(name)}."
                advice = "Repeat the bag's figure on each, or send the groups as a second table."
                raise InputError("invalid_table", f"{detail} {advice}")
    return table.take(np.array(list(first.values())))
