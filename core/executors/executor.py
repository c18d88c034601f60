"""The map and the shuffle on which a large fit is built."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

Result = TypeVar("Result")

Arrays = dict[str, np.ndarray[Any, Any]]
# Some rows that are not in memory: a function that reads them, or what `keep` or `shuffle` gave.
# `map` also takes a list of the latter.
Part = Any


class Executor(Protocol):
    """A function gets its part's rows, and may be run elsewhere, and more than once."""

    def map(self, tasks: Sequence[tuple[Callable[[Any], Result], Part]]) -> Iterator[Result]:
        """Yield each function's result, in order."""

    def each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        """Yield the function's result for each of these items, which are in memory."""

    def keep(self, function: Callable[[Any], Arrays], parts: Sequence[Part]) -> list[Part]:
        """Return parts that hold the function's results."""

    def shuffle(
        self, split: Callable[[Any], list[Arrays]], parts: Sequence[Part], count: int
    ) -> list[Part]:
        """Return `count` parts, of which the nth holds the list of every split's nth piece."""
