"""From each line of results to its bag's proportions, or to the reason that it has none."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD, Sums, total_rows
from meanmap.app.inputs.names import check_bag_name
from meanmap.app.inputs.results.lines import repeated
from meanmap.app.inputs.results.options import ResultsOptions
from meanmap.app.inputs.results.wide import WideResults, totals_among
from meanmap.core.arrays import Ints
from meanmap.core.data.cells import Cell
from meanmap.core.errors import InputError, concerning, listed, quoted
from meanmap.core.evidence.proportions import (
    SLACK,
    LabelProportions,
    read_proportions,
    read_value,
)


@dataclass
class Shares:
    """Each bag of the results is in one of these. A fault matters only if its bag has rows."""

    proportions: dict[str, LabelProportions] = field(default_factory=dict)
    empty: set[str] = field(default_factory=set)  # whose values are blank, withheld or all 0
    zero: set[str] = field(default_factory=set)  # whose people, if they have any, are all `rest`
    totals: set[str] = field(default_factory=set)  # by both their names and their sums
    faults: dict[str, InputError] = field(default_factory=dict)


def of_bags(results: WideResults, options: ResultsOptions) -> Shares:
    _check_labels(results, options)
    is_empty = np.asarray(np.isnan(results.figures).any(axis=1))
    if results.totals is not None:
        is_empty |= ~np.isfinite(results.totals) | (results.totals == 0)
    elif not options.rest:
        is_empty |= ~results.figures.any(axis=1)
    named = {bag for bag in results.bags if TOTAL_WORD.search(bag)}
    shares = Shares(totals=adding_up(results, named))
    counts = Counter(bag for bag, empty in zip(results.bags, is_empty, strict=True) if not empty)
    shares.empty = set(results.bags) - counts.keys()
    if has_open_rest(results, options):
        shares.zero = {results.bags[row] for row in np.flatnonzero(~results.figures.any(axis=1))}
    for row in np.flatnonzero(~is_empty).tolist():
        if not (bag := results.bags[row]) or bag in shares.totals:
            continue
        try:
            if counts[bag] > 1:
                raise repeated([bag])
            stated = {label: column[row] for label, column in results.values.items()}
            total = None if results.totals is None else results.totals[row]
            with concerning(f"Bag {quoted(check_bag_name(bag))}"):
                shares.proportions[bag] = _proportions(stated, total, options)
        except InputError as fault:
            shares.faults[bag] = fault
    return shares


def has_open_rest(results: WideResults, options: ResultsOptions) -> bool:
    """Return whether `rest` takes what counts leave of a total that only the rows can give."""
    return bool(options.rest) and options.are_counts and results.totals is None


def out_of(counts: Mapping[str, float], total: float, rest: str | None) -> LabelProportions:
    """Return the counts as shares of the total, of which `rest` takes what is left."""
    fractions = {label: count / total for label, count in counts.items()}
    left = {} if rest is None else {rest: max(float(total) - sum(counts.values()), 0)}
    return read_proportions(fractions, rest=rest)._replace(counts={**counts, **left})


def adding_up(results: WideResults, suspects: Collection[str]) -> set[str]:
    """Return those of the suspects whose line is the sum of other lines, for every label."""
    figures = np.nan_to_num(results.figures)

    def is_total(row: int, others: Ints) -> bool:
        if results.bags[row] not in suspects:
            return False
        return bool((Sums.of(figures[others]).matched_by(figures[row]) | (figures[row] == 0)).all())

    return {results.bags[row] for row in total_rows(figures, is_total)} if suspects else set()


def _check_labels(results: WideResults, options: ResultsOptions) -> None:
    labels = list(results.values)
    if not labels:
        raise InputError("no_columns", "There is no column for a label.")
    if options.unit == "count" and len(labels) == 1 and results.totals is None and not options.rest:
        raise InputError(
            "invalid_proportions",
            f"Counts of {quoted(labels[0])} alone give no share. Name each label in `labels`, or "
            "what they are out of in `total_column`.",
        )
    # Shares that add up to 1 hold no total, even if one of them is always a half.
    whole = 100 if options.unit == "percent" else 1
    may_hold_total = options.are_counts or (results.figures.sum(axis=1) > 1.5 * whole).any()
    if may_hold_total and (sums := totals_among(results.by_label)):
        raise InputError(
            "invalid_proportions",
            f"{listed(sums)} is the total of the other labels. Leave it out of `labels`, or name "
            "it as `total_column`.",
        )
    for label, column in results.by_label.items():
        if np.isnan(column).all():
            found = listed(dict.fromkeys(results.values[label]), 3)
            detail = f"There is no number for {quoted(label)}, but {found}."
            raise InputError("invalid_proportions", f"{detail} Name the others in `labels`.")


def _proportions(
    stated: Mapping[str, Cell], total: float | None, options: ResultsOptions
) -> LabelProportions:
    if total is None and not (options.are_counts and options.rest):
        return read_proportions(stated, options.stated_unit, options.rest)
    counts = {label: read_value(label, value, "count") for label, value in stated.items()}
    if total is None:  # until `People` has counted the bag's rows
        total = sum(counts.values()) or 1
    share = sum(counts.values()) / total
    if not 0 <= share <= 1 + SLACK or (share < 1 - SLACK and options.rest is None):
        advice = "Name what is left with `rest`." if 0 <= share < 1 else "Check `total_column`."
        detail = f"The counts add up to {sum(counts.values()):,g}, but the total is {total:,g}."
        raise InputError("invalid_proportions", f"{detail} {advice}")
    return out_of(counts, total, options.rest)
