"""Dates and times: how they are spelled, and the features that they give."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

import numpy as np
from dateutil import parser

from meanmap.core.arrays import Floats
from meanmap.core.data.cells import Cell, Column, as_list, category

Order = Literal["dmy", "mdy"]

FEATURE_COUNT = 8
EPOCH = datetime(1970, 1, 5)  # a Monday

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_ZONE = r"(?: ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?))?"
_TIME = rf"(?:(?:t|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?{_ZONE})?"
_YEAR_LAST = re.compile(rf"(\d\d?)(?:/(\d\d?)/(?:\d\d)?|[-.](\d\d?)[-.]\d\d)\d\d{_TIME}")
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PLAIN = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|"
    rf"(?:[a-z]{{3,9}},? )?(?:{_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ](?:\d\d)?\d\d){_TIME}"
)


class _FixedCentury(parser.parserinfo):
    """Reads two-digit years as 1950 to 2049, where dateutil's window would move with the clock."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return year if century_specified or year >= 100 else 1950 + (year - 50) % 100


_CENTURY = _FixedCentury()


def is_date(cell: Cell) -> bool:
    """Return whether it has a date's shape. It may still be ambiguous, or in no calendar."""
    text = cell.strip().lower() if isinstance(cell, str) and len(cell) < 50 else ""
    return bool(_PLAIN.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def orders(text: str) -> set[Order] | None:
    """Return the orders in which a date such as 01/02/2024 may be meant, or None for other text."""
    if not (found := _YEAR_LAST.fullmatch(text.strip().lower())):
        return None
    months: dict[Order, str] = {"mdy": found[1], "dmy": found[2] or found[3]}
    if "." in text[:4]:  # nobody who writes dots puts the month first
        del months["mdy"]
    return {order for order, month in months.items() if int(month) <= 12}


def moment(cell: Cell, order: Order | None = None) -> datetime | None:
    """Return the local time as written, or None if it is no date or might be either of two."""
    if not isinstance(cell, str) or not is_date(cell):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(cell.strip()).replace(tzinfo=None)
    readings = set()
    for possible in orders(cell) or {"mdy"}:
        if order in (None, possible) or orders(cell) is None:
            with suppress(ValueError, OverflowError):
                readings.add(
                    parser.parse(cell, _CENTURY, dayfirst=possible == "dmy", ignoretz=True)
                )
    return readings.pop() if len(readings) == 1 else None


def in_iso(moment: datetime) -> str:
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def days(column: Column) -> Floats:
    """Return the days since the epoch, with NaN for a missing cell and infinity for a bad one."""
    cells = as_list(column)
    values = {cell: _days(cell) for cell in set(cells)}
    return np.array([values.get(cell, np.nan) for cell in cells])


def features(days: Floats) -> Floats:
    """Return rows × the trend, the weekend, and the place in the day, the week and the year."""
    angles = 2 * np.pi * np.column_stack([days % 1, np.floor(days) % 7 / 7, days / 365.2425])
    weekend = np.where(np.isnan(days), np.nan, days % 7 >= 5)
    return np.column_stack([days, weekend, np.sin(angles), np.cos(angles)])


def _days(cell: Cell) -> float:
    if found := moment(cell):
        return (found - EPOCH) / timedelta(days=1)
    return np.inf if category(cell) else np.nan
