"""A fitted model: everything needed to answer for new rows, and nothing that fits."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from meanmap.core.arrays import Floats, Mask
from meanmap.core.data.table import Table
from meanmap.core.data.weights import RowWeights
from meanmap.core.errors import InputError, Notice, listed
from meanmap.core.features.encoded import BLOCK_ROWS, Encoded, Reservoir
from meanmap.core.features.encoder import Encoder
from meanmap.core.model import links, quantifiers
from meanmap.core.model.drift import WINDOW_ROWS, ColumnTest, Drift
from meanmap.core.model.estimates import (
    MISLEADING,
    UNINFORMATIVE,
    ProportionsEstimate,
    SetEstimator,
)
from meanmap.core.model.predictors import Ensemble
from meanmap.core.model.raking import rake
from meanmap.core.options import EntropyName


class Predictions(NamedTuple):
    probabilities: Floats  # rows × labels
    is_unfamiliar: Mask  # the rows with nothing that the model knows, whose answer is a guess
    sample: Encoded  # all the rows, or `WINDOW_ROWS` of them at random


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
    column_test: ColumnTest | None = None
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
        blocks, weights, reservoir = [], [], Reservoir(WINDOW_ROWS)
        for table, first_row in _numbered(tables):
            for block in self.encoder.blocks(table, first_row):
                probabilities = self.link(self.predictor(block), prior)
                blocks.append((probabilities, self.encoder.is_unfamiliar(block)))
                reservoir.add(block)
            if known is not None:
                weights.append(self.encoder.row_weights(table, first_row))
        joined = map(np.concatenate, zip(*blocks, strict=True)) if blocks[1:] else blocks[0]
        probabilities, is_unfamiliar = joined
        if known is not None:
            totals = RowWeights.concat(weights).nonempty().weights
            one_set = np.zeros(len(totals), np.int64)
            probabilities = rake(probabilities, totals, one_set, known[None])
        return Predictions(probabilities, is_unfamiliar, reservoir.rows())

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
        best = self._estimator()
        return best.quantifier.proportions(best.scores(rows), weights)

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
        return self._estimator(confidence, method).of_rows(blocks)

    def summarize(self, rows: Encoded) -> Floats:
        """Return the row count, and other sums from which `drift` works. They can be added up."""
        return self._estimator().summarize(rows)

    def drift(self, summary: Floats) -> Drift:
        """Return the proportions of the summarised rows, and whether they are a known mixture."""
        return self._estimator().of_summary(summary)

    def _estimator(self, confidence: float = 0.95, method: str = "auto") -> SetEstimator:
        quantifier = (method == "auto" and self.likelihood_quantifier) or self.mean_map_quantifier
        return SetEstimator(self, quantifier, confidence)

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


def _numbered(tables: Iterable[Table]) -> Iterator[tuple[Table, int]]:
    """Yield each table with the number of its first row."""
    first_row = 1
    for table in tables:
        yield table, first_row
        first_row += len(table)
