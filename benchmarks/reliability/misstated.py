"""How often a wrong proportion is warned of, and a right one."""

from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from benchmarks import running
from benchmarks.data import Task, deal
from benchmarks.mail.corpus import Corpus
from benchmarks.paper import sets
from benchmarks.reliability.tasks import LARGE_TABLES, Design, Mailboxes, warning_codes

DOUBT = "proportions_doubtful"
SMALL_SWAP = 10  # rows that it relabels


def doubled(setup: running.Setup) -> None:
    def measure(share: float, seed: int) -> dict:
        mail = Mailboxes.of(Corpus.mail(setup.data), share, seed)
        return {
            "set": f"{share:.0%} spam",
            "true": 100.0 * (DOUBT in warning_codes(mail.fit(share))),
            "doubled": 100.0 * (DOUBT in warning_codes(mail.fit(2 * share))),
        }

    results = running.run(measure, product([0.02, 0.05, 0.1, 0.25], setup.seeds(5)))
    running.show("Fits on mail that doubt the share, in percent", running.means_by_set(results))


def two_bags(setup: running.Setup) -> None:
    """Each bag has 80% of one label's rows. The first one's odds are stated wrongly by a factor."""

    def measure(name: str, seed: int) -> dict:
        training, test = sets.load(setup.data, name, seed)
        bags = deal(training.labels, np.array([[0.8, 0.2], [0.2, 0.8]]))
        problem, found = Task.of(training, bags, test, seed, target_last=False).problem, {}
        for column, factor in ("true", 1), ("too pure", 4), ("too mixed", 1 / 4):
            stated = problem.proportions.copy()
            stated[seed % 2, seed % 2] *= factor
            stated /= stated.sum(axis=1, keepdims=True)
            classifier = replace(problem, proportions=stated).fit("auto")
            found[column] = 100.0 * (DOUBT in warning_codes(classifier))
        return {"set": name, **found}

    names = sets.QUICK[:2] if setup.quick else sets.COMPARABLE
    results = running.run(measure, product(names, setup.seeds(3)))
    running.show("Fits on two bags that doubt one, in percent", running.means_by_set(results))


def swapped(setup: running.Setup) -> None:
    """In a random one of 50 bags, the commonest label's count is swapped with another's."""

    def measure(name: str, seed: int) -> dict:
        problem = Design(bags=50).task(setup.data, name, seed).problem
        random, stated = np.random.default_rng(seed), problem.proportions.copy()
        bag = problem.bags[random.integers(len(problem.bags))]
        *others, commonest = np.argsort(stated[bag])
        pair = [commonest, random.choice(others)]
        stated[bag, pair] = stated[bag, pair[::-1]]
        named = replace(problem, proportions=stated).fit("auto").report_["worst_bags"]
        counts = stated * np.bincount(problem.bags)[:, None]
        if np.ptp(counts[bag, pair]) < SMALL_SWAP:
            change = f"relabels under {SMALL_SWAP} rows"
        elif counts[bag, pair[1]] > counts[:, pair[1]].sum() / 2:
            change = "gives the bag most of a rare label's rows"
        else:
            change = "any other"
        return {
            "set": name.partition("/")[2],
            "change": change,
            "named": 100.0 * (str(bag) in named),
            "named first": 100.0 * (named[:1] == [str(bag)]),
            "others named": len(set(named) - {str(bag)}),
        }

    names = [*LARGE_TABLES, "paper/dna", "paper/splice"][: 1 if setup.quick else None]
    results = running.run(measure, product(names, setup.seeds(6)))
    running.show("One of 50 bags swapped, in percent", running.means_by_set(results.drop("change")))
    by_change = results.group_by("change").agg(pl.mean("named"), fits=pl.len()).sort("change")
    running.show("The same, by the kind of change", by_change.to_dicts())
