"""Table 5: more bags than labels, with and without weights."""

from itertools import product
from pathlib import Path

from benchmarks import running
from benchmarks.paper import sets

WEIGHTINGS = ("uniform", "optimal")


def measure(data: Path, name: str, seed: int) -> dict:
    task = sets.overdetermined(data, name, seed)
    fits = {key: task.problem.fit("mean_map", weighting=key) for key in WEIGHTINGS}
    return {"set": name, **{key: task.error(fits[key].predict(task.test.rows)) for key in fits}}


def main(setup: running.Setup) -> None:
    cases = product([setup.data], sets.published_in("optimal", setup.quick), setup.seeds(8))
    rows = [
        {
            "set": name.split()[0],
            **{
                key: f"{running.with_error(errors[key])} ({sets.PUBLISHED[name][key]:.1f})"
                for key in WEIGHTINGS
            },
        }
        for name, errors in running.by_set(running.run(measure, cases)).items()
    ]
    running.show("Table 5: error in percent, with the paper's in brackets", rows)
