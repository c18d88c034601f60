"""Rows of 50 numbers, whose label depends on them in part linearly."""

import numpy as np
import polars as pl

WIDTH = 50
FOUR_BAGS = [0.2, 0.4, 0.6, 0.8]


def rows_and_labels(count: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(seed)
    rows = random.standard_normal((count, WIDTH))
    odds = rows[:, :10].sum(axis=1) / 2 + rows[:, 10] * rows[:, 11]
    return rows, (odds + random.logistic(size=count) > 0).astype(int)


def four_bags(labels: np.ndarray) -> np.ndarray:
    draws = np.random.default_rng(1).random(len(labels))
    edges = np.cumsum([FOUR_BAGS[::-1], FOUR_BAGS], axis=1) / 2
    return (draws[:, None] > edges[labels]).sum(axis=1).clip(max=3)


def shares(bags: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.bincount(bags, labels) / np.bincount(bags)


def stated(bags: np.ndarray, labels: np.ndarray) -> dict:
    return {bag: {0: 1 - share, 1: share} for bag, share in enumerate(shares(bags, labels))}


def frame(rows: np.ndarray, prefix: str = "x") -> pl.DataFrame:
    return pl.DataFrame(rows, [f"{prefix}{column}" for column in range(WIDTH)], orient="row")
