import numpy as np
import pytest
from numpy.testing import assert_allclose

from meanmap.core.auto.candidates import EVERYTHING
from meanmap.core.auto.likelihoods import MixtureLoss
from meanmap.core.auto.representations import Training
from meanmap.core.features.encoded import Encoded
from tests.support.data import Task


@pytest.mark.parametrize("label_count", [2, 3])
@pytest.mark.parametrize("candidate", EVERYTHING, ids=str)
def test_each_candidate_learns_and_what_it_stores_scores_as_it_did(candidate, label_count):
    task = Task.of(0.7 * np.eye(label_count) + 0.3 / label_count, 100)
    rows = Encoded(task.rows)
    path = candidate.path(Training(rows, task.sample(), task.sample().every_row, MixtureLoss))
    step = [next(path) for _ in range(3)][-1]
    assert_allclose(step.member()(rows), step.scores[0], atol=1e-4)
    assert np.mean(step.scores[0].argmax(axis=0) == task.labels) > 0.85
