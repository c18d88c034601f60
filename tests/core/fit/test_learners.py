from dataclasses import replace

import numpy as np
import pytest

from meanmap.core.data.dataset import Partitions
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.candidates import LOSSES, column_candidates
from meanmap.core.fit.learners.linear import LinearLearner
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.model.links import softmax
from meanmap.core.options import FitOptions
from tests.support.data import Task


@pytest.mark.parametrize("label_count", [2, 3])
@pytest.mark.parametrize(("learner", "loss"), column_candidates(FitOptions()), ids=str)
def test_each_candidate_learns_and_its_refit_scores_as_it_did(learner, loss, label_count):
    task = Task.of(0.7 * np.eye(label_count) + 0.3 / label_count, 100)
    data = TrainingSet(Partitions.of([Encoded(task.rows)]), task.evidence())
    if isinstance(learner, LinearLearner):  # or the refit would go on from where the step stopped
        learner = replace(learner, refit_tolerance=1)
    path = learner.path(data, data.evidence.every_row, LOSSES[loss])
    step = [next(path) for _ in range(3)][-1]
    refitted = step.refit(data).predictor(data.rows)
    assert np.abs(softmax(refitted) - softmax(step.scores[0])).max() < 1e-4
    assert np.mean(step.scores[0].argmax(axis=0) == task.labels) > 0.85
