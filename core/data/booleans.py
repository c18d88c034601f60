"""The spellings of true and false, which differ from one program's export to the next."""

from collections.abc import Collection

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data import cells

WORDS = {"true": "true", "false": "false", "yes": "true", "no": "false"}
SPELLINGS = WORDS | {"1": "true", "0": "false"}
SPELLINGS |= {"t": "true", "f": "false", "y": "true", "n": "false"}

_LETTER_PAIRS = ({"t", "f"}, {"y", "n"})
_TELLING = {"true", "false", "yes", "1", "t", "y"}  # `no` may be Norway


def is_boolean(categories: Collection[str]) -> bool:
    """Return whether a column's categories are true and false, and perhaps words like `unknown`.

    Beside another number or letter they are codes: the 1 of 1, 2 and 3, or the F of M and F.
    """
    present = set(categories) - {""}
    letters = [pair for pair in _LETTER_PAIRS if pair <= present]
    others = present.difference(WORDS, ("0", "1"), *letters)
    return bool(present & _TELLING) and all(
        len(other) > 1 and not cells.looks_numeric(other.strip("<>=+")) for other in others
    )


def unified(categories: list[str]) -> list[str]:
    """Return a column's categories, with `true` and `false` for all their spellings if Boolean."""
    if not is_boolean(categories):
        return categories
    return [SPELLINGS.get(category, category) for category in categories]


def as_numbers(column: cells.Column) -> Floats:
    """Return `cells.numbers`, but with 1 and 0 for the words for true and false.

    Letters stay unusable: nothing says whether F is the 0 or the 1 of a column that codes sex.
    """
    meanings = np.array([WORDS.get(category, "") for category in cells.categories(column)])
    return np.where(meanings == "", cells.numbers(column), meanings == "true")
