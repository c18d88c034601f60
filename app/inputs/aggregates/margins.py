"""Leaves out an aggregate's margins: the lines that add up others, over one key or over all.

A total has the same name wherever it stands, so each value of a key is judged by all its lines
together, against the lines that agree with them in the other keys.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from meanmap.app.inputs.layout.sums import TOTAL_WORD
from meanmap.app.inputs.layout.totals import MAX_COINCIDENCE
from meanmap.app.inputs.notes import Notes
from meanmap.core.aggregates.published.lines import Lines
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.errors import InputError

ONLY_TOTAL = re.compile(r"\W*((grand )?totals?|sum|all|overall)\W*", re.IGNORECASE)
NOISE_DEVIATIONS = 4
# The shares of a sum by which a line may miss it, if its name says total or only may.
NAMED_ROUNDING, ROUNDING = 0.05, 0.01

_SUBTOTAL = re.compile(r"\bsub-?totals?\b", re.IGNORECASE)
_MAY_BE_TOTAL = re.compile(rf"{TOTAL_WORD.pattern}|^\W*(all|overall|both)\b|^$", re.IGNORECASE)


def left_out(lines: Lines, noise: float, notes: Notes) -> Lines:
    def without(is_total: Mask) -> Lines:
        if not is_total.any():
            return lines
        if is_total.all():
            raise InputError("no_rows", "Every line is a total. Check `by` and `where`.")
        _check_not_shares_of_a_label(lines, is_total)
        notes.skip(lines.numbers[is_total].tolist(), "as a total of other lines")
        return lines.take(np.flatnonzero(~is_total))

    lines = without(_subtotals(list(lines.keys.texts.values())))
    for at, name in enumerate(lines.keys.texts):
        keys = lines.keys
        lines = without(_totals(lines, keys.texts[name], keys.codes[at], keys.groups(at), noise))
    if len(lines.keys.texts) > 1:  # a grand total may have no subtotals, and only blank keys
        joined = list(map("".join, zip(*lines.keys.texts.values(), strict=True)))
        cell = lines.keys.groups()
        lines = without(_totals(lines, joined, cell, np.zeros_like(cell), noise))
    for keys_of_column in lines.keys.texts.values():
        if (is_kept := _matching(_speaks_of_total, keys_of_column)).any():
            message = "Kept as a cell, since the figures do not show it to be a total."
            notes.add("possible_total", message, lines.numbers[is_kept].tolist())
    return lines


def _subtotals(keys: list[list[str]]) -> Mask:
    """Return which lines say that they are subtotals, as `North Total` does beside blank keys."""
    is_named = np.any([_matching(_SUBTOTAL.search, column) for column in keys], axis=0)
    has_word = np.any([_matching(TOTAL_WORD.search, column) for column in keys], axis=0)
    is_last_blank = _matching(lambda key: not key, keys[-1])
    return np.asarray(is_named | (has_word & is_last_blank))


def _speaks_of_total(key: str) -> bool:
    return bool(ONLY_TOTAL.fullmatch(key) or TOTAL_WORD.search(key))


def _totals(lines: Lines, names: Sequence[str], value: Ints, group: Ints, noise: float) -> Mask:
    """Return which lines are totals, given each one's key, as text and as a number, and group."""
    may_be_total = _matching(_MAY_BE_TOTAL.search, names)
    is_named = _matching(ONLY_TOTAL.fullmatch, names)
    is_no_term = _matching(_speaks_of_total, names)
    lower, upper = lines.figures.lower, lines.figures.upper
    if lines.figures.is_share:  # only the numbers of rows add up
        lower = np.nan_to_num(lines.totals)[:, None]
        upper = np.nan_to_num(lines.totals, nan=np.inf)[:, None]

    def of_others(figures: Floats) -> Floats:
        """Return the sums over the other lines of each line's group, without other totals."""
        figures = np.where(is_no_term[:, None], 0, figures)
        sums = np.array([np.bincount(group, column)[group] for column in figures.T]).T
        return np.asarray(sums - np.where(np.isfinite(figures), figures, 0))

    least, most, terms = of_others(lower), of_others(upper), of_others(np.ones((len(group), 1)))
    is_judged = (lower == upper) & (terms > 0)

    def by_value(figures: Floats | Mask) -> Floats:
        return np.bincount(value, np.where(is_judged, figures, 0).sum(axis=1))[value].astype(float)

    own, error = by_value(lower), NOISE_DEVIATIONS * noise * np.sqrt(by_value(terms + 1))
    # A table may leave out cells, so a total need only reach the sum of those that it has.
    reaches = own + error >= (1 - NAMED_ROUNDING) * by_value(least)

    # `All Saints` or a blank key may be a category, so its figures must agree with the sums.
    slack = NOISE_DEVIATIONS * noise * np.sqrt(terms + 1) + 1e-9 * np.abs(lower)
    gap = np.maximum(least - lower, lower - most).clip(0)
    adds_up = reaches & (own > error) & (by_value((gap - slack).clip(0)) <= ROUNDING * own)

    # In another language only the figures show it. A category that has half of the rows comes
    # within about √(2n) of the others' sum, so they must agree far more closely than that.
    odds = np.sqrt(2 * np.abs(lower)) / (1 + 2 * slack + most - least)
    coincidence = np.exp(-by_value(np.log(odds.clip(1)) * (terms > 1)))
    is_evident = (by_value(gap > slack) == 0) & (coincidence < MAX_COINCIDENCE)
    return np.asarray((is_named & reaches) | (may_be_total & adds_up) | is_evident)


def _check_not_shares_of_a_label(lines: Lines, is_total: Mask) -> None:
    shares = lines.figures.exact
    is_whole = is_total & (shares == 1).all(axis=1)
    if lines.figures.is_share and is_whole.any() and (shares[~is_total] < 1).all():
        raise InputError(
            "invalid_proportions",
            f"The total on line {lines.numbers[is_whole][0]} is 100%, so the figures are shares of "
            "each label's rows. Send counts, or shares of each cell's rows.",
        )


def _matching(test: Callable[[str], object], keys: Sequence[str]) -> Mask:
    found = set(filter(test, set(keys)))
    return np.array([key in found for key in keys]) if found else np.zeros(len(keys), dtype=bool)
