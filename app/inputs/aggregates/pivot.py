"""An aggregate in long form. Unlike in a bag's results, a line that is absent is unknown."""

import numpy as np
import polars as pl

from meanmap.app.inputs.aggregates.margins import ONLY_TOTAL
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import long_form
from meanmap.app.inputs.results.keys import folded, having, only
from meanmap.app.inputs.results.options import AggregateLayout
from meanmap.app.inputs.results.wide import chosen_labels, totals_among
from meanmap.core.aggregates.published.figures import Figures, read_totals
from meanmap.core.aggregates.published.keys import Keys, texts
from meanmap.core.aggregates.published.lines import Lines
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted


def pivoted(table: Table, options: AggregateLayout, reading: Reading) -> Lines:
    label_column, value_column = str(options.label_column), str(options.value_column)
    notes = reading.notes
    if both := found_among(options.by, [label_column, value_column]):
        detail = f"Column {listed(both)} holds the labels or their figures, so it is no key."
        raise InputError("invalid_request", detail)
    table = having(having(table, [label_column], "label_column"), [value_column], "value_column")
    keys, total_column = Keys.of(table, options.by), long_form.column_of_totals(table, options)
    groups = _groups(keys, texts(table.columns[label_column]))
    others = only(table, [name for name in table.columns if name not in options.by])
    frame, details = long_form.labelled_lines(list(map(str, groups)), others, options, reading)
    labels, total_label = _chosen(frame, options, total_column is not None, notes)

    def positions(lines: pl.DataFrame) -> Ints:
        return lines["index"].to_numpy().astype(np.int64)

    used = frame.filter(pl.col("label").is_in(labels))
    first = positions(used.unique("bag", keep="first", maintain_order=True))
    cell_of_group = np.full(len(table), -1)
    cell_of_group[groups[first]] = np.arange(len(first))
    cell, rows = cell_of_group[groups], positions(used)
    label = used["label"].cast(pl.Enum(labels)).to_physical().to_numpy()
    figures = Figures.read(table.take(rows), [value_column], options)

    places = cell[rows] * len(labels) + label
    if len(repeats := long_form.repeats_in(used)):
        how = long_form.how_they_differ(repeats, details)
        # The sum of noisy counts has more noise than the other cells, and shares have no sum.
        if options.noise or figures.is_share or not how:
            advice = f"They have the same label too.{how or ' Remove one.'}"
            keys.take(rows).refuse_repeats(places, table.line_numbers[rows], advice)
        message = f"Added up the lines that repeat a key and a label.{how}"
        notes.add("added_lines", message, repeats["line"].to_list())

    def summed(values: Floats, absent: float) -> Floats:
        size = len(first) * len(labels)
        sums = np.bincount(places, values[:, 0], size)
        return np.where(np.bincount(places, None, size), sums, absent).reshape(len(first), -1)

    totals = np.full(len(first), np.nan)
    if total_column:
        totals = _one_each(table.take(rows), total_column, cell[rows], len(first), options)
    elif total_label and options.total_column:
        of = positions(frame.filter(label=total_label))
        of = of[cell[of] >= 0]
        totals = _one_each(table.take(of), value_column, cell[of], len(first), options)
    wide = Figures(summed(figures.lower, 0), summed(figures.upper, np.inf), figures.is_share)
    return Lines(keys.take(first), table.line_numbers[first], labels, wide, totals)


def _groups(keys: Keys, labels: list[str]) -> Ints:
    """Return each line's cell. `AA` and `aa` are one, unless each has its own line of a label."""
    exact, loose = keys.groups(), keys.as_categories().groups()
    counts = {pl.DataFrame({"cell": of, "label": labels}).n_unique() for of in (exact, loose)}
    return loose if len(counts) == 1 else exact


def _chosen(
    frame: pl.DataFrame, options: AggregateLayout, has_totals: bool, notes: Notes
) -> tuple[list[str], str | None]:
    """Return the labels to read, and the one whose lines `total_column` names, if any."""
    found = frame["label"].unique(maintain_order=True).to_list()
    named, total = chosen_labels(options.labels, found), None
    if options.total_column and not has_totals:
        total = next((y for y in found if folded(y) == folded(options.total_column)), None)
        if total is None:
            detail = f"There is no column or label {quoted(options.total_column)}."
            raise InputError("missing_column", f"{detail} Check `total_column`.")
    if absent := [label for label in named if label not in found]:
        detail = f"No line has the label {listed(absent)}."
        raise InputError("missing_column", f"{detail} Choose `labels` from {listed(found, 30)}.")
    others = [label for label in found if label not in (*named, total)]
    if not named:
        sums = {*filter(ONLY_TOTAL.fullmatch, others), *_totals_among(frame)} - {total}
        if sums:
            notes.add("skipped_labels", f"Skipped {listed(sorted(sums))} as a total.")
        named = [label for label in others if label not in sums]
    elif others:
        fate = f"are part of {quoted(options.rest)}" if options.rest else "were skipped"
        notes.add("skipped_labels", f"The lines of {listed(others, 30)} {fate}.")
    if not named:
        raise InputError("no_rows", "No line has a label other than a total. Check `label_column`.")
    return named, total


def _totals_among(frame: pl.DataFrame) -> list[str]:
    cell = frame["bag"].rank("dense").to_numpy() - 1
    columns: dict[str, Floats] = {}
    for (label,), lines in frame.with_columns(cell=cell).group_by("label"):
        columns[str(label)] = np.bincount(lines["cell"], lines["value"], cell.max() + 1).astype(
            float
        )
    return totals_among(columns, long_form.TOTAL_OR_TURNOUT)


def _one_each(table: Table, name: str, cell: Ints, count: int, options: AggregateLayout) -> Floats:
    """Return the total of each of `count` cells, which its lines may repeat."""
    stated, totals = read_totals(table, name, options), np.full(count, np.nan)
    known = np.flatnonzero(~np.isnan(stated))
    totals[cell[known]] = stated[known]
    for at in known[totals[cell[known]] != stated[known]][:1]:
        detail = f"Line {table.line_numbers[at]} has another total than a later line of its key."
        raise InputError("invalid_proportions", f"{detail} Give each key one, or use `where`.")
    return totals
