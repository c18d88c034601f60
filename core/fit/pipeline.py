"""The one path of every fit, from a dataset and its evidence to a model and its report."""

from functools import partial

import numpy as np

from meanmap.core.data.dataset import Dataset, Partitions
from meanmap.core.evidence.assumption import check_assumption
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.identifiability import check_identifiable
from meanmap.core.evidence.labelled import LabelledRows, label_index
from meanmap.core.evidence.leaky_tokens import leaky_tokens
from meanmap.core.evidence.subsample import canonical_shuffle, subsample
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.outliers import winsorize
from meanmap.core.fit import quantifiers
from meanmap.core.fit.calibration import fit_scale_and_shifts
from meanmap.core.fit.learners.learner import Fitted
from meanmap.core.fit.plans import Plan, choose_plan
from meanmap.core.fit.selection import Progress, Trial, cross_validate, refit
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.evaluation import Evaluation
from meanmap.core.model.file.archive import ModelArtifact, Origin
from meanmap.core.model.links import LINKS
from meanmap.core.model.model import Model
from meanmap.core.model.predictors import Ensemble
from meanmap.core.options import FitOptions
from meanmap.core.report.summary import FitSummary, InputSummary, SearchSummary
from meanmap.core.report.write import write_report

MAX_UNSAMPLED_ROWS = 50_000  # up to this many, the sample is all of them
SAMPLE_ROWS = 20_000


def fit(
    dataset: Dataset,
    evidence: Evidence,
    options: FitOptions,
    progress: Progress,
    feedback: LabelledRows | None = None,
    checks: LabelledRows | None = None,
) -> ModelArtifact:
    check_identifiable(evidence.bags, options)

    progress(0.0, "encoding the rows")
    encoder, sample, everything, inputs = _encode(dataset, evidence, options.seed)

    progress(0.05, "estimating the class means")
    assumption = check_assumption(sample.rows.clipped_sketch, sample.evidence)
    by_mean_map, bag_means = quantifiers.fit_mean_map_quantifier(sample, options)
    estimates = quantifiers.estimate_bags(sample, by_mean_map.quantify)
    sample, everything = sample.with_estimates(estimates), everything.with_estimates(estimates)

    plan = choose_plan(sample, options, assumption)
    trials = cross_validate(plan, progress)
    fits = refit(plan, trials, everything, options.seed, progress)
    ensemble, search = _calibrate(plan, trials, fits, options)

    bags, shift_test = everything.evidence.bags, quantifiers.fit_shift_test(sample)
    by_likelihood = quantifiers.fit_likelihood_quantifier(search.held_out)
    quantification = by_mean_map, by_likelihood, shift_test
    model = Model(bags.labels, bags.prior, encoder, ensemble, options.entropy, *quantification)
    # The finished model may estimate a target's proportions better than (15) did.
    bags = bags.with_estimates(quantifiers.estimate_bags(sample, model.quantify))
    model = model.with_prior(bags.prior)

    progress(0.95, "writing the report")
    report = write_report(FitSummary(model, options, bags, bag_means, assumption, inputs, search))
    report["measured_accuracy"] = (
        checks
        and Evaluation.of(
            model.labels,
            model.probabilities([checks.table]),
            label_index(checks.labels, model.labels),
        ).accuracy
    )
    return ModelArtifact(model, Origin(options=options, bags=list(bags.names), report=report))


def _encode(
    dataset: Dataset, evidence: Evidence, seed: int
) -> tuple[Encoder, TrainingSet, TrainingSet, InputSummary]:
    """Return an encoder fitted on a sample, that sample in random order, and all the rows."""
    dataset, outliers = winsorize(dataset)
    size = SAMPLE_ROWS if len(evidence) > MAX_UNSAMPLED_ROWS else len(evidence)
    drawn = subsample(evidence, size, seed)
    table, of_sample = dataset.partitions.take(drawn).collect(), evidence.take(drawn)
    is_leaky = partial(leaky_tokens, evidence=of_sample)
    encoder, rows, leaky = Encoder.fit(table, dataset.schema, is_leaky)
    order = canonical_shuffle(rows.sketch, of_sample, seed)
    rows, of_sample = rows.take(order), of_sample.take(order)
    everything = sample = TrainingSet(Partitions.of([rows]), of_sample)
    if len(drawn) < len(evidence):
        everything = TrainingSet(dataset.partitions.map(encoder), evidence)
    inputs = InputSummary(dataset.schema, evidence, outliers, leaky, table, rows, of_sample)
    return encoder, sample, everything, inputs


def _calibrate(
    plan: Plan, trials: list[Trial], fits: list[tuple[float, Fitted]], options: FitOptions
) -> tuple[Ensemble, SearchSummary]:
    """Return the weighted sum of the refitted models, calibrated on its held-out scores."""
    evidence, is_calibrated = plan.validation.evidence, plan.likelihood is not None
    scores = np.sum([trial.weight * trial.scores for trial in trials], axis=0, dtype=float)
    scale, shifts = fit_scale_and_shifts(scores, evidence, plan.likelihood)
    members = [fitted.predictor * (scale * weight) for weight, fitted in fits]
    intercepts = sum((weight * fitted.offsets for weight, fitted in fits), shifts)
    probabilities = LINKS[options.entropy](scale * scores + shifts[:, None]).T
    is_validated = len(plan.folds.masks) > 1
    return Ensemble.of(plan.scaler, members, intercepts), SearchSummary(
        method=plan.method,
        candidates=[{"name": t.name, "loss": t.loss, "weight": t.weight} for t in trials]
        * is_validated,
        held_out=HeldOut(evidence, probabilities, is_calibrated) if is_validated else None,
        converged=all(fitted.converged for _, fitted in fits),
        penalized=None if is_calibrated else fits[0][1].penalized,  # calibration rescales θ
        warnings=plan.warnings,
    )
