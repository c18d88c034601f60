"""How good the model is, estimated on held-out rows with no true label.

Each figure is a mean of something over the rows of one label, and class means are what bags give.
"""

import numpy as np
from scipy.optimize import isotonic_regression

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.rates import Rates
from meanmap.core.model.evaluation import THRESHOLDS
from meanmap.core.model.links import shift_prior
from meanmap.core.report.summary import FitSummary, Report

Z = 1.96
MAX_MARGIN = 0.3
WITHHELD = {"estimated_accuracy": None, "labels": None, "thresholds": None}


def estimates(fit: FitSummary, is_sound: bool) -> Report:
    """Return the estimates under the target's prior, or nulls where the bags cannot bear them."""
    held_out, prior = fit.search.held_out, fit.model.prior
    if held_out is None or not is_sound:
        return WITHHELD

    probabilities = shift_prior(held_out.probabilities, held_out.evidence.bags.prior, prior)
    rates = Rates(held_out, probabilities.argmax(axis=1), len(prior))
    confusion = prior[:, None] * rates.likeliest  # true × predicted
    low, high = _interval(fit, rates, np.eye(len(prior)), np.trace(confusion), by_prior=True)
    by_chance = np.outer(prior, confusion.sum(axis=0))
    confusion = by_chance + held_out.credit * (confusion - by_chance)
    accuracy = float(np.trace(confusion))
    low, high = min(low, accuracy), max(high, accuracy)
    if high - low > 2 * MAX_MARGIN:
        return WITHHELD
    sums = np.column_stack([np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)])
    return {
        "estimated_accuracy": {
            "value": accuracy,
            **{"low": max(low, 0.0), "high": min(high, 1.0)},
            "conditional": fit.assumption.holds is None,
        },
        "labels": {
            label: {"precision": hits / called if called else None, "recall": hits / share}
            for label, (hits, called, share) in zip(fit.bags.labels, sums.tolist(), strict=True)
        },
        "thresholds": _thresholds(fit, held_out, probabilities) if len(prior) == 2 else None,
    }


def _interval(
    fit: FitSummary, rates: Rates, terms: Floats, value: float, by_prior: bool = False
) -> tuple[float, float]:
    """Return the 95% interval of the sum of the rates that `terms` marks, perhaps by the prior."""

    def coefficients(bags: Bags) -> Floats:
        return terms * bags.prior[:, None] if by_prior else terms

    own = coefficients(fit.bags)
    unbiased, variance = np.vdot(own, rates.unbiased), rates.standard_error(own) ** 2
    if by_prior:  # new rows will not have quite the target's proportions
        of_labels = (terms * rates.likeliest).sum(axis=1)
        variance += fit.bags.prior @ (of_labels - value) ** 2 / _target_size(fit)
    margins = np.full(2, Z * np.sqrt(variance))
    if fit.search.ranges:
        names, others = rates.held_out.evidence.bags.names, []
        for draw in fit.search.ranges.draws:
            bags = (
                fit.bags.with_estimates(dict(zip(names, draw, strict=True)))
                if by_prior
                else fit.bags
            )
            others.append(np.vdot(coefficients(bags), rates.under(draw)))
        reach = (np.quantile(others, [0.025, 0.975]) - unbiased) * [-1, 1]
        margins = np.hypot(margins, reach.clip(0))
    center = (unbiased + value) / 2
    return float(min(center - margins[0], value)), float(max(center + margins[1], value))


def _target_size(fit: FitSummary) -> float:
    """Return how many independent rows the target is worth."""
    sample = fit.inputs.sample_evidence
    return float(fit.bags.target_counts.sum() * sample.effective_sizes.sum() / sample.weights.sum())


def _thresholds(fit: FitSummary, held_out: HeldOut, probabilities: Floats) -> Report:
    """Return, for each label, what flagging the rows that reach each probability would do."""
    tables: Report = {}
    for index, label in enumerate(fit.bags.labels):
        flags = probabilities[:, [index]] >= THRESHOLDS
        by_threshold = [Rates(held_out, flagged.astype(int), 2) for flagged in flags.T]
        tables[label] = lines = [{"threshold": threshold} for threshold in THRESHOLDS]
        for name, truth in ("catch_rate", index), ("false_positive_rate", 1 - index):
            falling = isotonic_regression(held_out.class_weights[truth] @ flags, increasing=False)
            only = np.outer(np.eye(2)[truth], [0, 1])
            for line, rates, rate in zip(lines, by_threshold, falling.x.clip(0, 1), strict=True):
                interval = _interval(fit, rates, only, rate)
                line |= {name: float(rate), f"{name}_interval": np.clip(interval, 0, 1).tolist()}
    return tables
