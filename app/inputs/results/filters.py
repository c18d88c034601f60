"""The field `where`, which keeps only some lines of a table."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.results.keys import folded, having
from meanmap.core.aggregates.published.keys import texts
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted

Wanted = Mapping[str, Sequence[str]]  # the values that a line may have, by column


def parse(conditions: Sequence[str], table: Table) -> Wanted:
    wanted = defaultdict(list)
    for condition in conditions:
        name, value = _split(condition, table)
        wanted[name].append(value)
    return dict(wanted)


def filtered(table: Table, wanted: Wanted, notes: Notes, *, is_whole: bool) -> Table:
    """Return the lines with a wanted value in each column. A whole table must have each value."""
    table = having(table, list(wanted), "where")
    for name, values in wanted.items():
        column = texts(table.columns[name])
        spellings = {cell: folded(cell) for cell in dict.fromkeys(column)}
        accepted = {folded(cells.spelled_plainly(value)): value for value in values}
        absent = [accepted[value] for value in accepted.keys() - spellings.values()]
        if absent and is_whole:
            detail = f"No line has {listed(absent)} in column {quoted(name)}."
            raise InputError("no_rows", f"{detail} Choose `where` from {listed(spellings, 30)}.")
        kept = np.array([spellings[cell] in accepted for cell in column], dtype=bool)
        notes.skip(table.line_numbers[~kept].tolist(), f"as {quoted(name)} is not {listed(values)}")
        table = table.take(np.flatnonzero(kept))
    return table


def _split(condition: str, table: Table) -> tuple[str, str]:
    """Split at the first colon, unless a column's name holds it."""
    for name in table.columns:
        if ":" in name and condition.startswith(f"{name}:"):
            return name, condition.removeprefix(f"{name}:")
    name, colon, value = condition.partition(":")
    if not colon:
        detail = f"Cannot use {quoted(condition)}. Write `where` as in office:President."
        raise InputError("invalid_request", detail)
    return name, value
