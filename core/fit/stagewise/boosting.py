"""The second stage: boosted trees, which find curves and interactions that cells only hint at."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.dataset import Partitions
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.learners import trees
from meanmap.core.fit.stagewise.bags import STREAM
from meanmap.core.fit.stagewise.correction import Correction
from meanmap.core.fit.stagewise.objective import Objective
from meanmap.core.model.predictors import Predictor

DEPTH, MAX_ROUNDS, ROUNDS_PER_STEP = 6, 300, 15
# Least squares curves more than labels would where a rare label proves likelier than it seemed.
MAX_CURVATURE = 20.0
MAX_ROWS, MAX_ENTRIES = 200_000, 3e7


def tree_path(
    objective: Objective, scores: Floats, partitions: Partitions[Encoded], width: int
) -> Iterator[Correction]:
    """Yield ever more trees. Past a limit, a sample of rows shows how they change the counts."""

    def result(boosters: Sequence[Any], rounds: int) -> tuple[Predictor, Floats]:
        both = [trees.as_predictor(booster[:rounds], DEPTH) for booster in boosters]
        parts = partitions.map(lambda part: np.array([one(part) for one in both]))
        return both[0], np.concatenate(parts.compute(), axis=2)

    size = int(min(MAX_ROWS, MAX_ENTRIES / width))
    rows = np.sort(np.random.default_rng(STREAM).permutation(len(partitions))[:size])
    sampled, start = objective.estimated_from(rows, scores), scores[..., rows]
    dense = np.vstack(partitions.take(rows).map(lambda part: part.dense.astype("f")).compute())
    weights, before = np.tile(sampled.weights, (2, 1)), sampled.risk(start)
    columns = Partitions[Floats]([dense])
    boosting = trees.boost(
        columns, weights, start, lambda now: sampled(now)[1], DEPTH, MAX_CURVATURE
    )
    for rounds, (now, boosters) in enumerate(islice(boosting, MAX_ROUNDS), 1):
        if rounds % ROUNDS_PER_STEP == 0:
            yield Correction(sampled.risk(now) - before, partial(result, boosters, rounds))
