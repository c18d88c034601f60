"""Rows as numbers: a dense part for numbers and categories, and a sparse part for tokens."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask

BLOCK = 4096  # rows that are worked on at once
SKETCH_WIDTH = 61


@dataclass(frozen=True)
class Encoded:
    values: Floats
    tokens: sparse.csr_array | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        tokens = None if self.tokens is None else self.tokens[rows]
        return replace(self, values=self.values[rows], tokens=tokens)

    def blocks(self) -> Iterator[Self]:
        return (self[start : start + BLOCK] for start in range(0, len(self), BLOCK))

    @cached_property
    def summary(self) -> Floats:
        """Few, dense features of about unit variance, for tests that compare sets of rows.

        Tokens are folded together with arbitrary signs, which keeps distances on average.
        """
        if self.tokens is None:
            return self.values
        positions = np.arange(self.tokens.shape[1])
        signs = np.where(positions**2 * 2654435761 % 2**32 < 2**31, 1.0, -1.0)
        folding = sparse.csr_array(
            (signs * SKETCH_WIDTH**0.5, (positions, positions % SKETCH_WIDTH)),
            shape=(len(positions), SKETCH_WIDTH),
        )
        return np.hstack([self.values, (self.tokens @ folding).toarray()])
