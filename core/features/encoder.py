"""A model's whole feature recipe: from rows of any kind to their numbers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Mask
from meanmap.core.errors import InputError, listed
from meanmap.core.features.columns import Kind
from meanmap.core.features.encoded import BLOCK, Encoded
from meanmap.core.features.table import HOW_TO_SEND, TEXT, RowKind, Table, positions
from meanmap.core.features.tabular import TableEncoder
from meanmap.core.features.text.vocabulary import Occurrences, Vocabulary


@dataclass(frozen=True)
class Encoder:
    row_kind: RowKind
    array_width: int | None  # for rows that are arrays
    tabular: TableEncoder
    vocabularies: dict[str, Vocabulary]

    @classmethod
    def fit(
        cls, table: Table, kinds: Mapping[str, Kind], unwanted: Callable[[sparse.csr_array], Mask]
    ) -> tuple[Self, Encoded, list[str]]:
        """The encoder, the table encoded, and the tokens that `unwanted` struck out."""
        vocabularies, matrices, struck = {}, [], []
        for name, kind in sorted(kinds.items()):
            if kind in ("text", "mail"):
                found = Occurrences.of(table.columns[name], kind)
                dropped = unwanted(found.presence)
                vocabularies[name], matrix = Vocabulary.fit(found, ~dropped)
                matrices.append(matrix)
                struck += [
                    _name(table.kind, name, found.tokens[i]) for i in np.flatnonzero(dropped)
                ]
        encoder = cls(table.kind, table.array_width, TableEncoder.fit(table, kinds), vocabularies)
        return encoder, Encoded(encoder.tabular(table), _side_by_side(matrices)), struck

    @cached_property
    def columns(self) -> list[str]:
        return [*self.tabular.columns, *self.vocabularies]

    @cached_property
    def takes_only_numbers(self) -> bool:
        return self.columns == self.tabular.number_columns

    @cached_property
    def feature_names(self) -> list[str]:
        """Of what an explanation may name: each column of values, and then each token."""
        return self.tabular.columns + [
            _name(self.row_kind, column, token)
            for column, vocabulary in self.vocabularies.items()
            for token in vocabulary.tokens
        ]

    def __call__(self, table: Table, first_row: int = 1) -> Encoded:
        return self._encoded(self._checked(table), first_row)

    def blocks(self, table: Table, first_row: int = 1) -> Iterator[Encoded]:
        if len(table) <= BLOCK:
            yield self(table, first_row)
            return
        for index, block in enumerate(self._checked(table).blocks(BLOCK)):
            yield self._encoded(block, first_row + index * BLOCK)

    def all_of(self, table: Table) -> Encoded:
        """Block by block, which needs no scratch space the size of the result."""
        values, tokens = np.empty((len(table), len(self.tabular.means)), order="F"), []
        for start, block in zip(count(0, BLOCK), self.blocks(table)):
            values[start : start + BLOCK] = block.values
            tokens.append(None if block.tokens is None else block.tokens.astype(np.float32))
        return Encoded(values, sparse.vstack(tokens, "csr") if self.vocabularies else None)

    def _encoded(self, table: Table, first_row: int) -> Encoded:
        matrices = [encode(table.columns[name]) for name, encode in self.vocabularies.items()]
        return Encoded(self.tabular(table, first_row), _side_by_side(matrices))

    def _checked(self, table: Table) -> Table:
        if table.kind == "text" and self.row_kind != "mail" and self._has_only_a_text:
            return Table({self.columns[0]: table.columns[TEXT]}, len(table))
        if table.kind != self.row_kind and (table.kind, self.row_kind) != ("table", "text"):
            raise InputError("wrong_row_kind", HOW_TO_SEND[self.row_kind])
        if table.columns.keys() == self._needed:
            return table
        if self.array_width and table.array_width and table.array_width != self.array_width:
            raise InputError(
                "wrong_row_length",
                f"The rows have {table.array_width} values, but the model's have "
                f"{self.array_width}. Send the same ones in order, with null for a missing one.",
            )
        table = table.respelled(self.columns)
        if absent := [name for name in self.columns if name not in table.columns]:
            raise InputError(
                "missing_column", f"Row 1 lacks column {listed(absent)}. {self._mend(table)}"
            )
        return table

    @cached_property
    def _needed(self) -> set[str]:
        """The columns of rows that are exactly right."""
        return set(positions(self.array_width) if self.array_width else self.columns)

    @property
    def _has_only_a_text(self) -> bool:
        return len(self.columns) == len(self.vocabularies) == 1

    def _mend(self, table: Table) -> str:
        if self.row_kind == "text":
            return HOW_TO_SEND["text"]
        if self.array_width:
            return f"The model's rows are arrays of {self.array_width} values, so send arrays."
        if table.array_width:
            return "The model's columns have names, so send objects rather than arrays."
        return "Add it, with null or an empty cell where the value is not known."


def _name(row_kind: RowKind, column: str, token: str) -> str:
    return f"{column}: {token}" if row_kind == "table" else token


def _side_by_side(matrices: list[sparse.csr_array]) -> sparse.csr_array | None:
    return sparse.hstack(matrices, format="csr") if matrices[1:] else next(iter(matrices), None)
