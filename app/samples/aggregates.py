"""Simulated clicks on adverts, whose conversions are known only from three noisy reports."""

from itertools import combinations

import numpy as np
import polars as pl

CLICKS, NEW_CLICKS, NOISE = 40_000, 2000, 17
DEVICES, AGES = ["phone", "tablet", "desktop"], ["18-24", "25-44", "45-64", "65+"]


def files() -> dict[str, bytes]:
    random, count = np.random.default_rng(0), CLICKS + NEW_CLICKS
    campaign, device = random.integers(20, size=count), random.integers(3, size=count)
    age = random.integers(18, 80, count)
    appeal = random.normal(-2, 0.7, (20, 3))  # of each campaign, on each device
    chances = 1 / (1 + np.exp(-appeal[campaign, device] - 0.02 * (45 - age)))
    rows = pl.DataFrame(
        {"campaign": [f"c{at}" for at in campaign], "device": np.take(DEVICES, device), "age": age}
    )
    hidden = rows.with_columns(
        age=np.take(AGES, np.searchsorted([25, 45, 65], age, "right")),
        converted=random.random(count) < chances,
    )
    new = rows.with_columns(true_chance=chances.round(3))[CLICKS:]
    tables = {"clicks": rows[:CLICKS], "new": new}
    for keys in combinations(rows.columns, 2):
        report = hidden[:CLICKS].group_by(keys).agg(pl.sum("converted")).sort(keys)
        noisy = (report["converted"] + random.normal(0, NOISE, len(report))).round().cast(int)
        tables["-".join(keys)] = report.with_columns(noisy)
    return {f"{name}.csv": table.write_csv().encode() for name, table in tables.items()}
