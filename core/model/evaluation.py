"""How good a model is on rows whose labels are known."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc, betaincinv

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.data.weights import RowWeights

THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
MIN_PROBABILITY = 1e-15  # so that a model which is sure and wrong has a finite log loss
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Evaluation:
    """The fields of `/evaluate`. A rate of no rows is None, and intervals are at 95%."""

    row_count: int
    accuracy: dict[str, float]  # value, low and high
    log_loss: float
    confusion: dict[str, dict[str, float]]  # by the true label, and then by the predicted one
    labels: dict[str, dict[str, float | None]]  # precision and recall
    thresholds: dict[str, list[dict[str, Any]]]  # for each label, against all the others

    @classmethod
    def of(
        cls, labels: list[str], probabilities: Floats, truth: Ints, rows: RowWeights | None = None
    ) -> Self:
        """Compare probabilities of rows × labels with the position of each row's true label."""
        rows = (RowWeights.ones(len(truth)) if rows is None else rows).nonempty()
        counts, predicted = np.zeros((len(labels), len(labels))), probabilities.argmax(axis=1)
        np.add.at(counts, (truth, predicted), rows.weights)
        hits, (low, high) = counts.diagonal(), _interval(predicted == truth, rows)
        lines = [[n if n % 1 else int(n) for n in line] for line in counts.tolist()]
        of_truth = probabilities[np.arange(len(truth)), truth]
        return cls(
            row_count=round(rows.counts.sum()),
            accuracy={"value": float(hits.sum() / counts.sum()), "low": low, "high": high},
            log_loss=float(-np.average(np.log(of_truth.clip(MIN_PROBABILITY)), 0, rows.weights)),
            confusion={
                label: dict(zip(labels, line, strict=True))
                for label, line in zip(labels, lines, strict=True)
            },
            labels={
                label: {
                    "precision": _rate(hits[y], counts[:, y].sum()),
                    "recall": _rate(hits[y], counts[y].sum()),
                }
                for y, label in enumerate(labels)
            },
            thresholds={
                label: _thresholds(probabilities[:, y], truth == y, rows)
                for y, label in enumerate(labels)
            },
        )


def binomial_interval(hits: float, count: float) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval, which holds even where no mistake was seen."""
    misses = count - hits
    low = betaincinv(hits, misses + 1, SIGNIFICANCE / 2) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - SIGNIFICANCE / 2) if misses > 0 else 1
    return float(low), float(high)


def is_clearly_worse(is_right: Mask, other_is_right: Mask) -> bool:
    """Compare two models on the same rows, by McNemar's exact test on one side."""
    lost, won = np.sum(other_is_right & ~is_right), np.sum(is_right & ~other_is_right)
    return bool(lost > won and bdtrc(lost - 1, lost + won, 0.5) < SIGNIFICANCE)


def _rate(hits: float, count: float) -> float | None:
    return float(hits / count) if count else None


def _interval(is_hit: Mask, rows: RowWeights) -> tuple[float, float]:
    """Return the interval of a weighted rate, as if of so many rows as those are worth."""
    share = _rate(rows.weights[is_hit].sum(), rows.weights.sum()) or 0
    return binomial_interval(share * rows.effective_size, rows.effective_size)


def _thresholds(probabilities: Floats, has_label: Mask, rows: RowWeights) -> list[dict[str, Any]]:
    lines: list[dict[str, Any]] = [{"threshold": threshold} for threshold in THRESHOLDS]
    for name, chosen in ("catch_rate", has_label), ("false_positive_rate", ~has_label):
        own, flags = rows.take(chosen), probabilities[chosen] >= np.array(THRESHOLDS)[:, None]
        for line, flagged in zip(lines, flags, strict=True):
            line[name] = _rate(own.weights[flagged].sum(), own.weights.sum())
            line[f"{name}_interval"] = list(_interval(flagged, own))
    return lines
