"""Chooses each candidate's regularisation by cross-validation, and refits the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import methodcaller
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
    nested_scores: Floats  # those again for each fold, at the step that the other folds chose
    fold_scores: Floats  # each fold's own model at that step, on all the rows
    weight: float = 0.0


def cross_validate(plan: Plan, executor: Executor, progress: Progress) -> list[Trial]:
    """Return the weighed trials of the candidates, and last that of any student."""
    work = partial(_best_step, plan)
    trials = _weighed(plan, _each(work, plan.candidates, executor, progress, "trying", 0, 0.9))
    if plan.student is None:
        return trials
    progress(0.9, f"trying {plan.student.name}")
    of_folds = np.array([trial.fold_scores for trial in trials])
    teachers = np.einsum("ft,tfyr->fyr", _nested_weights(plan, trials), of_folds)
    taught = replace(plan.validation, teacher_scores=teachers)
    return _weighed(plan, [*trials, _best_step(replace(plan, validation=taught), plan.student)])


def nested_scores(plan: Plan, trials: list[Trial]) -> Floats:
    """Return the ensemble's held-out scores, with each fold's steps and weights chosen without it.

    The winner of a search looks better than it is on the rows that chose it.
    """
    scores = [trial.nested_scores for trial in trials]
    return plan.folds.held_out(np.einsum("ft,tfyr->fyr", _nested_weights(plan, trials), scores))


def refit(
    plan: Plan, trials: list[Trial], data: TrainingSet, prior: Floats, progress: Progress
) -> list[tuple[float, Fitted]]:
    """Return each trial that has a weight, as one model of these rows under this prior."""
    prepared = plan.prepare(data)
    part = TrainingSet(
        Partitions(prepared.partitions.compute()), prepared.evidence.split_bags(plan.max_bag_size)
    )
    offsets = np.log(prior / part.evidence.bags.prior)

    teachers = [one for one in trials[: len(plan.candidates)] if one.weight]
    work = methodcaller("refit", part)
    fits = _each(work, teachers, EmbeddedExecutor(), progress, "fitting", 0.75, 0.9)
    found = [(trial.weight, fitted) for trial, fitted in zip(teachers, fits, strict=True)]
    if plan.student and (student := trials[-1]).weight:
        progress(0.9, f"fitting {student.name}")
        blocks = part.partitions.compute()
        scores = np.hstack([sum(w * one.predictor(rows) for w, one in found) for rows in blocks])
        taught = replace(part, teacher_scores=scores[None] / (1 - student.weight))
        found.append((student.weight, student.refit(taught)))
    return [(weight, fitted._replace(offsets=offsets)) for weight, fitted in found]


def _nested_weights(plan: Plan, trials: list[Trial]) -> Floats:
    """Return folds × trials: the weights that the other folds choose."""
    of_folds = np.array([trial.nested_scores for trial in trials]).swapaxes(0, 1)
    pairs, evidence = zip(of_folds, plan.folds.masks, strict=True), plan.validation.evidence
    return np.array([plan.weigh(own[..., mask], evidence.take(mask)) for own, mask in pairs])


def _weighed(plan: Plan, trials: list[Trial]) -> list[Trial]:
    weights = plan.weigh(np.array([trial.scores for trial in trials]), plan.validation.evidence)
    return [replace(one, weight=float(weight)) for one, weight in zip(trials, weights, strict=True)]


def _best_step(plan: Plan, candidate: Candidate) -> Trial:
    """Follow the candidate's path until it has clearly passed its best."""
    learner, folds, evidence = candidate.learner, plan.folds, plan.validation.evidence
    masks = np.vstack([evidence.every_row, folds.masks])
    scorings = [(plan.scoring(evidence.take(mask)), mask) for mask in masks]
    offsets = folds.prior_offsets(evidence) if plan.likelihood else 0
    refits, scores, losses, own = [], [], [], np.zeros(1, np.float32)
    for index, step in enumerate(learner.path(plan.validation, folds.masks, candidate.loss)):
        if index and _has_diverged(step.scores):
            break
        scores.append(folds.held_out(step.scores) + offsets)
        losses.append([scoring(scores[-1][:, mask]) for scoring, mask in scorings])
        best, *of_folds = np.argmin(losses, axis=0)
        refits.append(step.refit)
        own = np.where(np.equal(of_folds, index)[:, None, None], step.scores, own)
        if _has_ended(np.array(losses)[:, 0], plan.clear_change):
            break
    held_out = scores[best], float(losses[best][0]), np.array(scores)[of_folds]
    return Trial(candidate.name, learner, refits[best], *held_out, own)


def _has_ended(losses: Floats, clear_change: float | None) -> bool:
    """Return whether a path with these held-out losses so far is unlikely to improve."""
    index, best = len(losses) - 1, losses.argmin()
    excess = losses[index] - losses[best] - (3e-3 if index < EARLY_STEPS else 1e-4)
    if excess > 0 and index - best >= PATIENCE:
        return True
    if clear_change is None:
        return False
    has_levelled = index > 2 * EARLY_STEPS and losses[-3] - losses[-1] < clear_change
    return bool(excess > clear_change or has_levelled)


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
