"""Chooses each candidate's regularisation by cross-validation, and refits the best."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.dataset import Partitions
from meanmap.core.fit.learners.learner import Fitted
from meanmap.core.fit.plans import Candidate, Plan
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.parallel import parallel_map, thread_pool

Item = TypeVar("Item", Candidate, "Trial")
Result = TypeVar("Result")
Progress = Callable[[float, str], None]  # takes the fraction done, and the stage that begins

PATIENCE = 2  # steps past the best one
EARLY_STEPS = 4  # in which a path may be flat, as the penalty still leaves little but the prior


@dataclass(frozen=True)
class Trial:
    """A candidate at the best step of its path."""

    name: str
    max_rows: float
    refit: Callable[[TrainingSet], Fitted]
    scores: Floats  # labels × rows, held out
    loss: float
    weight: float = 0.0


def cross_validate(plan: Plan, progress: Progress) -> list[Trial]:
    trials = _each(partial(_best_step, plan), plan.candidates, progress, "trying", 0.1, 0.75)
    weights = plan.weigh(np.array([trial.loss for trial in trials])).tolist()
    return [replace(trial, weight=weight) for trial, weight in zip(trials, weights, strict=True)]


def refit(
    plan: Plan, trials: list[Trial], data: TrainingSet, seed: int, progress: Progress
) -> list[tuple[float, Fitted]]:
    """Return each trial that has a weight, as one model of all the rows that it can take."""
    chosen = [trial for trial in trials if trial.weight]
    prepared, parts = plan.prepare(data), {}
    for max_rows, users in Counter(trial.max_rows for trial in chosen).items():
        part = prepared.subsample(max_rows, seed)
        with thread_pool():  # rows that several models need are encoded once, and kept
            partitions = Partitions(part.partitions.compute()) if users > 1 else part.partitions
        parts[max_rows] = TrainingSet(partitions, part.evidence.split_bags(plan.max_bag_size))

    def of_trial(trial: Trial) -> tuple[float, Fitted]:
        part = parts[trial.max_rows]
        offsets = np.log(data.evidence.bags.prior / part.evidence.bags.prior)
        return trial.weight, trial.refit(part)._replace(offsets=offsets)

    return _each(of_trial, chosen, progress, "fitting", 0.75, 0.95)


def _best_step(plan: Plan, candidate: Candidate) -> Trial:
    """Follow the candidate's path until it has clearly passed its best."""
    learner, scoring = candidate.learner, plan.scoring()
    trials: Iterator[Trial] = (
        Trial(candidate.name, learner.max_rows, step.refit, scores, scoring(scores))
        for step in learner.path(plan.validation, plan.folds.masks, candidate.loss)
        for scores in [plan.folds.held_out(step.scores)]
    )
    best, best_index = next(trials), 0
    for index, trial in enumerate(trials, 1):
        if trial.loss < best.loss:
            best, best_index = trial, index
        is_worse = trial.loss > best.loss + (3e-3 if index < EARLY_STEPS else 1e-4)
        if is_worse and index - best_index >= PATIENCE:
            break
    return best


def _each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress,
    verb: str,
    start: float,
    end: float,
) -> list[Result]:
    """Return the work's result for each item, from threads, and report which is awaited."""
    with thread_pool():
        pending, results = parallel_map(work, items), []
        for index, item in enumerate(items):
            progress(start + (end - start) * index / len(items), f"{verb} {item.name}")
            results.append(next(pending))
        return results
