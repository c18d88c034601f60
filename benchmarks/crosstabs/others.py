"""Tables that are no elections, in which place matters far more, and one that is large."""

import time

import numpy as np
import polars as pl
from scipy.special import softmax

from benchmarks import running
from benchmarks.crosstabs.tables import of_people
from benchmarks.running import Setup

# By file: the columns that give the bags, the groups and the labels.
GROUPINGS = {
    "natural/cces2016": [
        *(("state", group, "label") for group in ("racef", "pid7na", "ideo", "bornagain")),
        *(("state", group, "label") for group in ("religimp", "collegeed", "whiteadv")),
        ("state", "ideo", "pid7na"),
        ("state", "religimp", "churchatd"),
        ("state", "racef", "pid7na"),
        ("state", "prayerfreq", "religimp"),
    ],
    "paper/adult": [
        ("age", "marital-status", "label"),
        ("occupation", "sex", "label"),
        ("native-country", "race", "label"),
        ("age", "marital-status", "relationship"),
        ("hours-per-week", "sex", "relationship"),
        ("education", "occupation", "label"),
        ("occupation", "relationship", "marital-status"),
        ("hours-per-week", "relationship", "label"),
    ],
}
PRECINCTS, GROUPS, LABELS = 10_000, 5, 5


def groupings(setup: Setup) -> None:
    cases = []
    for name, choices in GROUPINGS.items():
        people = pl.read_csv(setup.data / f"{name}.csv.gz", infer_schema=False).fill_null("")
        for columns in choices[: 2 if setup.quick else None]:
            codes = tuple(people[column].rank("dense").to_numpy() - 1 for column in columns)
            np.add.at(truth := np.zeros([code.max() + 1 for code in codes]), codes, 1)
            cases.append((name.partition("/")[2], truth))
    running.show("Other groupings", running.means_by_set(running.run(_grouping, cases))[:-1])


def scale(setup: Setup) -> None:
    random, precincts = np.random.default_rng(setup.first_seed), PRECINCTS // (1 + 9 * setup.quick)
    shares = random.dirichlet(np.ones(GROUPS), precincts)
    groups = random.multinomial(random.integers(200, 2000, precincts), shares)
    logits = random.normal(size=(GROUPS, LABELS)) + random.normal(0, 0.2, (precincts, 1, LABELS))
    start = time.perf_counter()
    found = of_people(random.multinomial(groups, softmax(logits, axis=2)))
    running.show(f"{precincts:,} precincts", [found | {"seconds": time.perf_counter() - start}])


def _grouping(name: str, truth: np.ndarray) -> dict:
    return {"set": name, **of_people(truth)}
