"""Bags from a table of rows and a table of proportions, which share the columns that name a bag."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.bags.proportions import Proportions, Unit, read_proportions
from meanmap.core.errors import InputError, concerning, listed, quoted
from meanmap.core.features import cells
from meanmap.core.features.table import Table


def proportions_by_bag(
    table: Table,
    bag_columns: Sequence[str],
    labels: Sequence[str],
    unit: Unit | None,
    rest: str | None,
) -> dict[str, Proportions]:
    if unit == "count" and not labels:
        detail = "With counts, name the columns to use in `labels`, since a total is no label."
        raise InputError("invalid_proportions", detail)
    bags, table = _split(table, bag_columns, 1)
    if repeated := [bag for bag, count in Counter(bags).items() if count > 1]:
        detail = f"Bag {listed(repeated)} appears twice. Keep one row each, or add a `bag_column`."
        raise InputError("duplicate_bag", detail)
    if len(labels) == 1 and labels[0] not in table.columns:
        labels = [label.strip() for label in labels[0].split(",")]
    if unit == "count" and len(set(labels)) == 1:
        detail = f"Counts of {quoted(labels[0])} alone give no share. Name each label in `labels`."
        raise InputError("invalid_proportions", detail)
    table = _having(table, labels, "labels")
    columns = {label: cells.as_list(table.columns[label]) for label in labels or table.columns}
    stated = {
        bag: {label: columns[label][row] for label in columns} for row, bag in enumerate(bags)
    }
    if blank := [bag for bag, row in stated.items() if not all(map(cells.category, row.values()))]:
        detail = f"Bag {listed(blank)} has a blank proportion. Write 0 for none, or drop the row."
        raise InputError("invalid_proportions", detail)
    proportions = {}
    for bag, row in stated.items():
        with concerning(f"Bag {quoted(bag)}"):
            proportions[bag] = read_proportions(row, unit, rest)
    return proportions


@dataclass
class Sorter:
    """Deals rows out to `bags`, and remembers which bags only one of the tables has."""

    bags: Sequence[str]
    bag_columns: Sequence[str]
    _seen: set[str] = field(default_factory=set)

    def __call__(self, tables: Iterable[Table]) -> Iterator[tuple[Table, Ints]]:
        """Each part without its bag columns, and each row's position in `bags`."""
        positions, row_count = {bag: position for position, bag in enumerate(self.bags)}, 0
        for table in tables:
            bags, table = _split(table, self.bag_columns, row_count + 1)
            row_count += len(table)
            self._seen.update(bags)
            owners = np.array([positions.get(bag, -1) for bag in bags])
            if len(matched := np.flatnonzero(owners >= 0)):
                yield table if len(matched) == len(table) else table.take(matched), owners[matched]

    def unmatched(self, skip: bool) -> list[str]:
        sides = {
            "rows but no proportions": sorted(self._seen - set(self.bags)),
            "proportions but no rows": sorted(set(self.bags) - self._seen),
        }
        faults = [f"Bag {listed(bags)} has {fault}." for fault, bags in sides.items() if bags]
        if self._seen.isdisjoint(self.bags):
            raise InputError("unmatched_bags", " ".join([*faults, "Spell them alike in both."]))
        if faults and not skip:
            mend = "Spell them alike in both tables, or set `unmatched` to skip."
            raise InputError("unmatched_bags", " ".join([*faults, mend]))
        return [bag for bags in sides.values() for bag in bags]


def _split(table: Table, bag_columns: Sequence[str], first_row: int) -> tuple[list[str], Table]:
    """Each row's bag, with the parts of its name joined by `/`, and the other columns."""
    columns = dict(_having(table, bag_columns, "bag_column").columns)
    keys = [list(map(_key, cells.as_list(columns.pop(name)))) for name in bag_columns]
    for name, key in zip(bag_columns, keys, strict=True):
        if "" in key:
            detail = f"Row {first_row + key.index('')} has no {quoted(name)}. Fill it in."
            raise InputError("invalid_name", detail)
    if not columns:
        raise InputError("no_columns", f"There is no column beside {listed(bag_columns)}.")
    return ["/".join(parts) for parts in zip(*keys, strict=True)], Table(columns, len(table))


def _having(table: Table, names: Sequence[str], option: str) -> Table:
    table = table.respelled(names)
    if absent := [name for name in names if name not in table.columns]:
        detail = (
            f"There is no column {listed(absent)}. Choose `{option}` from {listed(table.columns)}."
        )
        raise InputError("missing_column", detail)
    return table


def _key(cell: cells.Cell) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else cells.spelled_plainly(str(cell))
