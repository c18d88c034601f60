"""`auto` on all the rows: the sample's winners race larger models, and held-out rows weigh them."""

from contextlib import nullcontext

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.ranges import RangeEstimate
from meanmap.core.evidence.subsample import subsample
from meanmap.core.fit.calibration import fit_scale_and_shifts
from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from meanmap.core.fit.preparation import Prepared
from meanmap.core.fit.selection import Progress
from meanmap.core.fit.streaming.effects import Effects
from meanmap.core.fit.streaming.holdout import Holdout
from meanmap.core.fit.streaming.network import Network
from meanmap.core.fit.streaming.partitions import Shuffled, shuffle
from meanmap.core.fit.streaming.race import Race
from meanmap.core.fit.validation import Validation
from meanmap.core.model.links import shift_prior, softmax
from meanmap.core.model.predictors import Ensemble
from meanmap.core.options import FitOptions
from meanmap.core.parallel import thread_pool
from meanmap.core.report.summary import SearchSummary

MAX_SMALL_BAG = 256  # rows, up to which a bag's counts say more than the mixture likelihood sees
MAX_REPORTED_ROWS = 20_000  # of those held out


def from_stream(
    found: Validation, prepared: Prepared, options: FitOptions, progress: Progress
) -> tuple[Ensemble, SearchSummary] | None:
    """Return None if the labels' bags are too few to be both learned from and held out."""
    plan, (stream, encoder, _, inputs, _) = found.plan, prepared
    assert plan.scaler
    progress(0.2, "dealing the rows into partitions")
    # Threads that shared a tokenizer would take twice as long as one.
    with nullcontext() if stream.schema.of_kind("text", "mail") else thread_pool():
        row_counts = inputs.census.rows
        shuffled = shuffle(stream, row_counts, encoder, plan.scaler, plan.validation, options.seed)
    with thread_pool():
        return _raced(shuffled, found, prepared, options, progress)


def _raced(
    shuffled: Shuffled,
    found: Validation,
    prepared: Prepared,
    options: FitOptions,
    progress: Progress,
) -> tuple[Ensemble, SearchSummary] | None:
    stream, encoder, census = prepared.stream, prepared.encoder, prepared.inputs.census
    plan, sample, bags = found.plan, found.plan.validation.rows, stream.bags
    are_small = np.average(census.rows <= MAX_SMALL_BAG, weights=census.rows) > 0.5
    by_counts = bool(are_small or plan.likelihood is CountLoss)
    holdout = Holdout.of(shuffled, stream.executor, bags, CountLoss if by_counts else MixtureLoss)
    if not len(holdout.evidence) or holdout.evidence.bags.is_underdetermined:
        return None

    race = Race(holdout, options.seed, progress)
    entries = race.of_the_sample(found.trials, plan.max_bag_size)
    effects = Effects.start(encoder, len(bags.labels))
    if options.kernel == "auto" and (sample.dense.size or effects.columns):
        prior, size = holdout.evidence.bags.prior, float(bags.sizes @ bags.is_stated)
        start = Network.start(sample, prior, effects, by_counts, size, options.seed)
        entries += race.larger(start, census.rows.sum(), bool(sample.without_vectors.size))
    if not entries:
        return None

    progress(0.75, "weighing the candidates")
    scores, evidence = np.array([entry.scores for entry in entries]), holdout.evidence
    weights = holdout.weigh(scores)
    weights = weights if weights.any() else np.eye(len(entries))[0]
    mixed = np.tensordot(weights, scores, 1)
    center = (np.log(evidence.bags.prior) - np.average(mixed, 1, evidence.weights))[:, None]
    scale, shifts = fit_scale_and_shifts(mixed + center, evidence, plan.likelihood)
    intercepts = scale * center[:, 0] + shifts

    members = []
    for entry, weight in zip(entries, weights, strict=True):
        if weight:
            progress(0.8, f"fitting {entry.name}")
            members += [term * (scale * weight) for term in entry.finish()]
    to_target = np.log(stream.bags.prior / evidence.bags.prior) + shuffled.offsets
    loss = holdout.loss(evidence, evidence.every_row)
    held_out = _held_out(holdout, softmax(scale * mixed + intercepts[:, None]).T, options.seed)
    search = SearchSummary(
        method="auto",
        candidates=[
            {"name": entry.name, "loss": loss(own[None])[0], "weight": float(weight)}
            for entry, own, weight in zip(entries, scores, weights / weights.sum(), strict=True)
        ],
        held_out=held_out,
        ranges=RangeEstimate.of(held_out) if held_out.evidence.bags.is_ranged.any() else None,
        converged=all(
            one.converged for one, weight in zip(entries, weights, strict=True) if weight
        ),
        penalized=None,
        warnings=plan.warnings,
    )
    return Ensemble.of(plan.scaler, members, intercepts + to_target), search


def _held_out(holdout: Holdout, probabilities: Floats, seed: int) -> HeldOut:
    rows, evidence = subsample(holdout.evidence, MAX_REPORTED_ROWS, seed)
    shifted = shift_prior(probabilities[rows], holdout.evidence.bags.prior, evidence.bags.prior)
    return HeldOut(evidence, shifted, is_calibrated=True)
