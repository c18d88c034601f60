"""Rows that stand for many people, and how their number squares with the votes in the results."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

import numpy as np

from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.results import counts, filters, groups, shares
from meanmap.app.inputs.results.keys import having, only
from meanmap.app.inputs.results.matching import Matching
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import chosen_labels
from meanmap.core.arrays import Ints
from meanmap.core.data.names import found_among
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import ColumnKind

ROUNDING = 0.5  # people, by which apportioned counts may miss the votes


class People:
    """Call `assign` with the rows, and then `proportions`."""

    def __init__(self, matching: Matching, options: ResultsOptions, notes: Notes) -> None:
        self.kinds: dict[str, ColumnKind] = {}  # that the upload declares
        self._matching, self._options, self._notes = matching, options, notes
        self._counts: list[str] = []  # the columns that count people
        self._sizes = np.zeros(len(matching.proportions))

    def assign(
        self, tables: Iterator[Table], wanted: filters.Wanted
    ) -> Iterator[tuple[Table, Ints]]:
        """Yield the rows to store, and each one's position among the matching's bags."""
        self._declare(first := next(tables))
        parts: Iterable[Table] = (self._filtered(part, wanted) for part in chain([first], tables))
        if self._counts:
            parts = [self._occupied(Table.concat(list(parts)))]
        else:
            parts = (only(part, self._columns(part)) for part in parts if len(part))
        for table, owners in self._matching.assign(parts, self._notes):
            if self._options.group_columns:
                table = groups.melted(table, self._counts, counts.read(table, self._counts))
                owners = owners.repeat(len(self._counts))
            figures = {
                kind: counts.read(table, [name], kind)[:, 0] for name, kind in self.kinds.items()
            }
            self._sizes += np.bincount(owners, figures.get("count"), len(self._sizes))
            yield table, owners

    def proportions(self, notes: Notes) -> dict[str, LabelProportions]:
        """Return those of the bags that have rows. Any open `rest` takes who has no vote."""
        found = zip(self._matching.proportions.items(), self._sizes.tolist(), strict=True)
        sizes = {bag: size for (bag, _), size in found if size}
        stated = {bag: self._matching.proportions[bag] for bag in sizes}
        rest = self._options.rest
        votes = {
            bag: {label: count for label, count in given.counts.items() if label != rest}
            for bag, given in stated.items()
            if given.counts
        }
        if rest and self._matching.has_open_rest:
            return _with_rest(votes, sizes, rest, notes)
        if votes and self._counts and not rest:
            _note_difference(votes, sizes, notes)
        return stated

    def _declare(self, table: Table) -> None:
        options, count = self._options, self._options.count_column
        if options.group_columns:
            self._counts = chosen_labels(options.group_columns, table.columns)
            self.kinds[groups.COUNT] = "count"
        elif count or (count := self._evident_count(table)):
            self._counts, self.kinds[count] = [count], "count"
        if options.weight_column:
            self.kinds[options.weight_column] = "weight"
        if both := found_among(options.bag_column, self._counts):
            detail = f"Column {listed(both)} names the bag, so it cannot count people too."
            raise InputError("invalid_request", detail)

    def _evident_count(self, table: Table) -> str | None:
        options = self._options
        if not (options.describes_people or self._matching.has_open_rest):
            return None
        taken = found_among(table.columns, [*options.bag_column, options.weight_column or ""])
        name = min(found_among(table.columns, [groups.COUNT]) - taken, default=None)
        if name:
            message = f"Took column {quoted(name)} for the number of people that a row stands for."
            self._notes.add("assumed_count", f"{message} `count_column` names another.")
        return name

    def _filtered(self, table: Table, wanted: filters.Wanted) -> Table:
        """Return the table with its columns spelled as the options are, after any `where`."""
        options = self._options
        table = having(table, options.bag_column, "bag_column")
        table = having(table, self._counts, "count_column" if self._is_long else "group_columns")
        table = having(table, [*filter(None, [options.weight_column])], "weight_column")
        shared = {name: of for name, of in wanted.items() if found_among(table.columns, [name])}
        if not options.describes_people:
            if names := [name for name in shared if name not in options.bag_column]:
                message = f"`where` filters only the results, so the rows of any {listed(names)}"
                self._notes.add("unfiltered_rows", f"{message} were kept.")
            return table
        table = filters.filtered(table, shared, self._notes, is_whole=False)
        constant = {name for name, values in shared.items() if len(values) == 1}
        constant -= {*options.bag_column, *self._counts, *self.kinds}
        return only(table, [name for name in table.columns if name not in constant])

    @property
    def _is_long(self) -> bool:
        return not self._options.group_columns

    def _occupied(self, table: Table) -> Table:
        if not len(table):
            raise InputError("no_rows", "No line is left. Check `where`.")
        table = counts.occupied(table, self._counts, self._options, self._notes)
        if not self._is_long:
            groups.check(table, self._counts, self._notes)
        return only(table, self._columns(table))

    def _columns(self, table: Table) -> list[str]:
        """Return the columns to keep: the key, the counts, the weight and the covariates."""
        options = self._options
        needed = {*options.bag_column, *self._counts, *filter(None, [options.weight_column])}
        others = [name for name in table.columns if name not in needed]
        if asked := chosen_labels(options.covariate_columns, table.columns):
            having(table, asked, "covariate_columns")
            others = list(found_among(others, asked))
        elif options.group_columns:
            results = found_among(others, options.result_columns(table.columns))
            if results:
                message = f"Skipped column {listed(sorted(results))} as part of the results."
                self._notes.add("skipped_column", message)
            people = counts.read(table, self._counts).sum(axis=1)
            others = [name for name in others if name not in results]
            others = groups.covariates(table, others, people, self._notes)
        return [name for name in table.columns if name in needed or name in others]


Votes = Mapping[str, Mapping[str, float]]  # by bag and label


def _with_rest(
    votes: Votes, sizes: Mapping[str, float], rest: str, notes: Notes
) -> dict[str, LabelProportions]:
    cast = {bag: sum(by_label.values()) for bag, by_label in votes.items()}
    over = [bag for bag in votes if cast[bag] > sizes[bag] + ROUNDING]
    if 2 * len(over) > len(votes):
        raise InputError(
            "invalid_proportions",
            f"Most bags have more votes than people, which leaves nothing for `rest`: "
            f"{quoted(over[0])} has {cast[over[0]]:,.0f} and {sizes[over[0]]:,.0f}. If a row "
            "stands for many people, name their number in `count_column`. If the rows are a "
            "sample, name what the votes are out of in `total_column`.",
        )
    if over:
        message = f"Bag {listed(over, 30)} has more votes than people, so {quoted(rest)} is 0."
        notes.add("more_votes_than_people", message)
    left = sum(max(sizes[bag] - cast[bag], 0) for bag in votes)
    message = f"{quoted(rest)} takes the {left:,.0f} of {sum(sizes.values()):,.0f} people"
    notes.add("rest_of_people", f"{message} whom the other labels do not count.")
    return {bag: shares.out_of(votes[bag], max(sizes[bag], cast[bag]), rest) for bag in votes}


def _note_difference(votes: Votes, sizes: Mapping[str, float], notes: Notes) -> None:
    cast = {bag: sum(by_label.values()) for bag, by_label in votes.items()}
    if differing := sum(abs(cast[bag] - sizes[bag]) > ROUNDING for bag in votes):
        notes.add(
            "people_differ_from_votes",
            f"The rows count {sum(sizes.values()):,.0f} people and the results "
            f"{sum(cast.values()):,.0f} votes, and they differ in {differing:,} of {len(votes):,} "
            "bags. Each bag's shares are taken to hold for all its people. To give those who did "
            "not vote a label, name it in `rest`.",
        )
