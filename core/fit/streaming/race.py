"""The candidates of a large fit, each trained without the held-out rows until it is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.fit.learners import trees
from meanmap.core.fit.learners.self_training import SelfTraining
from meanmap.core.fit.selection import Progress, Trial
from meanmap.core.fit.streaming import boosting
from meanmap.core.fit.streaming.averaging import averaged
from meanmap.core.fit.streaming.holdout import Holdout, is_worth_it
from meanmap.core.fit.streaming.network import Network
from meanmap.core.model.predictors import Predictor, TreeEnsemble

RACED_PARTITIONS = 4  # on which the sample's winners show whether they deserve the rest
MAX_RACED_TRIALS = 4
MIN_EPOCHS, MAX_EPOCHS, EPOCHS_ROWS = 8, 40, 12_000_000  # as many epochs as see so many rows
RATES = (1.0, 0.3, 0.1)  # the network takes the next once it has stopped gaining
MIN_STEPS = 400  # without a gain, before it is taken to have stopped
PATIENCE = 3  # turns of trees, once they have helped at all


class Entry(NamedTuple):
    name: str
    scores: Floats  # labels × held-out rows
    finish: Callable[[], Sequence[Predictor]]  # its terms, once it has learned from all the rows
    converged: bool = True  # only a solver that seeks a minimum can fail to


@dataclass(frozen=True)
class Race:
    holdout: Holdout
    seed: int
    progress: Progress

    def of_the_sample(self, trials: Sequence[Trial], max_bag_size: float) -> list[Entry]:
        """Return the candidates that earned a weight on the sample."""
        shuffled, executor = self.holdout.shuffled, self.holdout.executor
        parts = shuffled.training
        # No larger model learns from tokens, so their learner comes first.
        chosen = sorted(
            (trial for trial in trials if trial.weight),
            key=lambda trial: (not isinstance(trial.learner, SelfTraining), -trial.weight),
        )[:MAX_RACED_TRIALS]
        fit = partial(averaged, load=shuffled.load, executor=executor, max_bag_size=max_bag_size)

        def finish(trial: Trial) -> list[Predictor]:
            return [one.predictor for one in fit([trial], parts, with_held=True) if one]

        self.progress(0.25, "trying the sample's best on more rows")
        fits = zip(chosen, fit(chosen, parts[:RACED_PARTITIONS], with_held=False), strict=True)
        return [
            Entry(
                trial.name,
                self.holdout.scores([fitted.predictor])[0],
                partial(finish, trial),
                fitted.converged,
            )
            for trial, fitted in fits
            if fitted
        ]

    def larger(self, start: Network, row_count: float, with_trees: bool) -> list[Entry]:
        """Return the network, then that with its effects, and then both with trees."""
        network, shuffled = self._trained(start, row_count), self.holdout.shuffled

        @cache
        def finish() -> list[Predictor]:
            last = network.epoch(shuffled, self.holdout.executor, RATES[-1], True, self.seed)
            return last.terms

        scores = self.holdout.scores(network.terms).cumsum(axis=0)
        entries = [Entry("network", scores[0], lambda: finish()[:1])]
        if network.effects.columns:
            entries.append(Entry("network and category effects", scores[1], finish))
        if with_trees and not trees.WARNINGS:
            count, boosted = self._boosted(network.terms, scores[-1])
            if count:
                name = entries[-1].name.replace(" and", ",") + " and trees"
                entries.append(Entry(name, boosted, lambda: self._with_trees(finish(), count)))
        return entries

    def _trained(self, network: Network, row_count: float) -> Network:
        """Return the network at its best, after ever smaller steps."""
        holdout, rates = self.holdout, list(RATES)
        epochs = int(np.clip(EPOCHS_ROWS / row_count, MIN_EPOCHS, MAX_EPOCHS))
        best, most, last_gained = network, -np.inf, 0
        for epoch in range(epochs):
            self.progress(0.3 + 0.35 * epoch / epochs, f"trying a network: pass {epoch + 1}")
            network = network.epoch(holdout.shuffled, holdout.executor, rates[0], False, self.seed)
            gain = holdout.stacked(holdout.scores(network.terms))[1]
            if is_worth_it(gain, most):
                last_gained = network.steps
            if gain > most:
                best, most = network, gain
            is_late = epochs - epoch <= len(rates) * max(epochs // 8, 1) and rates[1:]
            if network.steps - last_gained >= MIN_STEPS or is_late:
                rates, last_gained = rates[1:], network.steps
            if not rates:
                break
        return best

    def _boosted(self, base: Sequence[Predictor], scores: Floats) -> tuple[int, Floats]:
        """Return how many trees improve on these held-out scores, and the scores with them."""
        holdout, added, count, idle = self.holdout, 0 * scores, 0, 0
        best, most = (0, scores), holdout.stacked(scores[None])[1]
        for new in boosting.grow(base, holdout.loss, holdout.shuffled, holdout.executor, False):
            self.progress(0.65 + 0.1 * count / boosting.MAX_TREES, "trying trees on top")
            added, count = added + holdout.scores([new])[0], count + len(new.roots)
            gain, idle = holdout.stacked(np.array([scores, added]))[1], idle + 1
            if is_worth_it(gain, most):
                idle = 0
            if idle == 0 or (best[0] and gain > most):  # too many trees cost less than too few
                best, most = (count, scores + added), gain
            if idle == (PATIENCE if best[0] else 1) or count >= boosting.MAX_TREES:
                break
        return best

    def _with_trees(self, base: Sequence[Predictor], count: int) -> list[Predictor]:
        holdout = self.holdout
        rounds, turns = boosting.schedule(count, holdout.shuffled)
        growing = boosting.grow(
            base, holdout.loss, holdout.shuffled, holdout.executor, True, rounds
        )
        grown: list[TreeEnsemble] = list(islice(growing, turns))
        return [*base, sum(grown[1:], grown[0])]
