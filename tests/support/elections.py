"""Simulated elections, whose tables are known to the test and never to the fit."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import softmax

from meanmap import MeanMapClassifier
from meanmap.core.data.frames import as_table
from meanmap.core.estimator.arguments import read_stream
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.proportions import read_proportions
from meanmap.core.fit import pipeline
from meanmap.core.options import FitOptions

SHARES = [[0.8, 0.2], [0.25, 0.75], [0.5, 0.5]]
OPTIONS = {"columns": {"count": "count"}, "crosstabs": [["group"]]}


@dataclass
class Election:
    people: np.ndarray  # bags × groups × labels

    @classmethod
    def of(cls, shares, bags=80, concentrations=(3, 3, 3), context=0, bag_effect=0, group_effect=0):
        random, logits = np.random.default_rng(0), np.log(shares)
        mixes = random.dirichlet(concentrations, bags)
        groups = random.multinomial(random.integers(300, 900, bags), mixes)
        shared = context * (mixes - mixes.mean(axis=0)) @ logits
        shared += random.normal(0, bag_effect, shared.shape)
        logits = logits + shared[:, None] + random.normal(0, group_effect, (bags, *logits.shape))
        return cls(random.multinomial(groups, softmax(logits, axis=2)))

    @property
    def truth(self):
        return self.people.sum(axis=0) / self.people.sum(axis=(0, 2))[:, None]

    @property
    def proportions(self):
        votes = self.people.sum(axis=1)
        return {bag: dict(enumerate(of / of.sum())) for bag, of in enumerate(votes)}

    @property
    def rows(self):
        """The rows, and their bags' names, which sort as the bags are numbered."""
        bags, groups = np.indices(self.people.shape[:2]).reshape(2, -1)
        counts = self.people.sum(axis=2).ravel()
        return pl.DataFrame({"group": [f"g{n}" for n in groups], "count": counts}), bags + 1000

    def fit(self):
        rows, bags = self.rows
        stated = {bag + 1000: shares for bag, shares in self.proportions.items()}
        return MeanMapClassifier(**OPTIONS).fit(rows, bags=bags, proportions=stated)

    def tabulate(self, votes):
        """Return the table when the results are these counts, as only the service states them."""
        (rows, bags), options = self.rows, FitOptions(**OPTIONS)
        stated = {
            str(bag): read_proportions({str(y): n for y, n in enumerate(of)}, "count")
            for bag, of in enumerate(votes, 1000)
        }
        evidence = Evidence.disjoint(
            Bags.of(stated, dict.fromkeys(stated, 1), options), bags - 1000
        )
        stream = read_stream(rows, as_table(rows), evidence, options)
        return pipeline.fit(stream, options, lambda *_: None).crosstabs[0]
