"""Reads the cells that count or weigh rows, and leaves out the bags in which they count nobody."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.results import units
from meanmap.app.inputs.results.keys import split_keys
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.core.aggregates.published.keys import texts
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.data.weights import MAX_WEIGHT
from meanmap.core.errors import InputError, listed, quoted


def read(table: Table, names: Sequence[str], what: str = "count", advice: str = "") -> Floats:
    """Return these columns as lines × columns, or name the first cell that is no such number."""
    figures = _figures(table, names)
    for name, column in zip(names, figures.T, strict=True):
        written = texts(table.columns[name])
        is_wrong = ~((column >= 0) & (column <= MAX_WEIGHT))
        for at in np.flatnonzero(is_wrong | ["%" in cell for cell in written])[:1].tolist():
            found = f"holds {quoted(written[at])}" if written[at] else "is blank"
            detail = f"Column {quoted(name)} {found} on line {table.line_numbers[at]}."
            mend = f"Write a {what} that is not negative, and 0 for none{advice}."
            if "%" in written[at]:
                mend = f"Write a {what}, since a percentage does not say of how many."
            raise InputError("invalid_weight", f"{detail} {mend}")
    return figures


def occupied(table: Table, names: Sequence[str], options: ResultsOptions, notes: Notes) -> Table:
    """Return the lines of the bags in which these columns count somebody, having checked them."""
    keys, _ = split_keys(table, options.bag_column, "bag_column")
    bag, figures = np.unique(keys, return_inverse=True)[1], _figures(table, names)
    is_empty = np.bincount(bag, (np.nan_to_num(figures) != 0).any(axis=1))[bag] == 0
    is_withheld = np.bincount(bag, ~np.isfinite(figures).all(axis=1))[bag] > 0
    is_withheld &= ~is_empty & (options.unmatched == "skip")
    notes.skip(table.line_numbers[is_empty].tolist(), "for counting nobody")
    notes.skip(table.line_numbers[is_withheld].tolist(), "for a blank or withheld count in the bag")
    if not len(kept := np.flatnonzero(~is_empty & ~is_withheld)):
        raise InputError("no_rows", f"No bag has counts in {listed(names)}.")
    table = table.take(kept)
    figures = read(table, names, advice=", or set `unmatched` to skip")
    if not options.group_columns:
        is_total = _total_lines(table, bag[kept], figures, [*names, *options.bag_column])
        notes.skip(table.line_numbers[is_total].tolist(), "as a total of other rows")
        table, kept, figures = (
            table.take(np.flatnonzero(~is_total)),
            kept[~is_total],
            figures[~is_total],
        )
    _check_not_shares(figures, units.sums_by(bag[kept], figures), names, notes)
    _check_repeats(table, names, options, notes)
    return table


def _figures(table: Table, names: Sequence[str]) -> Floats:
    return np.column_stack([cells.numbers(table.columns[name]) for name in names])


def _total_lines(table: Table, bag: Ints, figures: Floats, ignored: Sequence[str]) -> Mask:
    """Return which lines are called a total and add up their bag's others, wherever they stand."""
    sums = units.sums_by(bag, figures)
    for name in (name for name in table.columns if name not in ignored):
        words = texts(table.columns[name])
        named = set(filter(TOTAL_WORD.search, set(words)))
        is_named = np.array([word in named for word in words])
        totals = units.sums_by(bag, figures * is_named[:, None])
        if totals.any() and np.allclose(2 * totals[totals > 0], sums[totals > 0], rtol=1e-3):
            return is_named
    return np.zeros(len(table), dtype=bool)


def _check_not_shares(figures: Floats, sums: Floats, names: Sequence[str], notes: Notes) -> None:
    are_whole = not (figures % 1).any()
    if not are_whole and (sums.max() <= 1 or any(units.add_up_to(n, sums) for n in (1, 100))):
        detail = f"The figures in {listed(names)} are evidently shares of each bag, and not counts."
        raise InputError("invalid_table", f"{detail} Multiply them by its number of people.")
    if units.add_up_to(100, sums):
        message = f"Read {listed(names)} as counts, though each bag's add up to 100."
        notes.add("assumed_unit", f"{message} If they are percentages, send counts instead.")


def _check_repeats(
    table: Table, names: Sequence[str], options: ResultsOptions, notes: Notes
) -> None:
    """Note lines that differ only in their counts. Refuse a line of groups that comes twice."""
    columns = {name: texts(column) for name, column in table.columns.items()}
    others = [column for name, column in columns.items() if name not in names]
    positions, lines = defaultdict(list), table.line_numbers
    for at, line in enumerate(zip(*others, strict=True)):
        positions[line].append(at)
    for repeats in (found for found in positions.values() if found[1:]):
        first: dict[tuple[str, ...], int] = {}
        for at in repeats if options.group_columns else ():
            if (same := first.setdefault(tuple(columns[name][at] for name in names), at)) != at:
                detail = f"Lines {lines[same]} and {lines[at]} are the same."
                raise InputError("duplicate_bag", f"{detail} Remove one, or add them up.")
        message = "Added up the lines that differ only in their counts."
        notes.add("added_lines", message, lines[repeats].tolist())
