"""How soon a change in a column is flagged, and how seldom a change of proportions is."""

import zlib
from itertools import product

import numpy as np
import polars as pl

from benchmarks import running
from benchmarks.data import Labelled, Task, deal
from benchmarks.mail.corpus import Corpus, fill_inbox
from meanmap import MeanMapClassifier
from meanmap.core.data.frames import as_table
from meanmap.core.model.drift import WINDOW_ROWS, Drift
from meanmap.core.model.model import Model

# Each has enough rows for windows without repeats.
SETS = {"adult": "paper", "covertype": "paper", "cces2016": "natural"}
BAGS, GROUPS = ("few", "small", "natural"), {"adult": "occupation", "cces2016": "state"}
FITTED_ROWS, WINDOWS, NEW_SHARE = 3000, 100, 0.1


def main(setup: running.Setup) -> None:
    cases = [
        (setup, name, bags, seed)
        for name, bags, seed in product(SETS, BAGS, setup.seeds(3))
        if bags != "natural" or name in GROUPS
    ]
    results = running.run(_of_table, cases)
    running.show("Windows flagged, in percent", running.means_by_set(results))
    texts = running.run(_of_texts, product([setup], ("mail", "sms"), setup.seeds(3)))
    running.show("The same, of a trap and an inbox", running.means_by_set(texts))


def _of_table(setup: running.Setup, name: str, kind: str, seed: int) -> dict:
    random = np.random.default_rng([seed, zlib.crc32(name.encode())])
    rows = Labelled.read(setup.data / SETS[name] / f"{name}.csv.gz")
    training, test = rows.split(random, 1 - FITTED_ROWS / len(rows))
    labels = training.labels.max() + 1
    bags = np.arange(len(training)) // 16
    if kind == "few":
        bags = deal(training.labels, random.dirichlet(np.ones(2 * labels), size=labels).T)
    elif kind == "natural":
        bags = np.unique(training.rows[GROUPS[name]].fill_null(""), return_inverse=True)[1]
    kept = Labelled(training.rows.drop(GROUPS.get(name, [])), training.labels)
    model = _model(Task.of(kept, bags, test, seed, target_last=False).problem.fit("auto"))

    result = {"set": f"{name}, {kind}", **_other_proportions(model, test, random)}
    tabular = model.encoder.tabular
    numbers = [name for name in tabular.number_columns if name not in tabular.binary_columns]
    is_new = pl.int_range(pl.len()) < NEW_SHARE * WINDOW_ROWS
    changes = {
        "unit": [(pl.col(name).cast(float) * 12) for name in numbers],
        "emptied": [pl.lit(None, str).alias(name) for name in model.encoder.columns],
        "new category": [
            pl.when(is_new).then(pl.lit("new")).otherwise(name).alias(name)
            for name in tabular.levels
        ],
    }
    # A column that is constant or nearly empty says nothing to the model, so it is not changed.
    varies = {name for name in kept.rows.columns if kept.rows[name].unique_counts().max() < 2970}
    for change, columns in changes.items():
        flagged, named = [], []
        for column in (one for one in columns if one.meta.output_name() in varies):
            window, _ = _window(test, random)
            found = _drift(model, window.with_columns(column))
            flagged.append(found.is_mixture is False)
            named.append([one["name"] for one in found.columns] == [column.meta.output_name()])
        result[change] = 100 * np.mean(flagged) if flagged else None
        result[f"{change}, named alone"] = 100 * np.mean(named) if named else None
    return result


def _of_texts(setup: running.Setup, name: str, seed: int) -> dict:
    training, test = getattr(Corpus, name)(setup.data).split(seed, by_date=False)
    stated = {True: {1: 0.1, 0: 0.9}, False: {1: 1.0, 0: 0.0}}
    classifier = MeanMapClassifier(target=True, seed=seed)
    in_inbox = fill_inbox(training.is_spam, 0.1, 0.0)
    model = _model(classifier.fit(list(training.rows), bags=in_inbox, proportions=stated))
    encoded, random = model.encoder(as_table(list(test.rows))), np.random.default_rng(seed)
    flagged = []
    for _ in range(WINDOWS):
        chosen = _chosen(test.is_spam.astype(int), random)
        flagged.append(model.drift(model.summarize(encoded.take(chosen))).is_mixture is False)
    return {"set": name, "proportions only": 100 * np.mean(flagged)}


def _other_proportions(model: Model, test: Labelled, random: np.random.Generator) -> dict:
    flagged, errors, covers = [], [], []
    for _ in range(WINDOWS):
        rows, truth = _window(test, random)
        flagged.append((found := _drift(model, rows)).is_mixture is False)
        errors.append(np.abs(np.array([*found.proportions.values()]) - truth))
        low, high = np.transpose([*found.intervals.values()])
        covers.append((low <= truth) & (truth <= high))
    figures = {"proportions only": flagged, "their error": errors, "their coverage": covers}
    return {name: 100 * np.mean(values) for name, values in figures.items()}


def _window(test: Labelled, random: np.random.Generator) -> tuple[pl.DataFrame, np.ndarray]:
    window = test[_chosen(test.labels, random)]
    return window.rows, np.bincount(window.labels, minlength=test.labels.max() + 1) / len(window)


def _chosen(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Rows in proportions uniform on the simplex. They are fewer if some label runs out."""
    sizes = np.bincount(labels)
    shares = random.dirichlet(np.ones(len(sizes)))
    counts = (shares * min(WINDOW_ROWS, *(sizes / shares))).astype(int)
    pools = (np.flatnonzero(labels == label) for label in range(len(sizes)))
    drawn = [random.choice(pool, n, replace=False) for pool, n in zip(pools, counts, strict=True)]
    return random.permutation(np.concatenate(drawn))


def _drift(model: Model, rows: pl.DataFrame) -> Drift:
    return model.drift(model.summarize(model.predict([as_table(rows)]).sample))


def _model(classifier: MeanMapClassifier) -> Model:
    return classifier._model  # drift belongs to the service, and not the estimator
