"""CIFAR-10 in bags, beside logistic regression on the same vectors with true labels."""

import os
import time
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
from platformdirs import user_cache_path
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import running
from benchmarks.data import Labelled, Task
from meanmap import MeanMapClassifier
from meanmap.core.data.frames import as_table
from meanmap.core.data.table import IMAGE
from meanmap.core.features.pretrained import choice

MODEL = os.environ.get("EMBEDDING", choice.DEFAULT_FOR_IMAGES)
TEST_SHARE = 0.25
FLAGGED_SHARE = 1 / 3  # of the improper pictures; the rest make up 7% of the uploads
SHARES = {"unknown": None, "exact": 1, "halved": 0.5, "doubled": 2}  # as they are stated


def pictures(data: Path) -> tuple[list[bytes], np.ndarray]:
    with zipfile.ZipFile(data / "images" / "cifar10.zip") as archive:
        names = archive.namelist()
        return list(map(archive.read, names)), np.array([name.split("/")[0] for name in names])


def embedded(data: Path) -> tuple[Labelled, np.ndarray]:
    """The pictures as a vector column, and the classes' names. The vectors are kept on disk."""
    (files, labels), network = pictures(data), choice.for_fit(MODEL)
    kept = user_cache_path("meanmap-benchmarks", ensure_exists=True)
    if not (path := kept / f"cifar10-{network.embedder.revision}.npy").exists():
        np.save(path, network.embed(as_table(files), [IMAGE]).vectors[IMAGE])
    names, codes = np.unique(labels, return_inverse=True)
    return Labelled(pl.DataFrame({"vector": np.load(path)}), codes), names


def small_bags(setup: running.Setup) -> None:
    rows, _ = embedded(setup.data)
    cases = [(size, False) for size in (16, 64)] + [(16, True)]
    results = running.run(_in_bags, [(rows, *c, seed) for c in cases for seed in setup.seeds(3)])
    running.show("Ten labels: accuracy in %", _with_slowest(results))


def improper(setup: running.Setup) -> None:
    rows, names = embedded(setup.data)
    cases = [(rows, label, str(name), how) for how in SHARES for label, name in enumerate(names)]
    results = running.run(_one_class, [(*case, s) for case in cases for s in setup.seeds(1)])
    unknown = results.filter(stated="unknown").drop("stated")
    running.show("One class in a pure bag, and a share that is unknown", _with_slowest(unknown))
    by_statement = results.drop("set").rename({"stated": "set"})
    running.show("The same, by how the share was stated", _with_slowest(by_statement)[:-1])


def _in_bags(rows: Labelled, size: int, as_columns: bool, seed: int) -> dict:
    if as_columns:
        rows = Labelled(pl.DataFrame(rows.rows["vector"].to_numpy()), rows.labels)
    training, test = rows.split(np.random.default_rng([seed, size]), TEST_SHARE)
    task = Task.of(training, np.arange(len(training)) // size, test, seed, target_last=False)
    started = time.process_time()
    model = task.problem.fit("auto")
    name = f"bags of {size}" + ", a column for each number" * as_columns
    return {"set": name, **_measures(model, time.process_time() - started, training, test)}


def _one_class(rows: Labelled, label: int, name: str, how: str, seed: int) -> dict:
    rows = Labelled(rows.rows, (rows.labels == label).astype(int))
    training, test = rows.split(np.random.default_rng([seed, label, 1]), TEST_SHARE)
    is_flagged = training.labels * (
        training.labels.cumsum() <= FLAGGED_SHARE * training.labels.sum()
    )
    share, factor = training.labels[is_flagged == 0].mean(), SHARES[how]
    stated = {1: factor * share, 0: 1 - factor * share} if factor else {1: (0, 1), 0: (0, 1)}
    started = time.process_time()
    model = MeanMapClassifier(target=0, seed=seed)
    model.fit(training.rows, bags=is_flagged, proportions={0: stated, 1: {1: 1}})
    found = _measures(model, time.process_time() - started, training, test)
    shares = {"true share": 100 * share, "fit's share": 100 * model.report_["prior"]["1"]}
    if estimate := model.report_["estimated_proportions"].get("0"):
        low, high = estimate["intervals"]["1"]
        shares["share covered"] = 100 * (low <= share <= high)
    warned = 100 * bool(model.report_["warnings"])
    return {"set": name, "stated": how, **found, **shares, "warned": warned}


def _measures(model: MeanMapClassifier, seconds: float, training: Labelled, test: Labelled) -> dict:
    def matrix(part: Labelled) -> np.ndarray:
        return part.rows["vector"].to_numpy() if part.rows.width == 1 else part.rows.to_numpy()

    search = GridSearchCV(LogisticRegression(max_iter=500), {"C": np.geomspace(1e-3, 0.1, 5)})
    rival = make_pipeline(StandardScaler(), search).fit(matrix(training), training.labels)
    ours, theirs = model.score(test.rows, test.labels), rival.score(matrix(test), test.labels)
    # The fit's own estimate is for rows with its target's proportions.
    estimate, prior = model.report_["estimated_accuracy"], [*model.report_["prior"].values()]
    weights = (prior / np.bincount(test.labels))[test.labels]
    on_target = np.average(model.predict(test.rows) == test.labels, weights=weights)
    return {
        "meanmap": 100 * ours,
        "with labels": 100 * theirs,
        "behind": 100 * (theirs - ours),
        "own estimate, off by": estimate and 100 * (estimate["value"] - on_target),
        "covers": estimate and 100 * (estimate["low"] <= on_target <= estimate["high"]),
        "CPU seconds": seconds,
    }


def _with_slowest(results: pl.DataFrame) -> list[dict]:
    slowest = pl.col("CPU seconds").max().over("set").alias("slowest")
    return running.means_by_set(results.with_columns(slowest))
