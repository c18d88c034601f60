"""What an answer rests on: how much each column and each token adds to each probability."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats, Ints
from meanmap.core.auto.blend import Blend
from meanmap.core.features.basis import KernelScorer
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.tabular import TableEncoder

STEPS = 16

Link = Callable[[Floats], Floats]  # from scores of labels × rows to probabilities of rows × labels


class Effects(NamedTuple):
    """An entry for each feature that a row has."""

    features: Ints  # positions in the encoder's `feature_names`
    rows: Ints
    changes: Floats  # entries × labels


def effects(
    scorer: KernelScorer | Blend, link: Link, tabular: TableEncoder, rows: Encoded
) -> Effects:
    """A column's effect is against its average."""
    scores = scorer(rows)
    actual, everyone = link(scores), np.arange(len(rows))
    found = []
    for column in range(len(tabular.columns)):
        averaged = np.where(tabular.column_of_feature == column, tabular.means, rows.values)
        changes = actual - link(scorer(replace(rows, values=averaged)))
        found.append(Effects(np.full(len(rows), column), everyone, changes))
    if rows.tokens is not None and scorer.token_weights is not None:
        of_tokens = _of_tokens(scores, link, scorer.token_weights, rows.tokens)
        found.append(of_tokens._replace(features=of_tokens.features + len(tabular.columns)))
    if not found:
        return Effects(everyone[:0], everyone[:0], actual[:0])
    return Effects(*map(np.concatenate, zip(*found, strict=True)))


def _of_tokens(scores: Floats, link: Link, weights: Floats, tokens: sparse.csr_array) -> Effects:
    """Among hundreds of tokens, taking out one changes nothing. So each is weighed all along the
    way from a row with no tokens to the row as it is, and together they make up that difference."""
    held = tokens.tocoo()
    own, together = weights[:, held.col] * held.data, weights @ tokens.T
    changes = np.zeros(own.T.shape)
    for missing in (np.arange(STEPS) + 0.5) / STEPS:
        partway = (scores - missing * together)[:, held.row]
        changes += link(partway + own / (2 * STEPS)) - link(partway - own / (2 * STEPS))
    return Effects(held.col, held.row, changes)
