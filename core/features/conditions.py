"""Yes-or-no conditions on a row's columns, whose shares outline each column's distribution."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data import dates
from meanmap.core.errors import quoted
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.text.vocabulary import Vocabulary

QUANTILES = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1)
MAX_NUMBER_COLUMNS = 200  # beyond which each is cut only at its median
MIN_LEVEL_SHARE = 0.01
MAX_SPARSE_FEATURES = 100  # of a column, the commonest

Condition = tuple[int, float, str, str]  # a feature, its threshold, its column, and it in words


@dataclass(frozen=True)
class Conditions:
    """Each holds if a feature is above a threshold.

    The features are the dense ones, the `tokens`, and each column's count of known values.
    """

    features: Ints
    thresholds: Floats
    columns: list[str]
    phrases: list[str]  # each ends the sentence "So many rows …"
    tokens: Ints  # positions among the sparse features

    @classmethod
    def fit(cls, encoder: Encoder, rows: Encoded) -> Self:
        tokens, owners = _commonest_tokens(encoder, rows)
        width, counts = rows.dense.shape[1], _known_counts(encoder, rows)
        found = [*_of_dense(encoder, rows.dense)]
        found += [
            (width + at, 0, name, "have one of its commonest tokens")
            for at, name in enumerate(owners)
        ]
        for at, (name, own) in enumerate(zip(encoder.columns_read, counts.T, strict=True)):
            feature = width + len(tokens) + at
            found.append((feature, 0, name, "have a value that the model knows"))
            if isinstance(encoder.sparse_blocks.get(name), Vocabulary):
                found += [
                    (feature, count, name, f"have over {count:.0f} tokens that the model knows")
                    for count in _cuts(own, QUANTILES)
                ]
        features, thresholds, columns, phrases = zip(*found, strict=True)
        return cls(np.array(features), np.array(thresholds, float), [*columns], [*phrases], tokens)

    def __call__(self, encoder: Encoder, rows: Encoded) -> Mask:
        """Return which conditions hold, as rows × conditions."""
        tokens = [] if rows.sparse is None else [abs(rows.sparse[:, self.tokens]).toarray()]
        features = np.hstack([rows.dense, *tokens, _known_counts(encoder, rows)])
        return np.asarray(features[:, self.features] > self.thresholds)


def _of_dense(encoder: Encoder, dense: Floats) -> Iterator[Condition]:
    tabular = encoder.tabular
    quantiles = QUANTILES if len(tabular.number_columns) <= MAX_NUMBER_COLUMNS else [0.5]
    for at, name in enumerate(tabular.number_columns):
        for cut in _cuts(dense[dense[:, at] != 0, at], quantiles) if tabular.scales[at] else ():
            value = round(cut / tabular.scales[at] + tabular.centers[at], 9) + 0
            yield at, cut + 1e-9, name, f"are above {value:.6g}"
    for name, at in zip(
        tabular.date_columns, tabular.date_features[:: dates.FEATURE_COUNT], strict=True
    ):
        # New rows are always later, which matters once a trend is carried far.
        yield at, dense[:, at].max() + np.ptp(dense[:, at]), name, "are far later than the fit's"
    at = len(tabular.centers) + len(tabular.missing_indicators)
    for name, levels in tabular.levels.items():
        for level in levels:
            if not level or tabular.means[at] >= MIN_LEVEL_SHARE:
                yield at, 0.5, name, f"are {quoted(level)}" if level else "are empty"
            at += 1
    for name, scaler in tabular.vectors.items():
        for dimension, median in enumerate(np.median(dense[:, at : at + len(scaler)], axis=0)):
            yield at + dimension, median + 1e-9, name, f"are high in dimension {dimension + 1}"
        at += len(scaler)


def _cuts(values: Floats, quantiles: Sequence[float]) -> Floats:
    return np.unique(np.quantile(values, quantiles, method="lower")) if len(values) else values


def _blocks(encoder: Encoder, rows: Encoded) -> Iterator[tuple[str, int, sparse.csr_array]]:
    """Yield each sparse column's name, the position of its first feature, and its matrix."""
    start = 0
    for name, block in encoder.sparse_blocks.items():
        assert rows.sparse is not None
        yield name, start, rows.sparse[:, start : start + len(block.names)]
        start += len(block.names)


def _commonest_tokens(encoder: Encoder, rows: Encoded) -> tuple[Ints, list[str]]:
    found = {
        start + at: name
        for name, start, matrix in _blocks(encoder, rows)
        if name not in encoder.tabular.levels  # whose sparse values are all rare
        for at in np.argsort(-matrix.count_nonzero(axis=0), kind="stable")[:MAX_SPARSE_FEATURES]
    }
    return np.array([*found], np.int64), [*found.values()]


def _known_counts(encoder: Encoder, rows: Encoded) -> Floats:
    """Return how many features show a known value, as rows × `encoder.columns_read`."""
    counts = np.zeros((len(rows), len(encoder.columns_read)))
    counts[:, : len(encoder.tabular.columns)] = encoder.tabular.known_counts(rows.dense)
    for name, _, matrix in _blocks(encoder, rows):
        counts[:, encoder.columns_read.index(name)] += matrix.count_nonzero(axis=1)
    return counts
