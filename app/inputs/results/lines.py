"""Reads a table of results into a line for each bag, from either wide or long form."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from meanmap.app.inputs.layout import conventions
from meanmap.app.inputs.layout.records import Number
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import long_form
from meanmap.app.inputs.results.keys import folded, having, split_keys
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import WideResults, chosen_labels
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted


def reading_for(options: ResultsOptions, reading: Reading) -> Reading:
    """Return how to read the table of results, which is held whole."""
    names = [*options.key_columns, *filter(None, [options.label_column])]
    values = [options.value_column] if options.value_column else []
    return replace(
        reading,
        max_rows=min(reading.max_rows, reading.limits.max_json_rows),
        max_bytes=min(reading.max_bytes, reading.limits.max_json_bytes),
        expected=[*names, *values],
        verbatim=[*names, *(condition.partition(":")[0] for condition in options.where)],
        purpose="results",
        counts=options.are_counts,
        notes=Notes(),
    )


def with_plain_numbers(tables: Iterable[Table], reading: Reading) -> Iterator[Table]:
    """Read the texts among JSON's or Parquet's cells as those of a sheet are read."""

    def text(cell: cells.Cell) -> str:
        if isinstance(cell, str):
            return cell
        return "" if cell is None or cell != cell else Number(str(cell).removesuffix(".0"))

    def as_text(table: Table) -> Table:
        columns = {name: list(map(text, cells.as_list(of))) for name, of in table.columns.items()}
        return replace(table, columns={**columns})

    return conventions.settled(map(as_text, tables), reading, separator=None)


def read(tables: Iterable[Table], options: ResultsOptions, reading: Reading) -> WideResults:
    table, filtered_by = _filtered(Table.concat(list(tables)), options.where, reading.notes)
    option = "proportions_bag_column" if options.proportions_bag_column else "bag_column"
    keys, table = split_keys(table, options.key_columns, option)
    if options.label_column:
        return long_form.pivoted(keys, table, options, reading)

    counts = Counter(filter(None, keys))
    if 2 * sum(count > 1 for count in counts.values()) > len(counts):
        raise repeated([bag for bag, count in counts.items() if count > 1])
    total = [options.total_column] if options.total_column else []
    table = having(table, total, "total_column")
    if options.unit == "count" and not options.labels and not total:
        detail = "With counts, name the columns to use in `labels`, since a total is no label."
        raise InputError("invalid_proportions", detail)
    labels = chosen_labels(options.labels, table.columns)
    table = having(table, labels, "labels")
    labels = labels or [name for name in table.columns if name not in (*total, *filtered_by)]
    return WideResults(
        bags=keys,
        lines=[[line] for line in table.line_numbers.tolist()],
        values={label: cells.as_list(table.columns[label]) for label in labels},
        totals=cells.numbers(table.columns[total[0]]) if total else None,
    )


def repeated(bags: Sequence[str]) -> InputError:
    return InputError(
        "duplicate_bag",
        f"Bag {listed(bags)} appears twice. If there is a line for each bag and label, set "
        "`label_column` and `value_column`. Or else keep one line each with `where`, or add a "
        "`bag_column`.",
    )


def _filtered(table: Table, conditions: Sequence[str], notes: Notes) -> tuple[Table, list[str]]:
    """Return the lines that have one of the wanted values in each column, and those columns."""
    wanted = defaultdict(list)
    for condition in conditions:
        name, value = _split_condition(condition, table)
        wanted[name].append(value)
    table = having(table, list(wanted), "where")
    for name, values in wanted.items():
        column = cells.as_list(table.columns[name])
        spellings = {cell: folded(cells.spelled_plainly(cell)) for cell in dict.fromkeys(column)}
        accepted = {folded(cells.spelled_plainly(value)): value for value in values}
        if absent := [accepted[value] for value in accepted.keys() - spellings.values()]:
            detail = f"No line has {listed(absent)} in column {quoted(name)}."
            raise InputError("no_rows", f"{detail} Choose `where` from {listed(spellings, 30)}.")
        kept = np.array([spellings[cell] in accepted for cell in column])
        notes.skip(table.line_numbers[~kept].tolist(), f"as {quoted(name)} is not {listed(values)}")
        table = table.take(np.flatnonzero(kept))
    return table, list(wanted)


def _split_condition(condition: str, table: Table) -> tuple[str, str]:
    """Split at the first colon, unless a column's name holds it."""
    for name in table.columns:
        if ":" in name and condition.startswith(f"{name}:"):
            return name, condition.removeprefix(f"{name}:")
    name, colon, value = condition.partition(":")
    if not colon:
        detail = f"Cannot use {quoted(condition)}. Write `where` as in office:President."
        raise InputError("invalid_request", detail)
    return name, value
