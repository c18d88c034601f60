"""Reads the keys of a column of numbers or dates, such as `18-24`, `65+` and `March 2024`."""

import math
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from meanmap.core.data import booleans, cells, dates
from meanmap.core.data.bins import MISSING, UNBOUNDED

_NUMBER = r"-?[$€£¥]?-?(?:\d+(?:[,\s]\d{3})*(?:\.\d+)?|\.\d+)(?:e[-+]?\d+|k\b)?"
# A unit, as in `18 to 24 years`. Not one that is a factor, and not a word that sets a bound.
_UNIT = (
    r"\s?[%$€£]?(?: ?(?!(?:and|or|to|under|over|less|more|plus|[mb]illion|thousand)\b)[a-z]{3,})*"
)
_FROM, _TO = (rf"(?P<{end}>{_NUMBER}|[-+]?inf){_UNIT}" for end in ("start", "end"))
# Each way to write a range, and whether it holds its start and its end.
_FORMS = [
    (re.compile(rf"(?:aged? )?{form}{_UNIT}"), holds_start, holds_end)
    for form, holds_start, holds_end in [
        (rf"(?:from |between )?{_FROM} ?(?:-|to|through|and|\.\.) ?{_TO}", True, True),
        (rf"{_FROM} ?(?:-|to|and|but) ?(?:<|under|less than) ?{_TO}", True, False),
        (rf"(?:>|over|more than) ?{_FROM} ?(?:-|to|up to) ?{_TO}", False, True),
        (rf"\[{_FROM}[,;] ?{_TO}\]", True, True),
        (rf"\[{_FROM}[,;] ?{_TO}[)\[]", True, False),
        (rf"[(\]]{_FROM}[,;] ?{_TO}\]", False, True),
        (rf"\({_FROM}[,;] ?{_TO}\)", False, False),
        (rf"{_FROM} ?(?:\+|plus|(?:and|or|&) (?:over|more|older|above|higher|up))", True, True),
        (rf"(?:>=|≥|at least) ?{_FROM}", True, True),
        (rf"(?:>|over|above|(?:more|greater|older) than) ?{_FROM}", False, True),
        (rf"{_TO} (?:and|or|&) (?:under|less|fewer|younger|below|lower)", True, True),
        (rf"(?:<=|≤|up to|at most) ?{_TO}", True, True),
        (rf"(?:<|under|below|(?:less|fewer|younger) than) ?{_TO}", True, False),
    ]
]
_DASHES = str.maketrans("–—−\u2010\u2011", "-----")
_NOT_KNOWN = {"", "missing", "unknown", "not known", "not stated", "not set", "blank"}
_PERIODS = {
    **dict.fromkeys(["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y"], 1),
    "%Y": 12,
}
_QUARTER = re.compile(r"(?P<year>\d{4})[- ]?q(?P<quarter>[1-4])|q(?P<q>[1-4])[- ]?(?P<y>\d{4})")


class Range(NamedTuple):
    """The values from `start` up to, but not including, `end`."""

    start: float
    end: float


class ReadKeys(NamedTuple):
    ranges: dict[str, Range]  # of the keys that can be read
    doubtful: list[float]  # numbers that two ranges claim, as `0-10` and `10-20` do


def number_ranges(keys: Collection[str]) -> ReadKeys:
    """Return one column's keys as ranges, each read in the light of its neighbours.

    Beside `25-34`, `18-24` reaches up to 25. Beside `10-20`, `0-10` stops short of 10.
    """
    values = booleans.as_numbers(plain := list(keys)).tolist()
    single = {
        key: Range(value, _after(value))
        for key, value in zip(plain, values, strict=True)
        if math.isfinite(value) and not key.strip().startswith("(")
    }
    read = {key: _range(key) for key in keys if key not in single}
    spans = {key: found for key, found in read.items() if found and found.start < found.end}
    starts, ends, doubtful = {span.start for span in (spans | single).values()}, {}, []
    for end in {span.end for span in spans.values() if span.start > MISSING} - starts:
        if (last := math.nextafter(end, -math.inf)) in starts:
            ends[end] = last
            doubtful.append(last)
        elif (following := _next_in_last_digit(last, starts)) is not None:
            ends[end] = following
    joined = {key: Range(start, ends.get(end, end)) for key, (start, end) in spans.items()}
    return ReadKeys(single | joined, sorted(doubtful))


def date_ranges(keys: Collection[str]) -> ReadKeys:
    """Return keys that are days, months, quarters, years or `first to last` as ranges of days."""
    parts = {key: re.split(r" (?:to|-|–|—) |–|\.\.", key.strip()) for key in keys}
    possible: set[dates.Order] = {"dmy", "mdy"}
    for text in (text for ends in parts.values() for text in ends):
        possible &= dates.orders(text) or possible
    order = possible.pop() if len(possible) == 1 else None
    step = _step(key for key in keys if ":" in key)
    ranges = {key: Range(MISSING, _after(MISSING)) for key in keys if _is_not_known(key)}
    for key, ends in parts.items():
        first, last = (_period(text, order, step) for text in (ends[0], ends[-1]))
        if first and last and first.start < last.end:
            ranges[key] = Range(first.start, last.end)
    return ReadKeys(ranges, [])


def _range(key: str) -> Range | None:
    if _is_not_known(key):
        return Range(MISSING, _after(MISSING))
    text = cells.category(key).translate(_DASHES)
    for form, holds_start, holds_end in _FORMS:
        if len(text) < 100 and (found := form.fullmatch(text)):
            ends = found.groupdict()
            start, end = (
                _number(ends.get(name, absent), "%" in text)
                for name, absent in [("start", "-inf"), ("end", "inf")]
            )
            if (
                "k" in ends.get("end", "")
                and "k" not in ends.get("start", "k")
                and 0 < start < 1000
            ):
                return None  # 10-20k may start at 10, or at 10,000
            return Range(start if holds_start else _after(start), _after(end) if holds_end else end)
    return None


def _number(text: str, is_percentage: bool) -> float:
    value = float(re.sub(r"[$€£¥,\s]", "", text).replace("--", "-").replace("k", "e3"))
    value = float(Decimal(repr(value)) / 100) if is_percentage else value
    return max(-UNBOUNDED, min(value, UNBOUNDED))


def _after(value: float) -> float:
    return math.nextafter(value, math.inf)


def _next_in_last_digit(value: float, starts: Collection[float]) -> float | None:
    """Return the start that follows the value as 25 follows 24, or 10.0 follows 9.99."""
    digits = [count for count in range(7) if round(value, count) == value]
    following = (round(value + 10**-count, count) for count in reversed(digits))
    return next((start for start in following if start in starts), None)


def _is_not_known(key: str) -> bool:
    return cells.category(key).strip("()") in _NOT_KNOWN


def _step(times: Iterable[str]) -> timedelta:
    """Return how long a key with a time of day lasts, which is until the nearest next one."""
    moments = sorted({moment for text in times if (moment := dates.moment(text))})
    gaps = (later - earlier for earlier, later in pairwise(moments))
    return min([*gaps, timedelta(days=1)])


def _period(text: str, order: dates.Order | None, step: timedelta) -> Range | None:
    def days(start: datetime, length: timedelta | relativedelta) -> Range:
        return Range(*((end - dates.EPOCH) / timedelta(days=1) for end in (start, start + length)))

    with suppress(ValueError, OverflowError):  # at the ends of the calendar
        if moment := dates.moment(text, order):
            return days(moment, step if ":" in text else timedelta(days=1))
        if found := _QUARTER.fullmatch(text.lower()):
            year, quarter = int(found["year"] or found["y"]), int(found["quarter"] or found["q"])
            return days(datetime(year, 3 * quarter - 2, 1), relativedelta(months=3))
    for spelling, months in _PERIODS.items():
        with suppress(ValueError):
            return days(datetime.strptime(text, spelling), relativedelta(months=months))
    return None
