"""A million simulated rows under 200 noisy tables, in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations, islice
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import log_loss

from benchmarks import running
from benchmarks.aggregates.accuracy import NOISE
from benchmarks.aggregates.reports import publish
from benchmarks.data import Labelled
from meanmap import MeanMapClassifier

ROWS, TEST_ROWS, TABLES = 1_000_000, 50_000, 200
LEVELS = {"21 of 4 to 20 values": [4, 8, 12, 20] * 5 + [8]}
LEVELS["one of those has 10,000"] = [10_000] + [4, 8, 12, 20] * 5


def million(setup: running.Setup) -> None:
    results = []
    for name, levels in LEVELS.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            found = process.submit(_measure, levels, ROWS // (10 if setup.quick else 1)).result()
        results.append({"columns": name} | found)
    running.show("A million rows under 200 tables", results, 2)


def _measure(levels: list[int], count: int) -> dict:
    everyone, chances = _simulate(levels, count + TEST_ROWS)
    training, test = everyone[np.arange(count)], everyone[count + np.arange(TEST_ROWS)]
    tables = islice(combinations(training.rows.columns, 2), TABLES)
    aggregates, start = publish(training, tables, NOISE), time.perf_counter()
    model = MeanMapClassifier().fit(training.rows, aggregates=aggregates)
    seconds = time.perf_counter() - start
    guesses = np.full(TEST_ROWS, training.labels.mean()), model.predict_proba(test.rows)[:, 1]
    prior, ours, best = (log_loss(test.labels, one) for one in (*guesses, chances[count:]))
    return {
        "cells": sum(len(one["table"]) for one in aggregates.values()),
        "seconds": seconds,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
        "% of the true model's gain": 100 * (prior - ours) / (prior - best),
    }


def _simulate(levels: list[int], count: int) -> tuple[Labelled, np.ndarray]:
    """Correlated columns, each with an effect, and with one for each pair of neighbours."""
    random = np.random.default_rng(0)
    shared, columns, logits, last = random.normal(size=count), {}, np.full(count, -2.5), 0
    for index, size in enumerate(levels):
        codes = (expit(shared + 1.5 * random.normal(size=count)) ** 2 * size).astype(int)
        logits += random.normal(0, 0.3, size)[codes]
        logits += random.normal(0, 0.2, (max(levels), size) if index else (1, size))[last, codes]
        names = pl.Series([f"v{code}" for code in range(size)], dtype=pl.Categorical)
        columns[f"c{index}"], last = names[codes], codes
    chances = expit(logits)
    return Labelled(pl.DataFrame(columns), (random.random(count) < chances).astype(int)), chances
