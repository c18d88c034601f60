"""Reads counts and shares as they are printed: `120`, `12%`, `<5`, `1-4`, or `*` if withheld."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl

from meanmap.core.aggregates.published.options import MAX_COUNT, AggregateOptions
from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data import cells
from meanmap.core.data.table import Table
from meanmap.core.errors import InputError, quoted

_DASH = re.compile(r"[-–—−]+|nil|none")
_WITHHELD = re.compile(
    r"[(\[]?([*†‡#:.…~^x]+|[a-z]|n[./]?[adprs]\.?|supp(ressed)?|withheld|redacted|confidential"
    r"|censored|masked|hidden|missing|unknown|not (available|applicable|published|reported))[)\]]?"
)
_END = r"(\d[\d.,\s']{0,24}?) ?%?"
_BETWEEN = re.compile(rf"{_END} ?(?:[-–—]|to|\.\.) ?{_END}")
_BELOW = re.compile(rf"(?:(<|under|below|(?:less|fewer) than)|<=|≤) ?{_END}")
_ABOVE = re.compile(rf"(?:(>|over|above|more than)|>=|≥) ?{_END}")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,\s']\d{3})+")
_PERCENT = re.compile(r"%|(?<![a-z])(percent(age)?|pct)(?![a-z])", re.IGNORECASE)
_RATE = re.compile(r"(?<![a-z])rate(?![a-z])", re.IGNORECASE)


class Form(IntEnum):
    PLAIN, PERCENT, WITHHELD, DASH, UNREADABLE = range(5)


@dataclass(frozen=True)
class Figures:
    """The least and the most that each figure may be, as lines × columns."""

    lower: Floats
    upper: Floats
    is_share: bool = False

    @classmethod
    def read(cls, table: Table, names: Sequence[str], options: AggregateOptions) -> Self:
        """Return these columns' figures, or name the first whose meaning is in doubt."""
        printed = _Printed(table, names)
        lower, upper, form = printed.lower, printed.upper, printed.form
        printed.refuse(
            (form == Form.UNREADABLE) | (np.abs(lower) > MAX_COUNT),
            "Write a number, a range such as <5 or 1-4, or * if it is withheld. If the column "
            "holds no figures, leave it out of `labels`.",
            "not_a_number",
        )
        if not options.noise:
            advice = "Only a count with noise can be negative: set `noise` to its standard"
            printed.refuse(lower < 0, f"{advice} deviation.", "invalid_proportions")
        is_settled_by_total = options.total_column is not None and options.rest is None
        if not (options.noise or is_settled_by_total or (upper == 0).any()):
            advice = "In a table without zeros, that may mean none or withheld. Write 0 or *."
            printed.refuse(form == Form.DASH, advice)

        if (unit := _unit(printed, options)) == "count":
            lower = np.where(lower < upper, np.ceil(lower), lower)
            return cls(lower, np.maximum(lower, np.floor(upper)))
        scale = np.where((form == Form.PERCENT) | (unit == "percent"), 100, 1)
        return cls(lower / scale, upper / scale, is_share=True)

    @property
    def exact(self) -> Floats:
        """The figures that were published as one number, with NaN for the others."""
        return np.where(self.lower == self.upper, self.lower, np.nan)

    def take(self, lines: Ints) -> Self:
        return type(self)(self.lower[lines], self.upper[lines], self.is_share)


def read_totals(table: Table, name: str, options: AggregateOptions) -> Floats:
    """Return each line's number of rows, or NaN where that is withheld."""
    printed = _Printed(table, [name])
    is_wrong = np.isin(printed.form, (Form.PERCENT, Form.UNREADABLE))
    is_wrong |= (np.abs(printed.lower) > MAX_COUNT) | ((printed.lower < 0) & (not options.noise))
    advice = "`total_column` is a number of rows, which only `noise` can make negative."
    printed.refuse(is_wrong, advice, "not_a_number")
    return Figures(printed.lower, printed.upper).exact[:, 0]


class _Printed:
    """Some columns' cells as lines × columns, before it is known whether they are counts."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self.table, self.names = table, names
        columns = [_parsed(table.columns[name]) for name in names]
        self.lower, self.upper, self.form = np.stack(columns, axis=-1)

    def refuse(self, is_wrong: Mask, advice: str, code: str = "ambiguous_value") -> None:
        if is_wrong.any():
            row, column = divmod(int(is_wrong.argmax()), len(self.names))
            name, line = self.names[column], self.table.line_numbers[row]
            detail = f"Column {quoted(name)} holds {quoted(self.table.columns[name][row])}"
            raise InputError(code, f"{detail} on line {line}. {advice}")


def _unit(printed: _Printed, options: AggregateOptions) -> str:
    is_percent, is_plain = printed.form == Form.PERCENT, printed.form == Form.PLAIN
    if options.noise or options.unit == "count":
        said = "`noise` is for counts" if options.noise else "`unit` says count"
        printed.refuse(is_percent, f"That is a percentage, but {said}.", "invalid_proportions")
    if options.unit:
        return options.unit
    if is_percent.any():
        advice = "Other figures carry a %. If this is a percentage too, set `unit` to percent."
        printed.refuse(is_plain & (printed.upper > 0), advice)
        return "percent"
    is_fractional = (printed.lower == printed.upper) & (printed.lower % 1 != 0)
    may_be_fractions = is_fractional.any() and 0 <= printed.lower.min() <= printed.lower.max() <= 1
    header = " ".join(printed.names)
    if _PERCENT.search(header) or (_RATE.search(header) and not may_be_fractions):
        printed.refuse(is_plain, "The header suggests shares. Say what they are with `unit`.")
    if may_be_fractions:
        if not options.noise:
            return "fraction"
        advice = "These seem to be fractions, but `noise` is for counts. Drop it, or set `unit`."
        printed.refuse(is_fractional, advice)
    if not options.noise:
        advice = "A count is whole. Set `noise` if any was added, or `unit` to percent or count."
        printed.refuse(is_fractional, advice)
    return "count"


def _parsed(column: cells.Column) -> Floats:
    """Return the cells' lower ends, upper ends and forms, as 3 × cells."""
    texts = pl.Series(list(map(str, cells.as_list(column))), dtype=pl.String)
    plain = texts.cast(pl.Float64, strict=False).to_numpy()
    parsed = np.array([plain, plain, np.full(len(plain), Form.PLAIN)])
    if len(others := np.flatnonzero(~np.isfinite(plain))):
        found = cells.as_list(column)
        written = ["" if found[at] is None else str(found[at]) for at in others.tolist()]
        read = {text: _figure(text) for text in set(written)}
        parsed[:, others] = np.array([read[text] for text in written]).T
    return parsed


def _figure(cell: str) -> tuple[float, float, Form]:
    text = cells.spelled_plainly(cell).casefold()
    if _DASH.fullmatch(text):
        return 0, math.inf, Form.DASH
    if not cells.category(text) or _WITHHELD.fullmatch(text):
        return 0, math.inf, Form.WITHHELD
    # An end that is excluded moves by the least step, so that a count's then rounds inwards.
    if found := _BETWEEN.fullmatch(text):
        low, high = _end(found[1]), _end(found[2])
    elif found := _BELOW.fullmatch(text):
        low, high = 0, math.nextafter(_end(found[2]), 0) if found[1] else _end(found[2])
    elif found := _ABOVE.fullmatch(text):
        low, high = (
            math.nextafter(_end(found[2]), math.inf) if found[1] else _end(found[2]),
            math.inf,
        )
    elif found := re.fullmatch(rf"{_END} ?(?:\+|or more)", text):
        low, high = _end(found[1]), math.inf
    else:
        low = high = cells.numbers([text.removesuffix("%")])[0]
    if not low <= high or math.isinf(low):
        return 0, math.inf, Form.UNREADABLE
    return low, high, Form.PERCENT if "%" in text else Form.PLAIN


def _end(text: str) -> float:
    """Return the number at one end of a range, or NaN if it is none."""
    plain = re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text.replace(",", ".")
    return float(plain) if re.fullmatch(r"\d+(\.\d+)?", plain) else math.nan
