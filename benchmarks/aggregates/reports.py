"""Publishes a labelled set as aggregates. Nothing else of its labels reaches a fit."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from benchmarks.data import Labelled

MAX_RANGES = 8


def keys(rows: pl.DataFrame, like: pl.DataFrame | None = None) -> pl.DataFrame:
    """Each column as text, with numbers cut into ranges at the quantiles of `like`."""
    like = rows if like is None else like

    def of(name: str) -> pl.Series:
        if not like[name].dtype.is_numeric() or like[name].n_unique() <= MAX_RANGES:
            return rows[name].cast(pl.String)
        ends = np.array([-np.inf, *_cuts(like[name].drop_nulls()), np.inf])
        names = [f"({low:.10g}, {high:.10g}]" for low, high in pairwise(ends)]
        return pl.Series(name, names).gather(
            pl.Series(ends.searchsorted(rows[name].fill_null(0)) - 1).set(
                rows[name].is_null(), None
            )
        )

    return pl.DataFrame([of(name).fill_null("") for name in rows.columns])


def publish(
    data: Labelled, tables: Iterable[Sequence[str]], noise: float = 0, seed: int = 0
) -> dict[str, dict]:
    """The estimator's `aggregates`, with this much Gaussian noise in each count."""
    random, published = np.random.default_rng(seed), {}
    labelled = keys(data.rows).with_columns(no=1 - data.labels, yes=data.labels)
    for by in map(list, tables):
        table = labelled.group_by(by).agg(pl.sum("no", "yes")).sort(by)
        if noise:
            table = table.with_columns(
                table[label] + random.normal(0, noise, len(table)) for label in ("no", "yes")
            )
        published[" by ".join(by)] = {
            "table": table,
            "by": by,
            "labels": ["no", "yes"],
            "noise": noise,
        }
    return published


def _cuts(values: pl.Series) -> np.ndarray:
    def quantiles(part: pl.Series, count: int) -> np.ndarray:
        return np.quantile(part, np.arange(1, count) / count, method="lower")

    if len(cuts := np.unique(quantiles(values, MAX_RANGES))) >= 3:
        return cuts
    # Most rows have one value, as most people have no capital gain.
    return np.union1d(
        cuts, quantiles(values.filter(values != values.median()), MAX_RANGES - len(cuts))
    )
