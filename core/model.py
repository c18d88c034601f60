"""A fitted model: everything needed to answer for new rows, and nothing that fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.entropies import ENTROPIES
from meanmap.core.errors import InputError, Notice, listed
from meanmap.core.features.basis import BLOCK, KernelScorer
from meanmap.core.features.encoder import TableEncoder
from meanmap.core.features.table import as_table
from meanmap.core.options import EntropyName
from meanmap.core.quantifier import Quantifier, as_prior

UNINFORMATIVE_WIDTH = 0.5


@dataclass(frozen=True)
class ProportionsEstimate:
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    warnings: list[Notice]


@dataclass(frozen=True)
class Model:
    labels: list[str]
    prior: Floats
    encoder: TableEncoder
    scorer: KernelScorer
    entropy: EntropyName
    quantifier: Quantifier

    def probabilities(
        self, rows: Any, prior: Mapping[str, float] | None = None, adapt: bool = False
    ) -> Floats:
        """p(y|x) as rows × labels, under the fit's prior, a given one, or the rows' own."""
        if adapt and prior is not None:
            raise InputError("invalid_prior", "`adapt` estimates the prior. Drop it, or `prior`.")
        link = ENTROPIES[self.entropy].probabilities
        probabilities = np.vstack([link(self.scorer(block)).T for block in self._encode(rows)])
        if adapt:
            reading, row_count = self._read(rows)
            estimate = self.quantifier.proportions(reading)
            return self._reweighted(probabilities, as_prior(estimate, row_count))
        if prior is not None:
            return self._reweighted(probabilities, self._in_order(prior))
        return probabilities

    def proportions(self, rows: Any, confidence: float = 0.95) -> ProportionsEstimate:
        if not 0 < confidence < 1:
            raise InputError("invalid_options", "`confidence` must lie between 0 and 1, like 0.95.")
        reading, row_count = self._read(rows)
        estimate = self.quantifier.proportions(reading)
        intervals = self.quantifier.intervals(reading, row_count, confidence)
        return ProportionsEstimate(
            row_count=row_count,
            proportions=dict(zip(self.labels, estimate.tolist(), strict=True)),
            intervals=dict(zip(self.labels, map(tuple, intervals.tolist()), strict=True)),
            confidence=confidence,
            warnings=self._wide_intervals(intervals),
        )

    def _encode(self, rows: Any) -> Iterator[Floats]:
        table = as_table(rows, needed=self.encoder.columns)
        for start in range(0, len(table), BLOCK):
            yield self.encoder(table.slice(start, start + BLOCK), first_row=start + 1)

    def _read(self, rows: Any) -> tuple[Floats, int]:
        readings = np.hstack([self.quantifier.scorer(block) for block in self._encode(rows)])
        return readings.mean(axis=1), readings.shape[1]

    def _in_order(self, prior: Mapping[str, float]) -> Floats:
        if set(prior) != set(self.labels):
            raise InputError(
                "invalid_prior",
                f"The prior names {listed(prior)}. It must name each of {listed(self.labels)}.",
            )
        return np.array([prior[label] for label in self.labels])

    def _reweighted(self, probabilities: Floats, prior: Floats) -> Floats:
        # The floor leaves something to share out when the prior forbids a row's only label.
        weighted = np.maximum(probabilities, 1e-100) * (prior / self.prior)
        return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))

    def _wide_intervals(self, intervals: Floats) -> list[Notice]:
        wide = np.flatnonzero(intervals[:, 1] - intervals[:, 0] > UNINFORMATIVE_WIDTH)
        message = (
            f"The intervals of {listed(self.labels[index] for index in wide)} are too wide to say "
            "much. Send more rows, or fit on more rows in bags whose proportions differ more."
        )
        return [Notice(code="wide_intervals", message=message)] if len(wide) else []
