"""How good the model is, estimated on held-out rows with no true label.

Each figure is a mean of something over the rows of one label, and class means are what bags give.
"""

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.bags.bounds import labelled_rows
from meanmap.core.fitted.model import reweighted
from meanmap.core.learning import HeldOut
from meanmap.core.report.fit import Fit, Report

THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
Z = 1.96
WIDEST_MARGIN = 0.3
WITHHELD = {"estimated_accuracy": None, "labels": None, "thresholds": None}


def estimates(fit: Fit) -> Report:
    """Under the target's prior. Withheld, as null, where the bags cannot bear them out."""
    held_out, prior = fit.learned.held_out, fit.model.prior
    if held_out is None or fit.verdict.holds is False or fit.sample.differences is not None:
        return WITHHELD

    probabilities = reweighted(held_out.probabilities, held_out.prior, prior)
    predicted = np.eye(len(prior))[probabilities.argmax(axis=1)]
    rates = (held_out.class_weights @ predicted).clip(0, 1)  # true × predicted
    confusion = prior[:, None] * rates / rates.sum(axis=1, keepdims=True)
    accuracy = float(np.trace(confusion))
    margin = Z * _standard_error(held_out, prior, confusion / prior[:, None])
    if margin > WIDEST_MARGIN:
        return WITHHELD
    return {
        "estimated_accuracy": {
            "value": accuracy,
            "low": max(accuracy - margin, 0.0),
            "high": min(accuracy + margin, 1.0),
        },
        "labels": {
            label: {"precision": hits / called if called else None, "recall": hits / share}
            for label, hits, called, share in zip(
                fit.bags.labels,
                np.diag(confusion).tolist(),
                confusion.sum(axis=0).tolist(),
                confusion.sum(axis=1).tolist(),
                strict=True,
            )
        },
        "thresholds": _thresholds(fit, held_out, probabilities) if len(prior) == 2 else None,
    }


def _standard_error(held_out: HeldOut, prior: Floats, rates: Floats) -> float:
    """A row that is predicted as y adds its signed label for y to the accuracy."""
    sample = held_out.sample
    seen = labelled_rows(sample) * sample.prior[:, None]
    rates = (rates * seen + 1 / len(prior)) / (seen + 1)  # no mistakes seen is not none made
    signed = prior[:, None] * sample.unmixing / np.maximum(sample.sizes, 1)
    variances = rates @ signed**2 - (rates @ signed) ** 2  # true labels × bags
    return float(np.sqrt(np.sum(variances * sample.proportions.T * sample.sizes)))


def _thresholds(fit: Fit, held_out: HeldOut, probabilities: Floats) -> Report:
    """For each label, what flagging the rows whose probability reaches a threshold would do."""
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
