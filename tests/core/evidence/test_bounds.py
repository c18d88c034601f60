"""The bounds of section 5 against seeded simulations."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from meanmap.core.evidence import bounds
from tests.support.data import Task, evidence_of

PURE_AND_MIXED = [[1, 0], [0.3, 0.7]]
NEARLY_EQUAL = [[0.51, 0.49], [0.5, 0.5]]
THREE_LABELS = [[0.6, 0.2, 0.2], [0.1, 0.7, 0.2], [0.2, 0.2, 0.6], [0.4, 0.4, 0.2], [0.3, 0.3, 0.4]]
VALUES = 20


def simulate(shares, size, random):
    """Rows and labels drawn as the theorems assume. ψ is one-hot, so that 0 ≤ k ≤ 1."""
    shares = np.array(shares)
    bags = np.repeat(np.arange(len(shares)), size)
    labels = (random.random((len(bags), 1)) > shares[bags].cumsum(axis=1)[:, :-1]).sum(axis=1)
    psi = np.eye(VALUES)[random.integers(VALUES - 6, size=len(bags)) + 3 * labels]
    evidence = evidence_of(bags, shares, target=len(shares) - 1)
    labelled = np.eye(shares.shape[1])[labels[-size:]].T @ psi[-size:] / size
    return evidence, psi, labelled


def errors(shares, size, runs=300):
    random = np.random.default_rng(0)
    trials = [simulate(shares, size, random) for _ in range(runs)]
    found = [np.linalg.norm(evidence.mean_operator(psi) - truth) for evidence, psi, truth in trials]
    return trials[0][0].bags, np.array(found)


@pytest.mark.parametrize("confidence", [0.5, 0.95])
@pytest.mark.parametrize("shares", [PURE_AND_MIXED, NEARLY_EQUAL, THREE_LABELS])
def test_theorem_5_holds_at_its_confidence_and_is_not_idle(shares, confidence):
    bags, found = errors(shares, 400)
    bound = bounds.mean_operator_bound(bags, confidence)
    assert np.mean(found <= bound) >= confidence
    assert bound < 15 * np.median(found)


def test_theorem_5_as_printed_fails_for_nearly_equal_bags():
    bags, found = errors(NEARLY_EQUAL, 400)
    inverse = np.linalg.inv(bags.proportions)
    signed_sum = (inverse.T @ np.diag(bags.prior**2) @ inverse).sum() / 400
    printed = (2 + np.sqrt(np.log(3 / 0.05))) * (400**-0.5 + np.sqrt(signed_sum))
    assert np.mean(found <= printed) < 0.1


def test_theorem_5_s_shortcut_for_many_bags_is_no_smaller(monkeypatch):
    bags, _ = errors(THREE_LABELS, 50, runs=1)
    exact = bounds.mean_operator_bound(bags, 0.95)
    monkeypatch.setattr(bounds, "MAX_BAGS_IN_PAIRS", 2)
    assert exact <= bounds.mean_operator_bound(bags, 0.95) < 1.5 * exact


def test_theorem_6_holds_and_is_tighter():
    bags, found = errors(PURE_AND_MIXED, 400)
    bound = bounds.pure_bag_bound(bags, 0.95)
    assert bound * np.sqrt(2) == pytest.approx(0.6 * (2 + np.log(40) ** 0.5) * (0.05 + 120**-0.5))
    assert np.mean(found <= bound) >= 0.95
    assert bound < bounds.mean_operator_bound(bags, 0.95)
    assert bounds.pure_bag_bound(errors(NEARLY_EQUAL, 10, runs=1)[0], 0.95) is None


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
    truth = Task(target, labels, labels).evidence().mean_operator(target)

    def objective(theta, mean_operator=truth):
        theta = theta.reshape(2, -1)
        fit = logsumexp(target @ theta.T, axis=1).sum() - 300 * np.vdot(mean_operator, theta)
        return fit + regularization * np.sum(theta**2)

    estimated, exact = (
        minimize(objective, np.zeros(8), args=(mean_operator,), tol=1e-8).x
        for mean_operator in (task.evidence(target=1).mean_operator(task.rows), truth)
    )
    error = np.linalg.norm(task.evidence(target=1).mean_operator(task.rows) - truth)
    distance = np.linalg.norm(estimated - exact)
    assert error / regularization < distance <= bounds.coefficient_bound(error, 300, regularization)
    assert objective(estimated) - objective(exact) > 0
    assert objective(estimated) - objective(exact) <= bounds.objective_bound(
        error, 300, regularization
    )


@pytest.mark.parametrize("shift", [0.01, 0.1])
@pytest.mark.parametrize("shares", [PURE_AND_MIXED, THREE_LABELS])
def test_lemma_13_holds_for_wrong_proportions(shares, shift):
    random = np.random.default_rng(0)
    evidence, psi, _ = simulate(shares, 200, random)
    psi -= psi.mean(axis=0)  # which takes the paper's Σᵢⱼ⟨μᵢ, μⱼ⟩, and so its bound, to 0
    changes = []
    for _ in range(200):
        moves = [random.permutation(np.eye(len(shares[0])))[:2] for _ in shares]
        wrong = np.array(shares) + shift * np.array([to - away for to, away in moves])
        difference = (
            evidence_of(evidence.bag_index, wrong).class_weights - evidence.class_weights
        ) @ psi
        changes.append(np.linalg.norm(evidence.bags.prior[:, None] * difference))
    assert (
        max(changes)
        <= bounds.sensitivity_bound(evidence.bags, evidence.bag_means(psi), shift)
        < 10 * max(changes)
    )


@pytest.mark.parametrize("seed", range(5))
def test_no_numerical_minimum_of_equation_11_beats_the_closed_form_weights(seed):
    random = np.random.default_rng(seed)
    shares, sizes = random.dirichlet(np.ones(3), size=7), random.integers(10, 1000, size=7)
    bags = evidence_of(np.repeat(np.arange(7), sizes), shares, target=0).bags

    def equation_11(weights):
        solved = shares @ np.linalg.inv(shares.T * weights @ shares)
        return np.sum((weights**2 / sizes)[:, None] * solved**2 * bags.prior**2)

    ours = equation_11(bags.weights)
    assert ours == pytest.approx(bounds.variance_by_bag(bags).sum())
    for start in [np.zeros(7), *random.normal(size=(3, 7))]:
        found = minimize(lambda logs: equation_11(np.exp(logs)) / ours, start, tol=1e-10).fun
        assert 1 - 1e-9 <= found < 1.01
    assert ours < equation_11(np.ones(7)) < equation_11(sizes**-0.5)
