"""Rows as numbers: a dense part for columns and vectors, and a sparse part for tokens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.weights import RowWeights

BLOCK_ROWS = 4096  # that are worked on at once
SKETCH_WIDTH = 61
MAX_DEVIATIONS = 3.0

_RANDOM = np.random.default_rng()


@dataclass(frozen=True)
class Encoded:
    dense: Floats
    sparse: scipy.sparse.csr_array | None = None
    sparse_norm: float = 1.0  # of a typical row of the sparse part
    codes: Any = None  # rows × sets of bins, if the model learned from aggregates
    vector_width: int = 0  # how many of the dense features, the last ones, come from vectors

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: Any) -> Self:
        sparse = None if self.sparse is None else self.sparse[rows]
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, dense=self.dense[rows], sparse=sparse, codes=codes)

    def slice(self, start: int, stop: int) -> Self:
        return self.take(np.s_[start:stop])

    @staticmethod
    def concat(blocks: Sequence["Encoded"]) -> "Encoded":
        if len(blocks) == 1:
            return blocks[0]
        parts = [block.sparse for block in blocks if block.sparse is not None]
        sparse = scipy.sparse.vstack(parts, "csr") if parts else None
        coded = [block.codes for block in blocks if block.codes is not None]
        dense = np.vstack([block.dense for block in blocks])
        codes = np.vstack(coded) if coded else None
        return replace(blocks[0], dense=dense, sparse=sparse, codes=codes)

    @property
    def without_vectors(self) -> Floats:
        """The dense features for trees. No one dimension of a vector means much."""
        return self.dense[:, : -self.vector_width or None]

    @cached_property
    def sketch(self) -> Floats:
        """The dense part, and a count sketch of the sparse one, which keeps distances on average.

        Its hash is part of the model format.
        """
        if self.sparse is None:
            return self.dense
        positions = np.arange(self.sparse.shape[1])
        signs = np.where(positions**2 * 2654435761 % 2**32 < 2**31, 1.0, -1.0)
        hashing = scipy.sparse.csr_array(
            (signs * SKETCH_WIDTH**0.5 / self.sparse_norm, (positions, positions % SKETCH_WIDTH)),
            shape=(len(positions), SKETCH_WIDTH),
        )
        return np.hstack([self.dense, (self.sparse @ hashing).toarray()])

    @property
    def clipped_sketch(self) -> Floats:
        """The sketch without its long tails, for tests that compare the means of sets of rows."""
        return self.sketch.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


class Reservoir:
    """Keeps a uniform sample of the rows in its blocks: those with the lowest random keys."""

    def __init__(self, size: int) -> None:
        self._size, self._keys = size, np.empty(0)
        self._blocks: list[Encoded] = []

    def add(self, block: Encoded) -> None:
        keys = _RANDOM.random(len(block))
        if len(self._keys) >= self._size:
            chosen = np.flatnonzero(keys < np.partition(self._keys, self._size - 1)[self._size - 1])
            block, keys = block.take(chosen), keys[chosen]
        self._blocks.append(block)
        self._keys = np.append(self._keys, keys)

    def rows(self) -> Encoded:
        rows = Encoded.concat(self._blocks)
        return rows if len(rows) <= self._size else rows.take(self._keys.argsort()[: self._size])


class EncodedLabelled(NamedTuple):
    rows: Encoded
    labels: Ints  # positions among the model's
    weights: RowWeights
