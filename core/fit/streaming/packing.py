"""Encoded rows as few bytes: in single precision, and without the zeros of one-hot features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Mask
from meanmap.core.executors.executor import Arrays
from meanmap.core.features.encoded import Encoded

MAX_SPARSE_SHARE = 0.25  # of a feature's values that are not 0


@dataclass(frozen=True)
class Packing:
    is_thin: Mask  # the dense features that are stored with the sparse ones
    empty: Encoded  # no rows, of the right shape

    @classmethod
    def of(cls, sample: Encoded) -> Self:
        is_thin = np.count_nonzero(sample.dense, axis=0) < MAX_SPARSE_SHARE * len(sample)
        return cls(is_thin, sample.take(np.arange(0)))

    def compact(self, rows: Encoded) -> Encoded:
        """Return the rows with their thin features at the start of the sparse part."""
        dense = rows.dense.astype(np.float32)
        parts = [
            sparse.csr_array(dense[:, self.is_thin]),
            *[rows.sparse] * (rows.sparse is not None),
        ]
        return Encoded(dense[:, ~self.is_thin], sparse.hstack(parts, "csr", np.float32))

    def pack(self, compact: Encoded) -> Arrays:
        matrix: Any = compact.sparse
        entries = {"values": matrix.data, "columns": matrix.indices.astype(np.int32)}
        return {
            "dense": compact.dense,
            "lengths": np.diff(matrix.indptr).astype(np.int32),
        } | entries

    def unpack(self, pieces: Sequence[Arrays]) -> Encoded:
        full, values, columns, lengths = (
            np.concatenate([piece[name] for piece in pieces])
            for name in ("dense", "values", "columns", "lengths")
        )
        thin, others = int(self.is_thin.sum()), self.empty.sparse
        shape = len(full), thin + (0 if others is None else others.shape[1])
        matrix = sparse.csr_array((values, columns, np.append(0, lengths.cumsum())), shape)
        dense = full
        if thin:
            dense = np.zeros((len(full), len(self.is_thin)), np.float32)
            dense[:, ~self.is_thin], held = full, matrix[:, :thin].tocoo()
            dense[held.row, np.flatnonzero(self.is_thin)[held.col]] = held.data
        return replace(self.empty, dense=dense, sparse=None if others is None else matrix[:, thin:])
