"""A fitted model: everything needed to answer for new rows, and nothing that fits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.auto.blend import Blend
from meanmap.core.bags.assumption import Mixtures, bounded
from meanmap.core.errors import InputError, Notice, listed
from meanmap.core.features.basis import KernelScorer
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.shapes import as_table
from meanmap.core.fitted.explaining import Effects, effects
from meanmap.core.fitted.quantifier import LikelihoodQuantifier, MeanMapQuantifier, as_prior
from meanmap.core.options import EntropyName
from meanmap.core.solving.entropies import ENTROPIES

UNINFORMATIVE_WIDTH = 0.5
MOST_REASONS = 5
MOST_CELLS_TO_EXPLAIN = 100_000  # each takes a prediction
CELLS_PER_TEXT = 20


@dataclass(frozen=True)
class ProportionsEstimate:
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    warnings: list[Notice]


class Reason(TypedDict):
    feature: str
    weight: float


@dataclass(frozen=True)
class Model:
    labels: list[str]
    prior: Floats
    encoder: Encoder
    scorer: KernelScorer | Blend
    entropy: EntropyName
    by_mean_map: MeanMapQuantifier
    by_likelihood: LikelihoodQuantifier | None  # None unless the probabilities are calibrated
    mixtures: Mixtures | None

    def probabilities(self, rows: Any, prior: Floats | None = None) -> Floats:
        """p(y|x) as rows × labels, under the fit's prior or another."""
        blocks = [self.of_encoded(block, prior) for block in self._encode(rows)]
        return np.vstack(blocks) if blocks[1:] else blocks[0]

    def of_encoded(self, rows: Encoded, prior: Floats | None = None) -> Floats:
        return self._link(self.scorer(rows), prior)

    def prior_for(
        self, rows: Any, stated: Mapping[str, float] | None, adapt: bool
    ) -> Floats | None:
        """The prior that a request asks for: a stated one, the rows' own, or None for the fit's."""
        if adapt and stated is not None:
            raise InputError("invalid_prior", "`adapt` estimates the prior. Drop it, or `prior`.")
        if adapt:
            estimate = self.proportions(rows)
            return as_prior(np.array(list(estimate.proportions.values())), estimate.row_count)
        if stated is not None and set(stated) != set(self.labels):
            raise InputError(
                "invalid_prior",
                f"The prior names {listed(stated)}. It must name each of {listed(self.labels)}.",
            )
        return None if stated is None else np.array([stated[label] for label in self.labels])

    def explanations(self, rows: Any, prior: Floats | None = None) -> list[list[Reason]]:
        """For each row, the columns and tokens that most moved its likeliest label."""
        table = as_table(rows, needed=self.encoder.columns)
        cells = len(self.encoder.columns) + CELLS_PER_TEXT * len(self.encoder.vocabularies)
        if len(table) > (most := max(MOST_CELLS_TO_EXPLAIN // cells, 1)):
            detail = f"This model explains at most {most:,} rows at a time. Send fewer."
            raise InputError("too_many_rows", detail)
        encoded = self.encoder(table)
        likeliest = self.of_encoded(encoded, prior).argmax(axis=1)
        features, of_rows, changes = self.effects(encoded, prior)
        weights = changes[np.arange(len(changes)), likeliest[of_rows]]
        reasons: list[list[Reason]] = [[] for _ in range(len(table))]
        for entry in np.argsort(-np.abs(weights), kind="stable"):
            if weights[entry] and len(own := reasons[of_rows[entry]]) < MOST_REASONS:
                name = self.encoder.feature_names[features[entry]]
                own.append(Reason(feature=name, weight=float(weights[entry])))
        return reasons

    def effects(self, rows: Encoded, prior: Floats | None = None) -> Effects:
        return effects(self.scorer, partial(self._link, prior=prior), self.encoder.tabular, rows)

    def proportions(
        self, rows: Any, confidence: float = 0.95, method: str = "auto"
    ) -> ProportionsEstimate:
        if not 0 < confidence < 1 or method not in ("auto", "mean_map"):
            detail = "`confidence` must lie between 0 and 1, and `method` be auto or mean_map."
            raise InputError("invalid_options", detail)
        by_likelihood = self.by_likelihood if method == "auto" else None
        parts, moments = [], []
        for block in self._encode(rows):
            parts.append(self.ratios(block) if by_likelihood else self.by_mean_map.scorer(block))
            clipped = bounded(block.summary)
            moments.append([clipped.sum(axis=0), np.square(clipped).sum(axis=0)])
        readings = np.hstack(parts)
        row_count = readings.shape[1]

        quantifier = by_likelihood or self.by_mean_map
        estimate = quantifier.proportions(readings)
        intervals = quantifier.intervals(readings, estimate, confidence)
        mean, square = np.sum(moments, axis=0) / row_count
        return ProportionsEstimate(
            row_count=row_count,
            proportions=dict(zip(self.labels, estimate.tolist(), strict=True)),
            intervals=dict(zip(self.labels, map(tuple, intervals.tolist()), strict=True)),
            confidence=confidence,
            warnings=list(
                self._doubts(intervals, mean, float(np.sum(square - mean**2)), row_count)
            ),
        )

    def ratios(self, rows: Encoded) -> Floats:
        """p(y|x)/p(y) of encoded rows, as labels × rows."""
        return (self.of_encoded(rows) / self.prior).T

    def _link(self, scores: Floats, prior: Floats | None) -> Floats:
        probabilities = ENTROPIES[self.entropy].probabilities(scores).T
        return probabilities if prior is None else reweighted(probabilities, self.prior, prior)

    def _encode(self, rows: Any) -> Iterator[Encoded]:
        """An iterator gives the rows as tables, one after another, so that none need be kept."""
        first_row = 1
        for part in rows if isinstance(rows, Iterator) else [rows]:
            table = as_table(part, needed=self.encoder.columns)
            yield from self.encoder.blocks(table, first_row)
            first_row += len(table)

    def _doubts(
        self, intervals: Floats, mean: Floats, variance: float, row_count: int
    ) -> Iterator[Notice]:
        if self.mixtures and self.mixtures.rule_out(mean, variance, row_count, intervals[:, 1]):
            yield Notice(
                code="not_a_mixture",
                message="These rows look like no mixture of the labels that the model learned, so "
                "the proportions and their intervals may be wrong. Look for a new kind of row, or "
                "a change in how the columns are recorded.",
            )
        if len(wide := np.flatnonzero(intervals[:, 1] - intervals[:, 0] > UNINFORMATIVE_WIDTH)):
            yield Notice(
                code="wide_intervals",
                message=f"The intervals of {listed(self.labels[index] for index in wide)} are too "
                "wide to say much. Send more rows, or fit on more rows in bags that differ more.",
            )


def reweighted(probabilities: Floats, old: Floats, new: Floats) -> Floats:
    """Rows × labels under another prior."""
    # The floor leaves something to share out when the prior forbids a row's only label.
    weighted = np.maximum(probabilities, 1e-100) * (new / old)
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))
