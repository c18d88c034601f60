"""A small neural network of the dense features, and an effect for each rare category.

It has far more capacity than a sample could pay for. In each round, a few partitions take Adam's
steps from the same start, and their results are averaged (local SGD). How many is set by the rows
and not by the cores, so the model is the same wherever it is fitted.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.executors.executor import Executor
from meanmap.core.features.encoded import Encoded
from meanmap.core.fit.losses.likelihoods import CountLoss, MixtureLoss
from meanmap.core.fit.streaming.effects import Effects
from meanmap.core.fit.streaming.partitions import Loader, Shuffled
from meanmap.core.model.predictors import Perceptron, Predictor

HIDDEN = (64, 64)
BATCH_ROWS = 2048
LEARNING_RATE = 0.01
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
RIDGE = 5.0  # the precision of each weight's prior
GROUP_LASSO = 30.0  # on each input's weights together, which switches off the idle inputs
# A batch should have many bags. The count likelihood needs them large enough to be as stated.
MAX_BAG_ROWS = {True: 512, False: 32}


class State(NamedTuple):
    """All the weights in a row, and Adam's running means of their gradients and its squares."""

    weights: Floats
    gradients: Floats
    squares: Floats


@dataclass(frozen=True)
class Network:
    shapes: list[tuple[int, int]]  # of each layer: 1 + inputs × outputs
    state: State
    effects: Effects
    by_counts: bool  # or else by the mixture likelihood
    size: float  # the weight of all the rows, against which the priors count
    steps: int = 0

    @classmethod
    def start(
        cls,
        sample: Encoded,
        prior: Floats,
        effects: Effects,
        by_counts: bool,
        size: float,
        seed: int,
    ) -> Self:
        widths, random = (
            [sample.dense.shape[1], *HIDDEN, len(prior)],
            np.random.default_rng([seed, 7]),
        )
        layers = [
            random.normal(0, (2 / max(inputs, 1)) ** 0.5, (1 + inputs, outputs))
            for inputs, outputs in pairwise(widths)
        ]
        layers[0] *= (max(widths[0], 1) / max(np.square(sample.dense).mean(axis=0).sum(), 1)) ** 0.5
        layers[-1][0], layers[-1][1:] = np.log(prior), 0.1 * layers[-1][1:]
        weights = np.concatenate([layer.ravel() for layer in layers], dtype=np.float32)
        state = State(weights, 0 * weights, 0 * weights)
        return cls([layer.shape for layer in layers], state, effects, by_counts, size)

    @property
    def terms(self) -> list[Predictor]:
        """The perceptron and any effects, whose scores add up."""
        perceptron = Perceptron(self._layers(self.state.weights))
        return [perceptron, self.effects.predictor] if self.effects.columns else [perceptron]

    def epoch(
        self, shuffled: Shuffled, executor: Executor, rate: float, with_held: bool, seed: int
    ) -> Self:
        """Return the network after one pass over the partitions, at this share of the full rate."""
        random = np.random.default_rng([seed, self.steps, 7])
        network, sums, count = self, 0.0, len(shuffled.training)
        # Neighbours stay together, since a cluster keeps them on different workers.
        turns = np.array_split(np.arange(count), -(-count // lane_count(count)))
        for turn in map(turns.__getitem__, random.permutation(len(turns))):
            visit = partial(_visit, network, shuffled.load, rate, with_held)
            tasks = [(partial(visit, random.integers(2**32)), shuffled.training[at]) for at in turn]
            states, of_effects, steps = zip(*executor.map(tasks), strict=True)
            state = State(*np.mean(states, axis=0))
            network = replace(network, state=state, steps=network.steps + max(steps))
            sums = sum(of_effects, sums)
        return replace(network, effects=self.effects.updated(sums))

    def _layers(self, flat: Floats) -> list[Floats]:
        ends = np.cumsum([inputs * outputs for inputs, outputs in self.shapes])
        return list(map(np.reshape, np.split(flat, ends[:-1]), self.shapes))


def lane_count(partition_count: int) -> int:
    """Return how many partitions are worked on side by side."""
    return 2 if partition_count < 32 else 4 if partition_count < 200 else 16


def _visit(
    network: Network, load: Loader, rate: float, with_held: bool, seed: int, stored: Any
) -> tuple[State, Floats, int]:
    """Return the state after a pass over one partition, its sums for the effects, and its steps."""
    data = load(stored).training_set(with_held)
    rows, evidence = data.rows, data.evidence.split_bags(MAX_BAG_ROWS[network.by_counts])
    weights, first, second = state = State(*(part.copy() for part in network.state))
    layers, of_layers = network._layers(weights), network._layers(gradient := 0 * weights)
    offsets = network.effects.scores(rows)
    residuals, step = np.zeros_like(offsets), 0
    loss_of = CountLoss if network.by_counts else partial(MixtureLoss, prior=evidence.bags.prior)
    for step, (batch, own) in enumerate(_batches(evidence, np.random.default_rng(seed)), 1):
        inputs = [rows.dense[batch]]
        for layer in layers[:-1]:
            hidden = inputs[-1] @ layer[1:]
            hidden += layer[0]
            inputs.append(np.maximum(hidden, 0, out=hidden))
        scores = (inputs[-1] @ layers[-1][1:] + layers[-1][0]).T + offsets[:, batch]
        errors = loss_of(own, own.every_row)(np.ascontiguousarray(scores)[None])[1][0]
        residuals[:, batch], errors = errors * own.weights.sum(), errors.T
        for index in reversed(range(len(layers))):
            of_layers[index][0] = errors.sum(axis=0)
            of_layers[index][1:] = (
                inputs[index].T @ errors + RIDGE / network.size * layers[index][1:]
            )
            if index:
                errors = errors @ layers[index][1:].T
                errors *= inputs[index] > 0
        norms = np.linalg.norm(layers[0][1:], axis=1, keepdims=True) + 1e-3
        of_layers[0][1:] += GROUP_LASSO / network.size * layers[0][1:] / norms

        first += (1 - MOMENTUM) * (gradient - first)
        second += (1 - SQUARES_MOMENTUM) * (gradient**2 - second)
        spreads = np.sqrt(second / (1 - SQUARES_MOMENTUM ** (network.steps + step))) + 1e-8
        weights -= LEARNING_RATE * rate * first / spreads
    return state, network.effects.sums(rows, residuals, evidence.weights), step


def _batches(evidence: Evidence, random: np.random.Generator) -> Iterator[tuple[Ints, Evidence]]:
    """Yield the rows of whole bags, in random order, with the evidence on them."""
    if not len(evidence):
        return
    bags = evidence.bags.take(order := random.permutation(len(evidence.bags.names)))
    index = order.argsort()[evidence.bag_index]
    rows = np.argsort(index, kind="stable")
    index, count = index[rows], -(-len(rows) // BATCH_ROWS)
    firsts = np.unique(index[np.arange(count) * len(rows) // count])
    for first, last in pairwise([*firsts, len(order)]):
        span = slice(*index.searchsorted([first, last]))
        weights = evidence.row_weights.take(rows[span])
        yield (
            rows[span],
            Evidence.disjoint(bags.take(np.arange(first, last)), index[span] - first, weights),
        )
