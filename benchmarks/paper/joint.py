"""Algorithm 1 for feature maps φ(x, y) other than ψ(x) ⊗ one-hot(y), which the service lacks.

These fits are objective (2) to the letter, with no free intercept.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks import running
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.proportions import LabelProportions
from meanmap.core.options import FitOptions

TRUE_WEIGHTS = {"price": -2.0, "quality": 1.0}


def joint_mean_operator(features: np.ndarray, evidence: Evidence) -> np.ndarray:
    """Return Σᵧ p(y)·μ̂ᶜˡᵃˢˢ[y, y], step 3a of Table 2, for φ as rows × labels × dimensions."""
    return np.einsum("y,yr,ryd->d", evidence.bags.prior, evidence.class_weights, features)


def fit_joint(features: np.ndarray, evidence: Evidence, regularization: float) -> np.ndarray:
    """Return θ for any φ, given as rows × labels × dimensions."""
    mean_operator = joint_mean_operator(features, evidence)
    target = features[evidence.target_weights > 0]
    alpha = regularization / len(target)

    def objective(theta: np.ndarray) -> tuple[float, np.ndarray]:
        scores = target @ theta
        value = logsumexp(scores, axis=1).mean() - mean_operator @ theta + alpha * theta @ theta
        expected = np.einsum("ry,ryd->d", softmax(scores, axis=1), target) / len(target)
        return value, expected - mean_operator + 2 * alpha * theta

    return minimize(objective, np.zeros_like(mean_operator), jac=True, tol=1e-9).x


def with_label_kernel(rows: np.ndarray, label_kernel: np.ndarray) -> np.ndarray:
    """Return φ = ψ(x) ⊗ ϕ(y) with ⟨ϕ(y), ϕ(y')⟩ = `label_kernel`, so like labels share weights."""
    values, vectors = np.linalg.eigh(label_kernel)
    if values[0] < -1e-9 * values[-1] or not np.allclose(label_kernel, label_kernel.T):
        raise ValueError("A label kernel must be symmetric and positive semi-definite.")
    of_labels = vectors * np.sqrt(np.maximum(values, 0))
    return np.einsum("rd,yl->ryld", rows, of_labels).reshape(len(rows), len(values), -1)


def choices(count: int, seed: int) -> tuple[np.ndarray, np.ndarray, Evidence]:
    """Return rows that each offer three goods, the one that was bought, and three bags of them."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(count, 3, len(TRUE_WEIGHTS)))
    labels = (features @ [*TRUE_WEIGHTS.values()] + random.gumbel(size=(count, 3))).argmax(axis=1)
    bag_index = np.where(random.random(count) < 0.5, labels, random.integers(3, size=count))
    stated = {
        str(bag): LabelProportions(
            {str(y): np.mean(labels[bag_index == bag] == y) for y in range(3)}
        )
        for bag in range(3)
    }
    bags = Bags.of(stated, dict.fromkeys(stated, 1), FitOptions())
    return features, labels, Evidence.disjoint(bags, bag_index)


def main(setup: running.Setup) -> None:
    fits = [fit_joint(*choices(30_000, seed)[::2], regularization=1.0) for seed in setup.seeds(8)]
    rows = [
        {"weight": name, "true": true, "mean": found.mean(), "standard deviation": found.std()}
        for (name, true), found in zip(TRUE_WEIGHTS.items(), np.transpose(fits), strict=True)
    ]
    running.show("A choice model, whose feature map does not factorise", rows, 2)
