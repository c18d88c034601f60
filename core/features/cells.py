"""What a cell means, whether it arrived as a number or as text."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from meanmap.core.arrays import Floats

Cell = str | int | float | bytes | None  # bytes only for a message
# A list is quickest for a few rows, and an array or a series is smallest for many.
Column = Sequence[Cell] | Floats | pl.Series

LARGEST_NUMBER = 1e150  # beyond this, squares overflow

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "?", "-", "."}
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+")
# 1,5 or 1 234 or 12% or $3: a number to its writer, but which one depends on where they live.
_DRESSED_NUMBER = re.compile(
    r"[-+−(]?[$€£¥]?\s?-?\d+([,\s'\u2019]\d+|\.\d{3})*(\.\d+)?(e[-+]?\d+|\s?[%$€£)])?"
)


def as_list(column: Column) -> Sequence[Any]:
    if isinstance(column, pl.Series):
        return column.to_list()
    return column.tolist() if isinstance(column, np.ndarray) else column


def category(cell: Cell) -> str:
    """One spelling for each category, and "" for a missing one. `1.0` is `1`; `01` is not."""
    text = str(cell).strip().casefold()
    if text in _MISSING:
        return ""
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(text)) else text


def categories(column: Column) -> list[str]:
    cells = as_list(column)
    spellings = {cell: category(cell) for cell in set(cells)}
    return [spellings.get(cell, "") for cell in cells]  # NaN equals no key


def numbers(column: Column) -> Floats:
    """NaN for a missing cell, and infinity for one that holds no usable number."""
    if isinstance(column, pl.Series) and column.dtype.is_numeric():
        column = column.to_numpy()
    if isinstance(column, np.ndarray):
        return column.astype(float)
    cells = as_list(column)
    if "_" not in "".join(cell for cell in cells if isinstance(cell, str)):
        try:
            return np.array(cells, dtype=float)
        except (ValueError, OverflowError):
            pass
    values = {cell: _number(cell) for cell in set(cells)}
    return np.array([values.get(cell, math.nan) for cell in cells])


def unusable(values: Floats) -> Any:
    """Which of the `numbers` are neither missing nor finite and of a sane size."""
    return np.abs(values) > LARGEST_NUMBER


def is_infinite(cell: Cell) -> bool:
    """Whether a cell that is `unusable` can be nothing else. The text 12e4567 may be a code."""
    return not isinstance(cell, str) or category(cell).lstrip("+-") in ("inf", "infinity")


def is_dressed_number(cell: Cell) -> bool:
    text = category(cell)
    return len(text) < 40 and _DRESSED_NUMBER.fullmatch(text) is not None


def _number(cell: Cell) -> float:
    text = category(cell) or "nan"
    try:
        return math.inf if "_" in text else float(text)  # Python alone reads 1_2 as 12
    except ValueError:
        return math.inf
