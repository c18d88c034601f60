"""A linear function of the commonest tokens alone, for texts in which a few words tell all."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.learners.learner import Fitted, Learner, Step
from meanmap.core.fit.losses.loss import LossFactory
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.predictors import KernelPredictor

MAX_TOKENS = 300  # a rarer one is in too few rows to stand out by itself


@dataclass(frozen=True)
class CommonTokens:
    linear: Learner  # which gets the tokens as standardised columns, after any others

    def __str__(self) -> str:
        return f"{self.linear} of common tokens"

    def path(self, data: TrainingSet, masks: Mask, loss: LossFactory) -> Iterator[Step]:
        matrix = data.rows.sparse
        assert matrix is not None
        counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
        tokens = np.argsort(-counts, kind="stable")[:MAX_TOKENS]
        spreads = matrix[:, tokens].toarray().std(axis=0)
        columns = _Columns(
            tokens[spreads > 1e-6], 1 / spreads[spreads > 1e-6], data.rows.slice(0, 0)
        )
        for step in self.linear.path(data.map(columns), masks, loss):
            yield Step(step.scores, partial(columns.refit, step.refit))


@dataclass(frozen=True)
class _Columns:
    tokens: Ints
    scales: Floats
    empty: Encoded  # no rows, of the right shape

    def __call__(self, rows: Encoded) -> Encoded:
        assert rows.sparse is not None
        of_tokens = rows.sparse[:, self.tokens].toarray() * self.scales
        return Encoded(np.hstack([rows.without_vectors, of_tokens], dtype=np.float32))

    def refit(self, of_columns: Callable[[TrainingSet], Fitted], data: TrainingSet) -> Fitted:
        """Return the model of the columns as one of the rows' own features."""
        fitted = of_columns(data.map(self))
        own = fitted.predictor
        assert isinstance(own, KernelPredictor)
        assert self.empty.sparse is not None
        dense, of_tokens = np.split(own.weights, [self.empty.without_vectors.shape[1]], axis=1)
        sparse = np.zeros((len(dense), self.empty.sparse.shape[1]))
        sparse[:, self.tokens] = of_tokens * self.scales
        dense = np.pad(dense, [(0, 0), (0, self.empty.vector_width)])
        return fitted._replace(predictor=replace(own, weights=dense, sparse_weights=sparse))
