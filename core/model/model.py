"""A fitted model: everything needed to answer for new rows, and nothing that fits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.table import Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError, Notice, listed
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.model import links, quantifiers
from meanmap.core.model.predictors import Ensemble
from meanmap.core.model.raking import rake
from meanmap.core.options import EntropyName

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


class Predictions(NamedTuple):
    probabilities: Floats  # rows × labels
    is_unfamiliar: Mask  # the rows with nothing that the model knows, whose answer is a guess


@dataclass(frozen=True)
class ProportionsEstimate:
    row_count: int
    proportions: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    confidence: float
    warnings: list[Notice]


@dataclass(frozen=True)
class Model:
    """Its methods take rows as one table after another, so that none of them need be kept."""

    labels: list[str]
    prior: Floats
    encoder: Encoder
    predictor: Ensemble
    entropy: EntropyName
    mean_map_quantifier: quantifiers.MeanMapQuantifier
    likelihood_quantifier: quantifiers.LikelihoodQuantifier | None  # only if it is calibrated
    shift_test: quantifiers.ShiftTest | None
    warnings: dict[str, str] = field(default_factory=dict)  # by code; `proportions` repeats them

    def probabilities(self, tables: Iterable[Table], prior: Floats | None = None) -> Floats:
        """Return p(y|x) as rows × labels, under the fit's prior or another."""
        return self.predict(tables, prior).probabilities

    def predict(
        self,
        tables: Iterable[Table],
        prior: Floats | None = None,
        proportions: Mapping[str, float] | None = None,
    ) -> Predictions:
        """Return the rows' probabilities, scaled to add up to any `proportions` of them all."""
        known = None if proportions is None else self._in_order(proportions, "proportions")
        blocks, weights = [], []
        for table, first_row in _numbered(tables):
            for block in self.encoder.blocks(table, first_row):
                probabilities = self.link(self.predictor(block), prior)
                blocks.append(Predictions(probabilities, self.encoder.is_unfamiliar(block)))
            if known is not None:
                weights.append(self.encoder.row_weights(table, first_row))
        found = blocks[0]
        if len(blocks) > 1:
            found = Predictions(*map(np.concatenate, zip(*blocks, strict=True)))
        if known is None:
            return found
        totals = RowWeights.concat(weights).nonempty().weights
        raked = rake(found.probabilities, totals, np.zeros(len(totals), np.int64), known[None])
        return found._replace(probabilities=raked)

    def link(self, scores: Floats, prior: Floats | None = None) -> Floats:
        """Return the probabilities, as rows × labels, of the predictor's scores."""
        found = links.LINKS[self.entropy](scores).T
        return found if prior is None else links.shift_prior(found, self.prior, prior)

    def with_prior(self, prior: Floats) -> Self:
        intercepts = self.predictor.intercepts + np.log(prior / self.prior)
        return replace(self, prior=prior, predictor=replace(self.predictor, intercepts=intercepts))

    def with_warnings(self, of_fit: Iterable[Notice]) -> Self:
        kept = (one for one in of_fit if one["code"] in UNINFORMATIVE | MISLEADING)
        return replace(self, warnings={one["code"]: one["message"] for one in kept})

    def prior_for(
        self, tables: Iterable[Table], stated: Mapping[str, float] | None, adapt: bool
    ) -> Floats | None:
        """Return the prior that is asked for: stated, the rows' own, or None for the fit's."""
        if adapt and stated is not None:
            raise InputError("invalid_prior", "`adapt` estimates the prior. Drop it, or `prior`.")
        if adapt:
            found = self.proportions(tables)
            return quantifiers.as_prior(np.array([*found.proportions.values()]), found.row_count)
        return None if stated is None else self._in_order(stated, "prior")

    def quantify(self, rows: Encoded, weights: RowWeights) -> Floats:
        """Return the label proportions of encoded rows, by the best quantifier that it has."""
        quantifier = self.likelihood_quantifier or self.mean_map_quantifier
        return quantifier.proportions(self._scores_for(quantifier, rows), weights)

    def proportions(
        self, tables: Iterable[Table], confidence: float = 0.95, method: str = "auto"
    ) -> ProportionsEstimate:
        return self.estimate(self._weighted(tables), confidence, method)

    def estimate(
        self,
        blocks: Iterable[tuple[Encoded, RowWeights]],
        confidence: float = 0.95,
        method: str = "auto",
    ) -> ProportionsEstimate:
        """Return `proportions` of rows that are encoded already."""
        if not 0 < confidence < 1 or method not in ("auto", "mean_map"):
            detail = "`confidence` must lie between 0 and 1, and `method` be auto or mean_map."
            raise InputError("invalid_options", detail)
        quantifier = (method == "auto" and self.likelihood_quantifier) or self.mean_map_quantifier
        parts, sums, weights = [], [], []
        for block, own in blocks:
            parts.append(self._scores_for(quantifier, block))
            sums.append([own.weights @ (sketch := block.clipped_sketch), own.weights @ sketch**2])
            weights.append(own)
        scores, rows = np.hstack(parts), RowWeights.concat(weights).nonempty()
        estimate, moments = quantifier.proportions(scores, rows), np.sum(sums, axis=0)
        intervals = quantifier.intervals(scores, rows, estimate, confidence)
        warnings = [*self._warnings(intervals, moments / rows.weights.sum(), rows.effective_size)]
        warnings += [
            Notice(code=code, message=f"From the fit: {text}")
            for code, text in self.warnings.items()
        ]
        if any(warning["code"] in {*UNINFORMATIVE, "selected_by_columns"} for warning in warnings):
            intervals[:] = 0, 1
        return ProportionsEstimate(
            row_count=round(rows.counts.sum()),
            proportions=dict(zip(self.labels, estimate.tolist(), strict=True)),
            intervals=dict(zip(self.labels, map(tuple, intervals.tolist()), strict=True)),
            confidence=confidence,
            warnings=warnings,
        )

    def _scores_for(self, quantifier: object, rows: Encoded) -> Floats:
        if quantifier is self.mean_map_quantifier:
            return self.mean_map_quantifier.predictor(rows)
        return (self.link(self.predictor(rows)) / self.prior).T

    def _weighted(self, tables: Iterable[Table]) -> Iterator[tuple[Encoded, RowWeights]]:
        blocks = (block for table in tables for block in table.blocks(BLOCK_ROWS))
        for block, first_row in _numbered(blocks):
            yield self.encoder(block, first_row), self.encoder.row_weights(block, first_row)

    def _in_order(self, stated: Mapping[str, float], what: str) -> Floats:
        if set(stated) != set(self.labels):
            detail = (
                f"The {what} must name each of {listed(self.labels)}, and not {listed(stated)}."
            )
            raise InputError(f"invalid_{what}", detail)
        return np.array([stated[label] for label in self.labels])

    def _warnings(self, intervals: Floats, moments: Floats, row_count: float) -> Iterator[Notice]:
        mean, variances = moments[0], moments[1] - moments[0] ** 2
        variance, width = float(variances.sum()), len(self.encoder.tabular.means)
        if columns := self.encoder.tabular.selected_columns(mean[:width], variances, row_count):
            yield Notice(
                code="selected_by_columns",
                message=f"All these rows have the same {listed(columns)}. A set that was chosen by "
                "the model's columns is no sample of its labels, so this estimate does not hold. "
                "For a group of the fit's rows, fit with `crosstabs`. For new rows, average their "
                "predicted probabilities.",
            )
        if self.shift_test and self.shift_test.rejects(mean, variance, row_count, intervals[:, 1]):
            yield Notice(
                code="not_a_mixture",
                message="These rows look like no mixture of the labels that the model learned, so "
                "the proportions and their intervals may be wrong. Look for a new kind of row, or "
                "a change in how the columns are recorded.",
            )
        if len(wide := np.flatnonzero(np.ptp(intervals, axis=1) > MAX_INFORMATIVE_WIDTH)):
            yield Notice(
                code="wide_intervals",
                message=f"The intervals of {listed(self.labels[index] for index in wide)} are too "
                "wide to say much. Send more rows, or fit on more rows in bags that differ more.",
            )


def _numbered(tables: Iterable[Table]) -> Iterator[tuple[Table, int]]:
    """Yield each table with the number of its first row."""
    first_row = 1
    for table in tables:
        yield table, first_row
        first_row += len(table)
