"""A model's whole feature recipe: from rows of any kind to their numbers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.bins import NO_BIN, Bins, CategoryBins
from meanmap.core.data.embeddings import Embedder
from meanmap.core.data.schema import Kind, Schema
from meanmap.core.data.table import HOW_TO_SEND, SPARSE, TEXT, RowKind, Table, positions
from meanmap.core.data.weights import KINDS, RowWeights
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded
from meanmap.core.features.levels import RareLevels, Totals
from meanmap.core.features.scaling import SparseScaler
from meanmap.core.features.tabular import TabularEncoder, read_numbers
from meanmap.core.features.text.vocabulary import Vocabulary, count_tokens

# Each turns one column into named, sparse features.
SparseBlock = Vocabulary | SparseScaler | RareLevels


@dataclass(frozen=True)
class Encoder:
    row_kind: RowKind
    array_width: int | None  # for rows that are arrays
    kinds: dict[str, Kind]  # of every column, in the order that the fit had them
    tabular: TabularEncoder
    sparse_blocks: dict[str, SparseBlock]
    bins: list[Bins] = field(default_factory=list)  # by which aggregates counted the rows
    embedder: Embedder | None = None  # by which rows must have been embedded before they come

    @classmethod
    def fit(
        cls,
        table: Table,
        schema: Schema,
        is_leaky: Callable[[sparse.csr_array], Mask],
        feedback: Table | None = None,
        rows: RowWeights | None = None,
        level_totals: Mapping[str, Totals] | None = None,
        bins: Sequence[Bins] = (),
    ) -> tuple[Self, Encoded, list[str]]:
        """Return the encoder, the table encoded, and the tokens that `is_leaky` had left out.

        It also knows the tokens of `feedback`, which leave the table's own features as they are,
        and the rare categories in `level_totals`, which count all the rows of the fit.
        """
        rows = RowWeights.ones(len(table)) if rows is None else rows
        blocks: dict[str, SparseBlock] = {}
        left_out = {}
        matrices, leaky = [], []
        for name in schema.of_kind("text", "mail", "sparse"):
            column, kind = table.columns[name], schema.kinds[name]
            if kind == "text" or kind == "mail":
                tokens, presence = count_tokens(column, kind, rows.counts)
                dropped = is_leaky(presence)
                left_out[name] = tokens[dropped]
                leaky += [_name(table.kind, name, token) for token in tokens[dropped]]
                kept = tokens[~dropped], presence[:, ~dropped]
                blocks[name], matrix = Vocabulary.fit(kind, *kept, rows.weights)
            else:
                blocks[name] = scaler = SparseScaler.fit(column, rows.weights)
                matrix = scaler(column)
            matrices.append(matrix)
        tabular = TabularEncoder.fit(table, schema, rows)
        for name, totals in (level_totals or {}).items():
            if (rare := RareLevels.fit(name, totals, tabular.levels[name])).names:
                blocks[name] = rare
                matrices.append(rare(table.columns[name]))
        parts = tabular, blocks, list(bins), table.embeddings.embedder if table.embeddings else None
        encoder = cls(table.kind, table.array_width, schema.kinds, *parts)
        for (name, block), matrix in zip(blocks.items(), matrices, strict=True):
            if feedback is not None and isinstance(block, Vocabulary):
                column = encoder.checked(feedback).columns[name]
                blocks[name] = block.extended(column, left_out[name])
                matrix.resize(len(table), len(blocks[name].names))
        return encoder, encoder._joined(table, matrices), leaky

    @cached_property
    def columns(self) -> list[str]:
        """The columns that a row must have."""
        if self.takes_sparse:
            return positions(self.array_width or 0)
        return self.columns_read

    @cached_property
    def columns_read(self) -> list[str]:
        """The same, but with a sparse matrix as one column."""
        return list(dict.fromkeys([*self.tabular.columns, *self.sparse_blocks]))

    @cached_property
    def embedded_columns(self) -> list[str]:
        return [name for name in self.tabular.vectors if self.kinds[name] != "vector"]

    @cached_property
    def weight_columns(self) -> list[str]:
        """The columns that say how much a row counts in a set. A row need not have them."""
        return [name for name, kind in self.kinds.items() if kind in KINDS]

    def row_weights(self, table: Table, first_row: int = 1) -> RowWeights:
        return RowWeights.read(table, self.kinds, lambda position: (first_row + position, None))

    @cached_property
    def feature_names(self) -> list[str]:
        """What an explanation may name: each tabular column, and then each sparse feature."""
        return self.tabular.columns + [
            _name(self.row_kind, column, name)
            for column, block in self.sparse_blocks.items()
            for name in block.names
        ]

    def __call__(self, table: Table, first_row: int = 1) -> Encoded:
        """Return the rows encoded. An error counts them from `first_row`."""
        table = self.checked(table, first_row)
        if self.embedder and self.embedder != (table.embeddings and table.embeddings.embedder):
            raise ValueError(f"The rows were not embedded by {self.embedder}.")
        if self.takes_sparse and not table.is_sparse:
            table = Table.of_sparse(read_numbers(table, self.columns, [], (), first_row))
        matrices = [encode(table.columns[name]) for name, encode in self.sparse_blocks.items()]
        return self._joined(table, matrices, first_row)

    def blocks(self, table: Table, first_row: int = 1) -> Iterator[Encoded]:
        for index, block in enumerate(table.blocks(BLOCK_ROWS)):
            yield self(block, first_row + index * BLOCK_ROWS)

    def signature(self, rows: Encoded) -> Floats:
        """Return numbers that are equal for two rows only if the model cannot tell those apart."""
        parts = [rows.sketch] if rows.codes is None else [rows.sketch, rows.codes]
        has_levels = any(isinstance(block, RareLevels) for block in self.sparse_blocks.values())
        if has_levels and rows.sparse is not None:  # many of which are alike in the sketch
            parts.append(rows.sparse @ np.sin(np.arange(1, rows.sparse.shape[1] + 1.0) ** 2))
        return np.column_stack(parts) if parts[1:] else rows.sketch

    def is_unfamiliar(self, rows: Encoded) -> Mask:
        """Return which rows hold no number, date, category or word that the fit saw."""
        is_familiar = self.tabular.is_familiar(rows.dense) | self.takes_sparse
        if rows.sparse is not None:
            is_familiar |= rows.sparse @ self._is_word > 0
        if rows.codes is not None:
            is_familiar |= rows.codes[:, self._is_category].max(axis=1, initial=NO_BIN) != NO_BIN
        return ~is_familiar

    @cached_property
    def _is_word(self) -> Floats:
        """1 for each sparse feature that is a category or a word, and not a sign or a link."""
        flags = [
            bool(name) if isinstance(block, RareLevels) else name[:1].isalpha() and ":" not in name
            for block in self.sparse_blocks.values()
            for name in block.names
        ]
        return np.array(flags, dtype=float)

    @cached_property
    def _is_category(self) -> list[bool]:
        """Which sets of bins are of categories, none of which is the missing one."""
        return [isinstance(one, CategoryBins) and "" not in one.levels for one in self.bins]

    def _joined(self, table: Table, parts: list[sparse.csr_array], first_row: int = 1) -> Encoded:
        matrix = sparse.hstack(parts, format="csr") if parts[1:] else next(iter(parts), None)
        norm = np.sqrt(max(parts[0].shape[1], 1)) if self.takes_sparse else 1.0
        dense, codes = self.tabular(table, first_row), None
        if self.bins:
            codes = np.array([bins(table.columns[bins.column]) for bins in self.bins], np.int32).T
        return Encoded(dense, matrix, norm, codes, self.tabular.vector_width)

    @cached_property
    def takes_sparse(self) -> bool:
        return self.kinds.get(SPARSE) == "sparse"

    @cached_property
    def takes_only_numbers(self) -> bool:
        """Whether every column is a number, and none of them also weighs or bins the rows."""
        is_whole = self.array_width in (None, len(self.columns)) and not self.weight_columns
        return is_whole and not self.bins and self.columns == self.tabular.number_columns

    def checked(self, table: Table, first_row: int = 1) -> Table:
        """Return the table with the columns that the model knows, or say what is wrong with it."""
        has_only_a_text = len(self.sparse_blocks) == 1 == len(self.columns)
        if table.kind == "text" and self.row_kind != "mail" and has_only_a_text:
            columns = {self.columns[0]: table.columns[TEXT]}
            return Table(columns, len(table), lines=table.lines, embeddings=table.embeddings)
        if table.kind != self.row_kind and (table.kind, self.row_kind) != ("table", "text"):
            raise InputError("wrong_row_kind", HOW_TO_SEND[self.row_kind])
        if self.array_width and table.array_width not in (None, self.array_width):
            raise InputError(
                "wrong_row_length",
                f"The rows have {table.array_width} values, but the model's have "
                f"{self.array_width}. Send the same ones in order, with null for a missing one.",
            )
        if table.is_sparse and self.array_width:
            return table if self.takes_sparse else table.densified()
        table = table.respelled(self.columns)
        if absent := [name for name in self.columns if name not in table.columns]:
            detail = f"Row 1 lacks column {listed(absent)}. {self._advice(table)}"
            raise InputError("missing_column", detail)
        for name in self._plain_columns if table.matrix is None else ():
            if isinstance(column := table.columns[name], pl.Series) and column.dtype.is_nested():
                row = first_row + (column.is_not_null().arg_max() or 0)
                detail = f"Row {row} has a list in column {quoted(name)}, which takes one value."
                raise InputError("invalid_rows", detail)
        return table

    @cached_property
    def _plain_columns(self) -> list[str]:
        return [name for name in self.columns if self.kinds.get(name) != "vector"]

    def _advice(self, table: Table) -> str:
        if self.row_kind == "text":
            return HOW_TO_SEND["text"]
        if self.array_width:
            return f"The model's rows are arrays of {self.array_width} values, so send arrays."
        if table.array_width:
            return "The model's columns have names, so send objects rather than arrays."
        return "Add it, with null or an empty cell where the value is not known."


def _name(row_kind: RowKind, column: str, feature: str) -> str:
    return f"{column}: {feature}" if row_kind == "table" and column != SPARSE else feature
