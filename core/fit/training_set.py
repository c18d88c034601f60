"""Encoded rows, together with the evidence on their labels."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.dataset import Partitions
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import split_counts
from meanmap.core.evidence.subsample import subsample
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.feature_map import FeatureMap
from meanmap.core.fit.losses.loss import LossFactory, Objective, linear_objective


@dataclass(frozen=True)
class TrainingSet:
    partitions: Partitions[Encoded]
    evidence: Evidence
    growth: int = 1  # how many models like its own will be averaged
    teacher_scores: Floats | None = None  # models × labels × rows, for a learner that needs labels
    feature_maps: dict[Any, Any] = field(default_factory=dict, init=False)  # that learners share

    @cached_property
    def rows(self) -> Encoded:
        """All the rows in memory, as one block."""
        return self.partitions.collect()

    @property
    def size(self) -> float:
        """The weight of the target's rows."""
        return float(self.evidence.target_weights.sum())

    def objective(self, feature_map: FeatureMap, loss_of: LossFactory) -> tuple[Objective, float]:
        """Return the loss of all the rows as a function of coefficients, and its curvature."""
        loss = loss_of(self.evidence, self.evidence.every_row)
        return linear_objective(loss, self.partitions.map(feature_map).compute()), loss.curvature

    def take(self, rows: Ints) -> Self:
        if len(rows) == len(self.evidence):
            return self
        return self._with(rows, self.evidence.take(rows))

    def subsample(self, size: float, seed: int) -> Self:
        return self._with(*subsample(self.evidence, size, seed))

    def for_folds(self) -> Self:
        """Return the rows with their counts in parts, where folds must divide those."""
        rows, evidence = split_counts(self.evidence)
        return self if len(rows) == len(self.evidence) else self._with(rows, evidence)

    def map(self, function: Callable[[Encoded], Encoded]) -> Self:
        return replace(self, partitions=self.partitions.map(function))

    def pooled(self) -> Self:
        """Return the rows of the bags with stated proportions, with all of those as the target."""
        stated = self.take(np.flatnonzero(self.evidence.rows_in(self.evidence.bags.is_stated)))
        bags = replace(stated.evidence.bags, is_target=stated.evidence.bags.is_stated)
        return replace(stated, evidence=replace(stated.evidence, bags=bags))

    def with_estimates(self, estimates: dict[str, Floats]) -> Self:
        bags = self.evidence.bags.with_estimates(estimates)
        return replace(self, evidence=replace(self.evidence, bags=bags)) if estimates else self

    def _with(self, rows: Ints, evidence: Evidence) -> Self:
        if evidence is self.evidence:
            return self
        return type(self)(self.partitions.take(rows), evidence)
