"""The tokens that a model knows, and a column of texts or messages as a sparse matrix of them."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count, repeat
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.cells import Column, as_list
from meanmap.core.features.text import mail, words

Source = Literal["text", "mail"]

MAX_TOKENS = 50_000  # the commonest
MAX_ADDED_TOKENS = 50_000
MIN_ROWS = 2  # that hold a token
MAX_TOKEN_LENGTH = 60
# Of the inverse document frequency. Bags blur the evidence of common tokens most, so rare ones
# get more than their usual weight.
RARITY_POWER = 2

_TOKENS: dict[Source, Callable[[Any], set[str]]] = {
    "text": lambda cell: words.tokens(cell if isinstance(cell, str) else ""),
    "mail": mail.tokens,
}


def count_tokens(
    column: Column, source: Source, row_counts: Floats
) -> tuple[Any, sparse.csr_array]:
    """Return the commonest tokens as a sorted array, and which rows hold them, as rows × tokens."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    found = (map(numbers.__getitem__, _TOKENS[source](cell)) for cell in as_list(column))
    positions, ends = _flattened(found)
    counts = np.bincount(positions, row_counts.repeat(np.diff(ends)), len(numbers)).tolist()
    usable = sorted(
        (-counts[number], token)
        for token, number in numbers.items()
        if counts[number] >= MIN_ROWS and len(token) <= MAX_TOKEN_LENGTH
    )
    tokens = sorted(token for _, token in usable[:MAX_TOKENS])
    ones = np.ones(len(positions), np.float32)
    everything = sparse.csr_array((ones, positions, ends), (len(ends) - 1, len(numbers)))
    return np.array(tokens, dtype=object), everything[:, [numbers[token] for token in tokens]]


@dataclass(frozen=True)
class Vocabulary:
    """Binary TF-IDF: a row has each of its tokens once, weighted by rarity, and has length 1."""

    source: Source
    names: list[str]  # the tokens
    weights: Floats

    @classmethod
    def fit(
        cls, source: Source, tokens: Iterable[str], presence: sparse.csr_array, row_weights: Floats
    ) -> tuple[Self, sparse.csr_array]:
        """Return the vocabulary, and the rows that the tokens were counted in, encoded."""
        rarity = 1 + np.log(row_weights.sum() / (row_weights @ presence))
        vocabulary = cls(source, list(tokens), rarity**RARITY_POWER)
        return vocabulary, vocabulary._matrix(presence.indices, presence.indptr)

    def extended(self, column: Column, left_out: Iterable[str]) -> Self:
        """Return the vocabulary with these rows' other tokens at its end, as the rarest."""
        counts = Counter(chain.from_iterable(map(_TOKENS[self.source], as_list(column))))
        new = sorted(counts.keys() - {*self.names, *left_out}, key=lambda one: (-counts[one], one))
        new = [token for token in new if len(token) <= MAX_TOKEN_LENGTH][:MAX_ADDED_TOKENS]
        weights = np.append(self.weights, np.full(len(new), self.weights.max(initial=1)))
        return type(self)(self.source, self.names + new, weights)

    def __call__(self, column: Column) -> sparse.csr_array:
        tokens_of, position_of = _TOKENS[self.source], self._positions.get
        found = (map(position_of, tokens_of(cell), repeat(-1)) for cell in as_list(column))
        return self._matrix(*_flattened(found))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {token: position for position, token in enumerate(self.names)}

    def _matrix(self, positions: Ints, ends: Ints) -> sparse.csr_array:
        """Return the rows without the unknown tokens, at −1, and sorted for equal rounding."""
        shape, known = (len(ends) - 1, len(self.names)), positions >= 0
        rows = np.arange(shape[0]).repeat(ends[1:] - ends[:-1])[known]
        positions = (np.sort(rows << 32 | positions[known]) & 0xFFFFFFFF).astype(np.int32)
        weights = self.weights[positions]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        ends = rows.searchsorted(np.arange(shape[0] + 1))
        return sparse.csr_array((weights, positions, ends.astype(np.int32)), shape)


def _flattened(rows: Iterable[Iterable[int]]) -> tuple[Ints, Ints]:
    """Return all rows end to end, and where each ends."""
    positions, ends = array("i"), [0]
    for row in rows:
        positions.extend(row)
        ends.append(len(positions))
    return np.asarray(positions), np.array(ends)
