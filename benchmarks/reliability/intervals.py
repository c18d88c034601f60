"""How often the 95% intervals of the accuracy, and of a set's proportions, hold the truth."""

from itertools import product

import polars as pl

from benchmarks import running
from benchmarks.accuracy import measures, protocols
from benchmarks.reliability.tasks import LARGE_TABLES, Design, warning_codes

DESIGNS = {
    "few bags": Design(),
    "bags of 16": Design(bag_size=16),
    "weak signal": Design(bags=40, rows=800, noise=0.5),
    "noise": Design(noise=1),
    "repeated rows": Design(rows=750, copies=2),
}


def of_accuracy(setup: running.Setup) -> None:
    def measure(design: str, name: str, seed: int) -> dict:
        task = DESIGNS[design].task(setup.data, name, seed)
        classifier = task.problem.fit("auto")
        truth = 100 - task.error(classifier.predict(task.test.rows))
        estimate = classifier.report_["estimated_accuracy"]
        return {
            "design": design,
            "truth": truth,
            **{key: 100 * estimate[key] if estimate else None for key in ("value", "low", "high")},
            "no_better_than_prior": "no_better_than_prior" in warning_codes(classifier),
        }

    names = LARGE_TABLES[: 1 if setup.quick else None]
    results = running.run(measure, product(DESIGNS, names, setup.seeds(6)))
    value, low, high, truth = map(pl.col, ["value", "low", "high", "truth"])
    summary = results.group_by("design", maintain_order=True).agg(
        fits=pl.len(),
        withheld=value.null_count(),
        coverage=100 * truth.is_between(low, high).mean(),
        width=(high - low).mean(),
        # The width of the best interval that is the same for all fits and centred on the estimate.
        needed=2 * (value - truth).abs().quantile(0.95, "linear"),
        no_better_than_prior=pl.sum("no_better_than_prior"),
    )
    running.show("Intervals of the accuracy, in percent", summary.to_dicts())


def of_shares(setup: running.Setup) -> None:
    def measure(name: str, seed: int) -> dict:
        task = protocols.few(setup.data, name, seed)
        return {"set": name, **measures.shares(task, task.problem.fit("auto"))}

    names = protocols.TABLES[-2 if setup.quick else 0 :]
    results = running.run(measure, product(names, setup.seeds(3)))
    columns = results.select("set", "shares", "shares coverage", "shares width")
    running.show("Intervals of a set's proportions, in percent", running.means_by_set(columns))
