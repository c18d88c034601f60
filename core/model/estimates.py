"""The label proportions of a set of rows, with intervals, and the reasons to doubt them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import Notice, listed
from meanmap.core.evidence.duplicates import effective_row_count
from meanmap.core.features.encoded import Encoded
from meanmap.core.model import drift, quantifiers

if TYPE_CHECKING:
    from meanmap.core.model.model import Model

MAX_INFORMATIVE_WIDTH = 0.5
# A fit's warnings that bear on a set's proportions. After the first kind, those may be anything.
UNINFORMATIVE = {"no_better_than_prior", "proportions_too_alike", "too_few_rows"}
MISLEADING = {
    "aggregate_totals_differ",
    "aggregates_contradict",
    "bag_contradicts_others",
    "bags_differ_beyond_labels",
    "cells_unknown",
    "checks_contradict_estimate",
    "counts_differ_from_rows",
    "identifier_column",
    "proportions_doubtful",
    "underdetermined",
}
SHIFTED = {"not_a_mixture", "selected_by_columns"}


@dataclass(frozen=True)
class ProportionsEstimate:
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    warnings: list[Notice]


@dataclass(frozen=True)
class SetEstimator:
    """Estimates with one of a model's quantifiers, from a set's rows or from their summary."""

    model: "Model"
    quantifier: quantifiers.LikelihoodQuantifier | quantifiers.MeanMapQuantifier
    confidence: float = 0.95

    def scores(self, rows: Encoded) -> Floats:
        """Return what the quantifier works from, as labels × rows."""
        if isinstance(self.quantifier, quantifiers.MeanMapQuantifier):
            return self.quantifier.predictor(rows)
        return (self.model.link(self.model.predictor(rows)) / self.model.prior).T

    def of_rows(self, blocks: Iterable[tuple[Encoded, RowWeights]]) -> ProportionsEstimate:
        parts = [(self.scores(rows), self._sums(rows, own.weights), own) for rows, own in blocks]
        of_blocks, sums, weights = zip(*parts, strict=True)
        scores, rows = np.hstack(of_blocks), RowWeights.concat(weights).nonempty()
        independent = effective_row_count(scores.min(axis=0), rows)
        return self._estimate(scores, rows, independent, np.sum(sums, axis=0))[0]

    def summarize(self, rows: Encoded) -> Floats:
        histogram = drift.binned_scores(self.scores(rows)).ravel()
        return np.concatenate([[len(rows)], histogram, self._sums(rows, np.ones(len(rows)))])

    def of_summary(self, summary: Floats) -> drift.Drift:
        model, labels = self.model, len(self.model.labels)
        (count,), histogram, sums = np.split(
            summary, [1, 1 + (labels + 1) * labels * drift.SCORE_BINS]
        )
        scores, rows = drift.typical_scores(histogram.reshape(labels + 1, -1))
        found, columns = self._estimate(scores, rows, count, sums)
        is_mixture = SHIFTED.isdisjoint(warning["code"] for warning in found.warnings)
        is_tested = count >= quantifiers.MIN_SHIFT_ROWS and model.shift_test
        verdict = is_mixture if is_tested or not is_mixture else None
        figures = found.row_count, found.proportions, found.intervals
        return drift.Drift(*figures, verdict, columns, found.warnings)

    def _sums(self, rows: Encoded, weights: Floats) -> Floats:
        """Return those of the clipped sketch, its squares and the column test's conditions."""
        parts: list[Any] = [sketch := rows.clipped_sketch, sketch**2]
        if test := self.model.column_test:
            parts.append(test.conditions(self.model.encoder, rows))
        return np.concatenate([weights @ part for part in parts])

    def _estimate(
        self, scores: Floats, rows: RowWeights, independent: float, sums: Floats
    ) -> tuple[ProportionsEstimate, list[drift.MovedColumn]]:
        """Return a set's estimate and its moved columns, given its count of independent rows."""
        model, size, test = self.model, rows.effective_size, self.model.column_test
        estimate = self.quantifier.proportions(scores, rows)
        mean_scores = np.average(scores, 1, rows.weights)
        intervals = self.quantifier.intervals(estimate, mean_scores, independent, self.confidence)
        start = len(sums) - (len(test.shares) if test else 0)
        moments, shares = np.split(sums / rows.weights.sum(), [start])
        moved = test.moved(shares, independent, intervals[:, 1]) if test else []
        warnings = [*self._warnings(intervals, moments.reshape(2, -1), size, moved)]
        if any(warning["code"] in {*UNINFORMATIVE, "selected_by_columns"} for warning in warnings):
            intervals[:] = 0, 1
        found = ProportionsEstimate(
            row_count=round(rows.counts.sum()),
            proportions=dict(zip(model.labels, estimate.tolist(), strict=True)),
            intervals=dict(zip(model.labels, map(tuple, intervals.tolist()), strict=True)),
            confidence=self.confidence,
            warnings=warnings,
        )
        return found, moved

    def _warnings(
        self, intervals: Floats, moments: Floats, row_count: float, moved: list[drift.MovedColumn]
    ) -> Iterator[Notice]:
        model, mean, variances = self.model, moments[0], moments[1] - moments[0] ** 2
        tabular, test, variance = model.encoder.tabular, model.shift_test, float(variances.sum())
        if columns := tabular.selected_columns(mean[: len(tabular.means)], variances, row_count):
            yield Notice(
                code="selected_by_columns",
                message=f"All these rows have the same {listed(columns)}. A set that was chosen by "
                "the model's columns is no sample of its labels, so this estimate does not hold. "
                "For a group of the fit's rows, fit with `crosstabs`. For new rows, average their "
                "predicted probabilities.",
            )
        # Later dates move every row away from the class means, but hardly change its probabilities.
        if test and model.column_test and self.quantifier is model.likelihood_quantifier:
            test = test.without(tabular.date_features, mean)
        if moved or (test and test.rejects(mean, variance, row_count, intervals[:, 1])):
            where = listed(column["name"] for column in moved) if moved else "the columns"
            yield Notice(
                code="not_a_mixture",
                message="These rows look like no mixture of the labels that the model learned, so "
                "the proportions and their intervals may be wrong. Look for a new kind of row, or "
                f"a change in {where}.",
            )
        if len(wide := np.flatnonzero(np.ptp(intervals, axis=1) > MAX_INFORMATIVE_WIDTH)):
            yield Notice(
                code="wide_intervals",
                message=f"The intervals of {listed(model.labels[index] for index in wide)} are too "
                "wide to say much. Send more rows, or fit on more rows in bags that differ more.",
            )
        for code, text in model.warnings.items():
            yield Notice(code=code, message=f"From the fit: {text}")
