"""Reads a table of results into a line for each bag, from either wide or long form."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from meanmap.app.inputs.layout import conventions
from meanmap.app.inputs.layout.records import Number
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.reading import Reading
from meanmap.app.inputs.results import long_form
from meanmap.app.inputs.results.keys import having, split_keys
from meanmap.app.inputs.results.options import Layout, ResultsOptions
from meanmap.app.inputs.results.wide import WideResults, chosen_labels
from meanmap.core.data import cells, vectors
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed


def reading_for(options: ResultsOptions, reading: Reading, has_groups: bool) -> Reading:
    """Return how to read the table of results, which is held whole and may have the groups too."""
    may_be_counts = options.are_counts or options.infers_unit
    results = [*options.labels, *options.result_columns(())] if may_be_counts else []
    return replace(
        reading_by(options.key_columns, options, reading),
        counts=may_be_counts and not has_groups,  # beside which there may be covariates
        count_columns=[*options.count_columns, *results] if has_groups else (),
    )


def reading_by(keys: Sequence[str], options: Layout, reading: Reading) -> Reading:
    """Return how to read any table of results with these key columns."""
    names = [*keys, *filter(None, [options.label_column])]
    values = [options.value_column] if options.value_column else []
    return replace(
        reading,
        max_rows=min(reading.max_rows, reading.limits.max_json_rows),
        max_bytes=min(reading.max_bytes, reading.limits.max_json_bytes),
        expected=[*names, *values],
        verbatim=[*names, *(condition.partition(":")[0] for condition in options.where)],
        purpose="results",
        notes=Notes(),
    )


def with_plain_numbers(tables: Iterable[Table], reading: Reading) -> Iterator[Table]:
    """Read the texts among JSON's or Parquet's cells as those of a sheet are read."""

    def text(cell: cells.Cell) -> str:
        if isinstance(cell, str):
            return cell
        return "" if cell is None or cell != cell else Number(str(cell).removesuffix(".0"))

    def as_text(table: Table) -> Table:
        if lists := [name for name, of in table.columns.items() if vectors.holds_lists(of)]:
            detail = f"Column {listed(lists)} holds lists, which a table of counts cannot have."
            raise InputError("invalid_rows", f"{detail} Drop it, or give each value a column.")
        columns = {name: list(map(text, cells.as_list(of))) for name, of in table.columns.items()}
        return replace(table, columns={**columns})

    return conventions.settled(map(as_text, tables), reading, separator=None)


def read(
    table: Table, filtered_by: Collection[str], options: ResultsOptions, reading: Reading
) -> WideResults:
    keys, table = split_keys(table, options.key_columns, options.key_option)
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
