"""Simulated rows whose labels are known to the test, and never to the fit."""

from dataclasses import dataclass

import numpy as np

from meanmap import MeanMapClassifier
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import FitOptions


def mail_rows(size, spam_share, seed=0):
    """The spam comes first."""
    random = np.random.default_rng(seed)
    return [
        {
            "links": round(random.normal(6 if spam else 2), 2),
            "sender": str(
                random.choice(["known", "unknown"], p=[0.1, 0.9] if spam else [0.8, 0.2])
            ),
        }
        for spam in np.arange(size) < size * spam_share
    ]


def counts_by(rows, spam_count, *by):
    """An aggregate of rows whose first `spam_count` are spam, as a list of its lines."""
    lines = {}
    for at, row in enumerate(rows):
        key = {name: row[name] for name in by}
        line = lines.setdefault(tuple(key.values()), {**key, "spam": 0, "ham": 0})
        line["spam" if at < spam_count else "ham"] += 1
    return list(lines.values())


def as_csv(rows):
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def blobs(labels, random, distance=2.5, width=4):
    """Gaussian rows: label y is centred `distance` along axis y."""
    return random.normal(size=(len(labels), width)) + distance * np.eye(width)[labels]


def overlapping(labels, random):
    return blobs(labels, random, distance=1.2)


def labels_with(shares, size):
    return np.repeat(np.arange(len(shares)), np.round(np.multiply(shares, size)).astype(int))


def evidence_of(bag_index, shares, target=None, **options):
    names = [str(bag).zfill(len(str(len(shares) - 1))) for bag in range(len(shares))]
    stated = {
        name: LabelProportions({f"{label:02}": share for label, share in enumerate(line)})
        for name, line in zip(names, shares, strict=True)
    }
    options = FitOptions(target=None if target is None else names[target], **options)
    return Evidence.disjoint(Bags.of(stated, dict.fromkeys(names, 1), options), bag_index)


@dataclass
class Task:
    rows: np.ndarray
    labels: np.ndarray
    bags: np.ndarray

    @classmethod
    def of(cls, shares, sizes, seed=0, draw=blobs):
        sizes = np.broadcast_to(sizes, len(shares))
        parts = [labels_with(bag, size) for bag, size in zip(shares, sizes, strict=True)]
        labels = np.concatenate(parts)
        bags = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        return cls(draw(labels, np.random.default_rng(seed)), labels, bags)

    @property
    def matrix(self):
        counts = np.zeros((self.bags.max() + 1, self.labels.max() + 1))
        np.add.at(counts, (self.bags, self.labels), 1)
        return counts / counts.sum(axis=1, keepdims=True)

    @property
    def proportions(self):
        return {bag: dict(enumerate(shares)) for bag, shares in enumerate(self.matrix)}

    def evidence(self, target=None, **options):
        return evidence_of(self.bags, self.matrix, target, **options)

    def fit(self, method="mean_map", **options):
        classifier = MeanMapClassifier(method, **options)
        return classifier.fit(self.rows, bags=self.bags, proportions=self.proportions)


def warning_codes(classifier):
    return {warning["code"] for warning in classifier.report_["warnings"]}
