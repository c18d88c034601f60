"""Tries the candidates on held-out rows, blends and calibrates them, and fits on all rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.auto import refitting
from meanmap.core.auto.blend import Blend
from meanmap.core.auto.calibration import calibrate
from meanmap.core.auto.candidates import Candidate, candidates
from meanmap.core.auto.likelihoods import CountLoss, MixtureLoss
from meanmap.core.auto.refitting import Trial
from meanmap.core.auto.representations import Training
from meanmap.core.bags.folds import Folds, thin
from meanmap.core.bags.sample import Sample
from meanmap.core.bags.shuffle import renumbered
from meanmap.core.bags.whole import Whole
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.squash import Squash
from meanmap.core.learning import MOST_ROWS_TO_CHOOSE_ON, HeldOut, Learned, Progress, best_of
from meanmap.core.options import FitOptions
from meanmap.core.solving.entropies import softmax
from meanmap.core.solving.threads import side_by_side

# A candidate whose held-out log-likelihood is lower by this gets 1/e of the weight. Bayes would say
# 1, but bags rank candidates so noisily that averaging over the near ones does better.
DOUBT = 10.0
LEAST_WEIGHT = 0.02
FEWEST_STEPS = 4


@dataclass(frozen=True)
class AutoFit(Learned):
    scorer: Blend
    held_out: HeldOut


def fit_auto(
    rows: Encoded,
    sample: Sample,
    whole: Whole | None,
    options: FitOptions,
    alike_bags: bool,
    progress: Progress,
) -> AutoFit | None:
    """None if no row can be held out, or none differs from another.

    `alike_bags` says whether a label's rows look alike in every bag. The mixture likelihood is
    the sharper judge if they do, and a misleading one if they do not.
    """
    known = sample.known[sample.bag_of_row]
    rows, pooled = rows[known], replace(sample.take(known), is_target=sample.known)
    sample, positions = renumbered(pooled)
    kept = thin(sample, MOST_ROWS_TO_CHOOSE_ON)
    if (folds := Folds.deal(sample.take(kept))) is None or not np.ptp(rows.summary, axis=0).any():
        return None
    squash = Squash.fit(rows.values[kept])
    rows = squash(rows)

    likelihood = MixtureLoss if alike_bags else CountLoss
    judge = likelihood(folds.sample, folds.sample.every_row)
    on_folds = Training(rows[kept], folds.sample, folds.training_rows, likelihood)
    tried = candidates(options, rows)
    trials = side_by_side(
        partial(_try, training=on_folds, folds=folds),
        tried,
        lambda index: progress(0.75 * index / len(tried), f"trying {tried[index]}"),
    )
    weights = _weights(trials)
    blended = np.tensordot(weights, [trial.scores for trial in trials], axes=1)
    scale, shifts = calibrate(blended, judge, folds.sample.prior)

    chosen = [trials[index] for index in np.flatnonzero(weights)]
    if whole is None and kept.all():
        on_all = replace(on_folds, training_rows=sample.every_row)
        prior, refit = sample.prior, partial(refitting.on_same_rows, on_all)
    else:
        limits = {trial.candidate.most_rows for trial in chosen}
        prior, parts = refitting.more_rows(rows, sample, whole, squash, positions, limits)
        refit = partial(refitting.on_more_rows, on_folds, parts, prior)
    members, converged, to_prior = zip(
        *side_by_side(
            refit,
            chosen,
            lambda index: progress(
                0.75 + 0.25 * index / len(chosen), f"fitting {chosen[index].candidate}"
            ),
        ),
        strict=True,
    )
    shares = weights[weights > 0]
    scaled = [member.scaled(scale * share) for member, share in zip(members, shares, strict=True)]
    return AutoFit(
        candidates=[
            {"name": str(trial.candidate), "loss": trial.loss, "weight": float(weight)}
            for trial, weight in zip(trials, weights, strict=True)
        ],
        held_out=_held_out(
            pooled.take(kept), softmax(scale * blended + shifts[:, None]).T[:, positions]
        ),
        converged=all(converged),
        scorer=Blend.of(squash, scaled, positions, (shifts + shares @ to_prior)[positions]),
        prior=prior[positions],
    )


def _try(candidate: Candidate, training: Training, folds: Folds) -> Trial:
    judge = training.judge(folds.sample, folds.sample.every_row)  # it keeps state between calls
    held_out = ((step, folds.held_out(step.scores).T.copy()) for step in candidate.path(training))
    trials = (
        Trial(candidate, index, step, scores, judge(scores[None])[0])
        for index, (step, scores) in enumerate(held_out)
    )
    return best_of(trials, at_least=FEWEST_STEPS)


def _weights(trials: list[Trial]) -> Floats:
    likelihoods = np.array([[-trial.loss * trial.scores.shape[1]] for trial in trials])
    weights = softmax(likelihoods / DOUBT)[:, 0]
    weights[weights < LEAST_WEIGHT] = 0
    return np.asarray(weights / weights.sum())


def _held_out(sample: Sample, probabilities: Floats) -> HeldOut:
    """Given its bag too, a row's label is known better. That is steadier than the class means of
    (4), which however need no calibrated model, so the class weights are the mean of the two."""
    return HeldOut(
        sample,
        probabilities,
        sample.prior,
        (sample.class_weights + sample.posterior_weights(probabilities / sample.prior)) / 2,
    )
