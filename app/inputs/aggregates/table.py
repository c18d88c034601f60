"""From a table of results, in wide or long form, to an aggregate."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from meanmap.app.inputs.aggregates import margins
from meanmap.app.inputs.aggregates.pivot import pivoted
from meanmap.app.inputs.layout.conventions import with_iso_dates
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import units
from meanmap.app.inputs.results.keys import having, only
from meanmap.app.inputs.results.lines import reading_by
from meanmap.app.inputs.results.options import AggregateLayout
from meanmap.app.inputs.results.wide import chosen_labels, totals_among
from meanmap.core.aggregates.published.lines import Lines
from meanmap.core.data import cells
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed
from meanmap.core.evidence.aggregates import Aggregate


def reading_for(options: AggregateLayout, reading: Reading) -> Reading:
    are_whole = options.unit in (None, "count") and not options.noise
    return replace(reading_by(options.by, options, reading), counts=are_whole, has_marks=True)


def read(
    name: str,
    table: Table,
    filtered_by: Collection[str],
    options: AggregateLayout,
    reading: Reading,
) -> Aggregate:
    notes = reading.notes
    table = _without_footnotes(having(table, options.by, "by"), notes)
    if order := reading.dates:
        keys = {key: with_iso_dates(table.columns[key], order) for key in options.by}
        table = replace(table, columns=table.columns | keys)
    if options.label_column:
        lines = pivoted(table, options, reading)
    else:
        lines = _wide(table, filtered_by, options, reading)
    _check_no_total(lines)
    lines = margins.left_out(lines, options.noise, notes)
    aggregate = lines.aggregate(name, options)
    _note_assumptions(lines, options, notes)
    return aggregate


def _without_footnotes(table: Table, notes: Notes) -> Table:
    """Leave out the closing lines that hold nothing but a phrase, padded to the table's width."""
    end = len(table)
    while end > 1:
        filled = [cell for of in table.columns.values() if (cell := str(of[end - 1]).strip())]
        if len(filled) > 1 or not all(cells.word_count(cell) > 1 for cell in filled):
            break
        end -= 1
    notes.skip(table.line_numbers[end:].tolist(), "as a footnote below the table")
    return table.slice(0, end)


def _wide(
    table: Table, filtered_by: Collection[str], options: AggregateLayout, reading: Reading
) -> Lines:
    total, labels = [*filter(None, [options.total_column])], options.labels
    labels = chosen_labels(labels, table.columns)
    table = having(having(table, total, "total_column"), labels, "labels")
    unused = [name for name in table.columns if name not in (*options.by, *total, *labels)]
    filters = found_among(unused, filtered_by)
    table = only(table, [name for name in table.columns if name not in filters])
    if labels and (skipped := [name for name in unused if name not in filters]):
        message = f"Left out column {listed(skipped, 30)}, which is not in `by` or `labels`."
        reading.notes.add("skipped_column", message)
    if (count := len(labels or unused)) > (limit := reading.limits.max_labels):
        detail = f"There are {count:,} labels, and the limit is {limit:,}. Name fewer in `labels`."
        raise InputError("too_many_labels", detail)

    return Lines.of_wide(table, options.model_copy(update={"labels": labels}))


def _check_no_total(lines: Lines) -> None:
    sums = [label for label in lines.labels if margins.ONLY_TOTAL.fullmatch(label)]
    if not lines.figures.is_share:
        sums += totals_among(dict(zip(lines.labels, lines.figures.exact.T, strict=True)))
    if sums:
        raise InputError(
            "invalid_proportions",
            f"{listed(sums[:1])} is the total of the other labels. Leave it out of `labels`, or "
            "name it as `total_column`.",
        )


def _note_assumptions(lines: Lines, options: AggregateLayout, notes: Notes) -> None:
    for name, column in lines.keys.texts.items():
        if blank := [at for at, key in enumerate(column) if not key]:
            message = f"Took a blank {listed([name])} for the rows in which that value is missing."
            notes.add("blank_keys", message, lines.numbers[blank].tolist())
    groups = lines.keys.as_categories().groups()
    if len(alike := np.flatnonzero(np.bincount(groups)[groups] > 1)):
        message = "A fit adds up these lines, whose keys differ only in case or spelling."
        notes.add("added_lines", message, lines.numbers[alike].tolist())
    figures = lines.figures
    if len(
        withheld := np.flatnonzero((np.isinf(figures.upper) & (figures.lower == 0)).any(axis=1))
    ):
        message = "Took a figure that is blank, withheld or absent as unknown, and not as 0."
        notes.add("unknown_figures", message, lines.numbers[withheld].tolist())
    if options.unit is None and figures.is_share:
        notes.add("assumed_unit", "Read the figures as shares of each cell's rows.")
    elif options.unit is None and units.add_up_to(100, figures.exact.sum(axis=1)):
        message = "Read the figures as counts, though each cell's add up to 100."
        notes.add("assumed_unit", f"{message} If they are percentages, set `unit`.")
