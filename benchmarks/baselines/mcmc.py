"""A compact sampler after Kück and de Freitas (2005), the rival of section 7.2.

Like theirs, it is a Bayesian probit kernel machine whose hidden labels are sampled so as to agree
with each bag's proportions. It differs in that:

- the basis is 100 fixed Nyström features of the median RBF kernel, with no sampled set of kernels;
- each bag's label counts are exact, kept by swapping labels, rather than uncertain;
- it runs 1,000 sweeps after a burn-in of 1,000, a tenth of what the paper gave it;
- nothing is tuned, where the paper reported its best setting on the test folds;
- three labels get a probit function each.
"""

import numpy as np
import polars as pl
from scipy.special import log_ndtr, ndtri_exp, softmax
from sklearn.kernel_approximation import Nystroem

from benchmarks.baselines.simple import median_square
from benchmarks.data import Problem

SWEEPS = 1000


def mcmc(problem: Problem, new_rows: pl.DataFrame) -> np.ndarray:
    random = np.random.default_rng(problem.seed)
    features, new = _features(problem, new_rows)
    variances, rotation = np.linalg.eigh(features.T @ features)
    features, new, variances = features @ rotation, new @ rotation, variances.clip(0)[:, None]

    label_count = problem.proportions.shape[1]
    signs = np.array([[1.0], [-1.0]]) if label_count == 2 else 2 * np.eye(label_count) - 1
    labels = _any_labelling(problem, random)
    weights, prior_variance = np.zeros((features.shape[1], signs.shape[1])), 1.0
    votes = np.zeros((len(new), label_count))

    for sweep in range(2 * SWEEPS):
        scores = features @ weights
        _swap_labels(labels, problem.bags, _log_likelihoods(scores, signs), random)
        # Albert and Chib's latent scores: normal around ours, and on their label's side of zero.
        tail = log_ndtr(signs[labels] * scores) - random.exponential(size=scores.shape)
        latent = scores - signs[labels] * ndtri_exp(tail)
        precisions = variances + 1 / prior_variance
        weights = random.normal(features.T @ latent / precisions, precisions**-0.5)
        prior_variance = (1 + np.sum(weights**2) / 2) / random.gamma(1 + weights.size / 2)
        if sweep >= SWEEPS:
            votes += softmax(_log_likelihoods(new @ weights, signs), axis=1)
    return votes.argmax(axis=1)


def _features(problem: Problem, new_rows: pl.DataFrame) -> list[np.ndarray]:
    rows, new = problem.matrices(new_rows)
    kernel = Nystroem(
        gamma=1 / median_square(rows), n_components=min(len(rows), 100), random_state=problem.seed
    ).fit(rows)
    return [np.column_stack([np.ones(len(part)), kernel.transform(part)]) for part in (rows, new)]


def _log_likelihoods(scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return log_ndtr(scores[:, None, :] * signs).sum(axis=2)


def _any_labelling(problem: Problem, random: np.random.Generator) -> np.ndarray:
    labels = np.empty_like(problem.bags)
    for bag, shares in enumerate(problem.proportions):
        rows = random.permutation(np.flatnonzero(problem.bags == bag))
        labels[rows] = np.searchsorted(np.cumsum(shares), (np.arange(len(rows)) + 0.5) / len(rows))
    return labels


def _swap_labels(
    labels: np.ndarray, bags: np.ndarray, log_likelihoods: np.ndarray, random: np.random.Generator
) -> None:
    """Pair off rows of the same bag, and make a Metropolis step for each pair."""
    order = np.argsort(bags + random.random(len(bags)))
    first, second = order[: len(order) // 2 * 2].reshape(-1, 2).T
    gain = log_likelihoods[first, labels[second]] + log_likelihoods[second, labels[first]]
    gain -= log_likelihoods[first, labels[first]] + log_likelihoods[second, labels[second]]
    swap = (bags[first] == bags[second]) & (gain > -random.exponential(size=len(gain)))
    labels[first[swap]], labels[second[swap]] = labels[second[swap]], labels[first[swap]]
