"""What both methods are given, and what they give back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from meanmap.core.arrays import Floats
from meanmap.core.bags.sample import Sample

Progress = Callable[[float, str], None]  # the fraction done, and the stage that begins

MOST_ROWS_TO_CHOOSE_ON = 10_000
PATIENCE = 2  # steps past the best one


@dataclass(frozen=True)
class HeldOut:
    """What the model says of rows that it was not trained on."""

    sample: Sample
    probabilities: Floats  # rows × labels, under `prior`
    prior: Floats
    class_weights: Floats  # labels × rows: the best estimate of each row's share in each class


@dataclass(frozen=True)
class Learned:
    """For the report."""

    candidates: list[dict[str, Any]]
    held_out: HeldOut | None  # None if the rows are too few to spare any
    converged: bool
    prior: Floats  # that the scorer is under


class Judged(Protocol):
    @property
    def loss(self) -> float:
        """On held-out rows."""


Step = TypeVar("Step", bound=Judged)


def best_of(path: Iterable[Step], at_least: int = 0) -> Step:
    """Follow a path towards ever freer models, until it has clearly passed its best."""
    steps = iter(path)
    best, best_index = next(steps), 0
    for index, step in enumerate(steps, 1):
        if step.loss < best.loss:
            best, best_index = step, index
        # A path may start flat, while the penalty still leaves nothing but the prior.
        worse = step.loss > best.loss + (3e-3 if index < at_least else 1e-4)
        if worse and index - best_index >= PATIENCE:
            break
    return best
