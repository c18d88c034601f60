"""Objective (2) over all the rows, as a sum over partitions of their features."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from meanmap.core.arrays import Floats
from meanmap.core.evidence.stream import BaggedRows, Stream
from meanmap.core.executors.executor import Arrays
from meanmap.core.features.encoded import BLOCK_ROWS
from meanmap.core.features.encoder import Encoder
from meanmap.core.fit.feature_map import FeatureMap
from meanmap.core.fit.losses.loss import LossFactory, Objective, linear_objective
from meanmap.core.fit.losses.mean_map import MeanMapLoss
from meanmap.core.options import EntropyName


@dataclass(frozen=True)
class StreamedMeanMap:
    """Stands in for a `TrainingSet` when the mean map is refitted. It gives the very same model."""

    stream: Stream
    encoder: Encoder
    entropy: EntropyName
    growth = 1

    @property
    def size(self) -> float:
        return float(self.stream.bags.target_counts.sum())

    def objective(self, feature_map: FeatureMap, _: LossFactory) -> tuple[Objective, float]:
        stream, bags = self.stream, self.stream.bags
        of_bags = bags.is_target / self.size, bags.prior[:, None] * bags.unmixing / bags.sizes
        store = stream.after_steps(partial(_features, self.encoder, feature_map, *of_bags))
        parts = stream.executor.keep(store, stream.sources)

        def objective(coefficients: Floats) -> tuple[float, Floats]:
            terms = partial(_terms, self.entropy, coefficients)
            values, gradients = zip(
                *stream.executor.map([(terms, at) for at in parts]), strict=True
            )
            return sum(values), sum(gradients[1:], gradients[0])

        return objective, MeanMapLoss.curvature


def _features(
    encoder: Encoder, feature_map: FeatureMap, of_target: Floats, labels: Floats, rows: BaggedRows
) -> Arrays:
    blocks, weights = list(map(feature_map, encoder.blocks(rows.table))), rows.weights.weights
    own = {
        "target": of_target[rows.bag_index] * weights,
        "labels": labels[:, rows.bag_index] * weights,
    }
    if not sparse.issparse(blocks[0]):
        return own | {"dense": np.vstack(blocks)}
    matrix = sparse.vstack(blocks, "csr")
    return own | {"values": matrix.data, "columns": matrix.indices, "starts": matrix.indptr}


def _terms(entropy: EntropyName, coefficients: Floats, stored: Any) -> tuple[float, Floats]:
    loss = MeanMapLoss(stored["target"][None, None], stored["labels"][None], entropy)
    if "dense" in stored:  # a block stays in the processor's cache between its two products
        blocks = np.split(stored["dense"], range(BLOCK_ROWS, len(stored["dense"]), BLOCK_ROWS))
    else:
        shape = len(stored["target"]), coefficients.shape[-1]
        blocks = [sparse.csr_array((stored["values"], stored["columns"], stored["starts"]), shape)]
    return linear_objective(loss, blocks)(coefficients)
