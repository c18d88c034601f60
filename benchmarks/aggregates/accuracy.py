"""Each figure is a share of the gain in log loss, over the prior, of trees with true labels."""

import time
from collections.abc import Callable
from itertools import combinations, product
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import chi2_contingency
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss

from benchmarks import running
from benchmarks.aggregates import sets
from benchmarks.aggregates.reports import keys, publish
from benchmarks.data import Labelled
from meanmap import MeanMapClassifier
from meanmap.core.errors import InputError

NOISE = 17
MAX_TREE_LEVELS = 250


class Yardstick:
    def __init__(self, training: Labelled, test: Labelled) -> None:
        self.training, self.test = training, test
        self.prior = self.loss(np.full(len(test), training.labels.mean()))
        self.trees = self.of_trees(training.rows, test.rows)

    def loss(self, chances: np.ndarray) -> float:
        return log_loss(self.test.labels, chances)

    def of_trees(self, rows: pl.DataFrame, new: pl.DataFrame) -> float:
        """Categories beyond the commonest few hundred are missing, as the trees take no more."""
        texts = [name for name, kind in rows.schema.items() if kind == pl.String]
        common = {
            name: pl.Enum(
                rows[name].drop_nulls().value_counts().sort("count", name)[name][-MAX_TREE_LEVELS:]
            )
            for name in texts
        }
        rows, new = (one.cast(common, strict=False) for one in (rows, new))
        # The default rate overshoots with a rare label, so the better of two counts.
        models = (
            HistGradientBoostingClassifier(**settings, random_state=0)
            for settings in ({}, {"learning_rate": 0.03, "max_iter": 500, "l2_regularization": 10})
        )
        fits = (model.fit(rows, self.training.labels) for model in models)
        return min(self.loss(fit.predict_proba(new)[:, 1]) for fit in fits)

    def share(self, model: MeanMapClassifier, trees: float | None = None) -> float:
        gain = self.prior - self.loss(model.predict_proba(self.test.rows)[:, 1])
        return 100 * gain / (self.prior - (trees or self.trees))

    def of_aggregates(self, aggregates: dict) -> float:
        return self.share(MeanMapClassifier().fit(self.training.rows, aggregates=aggregates))


def pairs(setup: running.Setup) -> None:
    results = running.run(_pairs, product([setup.data], sets.SETS, setup.seeds(3)))
    running.show("All pairs of columns", running.means_by_set(results)[:-1], 3)


def _pairs(data: Path, name: str, seed: int) -> dict:
    training, test = sets.split(data, name, seed)
    yardstick = Yardstick(training, test)
    on_ranges = yardstick.of_trees(keys(training.rows), keys(test.rows, training.rows))
    found = {
        "set": name,
        "prior": yardstick.prior,
        "trees": yardstick.trees,
        "on ranges": on_ranges,
    }
    for case, noise in ("exact", 0), ("noisy", NOISE):
        aggregates = publish(training, combinations(training.rows.columns, 2), noise, seed)
        start = time.process_time()
        model = MeanMapClassifier().fit(training.rows, aggregates=aggregates)
        found |= {
            f"{case}, seconds": time.process_time() - start,
            f"{case}, %": yardstick.share(model),
            f"{case}, % on ranges": yardstick.share(model, on_ranges),
        }
    return found


def rivals(title: str, source: Callable, tries: int, setup: running.Setup) -> None:
    cases = product([source], [tries], [setup.data], sets.SETS, setup.seeds(1))
    running.show(title, running.means_by_set(running.run(_rivals, cases))[:-1])


def _rivals(source: Callable, tries: int, data: Path, name: str, seed: int) -> dict:
    """Of so many tables with the highest χ², the one that does best on the test is the best."""
    training, test = source(data, name, seed)
    yardstick, columns = Yardstick(training, test), training.rows.columns
    cells = keys(training.rows)

    def as_bags(by: list[str]) -> float:
        """With a copy of the rows for each table, and its cells as bags."""
        bags = pl.concat([(f"{columns.index(one)} " + cells[one]).alias("bag") for one in by])
        labelled = pl.DataFrame([bags, pl.Series("yes", np.tile(training.labels, len(by)))])
        shares = labelled.group_by("bag").mean().iter_rows()
        stated = {bag: {"no": 1 - share, "yes": share} for bag, share in shares}
        rows = pl.concat([training.rows] * len(by))
        try:
            return yardstick.share(MeanMapClassifier().fit(rows, bags=bags, proportions=stated))
        except InputError:  # the table's cells are too alike
            return 0.0

    def excess(column: str) -> float:
        found = chi2_contingency(
            publish(training, [[column]])[column]["table"]["no", "yes"].to_numpy()
        )
        return found.statistic - found.dof

    tried = sorted(columns, key=excess)[-tries:]
    return {
        "set": name,
        "aggregates": yardstick.of_aggregates(publish(training, [[one] for one in columns])),
        "the best table as bags": max(as_bags([one]) for one in tried),
        "copied rows": as_bags(columns),
    }


def harder(setup: running.Setup) -> None:
    results = running.run(_harder, product([setup.data], sets.SETS, setup.seeds(1)))
    running.show("Less than all pairs", running.means_by_set(results)[:-1])


def _harder(data: Path, name: str, seed: int) -> dict:
    training, test = sets.split(data, name, seed)
    yardstick, columns = Yardstick(training, test), training.rows.columns
    exact, half = publish(training, combinations(columns, 2)), columns[::2]

    def hidden(mark: str) -> dict:
        """Only one label's counts, with those under 10 replaced by this mark."""
        shown = pl.when(pl.col("yes") < 10).then(pl.lit(mark)).otherwise("yes").alias("yes")
        return {
            name: one | {"table": one["table"].with_columns(shown), "labels": ["yes"], "rest": "no"}
            for name, one in exact.items()
        }

    of_half = publish(training, combinations(half, 2))
    without_others = MeanMapClassifier(columns=dict.fromkeys(columns[1::2], "ignore"))
    return {
        "set": name,
        "counts as <10": yardstick.of_aggregates(hidden("<10")),
        "counts as *": yardstick.of_aggregates(hidden("*")),
        "noise of 100": yardstick.of_aggregates(publish(training, combinations(columns, 2), 100)),
        "half the columns as keys": yardstick.of_aggregates(of_half),
        "the others ignored": yardstick.share(
            without_others.fit(training.rows, aggregates=of_half)
        ),
    }
