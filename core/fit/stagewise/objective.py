"""How badly scores fit the aggregates, and how badly they would fit fresh ones.

No cell can be held out, since the others give it away. So scores are 2 × labels × rows: of the
model, and of a twin whose counts have some more noise. How far the twin follows that noise shows
how far the model overfits. This is Stein's unbiased risk estimate, by Monte Carlo.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from meanmap.core.aggregates.matching import Matched
from meanmap.core.aggregates.membership import Membership
from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.weights import RowWeights
from meanmap.core.fit.losses.loss import through_softmax
from meanmap.core.fit.stagewise.bags import STREAM, BagLikelihood
from meanmap.core.fit.stagewise.precision import Covariance, Precision
from meanmap.core.fit.stagewise.random_effects import RandomEffects
from meanmap.core.model.links import softmax

PERTURBATION = 0.5  # the twin's added noise, as a share of the counts' own


class Draws(NamedTuple):
    """The random numbers behind the twin's counts, which every stage shares."""

    of_rows: Floats  # labels × rows
    of_cells: Floats  # labels × cells
    perturbation: Floats  # what the twin adds to the counts

    @classmethod
    def of(cls, matched: Matched, rows: RowWeights, prior: Floats, seed: int) -> Self:
        random, count = np.random.default_rng([seed, STREAM]), len(prior)
        # Labels, and not normal noise: one stray row of a rare label is what a model overfits.
        labels = random.multinomial(1, prior, len(rows)).T
        of_rows = labels / prior[:, None] * np.sqrt(rows.squares)
        of_cells = random.normal(size=matched.counts.lower.shape)
        of_cells -= of_cells.mean(axis=0)  # as a cell's counts add up
        of_cells *= np.sqrt(matched.counts.variances * count / (count - 1))
        draws = cls(of_rows, of_cells, of_cells)
        return draws._replace(perturbation=PERTURBATION * draws.noise(matched, prior[:, None]))

    def noise(self, matched: Matched, probabilities: Floats) -> Floats:
        """Return noise that covaries with the twin's as counts do, if rows have these chances."""
        of_labels = through_softmax(probabilities, self.of_rows)
        return np.asarray(matched.cells.sums(of_labels) + self.of_cells)


class Targets(NamedTuple):
    """The counts as one stage sees them: under the scores that it starts from."""

    counts: Floats  # 2 × labels × cells
    noise: Floats

    @classmethod
    def of(cls, matched: Matched, rows: RowWeights, draws: Draws, scores: Floats) -> Self:
        probabilities = softmax(scores[0])
        counts = matched.counts.expected(matched.cells.sums(probabilities * rows.weights))
        both = np.array([counts, counts + draws.perturbation])
        return cls(both, draws.noise(matched, probabilities) / PERTURBATION)


@dataclass(frozen=True)
class Objective:
    """Generalised least squares on the cells' counts, plus the likelihoods of any stated bags.

    It is a sum over rows, in units of log-likelihood.
    """

    cells: Membership
    weights: Floats
    targets: Targets
    precision: Precision
    label_weights: Floats  # labels × 1: a rare label's counts vary less, and so weigh more
    bags: Sequence[BagLikelihood]

    @classmethod
    def of(
        cls,
        matched: Matched,
        rows: RowWeights,
        targets: Targets,
        scores: Floats,
        bags: Sequence[BagLikelihood],
        effects: RandomEffects | None = None,
    ) -> Self:
        """Return the objective. With `effects`, it expects cells to differ for no known cause."""
        variances = (probabilities := softmax(scores[0])) * (1 - probabilities)
        of_rows, slopes = variances.mean(axis=0) * [rows.squares, rows.weights]
        covariance = Covariance(matched.cells, of_rows, slopes, matched.counts.variances, effects)
        precision, of_labels = Precision.of(covariance), variances @ rows.weights
        label_weights = of_labels.mean() / of_labels[:, None] * (1 - 1 / len(of_labels))
        return cls(matched.cells, rows.weights, targets, precision, label_weights, bags)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        """Return the sum of both models' losses, and its gradient."""
        residuals = self._residuals(probabilities := softmax(scores))
        weighted = self.label_weights * self.precision(residuals)
        gradient = through_softmax(probabilities, self.cells.spread_scores(weighted)) * self.weights
        value = float(np.vdot(residuals, weighted)) / 2
        for likelihood in self.bags:
            own, in_scores = likelihood(scores)
            value += own
            gradient[..., likelihood.rows] += in_scores
        return value, gradient

    def risk(self, scores: Floats) -> float:
        """Return the model's expected loss on fresh labels of these rows, but for a constant."""
        residuals, of_twin = self._residuals(softmax(scores))
        followed = of_twin - residuals + np.diff(self.targets.counts, axis=0)[0]
        fit, noise = self.label_weights * self.precision(np.array([residuals, self.targets.noise]))
        of_bags = sum(likelihood.held_out(scores) for likelihood in self.bags)
        return float(np.vdot(residuals, fit) / 2 + np.vdot(followed, noise) + of_bags)

    def estimated_from(self, rows: Ints, scores: Floats) -> Self:
        """Return the objective with any change from these scores estimated on a random sample."""
        if len(rows) == len(self.weights):
            return self
        factor, probabilities = len(self.weights) / len(rows), softmax(scores)
        bags = [part for one in self.bags if (part := one.estimated_from(rows, factor))]
        cells, weights = self.cells.take(rows), self.weights[rows] * factor
        counts = cells.sums(probabilities[..., rows] * weights) - self._residuals(probabilities)
        targets = self.targets._replace(counts=counts)
        return replace(self, cells=cells, weights=weights, targets=targets, bags=bags)

    def _residuals(self, probabilities: Floats) -> Floats:
        return (
            self.cells.label_sums(probabilities * self.weights, self._sizes) - self.targets.counts
        )

    @cached_property
    def _sizes(self) -> Floats:
        return self.cells.sums(self.weights)
