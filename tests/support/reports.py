"""Simulated clicks with known chances of converting, and the reports that count them."""

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.metrics import log_loss

DEVICES, REGIONS = ["phone", "tablet", "desktop"], list("abcdefgh")
AGES = ["under 25", "25-34", "35 to 44 years", "45–64", "65+"]
PAIRS = [["age", "device"], ["age", "region"], ["device", "region"]]


def clicks(count, seed=1, spend=0.0):
    """Return rows with their `chance` and their label, `yes`. `spend` is that column's effect."""
    random = np.random.default_rng(seed)
    device, region = random.integers(3, size=count), random.integers(8, size=count)
    age, spent = random.integers(18, 80, count), random.normal(size=count)
    logits = -0.7 + (device == 0) * np.where(region < 4, 1.5, -1.5) + (age < 35) + spend * spent
    columns = {"age": age, "device": np.take(DEVICES, device), "region": np.take(REGIONS, region)}
    chance = expit(logits)
    labels = {"chance": chance, "yes": 1 * (random.random(count) < chance)}
    return pl.DataFrame(columns | labels | ({"spend": spent} if spend else {}))


def features(data):
    return data.drop("chance", "yes")


def report(data, by, noise=0, **fields):
    ranges = np.take(AGES, np.searchsorted([25, 35, 45, 65], data["age"], "right"))
    counted = data.with_columns(age=ranges, no=1 - data["yes"]).group_by(by)
    table, random = (
        counted.agg(pl.sum("no", "yes")).sort(by),
        np.random.default_rng(list("".join(by).encode())),
    )
    if noise:
        table = table.with_columns(
            table[y] + random.normal(0, noise, len(table)) for y in ("no", "yes")
        )
    return {"table": table, "by": by, "labels": ["no", "yes"], "noise": noise} | fields


def reports(data, noise=0, **fields):
    return {" ".join(by): report(data, by, noise, **fields) for by in PAIRS}


def edited(one, *columns, **fields):
    return one | {"table": one["table"].with_columns(*columns)} | fields


def share_of_gain(model, test):
    """Return how much of the true chances' gain in log loss, over the prior's, the model has."""
    guesses = np.full(len(test), test["yes"].mean()), model.predict_proba(features(test))[:, 1]
    prior, ours, best = (log_loss(test["yes"], one) for one in (*guesses, test["chance"]))
    return (prior - ours) / (prior - best)


def warned(model):
    return {one["code"]: one["message"] for one in reversed(model.report_["warnings"])}
