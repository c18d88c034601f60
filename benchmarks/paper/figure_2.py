"""Figure 2: error when the stated proportions are π + [[−ε₁, ε₁], [ε₂, −ε₂]]."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from benchmarks import running
from benchmarks.paper import sets
from meanmap import InputError

# The pure bag holds each set's rarer label, so that ρ + ε₂ stays below 1.
PURE = {"wdbc": 1, "breastcancer": 1, "australian": 1}
FIRST = np.linspace(0, 1, 11)
SECOND = (0.0, 0.1, 0.3, 0.5)


def measure(data: Path, name: str, seed: int, first: float, second: float) -> dict:
    task = sets.section_8(data, name, seed, PURE[name])
    toward_pure = np.where(np.arange(2) == PURE[name], 1, -1)
    shift = np.outer([-first, second], toward_pure)
    wrong = replace(task.problem, proportions=task.problem.proportions + shift)
    try:
        error = task.error(wrong.fit("mean_map").predict(task.test.rows))
    except InputError:  # the two bags now state the same proportions
        error = math.nan
    return {"set": name, "first": first, "second": second, "error": error}


def main(setup: running.Setup) -> None:
    names = [name for name in PURE if name in sets.QUICK or not setup.quick]
    cases = product([setup.data], names, setup.seeds(2), FIRST[:: 1 + 4 * setup.quick], SECOND)
    results = running.by_set(running.run(measure, cases))

    figure = Figure(figsize=(4 * len(names), 3.6), layout="constrained")
    panels = figure.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for panel, (name, errors) in zip(panels, results.items(), strict=True):
        for second in SECOND:
            line = (
                errors.filter(second=second).group_by("first").agg(pl.mean("error")).sort("first")
            )
            size = 2 * line["first"] ** 2 + 2 * second**2
            panel.plot(size, line["error"], marker="o", markersize=3, label=f"ε₂ = {second}")
        panel.set(title=name, xlabel="size of the perturbation, η = tr(ΔᵀΔ)", ylim=(0, 100))
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("error, %")
    panels[0].legend()
    figure.savefig(path := setup.figures / "figure-2.png", dpi=90)
    print(f"\nFigure 2 is in {path}")
