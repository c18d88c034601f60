"""How good the model is, estimated on held-out rows with no true label.

Each figure is a mean of something over the rows of one label, and class means are what bags give.
"""

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.bounds import effective_sample_size
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.model.links import shift_prior
from meanmap.core.report.summary import FitSummary, Report

THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
Z = 1.96
MAX_MARGIN = 0.3
WITHHELD = {"estimated_accuracy": None, "labels": None, "thresholds": None}


def estimates(fit: FitSummary) -> Report:
    """Return the estimates under the target's prior, or nulls where the bags cannot bear them."""
    held_out, prior = fit.search.held_out, fit.model.prior
    if held_out is None or fit.assumption.holds is False or fit.bags.is_underdetermined:
        return WITHHELD

    probabilities = shift_prior(held_out.probabilities, held_out.evidence.bags.prior, prior)
    predicted = np.eye(len(prior))[probabilities.argmax(axis=1)]
    rates = (held_out.class_weights @ predicted).clip(0, 1)  # true × predicted
    confusion = prior[:, None] * rates / rates.sum(axis=1, keepdims=True)
    accuracy = float(np.trace(confusion))
    margin = Z * _standard_error(held_out.evidence.bags, prior, confusion / prior[:, None])
    if margin > MAX_MARGIN:
        return WITHHELD
    low, high = max(accuracy - margin, 0.0), min(accuracy + margin, 1.0)
    sums = np.column_stack([np.diag(confusion), confusion.sum(axis=0), confusion.sum(axis=1)])
    return {
        "estimated_accuracy": {"value": accuracy, "low": low, "high": high},
        "labels": {
            label: {"precision": hits / called if called else None, "recall": hits / share}
            for label, (hits, called, share) in zip(fit.bags.labels, sums.tolist(), strict=True)
        },
        "thresholds": _thresholds(fit, held_out, probabilities) if len(prior) == 2 else None,
    }


def _standard_error(bags: Bags, prior: Floats, rates: Floats) -> float:
    """Return the accuracy's. A row that is predicted as y adds its signed label for y to it."""
    seen = effective_sample_size(bags) * bags.prior[:, None]
    rates = (rates * seen + 1 / len(prior)) / (seen + 1)  # no mistakes seen is not none made
    signed = prior[:, None] * bags.unmixing / bags.sizes
    variances = rates @ signed**2 - (rates @ signed) ** 2  # true labels × bags
    return float(np.sqrt(np.sum(variances * bags.proportions.T * bags.sizes)))


def _thresholds(fit: FitSummary, held_out: HeldOut, probabilities: Floats) -> Report:
    """Return, for each label, what flagging the rows that reach each probability would do."""
    tables = {}
    for index, label in enumerate(fit.bags.labels):
        rates = held_out.class_weights @ (probabilities[:, [index]] >= THRESHOLDS)
        falling = np.maximum.accumulate(rates.clip(0, 1)[:, ::-1], axis=1)[:, ::-1].tolist()
        tables[label] = [
            {"threshold": threshold, "catch_rate": caught, "false_positive_rate": mistaken}
            for threshold, caught, mistaken in zip(
                THRESHOLDS, falling[index], falling[1 - index], strict=True
            )
        ]
    return tables
