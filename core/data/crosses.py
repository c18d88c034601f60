"""Feature crosses: combinations of bins, such as the age 18 to 24 and the device `phone`.

A row's codes give its bin under each of several sets of bins. A level is one bin of one set,
numbered through all the sets. A cross is some levels, and its pattern is the sets they are of.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from meanmap.core.arrays import Ints
from meanmap.core.data.bins import NO_BIN

NONE = -1  # fills up a cross of fewer levels than the others, and stands for no cross at all


@dataclass(frozen=True)
class Crosses:
    levels: Ints  # crosses × the most levels that one has. No two are alike.
    sizes: Ints  # how many bins each set has

    def __len__(self) -> int:
        return len(self.levels)

    def find(self, codes: Ints, patterns: Ints | None = None) -> Ints:
        """Return rows × patterns: the position of the cross that each row is in, or `NONE`."""
        hashes, order = self._sorted_hashes
        sets = self.patterns if patterns is None else self.patterns[patterns]
        wanted = self.hashes(codes, np.arange(len(self.sizes)))[:, sets].sum(axis=2)
        places = hashes.searchsorted(wanted).clip(None, len(hashes) - 1)
        return np.where(hashes[places] == wanted, order[places], NONE)

    def hashes(self, codes: Ints, sets: Ints) -> Any:
        """Return a random number for the rows' level in each set, and then a 0 for `NONE`.

        The sum of some levels' numbers then identifies their cross (Zobrist hashing).
        """
        levels = np.full((len(codes), len(sets) + 1), NONE)
        levels[:, :-1] = np.where(
            (own := codes[:, sets]) == NO_BIN, NONE - 1, own + self._starts[sets]
        )
        return self._numbers[levels]

    @cached_property
    def patterns(self) -> Ints:
        return np.unique(self.sets, axis=0)

    @cached_property
    def sets(self) -> Ints:
        """The set of bins that each of `levels` is of, or `NONE`."""
        return np.asarray(self._starts.searchsorted(self.levels, "right") - 1)

    @cached_property
    def _starts(self) -> Ints:
        return np.asarray(self.sizes.cumsum() - self.sizes)

    @cached_property
    def _numbers(self) -> Any:
        drawn = np.random.default_rng(0).integers(2**64, size=self.sizes.sum() + 1, dtype=np.uint64)
        return np.append(drawn, np.uint64(0))

    @cached_property
    def _sorted_hashes(self) -> tuple[Any, Ints]:
        order = (hashes := self._numbers[self.levels].sum(axis=1)).argsort()
        return hashes[order], order
