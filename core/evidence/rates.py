"""How often the rows of each label have each outcome, such as each prediction, and how surely."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.bounds import effective_sample_size
from meanmap.core.evidence.folds import HeldOut, is_indispensable

PSEUDO_ROWS = 1.0  # of each label, since no mistakes seen is not none made
FOLD_DEPENDENCE = 1.3  # on the variance: the noise that tests one fold's model also trains the rest
MAX_LEVERAGE = 0.9  # of a bag whose residual says anything


@dataclass(frozen=True)
class Rates:
    """A rate is a class mean, so the bags give it. Each is labels × outcomes."""

    held_out: HeldOut
    outcomes: Ints  # of each row
    count: int  # of possible outcomes

    @cached_property
    def of_bags(self) -> Floats:
        return self.held_out.evidence.bag_means(np.eye(self.count)[self.outcomes])

    @cached_property
    def unbiased(self) -> Floats:
        """The estimate of (4). Noise or a wrong proportion can take it below 0 or above 1."""
        return self.under(self.held_out.evidence.bags.proportions)

    def under(self, proportions: Floats) -> Floats:
        """Return the unbiased estimate, had the bags these proportions."""
        bags = replace(self.held_out.evidence.bags, proportions=proportions)
        return np.asarray(bags.unmixing @ self.of_bags)

    @cached_property
    def likeliest(self) -> Floats:
        """A steadier estimate, which is never impossible."""
        rates = (self.held_out.class_weights @ np.eye(self.count)[self.outcomes]).clip(1e-12, 1)
        return np.asarray(rates / rates.sum(axis=1, keepdims=True))

    def standard_error(self, coefficients: Floats) -> float:
        """Return that of the sum of the unbiased rates, each times its coefficient."""
        evidence, bags = self.held_out.evidence, self.held_out.evidence.bags
        seen = effective_sample_size(bags) * bags.prior[:, None]
        rates = (self.likeliest * seen + PSEUDO_ROWS / self.count) / (seen + PSEUDO_ROWS)
        signed = coefficients.T @ bags.unmixing / bags.sizes  # what a row adds: outcomes × bags
        means, shares = rates @ signed, bags.proportions.T
        # Where a bag's labels were counted, only a row's outcome is left to chance.
        squared_mean = np.where(
            is_counted(bags), (shares * means**2).sum(axis=0), (shares * means).sum(axis=0) ** 2
        )
        variances = bags.sizes * ((shares * (rates @ signed**2)).sum(axis=0) - squared_mean)

        index, of_bags = evidence.bag_index, (self.of_bags.T * signed).sum(axis=0)
        terms = signed[self.outcomes, index] - of_bags[index]
        # Kish's design effect: how many times copies and survey weights raise the variance.
        design_effect = evidence.variance_of_sum(terms) / (evidence.weights @ terms**2 + 1e-300)
        # Bags that scatter more than their rows would make them are the units of the sample.
        residuals = bags.sizes * (of_bags - (shares * (self.unbiased @ signed)).sum(axis=0))
        spare = bags.leverage < MAX_LEVERAGE
        scatter = np.sum(residuals[spare] ** 2 / (1 - bags.leverage[spare]))
        excess = scatter - variances[spare].sum()
        total = float(variances.sum())
        variance = max(max(design_effect, 1) * total, total + excess)
        return float(np.sqrt(FOLD_DEPENDENCE * variance))


def is_counted(bags: Bags) -> Mask:
    """Return which bags' proportions are those of their very rows, and not of where they came from.

    A large bag's round percentages are taken for the latter, unless they came as counts.
    """

    def is_whole(values: Floats) -> Mask:
        return np.asarray(np.abs(values - values.round()).max(axis=1) < 1e-6)

    is_round = is_whole(100 * bags.proportions) & np.isnan(bags.counts[:, 0])
    return is_whole(bags.proportions * bags.sizes[:, None]) & ~(is_round & is_indispensable(bags))
