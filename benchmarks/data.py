"""Labelled data sets, and the tasks that are cut from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from meanmap import MeanMapClassifier
from meanmap.core.data.column_stats import column_stats
from meanmap.core.data.frames import as_table
from meanmap.core.data.schema import Schema
from meanmap.core.features.tabular import TabularEncoder


@dataclass(frozen=True)
class Labelled:
    rows: pl.DataFrame
    labels: np.ndarray  # 0, 1, …

    @classmethod
    def read(cls, path: Path, classes: list[list[str]] | None = None) -> "Labelled":
        """`classes` lists the file's labels that make up each class. Other rows are dropped."""
        table = pl.read_csv(path, infer_schema=False)
        classes = classes or [[label] for label in sorted(set(table["label"]))]
        codes = {label: code for code, members in enumerate(classes) for label in members}
        table = table.filter(pl.col("label").is_in(list(codes)))
        return cls(table.drop("label"), np.array([codes[label] for label in table["label"]]))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: np.ndarray) -> "Labelled":
        return Labelled(self.rows[np.arange(len(self))[chosen]], self.labels[chosen])

    def split(
        self, random: np.random.Generator, test_share: float, most_rows: int | None = None
    ) -> tuple["Labelled", "Labelled"]:
        order = random.permutation(len(self))[:most_rows]
        test, training = np.split(order, [round(test_share * len(order))])
        return self[training], self[test]


@dataclass(frozen=True)
class Problem:
    """All that a learner is given. It holds no label."""

    rows: pl.DataFrame
    bags: np.ndarray  # 0, 1, …
    proportions: np.ndarray  # bags × labels
    target: int | None
    seed: int

    def fit(self, method: str, **options: object) -> MeanMapClassifier:
        classifier = MeanMapClassifier(method, target=self.target, seed=self.seed, **options)
        stated = {bag: dict(enumerate(shares)) for bag, shares in enumerate(self.proportions)}
        return classifier.fit(self.rows, bags=self.bags, proportions=stated)

    def matrices(self, new_rows: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """For the other learners: these rows and the new ones, encoded as we encode them."""
        table = as_table(self.rows)
        encoder = TabularEncoder.fit(table, Schema.infer(column_stats(table), {}, "table"))
        return encoder(table), encoder(as_table(new_rows))


@dataclass(frozen=True)
class Task:
    problem: Problem
    labels: np.ndarray  # of the problem's rows, for the labelled models alone
    test: Labelled

    @classmethod
    def of(
        cls, training: Labelled, bags: np.ndarray, test: Labelled, seed: int, target_last: bool
    ) -> "Task":
        """Rows whose bag is −1 are left out."""
        training, (_, bags) = training[bags >= 0], np.unique(bags[bags >= 0], return_inverse=True)
        counts = np.zeros((bags.max() + 1, training.labels.max() + 1))
        np.add.at(counts, (bags, training.labels), 1)
        proportions = counts / counts.sum(axis=1, keepdims=True)
        target = len(counts) - 1 if target_last else None
        return cls(Problem(training.rows, bags, proportions, target, seed), training.labels, test)

    def error(self, predicted: np.ndarray) -> float:
        """In percent."""
        return 100 * float(np.mean(predicted != self.test.labels))


def deal(labels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Bag i gets `shares[i, y]` of the rows of label y, which are shuffled. The rest get −1."""
    bags = np.empty_like(labels)
    for label, column in enumerate(np.transpose(shares)):
        rows = np.flatnonzero(labels == label)
        ends = np.round(np.cumsum(column) * len(rows))
        bags[rows] = np.searchsorted(ends, np.arange(len(rows)), side="right")
    return np.where(bags < len(shares), bags, -1)
