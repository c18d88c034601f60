from collections.abc import Callable
from itertools import product

import polars as pl

from benchmarks import accuracy, running
from benchmarks.accuracy import protocols
from benchmarks.accuracy.measures import measure
from benchmarks.paper import sets

ERRORS = ["auto", "mean_map", "llp-learn", "with labels", "seconds"]
CALIBRATION = ["calibration error", "log loss", "prior's log loss"]
SHARES = [
    "shares",
    "(15)",
    "EMQ",
    "shares coverage",
    "shares width",
    "(15) coverage",
    "false alarms",
]


def paper(setup: running.Setup) -> None:
    names = sets.QUICK[:2] if setup.quick else sets.COMPARABLE
    cases = product(names, setup.seeds(4), range(2))
    _report("Paper", _run(sets.section_8, setup, cases))


def few(setup: running.Setup) -> None:
    results = _run(protocols.few, setup, _tables(setup), with_shares=True)
    _report("Few", results)
    running.show("Calibration, on Few", _means(results, CALIBRATION), decimals=3)
    worse = (results["log loss"] > results["prior's log loss"]).sum()
    print(f"\nThe log loss is worse than the prior's in {worse} of {len(results)} fits.")
    running.show("Shares, on Few", _means(results, SHARES))


def small(setup: running.Setup) -> None:
    results = _run(protocols.small, setup, _tables(setup), with_shares=True)
    _report("Small", results)
    running.show("Shares, on Small", _means(results, SHARES)[-1:])


def natural(setup: running.Setup) -> None:
    names = list(protocols.GROUPINGS)[: 1 if setup.quick else None]
    _report("Natural", _run(protocols.natural, setup, product(names, setup.seeds(3))))


def _tables(setup: running.Setup) -> product:
    return product(protocols.TABLES[-2:] if setup.quick else protocols.TABLES, setup.seeds(3))


def _run(cut: Callable, setup: running.Setup, cases: product, **options: bool) -> pl.DataFrame:
    def of_case(name: str, *arguments: int) -> dict:
        return {"set": name, **measure(cut(setup.data, name, *arguments), **options)}

    return running.run(of_case, cases)


def _means(results: pl.DataFrame, columns: list[str]) -> list[dict]:
    return running.means_by_set(results.select("set", *columns))


def _report(protocol: str, results: pl.DataFrame) -> None:
    running.show(f"{protocol}: error in percent", _means(results, ERRORS))
    print(f"\nAccuracy is withheld in {results['withheld'].sum()} of {len(results)} fits.")
    if not results["withheld"].all():
        off, covers = results["estimate is off by"].mean(), results["estimate covers"].mean()
        print(
            f"Its estimate is off by {off:.1f} points on average. {covers:.0%} of intervals cover."
        )
    codes = results["warnings"].str.split(" ").explode().replace("", None).drop_nulls()
    print("Warnings:", dict(codes.value_counts(sort=True).rows()))


running.main(accuracy.__doc__, {"paper": paper, "few": few, "small": small, "natural": natural})
