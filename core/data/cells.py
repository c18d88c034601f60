"""What a cell means, whether it arrived as a number or as text."""

import math
import re
import unicodedata
from array import array
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from meanmap.core.arrays import Floats

Cell = str | int | float | bytes | None  # bytes only for a message
# A list is quickest for a few rows, and an array or a series is smallest for many.
Column = Sequence[Cell] | Floats | pl.Series

MAX_NUMBER = 1e150  # beyond this, squares overflow
MAX_NORMALIZED_LENGTH = 10_000  # characters; a longer cell is a category just as it is written
MAX_CHARACTERS = 30_000  # of a text that is read; the rest is cut

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han and Hangul: no spaces, or very long words.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f]+"
)
_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "none", "\\n"}
_MISSING |= {"?", ".", "..", "-", "--", "–", "—"}
# NFKC would do this too, but it makes 102 of 10².
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
_FRACTION = re.compile(r"-?[0-9]+\.[0-9]+(e-[0-9]+)?")
# A number as a spreadsheet shows it: ($1,234.50), 1 234, −12 %.
_DRESS = (
    r"(?P<sign>[-+−(]?)[$€£¥]?\s?(?P<minus>-?)(?P<digits>DIGITS)"
    r"(?P<unit>e[-+]?\d+|\s?[%$€£]?)(?P<close>\)?)"
)
_NUMERIC = re.compile(_DRESS.replace("DIGITS", r"[.,]?\d+(?:[.,\s'\u2019]\d+)*"))
# Not 1,5 or 1,234, which mean different numbers in different countries.
_CERTAIN = re.compile(
    _DRESS.replace(
        "DIGITS",
        r"(?:\d*|[1-9]\d{0,2}(?:(?:[\s'\u2019]\d{3})+|(?:,\d{3}){2,}|,\d{3}(?=\.)))(?:\.\d+)?",
    )
)


def as_list(column: Column) -> Sequence[Any]:
    if isinstance(column, pl.Series):
        return column.to_list()
    return column.tolist() if isinstance(column, np.ndarray) else column


def spelled_plainly(text: str) -> str:
    """Return the text with its accents composed and its spaces plain, as not all programs do."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def category(cell: Cell) -> str:
    """Return a category's one spelling, or "" if it is missing. `1.0` is `1`, but `01` is not."""
    if len(text := str(cell).strip()) > MAX_NORMALIZED_LENGTH:
        return text
    text = spelled_plainly(text).translate(_HALF_WIDTH).casefold()
    if text in _MISSING:
        return ""
    if text.endswith(".") and text[-2].isalpha():
        return category(text[:-1])
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def categories(column: Column) -> list[str]:
    cells = as_list(column)
    spellings = {cell: shortest_float32(category(cell)) for cell in set(cells)}
    return [spellings.get(cell, "") for cell in cells]  # NaN equals no key


def shortest_float32(category: str) -> str:
    """Return `0.1` for `0.10000000149011612`, which is how a 32-bit float's 0.1 is widened."""
    if not 10 < len(category) < 25 or not _FRACTION.fullmatch(category):
        return category
    narrow = np.float32(category)
    return str(float(str(narrow))) if float(narrow) == float(category) else category


def word_count(text: str) -> int:
    """Return roughly how many words a text has, in the part that is read."""
    text = text[:MAX_CHARACTERS]
    return len(text.split()) + sum(map(len, UNSPACED.findall(text))) // 2


def numbers(column: Column) -> Floats:
    """Return the cells as floats: NaN if missing, and infinity if they hold no usable number."""
    if isinstance(column, np.ndarray):
        return column.astype(float, copy=False)
    if isinstance(column, pl.Series):
        cast = column.cast(pl.Float64, strict=False)
        values = cast.to_numpy()
        if cast.null_count() > column.null_count():
            values, left = values.copy(), (cast.is_null() & column.is_not_null()).arg_true()
            values[left.to_numpy()] = numbers(column[left].to_list())
        return values
    cells = column
    if "_" not in "".join(cell for cell in cells if isinstance(cell, str)):
        try:
            return np.array(cells, dtype=float)
        except (ValueError, OverflowError):
            pass
    read = {cell: _number(cell) for cell in set(cells)}
    return np.array([read.get(cell, math.nan) for cell in cells])


def fill(matrix: Floats, columns: Sequence[Column]) -> None:
    """Write the columns' `numbers` into a matrix of columns × rows, all at once if possible."""
    if columns and all(type(column) in (list, tuple) for column in columns):
        with suppress(TypeError, OverflowError):  # text, null, or an integer beyond any float
            flat: list[Any] = list(chain.from_iterable(columns))
            matrix[:] = np.asarray(array("d", flat)).reshape(matrix.shape)
            return
    for values, column in zip(matrix, columns, strict=True):
        values[:] = numbers(column)


def unusable(values: Floats) -> Any:
    """Return which of the `numbers` are infinite or too large."""
    return np.abs(values) > MAX_NUMBER


def is_infinite(cell: Cell) -> bool:
    """Return whether an `unusable` cell can only be a number. The text 12e4567 may be a code."""
    return not isinstance(cell, str) or category(cell).lstrip("+-") in ("inf", "infinity")


def looks_numeric(cell: Cell) -> bool:
    """Return whether its writer may have meant a number, by any country's conventions."""
    text = str(cell).strip()
    return len(text) < 40 and _NUMERIC.fullmatch(text.lower()) is not None


def _number(cell: Cell) -> float:
    text = category(cell) or "nan"
    if len(text) > MAX_NORMALIZED_LENGTH:
        return math.inf
    if (
        len(text) < 40
        and (found := _CERTAIN.fullmatch(text))
        and (found["sign"] == "(") == bool(found["close"])
    ):
        negative = found["minus"] or found["sign"] in ("-", "−", "(")
        exponent = "e-2" if "%" in found["unit"] else found["unit"].strip().strip("$€£")
        text = "-" * bool(negative) + re.sub(r"[^\d.]", "", found["digits"]) + exponent
    try:
        return math.inf if "_" in text else float(text)  # Python alone reads 1_2 as 12
    except ValueError:
        return math.inf
