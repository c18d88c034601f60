"""Table 3: classification error of the mean map and its rivals."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import running
from benchmarks.baselines.mcmc import mcmc
from benchmarks.baselines.simple import kde, majority, recalibration, sorting
from benchmarks.paper import sets

METHODS = {
    "mean map": lambda problem, rows: problem.fit("mean_map").predict(rows),
    "kde": kde,
    "sorting": sorting,
    "mcmc": mcmc,
    "recalibration": recalibration,
    "majority": majority,
}


def measure(data: Path, name: str, seed: int, pure: int) -> dict:
    task = sets.section_8(data, name, seed, pure)
    predictions = {key: method(task.problem, task.test.rows) for key, method in METHODS.items()}
    errors = {key: None if made is None else task.error(made) for key, made in predictions.items()}
    return {"set": name, **errors}


def main(setup: running.Setup) -> None:
    cases = [
        (setup.data, name, seed, pure)
        for name in (sets.QUICK if setup.quick else sets.PUBLISHED)
        for seed in setup.seeds(4 if name in sets.BINARY else 8)
        for pure in range(2 if name in sets.BINARY else 1)
    ]
    results = running.by_set(running.run(measure, cases))
    rows = [_row(name, errors) for name, errors in results.items()]
    comparable = [name for name in results if name in sets.COMPARABLE]
    average = {
        method: _beside(
            f"{np.mean([results[name][method].mean() for name in comparable]):.1f}",
            _published_average(comparable, method),
        )
        for method in METHODS
    }
    running.show(
        "Table 3: error in percent, with the paper's in brackets",
        [*rows, {"set": f"**{len(comparable)} comparable binary sets**", **average}],
    )


def _row(name: str, errors: pl.DataFrame) -> dict:
    published = sets.PUBLISHED[name]
    ours = {method: f"{errors[method].mean():.1f}" for method in METHODS if errors[method].count()}
    ours["mean map"] = running.with_error(errors["mean map"])
    cells = {method: _beside(text, published.get(method)) for method, text in ours.items()}
    return {"set": name + " †" * (not published["comparable"]), **cells}


def _published_average(names: list[str], method: str) -> float | None:
    figures = [sets.PUBLISHED[name].get(method) for name in names]
    return None if None in figures else float(np.mean(figures))


def _beside(ours: str, published: float | None) -> str:
    return ours if published is None else f"{ours} ({published:.1f})"
