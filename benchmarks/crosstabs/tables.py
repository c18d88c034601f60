"""Counts by bag and group, counts by bag and label, and the table that crosses them."""

import time
from dataclasses import dataclass

import numpy as np
import polars as pl

from meanmap import MeanMapClassifier


@dataclass(frozen=True)
class Margins:
    """All that the fit is given."""

    groups: np.ndarray  # bags × groups
    votes: np.ndarray  # bags × labels

    def fit(self) -> MeanMapClassifier:
        bags, groups = np.nonzero(self.groups)
        rows = pl.DataFrame({"group": groups, "count": self.groups[bags, groups]})
        shares = self.votes / self.votes.sum(axis=1, keepdims=True)
        columns = {"group": "category", "count": "count"}
        return MeanMapClassifier(columns=columns, crosstabs=[["group"]]).fit(
            rows, bags=bags, proportions={bag: dict(enumerate(of)) for bag, of in enumerate(shares)}
        )


def measure(margins: Margins, truth: np.ndarray) -> dict:
    """`truth` is groups × labels or, where each bag's table is known, bags × groups × labels."""
    start = time.process_time()
    classifier = margins.fit()
    cells, seconds = classifier.crosstab()["cells"], time.process_time() - start
    whole = truth if truth.ndim == 2 else truth.sum(axis=0)
    found = {
        "error": error_index([cell["count"] for cell in cells], whole.ravel()),
        "independence": error_index(np.outer(whole.sum(1), whole.sum(0)) / whole.sum(), whole),
        **coverage(cells, [whole[int(cell["group"]["group"])] for cell in cells]),
        "bounds": 100 * np.mean([np.ptp(cell["bounds"]) for cell in cells]),
        "CPU-s": seconds,
    }
    if truth.ndim == 3:
        cells = classifier.crosstab(per_bag=True)["cells"]
        lines = [truth[int(cell["bag"]), int(cell["group"]["group"])] for cell in cells]
        found |= {f"{name} per bag": value for name, value in coverage(cells, lines).items()}
    return found


def of_people(truth: np.ndarray) -> dict:
    """Measure on the margins of bags × groups × labels."""
    return measure(Margins(truth.sum(axis=2), truth.sum(axis=1)), truth)


def error_index(estimate: object, truth: np.ndarray) -> float:
    """The percentage of people who would have to move to turn the estimate into the truth."""
    return 50 * float(np.abs(estimate - truth).sum() / truth.sum())


def coverage(cells: list[dict], lines: list[np.ndarray]) -> dict:
    """`lines` are the true counts of each cell's group, by label."""
    truth = np.array([of[cell["label"]] / of.sum() for cell, of in zip(cells, lines, strict=True)])
    low, high = np.array([cell["interval"] for cell in cells]).T
    covered = (low - 1e-9 <= truth) & (truth <= high + 1e-9)
    return {"cover": 100 * covered.mean(), "width": 100 * (high - low).mean()}
