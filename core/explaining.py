"""What an answer rests on: how it changes if a column is set to its average, or a token removed."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.entropies import Entropy
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.tabular import TableEncoder


class Scorer(Protocol):
    def __call__(self, rows: Encoded) -> Floats: ...

    @property
    def token_weights(self) -> Floats | None: ...


@dataclass(frozen=True)
class Ablations:
    """An entry for each feature that a row has."""

    rows: Ints
    features: Ints  # positions in the encoder's `feature_names`
    probabilities: Floats  # entries × labels: of that row without that feature


def ablations(scorer: Scorer, entropy: Entropy, tabular: TableEncoder, rows: Encoded) -> Ablations:
    columns = np.arange(len(tabular.columns))
    places = [np.indices((len(columns), len(rows))).reshape(2, -1)]
    scores = [np.empty((len(first := scorer(rows[:1])), 0), first.dtype)] + [
        scorer(replace(rows, values=np.where(mask, tabular.means, rows.values)))
        for mask in tabular.column_of_feature == columns[:, None]
    ]
    if rows.tokens is not None and (weights := scorer.token_weights) is not None:
        held = rows.tokens.tocoo()  # scores are linear in these
        places.append(np.array([len(columns) + held.col, held.row]))
        scores.append(scorer(rows)[:, held.row] - weights[:, held.col] * held.data)
    features, of_rows = np.hstack(places)
    return Ablations(of_rows, features, entropy.probabilities(np.hstack(scores)).T)
