"""Results in long form, with a line for each bag and label, as in `precinct,candidate,votes`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results.keys import folded, having
from meanmap.app.inputs.results.options import Layout, ResultsOptions
from meanmap.app.inputs.results.wide import WideResults, chosen_labels, totals_among
from meanmap.core.arrays import Floats
from meanmap.core.data import cells
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted

CELL = ["bag", "label"]  # of the wide table

TOTAL_OR_TURNOUT = re.compile(
    rf"{TOTAL_WORD.pattern}|\b(registered voters|(ballots|votes) cast)\b", re.IGNORECASE
)


def pivoted(
    keys: list[str], table: Table, options: ResultsOptions, reading: Reading
) -> WideResults:
    """Return the results in wide form, with the lines of one bag and label added up."""
    notes = reading.notes
    frame, details = labelled_lines(keys, table, options, reading)
    frame = _added_up(frame, details, options, notes)
    bags = frame["bag"].unique(maintain_order=True).to_list()
    total_column = column_of_totals(table, options)
    results = WideResults(
        bags=bags,
        lines=frame.group_by("bag", maintain_order=True).agg("line")["line"].to_list(),
        values=_values(frame, bags, notes),
        totals=_totals(frame, total_column) if total_column else None,
    )
    return _picked(results, options, notes)


def column_of_totals(table: Table, options: Layout) -> str | None:
    """Return `total_column` as the table spells it, unless it is a label with lines of its own."""
    return min(found_among(table.columns, [*filter(None, [options.total_column])]), default=None)


def labelled_lines(
    keys: list[str], table: Table, options: Layout, reading: Reading
) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """Return the lines that have a label and are no total over another column, and those columns.

    A line's `index` is its position in the table, and in those other columns.
    """
    label_column, value_column = str(options.label_column), str(options.value_column)
    notes = reading.notes
    table = having(having(table, [label_column], "label_column"), [value_column], "value_column")
    total_column = column_of_totals(table, options)
    details = {
        name: pl.Series(list(map(str.strip, cells.as_list(column))))
        for name, column in table.columns.items()
        if name not in (label_column, value_column, total_column)
    }
    frame = pl.DataFrame(
        {
            "line": table.line_numbers,
            "bag": keys,
            "label": _labels(cells.as_list(table.columns[label_column]), options.labels, notes),
            "text": table.columns[value_column],
            "value": cells.numbers(table.columns[value_column]),
            "total": cells.numbers(table.columns[total_column or value_column]),
        }
    ).with_row_index()
    unlabelled = frame.filter(label="")
    notes.skip(unlabelled["line"].to_list(), f"for having no {quoted(label_column)}")
    frame = frame.filter(pl.col("label") != "")
    _check_size(frame, label_column, reading)
    if not options.labels:
        _check_one_contest(frame, details)
    return _without_totals(frame, details, notes), details


def repeats_in(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.filter(pl.len().over(CELL) > 1, pl.col("bag") != "")


def how_they_differ(repeats: pl.DataFrame, details: dict[str, pl.Series]) -> str:
    """Return a sentence that names the columns which tell repeated lines apart, if any does."""
    varies = (pl.col("part").n_unique().over(CELL) > 1).any()
    differing = [
        name
        for name, column in details.items()
        if repeats.with_columns(part=column.gather(repeats["index"])).select(varies).item()
    ]
    return f" They differ in {listed(differing)}, which `where` can filter." * bool(differing)


def _labels(column: Sequence[str], named: Sequence[str], notes: Notes) -> list[str]:
    """Return each line's label, in the spelling that the caller named, or else the commonest."""
    plain = {cell: cells.spelled_plainly(cell) for cell, _ in Counter(column).most_common()}
    spellings = {folded(label): label for label in chosen_labels(named, plain.values())}
    seen: dict[str, str] = {}
    for label in plain.values():
        spellings.setdefault(folded(label), label)
        if (first := seen.setdefault(folded(label), label)) != label:
            notes.add("matched_labels", f"Took {quoted(label)} for {quoted(first)}.")
    labels = {cell: spellings[folded(label)] for cell, label in plain.items()}
    return [labels[cell] for cell in column]


def _check_size(frame: pl.DataFrame, label_column: str, reading: Reading) -> None:
    """Refuse a wide table that would be empty, or far larger than the long one."""
    count = frame["label"].n_unique()
    if not count:
        raise InputError("no_rows", f"No line has a {quoted(label_column)}. Check `label_column`.")
    if count > (limit := reading.limits.max_labels):
        detail = f"Column {quoted(label_column)} has {count:,} values, and the limit is {limit:,}."
        raise InputError("too_many_labels", f"{detail} Keep one contest with `where`.")
    reading.check_bytes(32 * count * frame["bag"].n_unique())


def _check_one_contest(frame: pl.DataFrame, details: dict[str, pl.Series]) -> None:
    """Refuse lines that another column divides into contests, each with labels of its own."""
    frame = frame.filter(pl.col("value").is_finite())
    for name, column in details.items():
        lines = frame.with_columns(contest=column.gather(frame["index"]))
        lines = lines.filter(
            pl.col("contest").n_unique().over("label") == 1, pl.col("contest") != ""
        )
        lines = lines.filter(pl.col("label").n_unique().over("bag", "contest") > 1)
        lines = lines.filter(pl.col("contest").n_unique().over("bag") > 1)
        if 2 * lines["value"].sum() > frame["value"].sum() > 0:
            contests = lines["contest"].unique(maintain_order=True).to_list()
            raise InputError(
                "invalid_proportions",
                f"Column {quoted(name)} seems to hold several contests: {listed(contests)}. Keep "
                f"one with `where`, as in {name}:{contests[0]}, or name the `labels`.",
            )


def _without_totals(
    frame: pl.DataFrame, details: dict[str, pl.Series], notes: Notes
) -> pl.DataFrame:
    if not details or (repeats := repeats_in(frame)).is_empty():
        return frame
    for name, column in details.items():
        if len(totals := _total_lines(repeats.with_columns(part=column.gather(repeats["index"])))):
            notes.skip(totals["line"].to_list(), f"as totals over {quoted(name)}")
            frame = frame.join(totals, "index", "anti", maintain_order="left")
            return _without_totals(frame, details, notes)
    return frame


def _added_up(
    frame: pl.DataFrame, details: dict[str, pl.Series], options: ResultsOptions, notes: Notes
) -> pl.DataFrame:
    """Return the lines, each with the sum of its bag's and label's as its value."""
    if (repeats := repeats_in(frame)).is_empty():
        return frame
    how = how_they_differ(repeats, details)
    if not options.are_counts:
        bag, label = repeats.select(CELL).row(0)
        detail = f"Bag {quoted(bag)} has {quoted(label)} twice.{how}"
        raise InputError(
            "duplicate_bag", f"{detail} To add them up as counts, set `unit` to count."
        )
    message = f"Added up the lines that repeat a bag and a label.{how}"
    notes.add("added_lines", message, repeats["line"].to_list())
    # A blank beside counts is a way of voting that was not offered. A mark hides some votes.
    filled = pl.col("value").fill_nan(None)
    return frame.with_columns(
        text=pl.when(pl.len().over(CELL) > 1, filled.count().over(CELL) > 0)
        .then(filled.sum().over(CELL).cast(pl.String))
        .otherwise("text")
    )


def _total_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the lines of the one `part`, if any, that always adds up its cell's other lines."""
    value = pl.col("value").fill_nan(0)
    lines = lines.with_columns(
        adds_up=~value.sum().over(CELL).is_finite() | (2 * value).is_close(value.sum().over(CELL)),
        telling=(value > 0).sum().over(CELL) > 2,
    )
    parts = lines.group_by("part", maintain_order=True).agg(pl.all("adds_up"), pl.sum("telling"))
    for part, _, telling in parts.filter("adds_up").iter_rows():
        if telling > 1 or TOTAL_WORD.search(part):
            return lines.filter(part=part)
    return lines.clear()


def _values(frame: pl.DataFrame, bags: list[str], notes: Notes) -> dict[str, Sequence[cells.Cell]]:
    positions = {bag: position for position, bag in enumerate(bags)}
    found = frame.unique(CELL, keep="first", maintain_order=True).select(*CELL, "text")
    values = {label: ["0"] * len(bags) for label in found["label"].unique(maintain_order=True)}
    for bag, label, text in found.iter_rows():
        values[label][positions[bag]] = text
    if absent := len(bags) * len(values) - len(found):
        notes.add("assumed_zero", f"Took 0 where a bag has no line for a label, {absent:,} times.")
    return {**values}


def _totals(frame: pl.DataFrame, total_column: str) -> Floats:
    """Return each bag's total, which each of its lines repeats."""
    stated = pl.col("total").drop_nans()
    totals = frame.group_by("bag", maintain_order=True).agg(stated.first(), count=stated.n_unique())
    if bags := totals.filter(pl.col("count") > 1, pl.col("bag") != "")["bag"].to_list():
        detail = f"The lines of bag {listed(bags)} differ in {quoted(total_column)}."
        raise InputError(
            "invalid_proportions", f"{detail} Give each bag one total, or use `where`."
        )
    return totals["total"].to_numpy()


def _picked(results: WideResults, options: ResultsOptions, notes: Notes) -> WideResults:
    """Keep the labels that were named, or else all but the totals. `rest` takes the others."""
    figures, totals = results.by_label, results.totals
    if options.total_column and totals is None:  # it may have lines of its own, like a label
        table = having(
            Table({**figures}, len(results.bags)), [options.total_column], "total_column"
        )
        figures = {name: cells.numbers(column) for name, column in table.columns.items()}
        totals = figures.pop(options.total_column)
    named = chosen_labels(options.labels, figures)
    if absent := [label for label in named if label not in figures]:
        detail = f"No line has the label {listed(absent)}."
        raise InputError("missing_column", f"{detail} Choose `labels` from {listed(figures, 30)}.")
    if sums := [label for label in totals_among(figures, TOTAL_OR_TURNOUT) if label not in named]:
        notes.add("skipped_labels", f"Skipped {listed(sums)} as a total, which is no label.")
    others = [label for label in figures if label not in (*named, *sums)]
    values = {label: results.values[label] for label in named or others}
    pools_others = options.rest and options.are_counts and not options.counts_people
    if named and others and pools_others and totals is None:
        totals = np.nansum([figures[label] for label in (*named, *others)], axis=0)
    if named and others:
        fate = f"are part of {quoted(options.rest)}" if options.rest else "were skipped"
        notes.add("skipped_labels", f"The lines of {listed(others, 30)} {fate}.")
    return replace(results, values=values, totals=totals)
