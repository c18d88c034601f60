"""Rows of 19 numbers and a category of 30,000 values, with a boundary that is not linear."""

import numpy as np
import polars as pl

NUMBERS, CATEGORIES, BAG_SIZE = 19, 30_000, 16
NAMES = pl.Series([f"c{level}" for level in range(CATEGORIES)])
EFFECTS = np.random.default_rng(19).normal(0, 5, CATEGORIES)


def draw(count: int, seed: int) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """The rows, their labels, and their true log-odds."""
    random = np.random.default_rng([seed, 19])
    x, levels = (
        random.standard_normal((NUMBERS, count), "f"),
        random.integers(CATEGORIES, size=count),
    )
    odds = 2.5 * x[0] * x[1] + 3 * np.sin(2 * x[2]) + 1.5 * (x[3] ** 2 - 1) + x[4:8].sum(axis=0)
    odds += EFFECTS[levels]
    rows = pl.DataFrame({f"x{at}": own for at, own in enumerate(x)} | {"place": NAMES[levels]})
    return rows, (odds + random.logistic(size=count) > 0).astype(int), odds
