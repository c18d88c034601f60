"""Matches the rows of one table with the bags of the other, and accounts for what is left over."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.notes import Notes
from meanmap.app.inputs.results import shares
from meanmap.app.inputs.results.keys import folded, split_keys, unpadded
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import WideResults
from meanmap.core.arrays import Ints
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, listed, quoted

MAX_EXAMPLES = 5


class Matching:
    """Call `assign` with the rows, and then `skipped`."""

    def __init__(self, results: WideResults, options: ResultsOptions) -> None:
        self._results, self._options = results, options
        self._shares = shares.of_bags(results, options)
        self.proportions = self._shares.proportions
        self.has_open_rest = shares.has_open_rest(results, options)
        self._by_spelling = [
            (spell, _unique_by(spell, results.bags)) for spell in (str, folded, unpadded)
        ]
        self._bag_of_key: dict[str, str | None] = {}

    def assign(self, tables: Iterable[Table], notes: Notes) -> Iterator[tuple[Table, Ints]]:
        """Yield the rows without their keys, and each one's position in `proportions`."""
        positions = {bag: position for position, bag in enumerate(self.proportions)}
        row_count, bag_columns = 0, self._options.bag_column
        for table in tables:
            keys, table = split_keys(table, bag_columns, "bag_column")
            if "" in keys and self._options.unmatched != "skip":
                place = f"Row {row_count + keys.index('') + 1}"
                if self._options.counts_people:  # some lines may have been left out before
                    place = f"Line {table.line_numbers[keys.index('')]}"
                detail = f"{place} has no {listed(bag_columns)}."
                raise InputError(
                    "invalid_name", f"{detail} Fill it in, or set `unmatched` to skip."
                )
            row_count += len(table)
            found = {key: positions.get(self._bag_of(key) or "", -1) for key in dict.fromkeys(keys)}
            owners = np.array([found[key] for key in keys])
            notes.skip(table.line_numbers[owners < 0].tolist(), "for having no bag with results")
            if len(matched := np.flatnonzero(owners >= 0)):
                yield table if len(matched) == len(table) else table.take(matched), owners[matched]

    def skipped(self, notes: Notes) -> list[str]:
        """Return the bags that were left out, or raise if one of them should not have been."""
        found, bags = self._shares, set(self._results.bags) - {""}
        with_rows = {bag for bag in self._bag_of_key.values() if bag}
        self._check_spellings(notes)
        empty = found.empty | (found.zero - with_rows)
        spare = bags - with_rows - empty
        totals = found.totals | set(filter(TOTAL_WORD.search, spare))
        totals |= shares.adding_up(self._results, {*spare, ""}) - {""}
        for bag, fault in found.faults.items():
            if bag in with_rows or (bag not in totals and self._options.unmatched != "skip"):
                raise fault
        no_results = sorted(key for key, bag in self._bag_of_key.items() if key and not bag)
        no_rows = sorted(spare - totals)
        self._check_left_over(no_results, no_rows, sorted(found.empty & with_rows), with_rows)

        reasons = {"": "for having no key"} | dict.fromkeys(no_rows, "for having no rows")
        reasons |= dict.fromkeys(empty - {""}, "for having no results")
        reasons |= dict.fromkeys(totals, "as a total of other lines")
        for bag, lines in zip(self._results.bags, self._results.lines, strict=True):
            if bag in reasons:
                notes.skip(lines, reasons[bag])
        return no_results + sorted(reasons.keys() - {""})

    def _bag_of(self, key: str) -> str | None:
        """Return the bag that is spelled as the key is, or else the only one that nearly is."""
        if key not in self._bag_of_key:
            found = (bags.get(spell(key)) for spell, bags in self._by_spelling)
            self._bag_of_key[key] = next(filter(None, found), None)
        return self._bag_of_key[key]

    def _check_spellings(self, notes: Notes) -> None:
        """Note the keys that were matched loosely. Rows with `01` and with `1` may differ."""
        first_keys: dict[str, str] = {}
        pairs = [(key, bag) for key, bag in self._bag_of_key.items() if bag]
        for key, bag in pairs:
            if folded(first := first_keys.setdefault(bag, key)) != folded(key):
                detail = f"The rows have both {quoted(first)} and {quoted(key)}, and the results"
                advice = "Spell one bag alike everywhere, or give each of the two its results."
                raise InputError("unmatched_bags", f"{detail} only {quoted(bag)}. {advice}")
        if loose := [f"{quoted(key)} for {quoted(bag)}" for key, bag in pairs if key != bag]:
            more = f", and {len(loose) - MAX_EXAMPLES:,} more" * (len(loose) > MAX_EXAMPLES)
            notes.add("matched_keys", f"Took the rows' {', '.join(loose[:MAX_EXAMPLES])}{more}.")

    def _check_left_over(
        self,
        no_results: list[str],
        no_rows: list[str],
        empty: list[str],
        with_rows: Collection[str],
    ) -> None:
        sides = {
            "rows but no proportions": no_results,
            "proportions but no rows": no_rows,
            "a blank, withheld or zero result": empty,
        }
        faults = [f"Bag {listed(bags, 30)} has {fault}." for fault, bags in sides.items() if bags]
        is_nothing_left = self.proportions.keys().isdisjoint(with_rows)
        if is_nothing_left or (faults and self._options.unmatched != "skip"):
            options = ["Spell the bags alike in both tables"] * bool(
                no_results or no_rows or not empty
            )
            if no_rows and self._options.counts_people:
                faults.append("A bag whose counts are all 0 or blank has no rows.")
                options = ["Check its counts and its name"]
            options += ["Write 0 for none"] * bool(empty)
            advice = ". ".join(options) + (
                "." if is_nothing_left else ", or set `unmatched` to skip."
            )
            code = "invalid_proportions" if empty else "unmatched_bags"
            raise InputError(code, " ".join([*faults, advice]))


def _unique_by(spell: Callable[[str], str], bags: Iterable[str]) -> dict[str, str]:
    """Return the bags by this spelling of their names, but for those that would share one."""
    found = defaultdict(set)
    for bag in bags:
        found[spell(bag)].add(bag)
    return {spelling: alike.pop() for spelling, alike in found.items() if len(alike) == 1}
