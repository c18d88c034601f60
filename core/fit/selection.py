"""Chooses each candidate's regularisation by cross-validation, and refits the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.data.dataset import Partitions
from meanmap.core.executors.embedded import EmbeddedExecutor
from meanmap.core.executors.executor import Executor
from meanmap.core.fit.learners.learner import Fitted, Learner
from meanmap.core.fit.plans import Candidate, Plan
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.parallel import thread_pool

Item = TypeVar("Item", Candidate, "Trial")
Result = TypeVar("Result")
Progress = Callable[[float, str], None]  # takes the fraction done, and the stage that begins

PATIENCE = 2  # steps past the best one
EARLY_STEPS = 4  # in which a path may be flat, as the penalty still leaves little but the prior
MAX_MARGIN = 20.0  # in log-odds, for a typical row; no amount of held-out rows could bear that out


@dataclass(frozen=True)
class Trial:
    """A candidate at the best step of its path."""

    name: str
    learner: Learner
    refit: Callable[[Any], Fitted]  # of a `TrainingSet`, or what stands in for one
    scores: Floats  # labels × rows, held out
    loss: float
    # The same with each fold's step chosen on the other folds, and those steps' losses there.
    nested_scores: Floats
    nested_losses: Floats
    weight: float = 0.0


def cross_validate(plan: Plan, executor: Executor, progress: Progress) -> list[Trial]:
    work = partial(_best_step, plan)
    trials = _each(work, plan.candidates, executor, progress, "trying", 0, 1)
    weights = plan.weigh(np.array([trial.loss for trial in trials])).tolist()
    return [replace(trial, weight=weight) for trial, weight in zip(trials, weights, strict=True)]


def nested_scores(plan: Plan, trials: list[Trial]) -> Floats:
    """Return the ensemble's held-out scores, with each fold's steps and weights chosen without it.

    The winner of a search looks better than it is on the rows that chose it.
    """
    losses = np.array([trial.nested_losses for trial in trials]).T
    weights = np.array(list(map(plan.weigh, losses)))[plan.folds.fold_of_row]
    return np.asarray(np.einsum("rt,tyr->yr", weights, [trial.nested_scores for trial in trials]))


def refit(
    plan: Plan, trials: list[Trial], data: TrainingSet, prior: Floats, progress: Progress
) -> list[tuple[float, Fitted]]:
    """Return each trial that has a weight, as one model of these rows under this prior."""
    prepared = plan.prepare(data)
    part = TrainingSet(
        Partitions(prepared.partitions.compute()), prepared.evidence.split_bags(plan.max_bag_size)
    )
    offsets = np.log(prior / part.evidence.bags.prior)

    def of_trial(trial: Trial) -> tuple[float, Fitted]:
        return trial.weight, trial.refit(part)._replace(offsets=offsets)

    chosen = [one for one in trials if one.weight]
    return _each(of_trial, chosen, EmbeddedExecutor(), progress, "fitting", 0.75, 0.95)


def _best_step(plan: Plan, candidate: Candidate) -> Trial:
    """Follow the candidate's path until it has clearly passed its best."""
    learner, folds, evidence = candidate.learner, plan.folds, plan.validation.evidence
    masks = np.vstack([evidence.every_row, folds.masks])
    scorings = [(plan.scoring(evidence.take(mask)), mask) for mask in masks]
    offsets = folds.prior_offsets(evidence) if plan.likelihood else 0
    refits, scores, losses = [], [], []
    for index, step in enumerate(learner.path(plan.validation, folds.masks, candidate.loss)):
        if index and _has_diverged(step.scores):
            break
        refits.append(step.refit)
        scores.append(folds.held_out(step.scores) + offsets)
        losses.append([scoring(scores[-1][:, mask]) for scoring, mask in scorings])
        best, *of_folds = np.argmin(losses, axis=0)
        is_worse = losses[-1][0] > losses[best][0] + (3e-3 if index < EARLY_STEPS else 1e-4)
        if is_worse and index - best >= PATIENCE:
            break
    lowest, nested = np.min(losses, axis=0), folds.held_out(np.array(scores)[of_folds])
    chosen = refits[best], scores[best], float(lowest[0])
    return Trial(candidate.name, learner, *chosen, nested, lowest[1:])


def _has_diverged(scores: Floats) -> bool:
    """Return whether some model, of models × labels × rows, is absurdly sure of most rows.

    Noise or a wrong proportion can leave the mean map with no minimum but the penalty's. A bounded
    criterion hardly minds that, and such scores would drown all others in an ensemble.
    """
    second, first = np.partition(scores, -2, axis=1)[:, -2:].swapaxes(0, 1)
    return bool(np.median(first - second, axis=1).max() > MAX_MARGIN)


def _each(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    executor: Executor,
    progress: Progress,
    verb: str,
    start: float,
    end: float,
) -> list[Result]:
    """Return the work's result for each item, and report which is awaited."""
    with thread_pool():
        pending, results = executor.each(work, items), []
        for index, item in enumerate(items):
            progress(start + (end - start) * index / len(items), f"{verb} {item.name}")
            results.append(next(pending))
        return results
