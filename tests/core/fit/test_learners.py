from dataclasses import replace

import numpy as np
import pytest

from meanmap.core.data.dataset import Partitions
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit import solver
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


@pytest.mark.parametrize("enough_steps", [2, 2.5])
def test_a_solver_that_took_the_steps_asked_of_it_has_not_failed(enough_steps):
    steepness = np.geomspace(1, 1e4, 30)

    def bowl(point):
        return np.sum(steepness * (point - 1) ** 2), 2 * steepness * (point - 1)

    problem, start = solver.Problem(bowl, "l2", np.ones(30)), np.zeros((1, 2, 30))
    solution = problem.solve(0, start, 1e-8, enough_steps)
    assert solution.converged
    assert bowl(solution.coefficients)[0] > 1  # so it did stop short
