"""Fits a candidate that was tried on folds once more, as one model of all the rows it can take."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.auto.blend import Member
from meanmap.core.auto.candidates import Candidate
from meanmap.core.auto.representations import Step, Training
from meanmap.core.bags.sample import Sample
from meanmap.core.bags.whole import Whole
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.squash import Squash

Refit = tuple[Member, bool, Floats]  # whether it converged, and its intercepts' shift to the prior
Parts = dict[float, tuple[Encoded, Sample]]  # by a candidate's `most_rows`


@dataclass(frozen=True)
class Trial:
    candidate: Candidate
    index: int
    step: Step
    scores: Floats  # labels × rows, held out
    loss: float

    def again(self, training: Training) -> Step:
        return next(islice(self.candidate.path(training), self.index, None))


def on_same_rows(training: Training, trial: Trial) -> Refit:
    step = trial.again(training)
    return step.member(), step.converged, np.zeros(training.sample.label_count)


def on_more_rows(on_folds: Training, parts: Parts, prior: Floats, trial: Trial) -> Refit:
    rows, sample = parts[trial.candidate.most_rows]
    # A bag's count says no more for being of more rows, so at full size its loss would be far
    # weaker, against the penalty and any reward for confidence, than it was when it was tried.
    sample = sample.in_pieces(int(on_folds.sample.sizes.max()))
    training = Training(rows, sample, sample.every_row, on_folds.judge)
    step = (trial.step.resume or trial.again)(training)
    return step.member(), step.converged, np.log(prior / sample.prior)


def more_rows(
    rows: Encoded,
    sample: Sample,
    whole: Whole | None,
    squash: Squash,
    positions: Ints,
    limits: set[float],
) -> tuple[Floats, Parts]:
    """The prior of all rows, and as many of them as each limit allows."""
    if whole is None:
        return sample.prior, dict.fromkeys(limits, (rows, sample))
    everything, parts = _pooled(whole.sample, positions), {}
    for limit in limits:
        table, part = whole.part(limit, everything)
        parts[limit] = squash(whole.encoder.all_of(table)), part
    return everything.prior, parts


def _pooled(sample: Sample, positions: Ints) -> Sample:
    """With its labels at `positions`, and every bag that has proportions as the target."""
    proportions = np.ascontiguousarray(sample.proportions[:, positions.argsort()])
    return Sample(sample.bag_of_row, proportions, sample.known, sample.known)
