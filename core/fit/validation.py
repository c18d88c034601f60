"""Chooses and calibrates a model on held-out rows, and estimates the proportions that it needs."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.assumption import AssumptionTest
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.ranges import RangeEstimate
from meanmap.core.executors.executor import Executor
from meanmap.core.fit import quantifiers
from meanmap.core.fit.calibration import fit_scale_and_shifts
from meanmap.core.fit.learners.learner import Fitted
from meanmap.core.fit.plans import Plan, choose_plan
from meanmap.core.fit.selection import Progress, Trial, cross_validate, nested_scores
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.links import LINKS
from meanmap.core.model.predictors import Ensemble
from meanmap.core.options import FitOptions
from meanmap.core.report.summary import SearchSummary

START, END = 0.1, 0.75  # of a fit's progress
MAX_ROUNDS = 3
SETTLED = 0.1  # a change in an estimate, as a share of its interval, that is worth no other round


class Validation(NamedTuple):
    plan: Plan
    trials: list[Trial]
    scale: float
    shifts: Floats
    held_out: HeldOut | None  # None if the rows are too few to spare any
    ranges: RangeEstimate | None = None

    def ensemble(self, fits: list[tuple[float, Fitted]]) -> Ensemble:
        """Return the weighted and calibrated sum of the refitted models."""
        members = [fitted.predictor * (self.scale * weight) for weight, fitted in fits]
        intercepts = sum((weight * fitted.offsets for weight, fitted in fits), self.shifts)
        return Ensemble.of(self.plan.scaler, members, intercepts)

    def summary(self, fits: list[tuple[float, Fitted]]) -> SearchSummary:
        candidates = [{"name": t.name, "loss": t.loss, "weight": t.weight} for t in self.trials]
        return SearchSummary(
            method=self.plan.method,
            candidates=candidates if self.held_out else [],
            held_out=self.held_out,
            ranges=self.ranges,
            converged=all(fitted.converged for _, fitted in fits),
            # Calibration rescales θ, which then solves no objective.
            penalized=None if self.plan.likelihood else fits[0][1].penalized,
            warnings=self.plan.warnings,
        )


def validate(
    sample: TrainingSet,
    options: FitOptions,
    assumption: AssumptionTest,
    executor: Executor,
    progress: Progress,
    is_large: bool,
) -> tuple[Validation, TrainingSet]:
    """Return the validation, and the sample with the proportions that it was made with.

    Bags with ranges start at the middle. A model's scores give better proportions, those give a
    better model, and so on.
    """
    rounds = MAX_ROUNDS if sample.evidence.bags.is_ranged.any() else 1
    for index in range(rounds):
        sample = quantifiers.with_targets_estimated(sample, options)
        plan = choose_plan(sample, options, assumption, is_large)
        trials = cross_validate(plan, executor, _part(progress, index, rounds))
        found = _calibrated(plan, trials, options)
        if found.held_out is None or not (bags := found.held_out.evidence.bags).is_ranged.any():
            break
        found = found._replace(ranges=(ranges := RangeEstimate.of(found.held_out)))
        change, widths = np.abs(ranges.proportions - bags.proportions), np.ptp(ranges.intervals, -1)
        if index == rounds - 1 or (change <= SETTLED * widths + 1e-9).all():
            break
        sample = sample.with_estimates(dict(zip(bags.names, ranges.proportions, strict=True)))
    return found, sample


def _calibrated(plan: Plan, trials: list[Trial], options: FitOptions) -> Validation:
    evidence, scores = plan.validation.evidence, nested_scores(plan, trials)
    # The winners' own scores flatter the final model, and the nested ones understate it.
    chosen = np.sum([trial.weight * trial.scores for trial in trials], axis=0, dtype=float)
    scale, shifts = fit_scale_and_shifts((scores + chosen) / 2, evidence, plan.likelihood)
    probabilities = LINKS[options.entropy](scale * scores + shifts[:, None])
    held_out = HeldOut(evidence, probabilities.T, is_calibrated=plan.likelihood is not None)
    return Validation(plan, trials, scale, shifts, held_out if plan.folds.masks[1:].size else None)


def _part(progress: Progress, index: int, count: int) -> Callable[[float, str], None]:
    """Return what reports one of several equal rounds, given the fraction of it that is done."""
    return lambda done, stage: progress(START + (END - START) * (index + done) / count, stage)
