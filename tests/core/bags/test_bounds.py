"""The bounds of section 5 against seeded simulations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from meanmap.core.bags import bounds
from meanmap.core.bags.sample import Sample
from meanmap.core.solving.joint import fit_with_label_kernel
from tests.support.data import Task

PURE_AND_MIXED = [[1, 0], [0.3, 0.7]]
NEARLY_EQUAL = [[0.51, 0.49], [0.5, 0.5]]
THREE_LABELS = [[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2], [0.3, 0.3, 0.4]]
VALUES = 20


def simulate(shares, size, random):
    """Rows and labels drawn as the theorems assume. ψ is one-hot, so that 0 ≤ k ≤ 1."""
    shares = np.array(shares)
    bags = np.repeat(np.arange(len(shares)), size)
    labels = (random.random((len(bags), 1)) > shares[bags].cumsum(axis=1)[:, :-1]).sum(axis=1)
    is_target = np.arange(len(shares)) == len(shares) - 1
    psi = np.eye(VALUES)[random.integers(VALUES - 6, size=len(bags)) + 3 * labels]
    sample = Sample(bags, shares, np.ones(len(shares), dtype=bool), is_target)
    labelled = np.eye(shares.shape[1])[labels[-size:]].T @ psi[-size:] / size
    return sample, psi, labelled


def errors(shares, size, runs=300):
    random = np.random.default_rng(0)
    trials = [simulate(shares, size, random) for _ in range(runs)]
    found = [np.linalg.norm(sample.mean_operator(psi) - truth) for sample, psi, truth in trials]
    return trials[0][0], np.array(found)


@pytest.mark.parametrize("confidence", [0.5, 0.95])
@pytest.mark.parametrize("shares", [PURE_AND_MIXED, NEARLY_EQUAL, THREE_LABELS])
def test_theorem_5_holds_at_its_confidence_and_is_not_idle(shares, confidence):
    sample, found = errors(shares, 400)
    bound = bounds.theorem_5(sample, confidence)
    assert np.mean(found <= bound) >= confidence
    assert bound < 15 * np.median(found)


def test_theorem_5_as_printed_fails_for_nearly_equal_bags():
    sample, found = errors(NEARLY_EQUAL, 400)
    inverse = np.linalg.inv(sample.proportions)
    signed_sum = (inverse.T @ np.diag(sample.prior**2) @ inverse).sum() / 400
    printed = (2 + np.sqrt(np.log(3 / 0.05))) * (400**-0.5 + np.sqrt(signed_sum))
    assert np.mean(found <= printed) < 0.1


def test_theorem_5_s_shortcut_for_many_bags_is_no_smaller(monkeypatch):
    sample, _ = errors(THREE_LABELS, 50, runs=1)
    exact = bounds.theorem_5(sample, 0.95)
    monkeypatch.setattr(bounds, "MOST_BAGS_IN_PAIRS", 2)
    assert exact <= bounds.theorem_5(sample, 0.95) < 1.5 * exact


def test_theorem_6_holds_and_is_tighter():
    sample, found = errors(PURE_AND_MIXED, 400)
    bound = bounds.theorem_6(sample, 0.95)
    assert bound * np.sqrt(2) == pytest.approx(0.6 * (2 + np.log(40) ** 0.5) * (0.05 + 120**-0.5))
    assert np.mean(found <= bound) >= 0.95
    assert bound < bounds.theorem_5(sample, 0.95)
    assert bounds.theorem_6(errors(NEARLY_EQUAL, 10, runs=1)[0], 0.95) is None


@pytest.mark.parametrize("shares", [PURE_AND_MIXED, THREE_LABELS])
def test_the_error_falls_as_one_over_the_root_of_the_rows(shares):
    sizes = [100, 400, 1600, 6400]
    means = [errors(shares, size, runs=40)[1].mean() for size in sizes]
    slope, _ = np.polyfit(np.log(sizes), np.log(means), 1)
    assert slope == pytest.approx(-0.5, abs=0.04)


@pytest.mark.parametrize("regularization", [1.0, 100.0])
def test_lemma_7_and_corollary_9_hold_for_objective_2(regularization):
    task = Task.of(PURE_AND_MIXED, 300)
    target, labels = task.rows[300:], task.labels[300:]
    labelled = Task(target, labels, labels).sample()
    truth = labelled.mean_operator(target)
    estimated, exact = (
        fit_with_label_kernel(rows, np.eye(2), sample, regularization).coefficients
        for rows, sample in [(task.rows, task.sample(target=1)), (target, labelled)]
    )

    def objective(theta):
        fit = logsumexp(target @ theta.T, axis=1).sum() - 300 * np.vdot(truth, theta)
        return fit + regularization * np.sum(theta**2)

    error = np.linalg.norm(task.sample(target=1).mean_operator(task.rows) - truth)
    distance = np.linalg.norm(estimated - exact)
    assert error / regularization < distance <= bounds.lemma_7(error, 300, regularization)
    assert objective(estimated) - objective(exact) > 0
    assert objective(estimated) - objective(exact) <= bounds.corollary_9(error, 300, regularization)


@pytest.mark.parametrize("shift", [0.01, 0.1])
@pytest.mark.parametrize("shares", [PURE_AND_MIXED, THREE_LABELS])
def test_lemma_13_holds_for_wrong_proportions(shares, shift):
    random = np.random.default_rng(0)
    sample, psi, _ = simulate(shares, 200, random)
    psi -= psi.mean(axis=0)  # which takes the paper's Σᵢⱼ⟨μᵢ, μⱼ⟩, and so its bound, to 0
    changes = []
    for _ in range(200):
        moves = [random.permutation(np.eye(sample.label_count))[:2] for _ in shares]
        wrong = sample.proportions + shift * np.array([to - away for to, away in moves])
        difference = replace(sample, proportions=wrong).class_means(psi) - sample.class_means(psi)
        changes.append(np.linalg.norm(sample.prior[:, None] * difference))
    assert max(changes) <= bounds.lemma_13(sample, sample.bag_means(psi), shift) < 10 * max(changes)


@pytest.mark.parametrize("seed", range(5))
def test_no_numerical_minimum_of_equation_11_beats_the_closed_form_weights(seed):
    random = np.random.default_rng(seed)
    shares, sizes = random.dirichlet(np.ones(3), size=7), random.integers(10, 1000, size=7)
    sample = Sample(np.repeat(np.arange(7), sizes), shares, np.ones(7, bool), np.arange(7) == 0)

    def equation_11(weights):
        solved = shares @ np.linalg.inv(shares.T * weights @ shares)
        return np.sum((weights**2 / sizes)[:, None] * solved**2 * sample.prior**2)

    ours = equation_11(sample.bag_weights)
    assert ours == pytest.approx(bounds.noise_by_bag(sample).sum())
    for start in [np.zeros(7), *random.normal(size=(3, 7))]:
        found = minimize(lambda logs: equation_11(np.exp(logs)) / ours, start, tol=1e-10).fun
        assert 1 - 1e-9 <= found < 1.01
    assert ours < equation_11(np.ones(7)) < equation_11(sizes**-0.5)
