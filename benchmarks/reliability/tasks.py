"""Tasks whose test sets are large enough to stand for the truth."""

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.data import Labelled, Task, deal
from benchmarks.mail.corpus import Corpus, fill_inbox
from meanmap import MeanMapClassifier

LARGE_TABLES = ["paper/adult", "natural/cces2016", "paper/covertype", "paper/pageblock"]
TRAINING_ROWS = 1500
MAX_TEST_ROWS = 20_000


@dataclass(frozen=True)
class Design:
    bags: int | None = None  # twice the labels, unless it is given
    bag_size: int | None = None  # of bags that are dealt at random
    rows: int = TRAINING_ROWS
    noise: float = 0  # the share of rows that get another row's label
    copies: int = 1

    def task(self, data: Path, name: str, seed: int) -> Task:
        random = np.random.default_rng([seed, zlib.crc32(name.encode())])
        table = Labelled.read(data / f"{name}.csv.gz")
        table = table[random.permutation(len(table))[: self.rows + MAX_TEST_ROWS]]
        is_noise = random.random(len(table)) < self.noise
        labels = np.where(is_noise, random.permutation(table.labels), table.labels)
        seen = np.unique(labels[: self.rows])  # a test row with another label is always missed
        table = Labelled(table.rows, np.where(np.isin(labels, seen), seen.searchsorted(labels), -1))
        is_training = np.arange(len(table)) < self.rows
        training, label_count = table[is_training], len(seen)
        if self.bag_size:
            bags = np.arange(self.rows) // self.bag_size
        else:
            spread = random.dirichlet(np.ones(self.bags or 2 * label_count), size=label_count)
            bags = deal(training.labels, spread.T)
        rows = np.tile(np.arange(self.rows), self.copies)
        return Task.of(training[rows], bags[rows], table[~is_training], seed, target_last=False)


@dataclass(frozen=True)
class Mailboxes:
    """A trap and an inbox, with other messages to test on."""

    rows: np.ndarray
    in_inbox: np.ndarray
    test: Corpus
    seed: int

    @classmethod
    def of(cls, corpus: Corpus, share: float, seed: int) -> "Mailboxes":
        training, test = corpus.split(seed, by_date=False)
        return cls(training.rows, fill_inbox(training.is_spam, share, 0), test, seed)

    def fit(
        self, share: float | tuple[float, float], feedback: Corpus | None = None
    ) -> MeanMapClassifier:
        rest = (0, 1) if isinstance(share, tuple) else 1 - share
        stated = {"trap": {"spam": 1}, "inbox": {"spam": share, "ham": rest}}
        rows, bags, roles = self.rows, np.where(self.in_inbox, "inbox", "trap"), {}
        if feedback:
            labels = np.where(feedback.is_spam, "spam", "ham")
            rows, bags = np.append(rows, feedback.rows), np.append(bags, labels)
            stated |= {label: {label: 1} for label in set(labels.tolist())}
            roles = dict.fromkeys(labels.tolist(), "feedback")
        return MeanMapClassifier(seed=self.seed).fit(
            rows, bags=bags, proportions=stated, roles=roles
        )


def error_on(test: Corpus, classifier: MeanMapClassifier) -> float:
    """In percent."""
    return 100 * float(np.mean((classifier.predict(test.rows) == "spam") != test.is_spam))


def warning_codes(classifier: MeanMapClassifier) -> set[str]:
    return {warning["code"] for warning in classifier.report_["warnings"]}
