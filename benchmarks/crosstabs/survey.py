"""The vote by race and education, from each state's result and a biased sample with its weights."""

import numpy as np
import polars as pl

from benchmarks import running
from benchmarks.running import Setup
from meanmap import MeanMapClassifier

BY = ["racef", "collegeed"]
COVARIATES = {"none": [], "age, sex and income": ["age", "female", "famincr"], "all": None}
LARGEST = 8


def survey(setup: Setup) -> None:
    people = pl.read_csv(setup.data / "natural" / "cces2016.csv.gz", infer_schema=False)
    cases = [(people, covariates, seed) for covariates in COVARIATES for seed in setup.seeds(5)]
    results = running.run(_measure, cases)
    running.show("The eight largest groups", running.means_by_set(results)[:-1])
    print(f"\nThe worst fit covered {results['covered'].min()} of {LARGEST}.")


def _measure(people: pl.DataFrame, covariates: str, seed: int) -> dict:
    people = people.with_columns(trump=pl.col("label") == "trump")
    results = dict(people.group_by("state").agg(pl.mean("trump")).rows())
    # Graduates, whites and the old answer more often.
    odds = people.select(
        (1 + 1.5 * (pl.col("collegeed") == "1"))
        * (1 + (pl.col("racef") == "White"))
        * (pl.col("age").cast(float) / 50)
    ).to_series()
    chances = 0.07 * odds.to_numpy()
    is_drawn = np.random.default_rng(seed).random(len(people)) < chances
    sample, named = people.filter(is_drawn), COVARIATES[covariates]
    rows = sample.drop("state", "label", "trump") if named is None else sample.select(*BY, *named)
    classifier = MeanMapClassifier(crosstabs=[BY], seed=seed).fit(
        rows,
        bags=sample["state"],
        proportions={state: {"trump": p, "other": 1 - p} for state, p in results.items()},
        sample_weight=1 / chances[is_drawn],
    )
    cells = {
        tuple(cell["group"].values()): cell
        for cell in classifier.crosstab()["cells"]
        if cell["label"] == "trump"
    }
    groups = people.group_by(BY).agg(pl.mean("trump"), pl.len()).top_k(LARGEST, by="len").rows()
    truth = np.array([share for *_, share, _ in groups])
    found = [cells[race, education] for race, education, *_ in groups]
    low, high = np.array([cell["interval"] for cell in found]).T
    errors = 100 * np.abs([cell["proportion"] for cell in found] - truth)
    return {
        "set": covariates,
        "rows": len(sample),
        "covered": int(np.sum((low <= truth) & (truth <= high))),
        "width": 100 * (high - low).mean(),
        "mean error": errors.mean(),
        "worst error": errors.max(),
    }
