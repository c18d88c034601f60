"""What is known of each bag, and the algebra that takes bag means to class means (section 3.2)."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.errors import InputError, quoted
from meanmap.core.evidence.aggregates import AggregateOutline
from meanmap.core.evidence.proportions import LabelProportions, Proportion
from meanmap.core.options import FitOptions, Weighting

RANK_TOLERANCE = 1e-6  # of a singular value of π, relative to the largest
# Remark 1's λ, as a share of the least information that the bags give in any direction they see:
# the penalty then settles what the bags leave open, and hardly bends what they do not.
SMOOTHING = 0.01


@dataclass(frozen=True)
class Bags:
    """The bags of a fit. Each array has a line for each bag, and a matrix a column for each label.

    A bag's proportions lie between `lower` and `upper`, which are equal if they are exact. A target
    may have none stated: nothing is then learned from it but the prior.
    """

    names: np.ndarray[Any, Any]
    sizes: Floats  # mᵢ: the total weight of the bag's rows
    squared_weights: Floats  # the same as the sizes, but for survey weights
    lower: Floats
    upper: Floats
    proportions: Floats  # π: as stated or, once there is one, an estimate
    counts: Floats  # as the user sent them; NaN where only proportions came
    variances: Floats  # of the noise in each of the bag's counts
    is_target: Mask
    is_stated: Mask
    labels: list[str]
    weighting: Weighting = "optimal"
    label_order: list[str] | None = None

    @classmethod
    def of(
        cls,
        stated: Mapping[str, LabelProportions | None],
        sizes: Mapping[str, float],
        options: FitOptions,
        labels: Sequence[str] | None = None,
        aggregates: Sequence[AggregateOutline] = (),
    ) -> Self:
        """Return those bags of `sizes` that something is known of or are a target, by name."""
        targets = options.targets_among(sizes)
        wanted = targets | _counted(aggregates, sizes)
        names = sorted(name for name in sizes if stated.get(name) or name in wanted)
        given = [stated.get(name) or LabelProportions({}) for name in names]
        named = [*(bag.fractions for bag in given), *(table.labels for table in aggregates)]
        labels = labels or sorted({label for some in named for label in some})

        def matrix(lines: Sequence[Mapping[str, Any] | None], end: int, absent: float) -> Floats:
            # Many small bags share a few lines, as the same objects.
            _, first, index = np.unique(list(map(id, lines)), True, True)
            values = [
                [_end(line.get(y, 0), end) if line else absent for y in labels]
                for line in map(lines.__getitem__, first)
            ]
            return np.array(values, dtype=float).reshape(len(first), len(labels))[index]

        fractions = [bag.fractions for bag in given]
        is_stated = np.array(list(map(bool, fractions)), dtype=bool)
        lower, upper = _tightened(matrix(fractions, 0, 0), matrix(fractions, 1, 1))
        totals = np.array([sizes[name] for name in names], dtype=float)
        return cls(
            names=np.array(names, dtype=object),
            sizes=totals,
            squared_weights=totals,
            lower=lower,
            upper=upper,
            proportions=_middle(lower, upper) * is_stated[:, None],
            counts=matrix([bag.counts for bag in given], 0, np.nan),
            variances=np.zeros(len(names)),
            is_target=np.array([not targets or name in targets for name in names], dtype=bool),
            is_stated=is_stated,
            labels=list(labels),
            weighting=options.weighting,
            label_order=options.label_order,
        )

    @classmethod
    def exact(cls, names: np.ndarray[Any, Any], proportions: Floats, labels: list[str]) -> Self:
        """Return bags with these proportions, all of them targets, that are yet to be sized."""
        zeros, everyone = np.zeros(len(names)), np.ones(len(names), dtype=bool)
        stated = proportions, proportions, proportions, np.full_like(proportions, np.nan), zeros
        return cls(names, zeros, zeros, *stated, everyone, everyone, labels)

    def take(self, bags: Ints) -> Self:
        arrays = ["names", "sizes", "lower", "upper", "proportions", "counts", "variances"]
        arrays += ["squared_weights", "is_target", "is_stated"]
        return replace(self, **{name: getattr(self, name)[bags] for name in arrays})

    def with_estimates(self, estimates: Mapping[str, Floats]) -> Self:
        """Return the bags with these estimated proportions, by name."""
        proportions = self.proportions.copy()
        for bag in np.flatnonzero(~self.is_exact):
            proportions[bag] = estimates.get(self.names[bag], proportions[bag])
        return replace(self, proportions=proportions)

    @property
    def by_name(self) -> dict[str, Floats]:
        return dict(zip(self.names, self.proportions, strict=True))

    @cached_property
    def is_exact(self) -> Mask:
        return np.asarray((self.lower == self.upper).all(axis=1))

    @property
    def is_ranged(self) -> Mask:
        return self.is_stated & ~self.is_exact

    @cached_property
    def target_counts(self) -> Floats:
        """How many of the target's rows have each label."""
        return np.asarray((self.sizes * self.is_target) @ self.proportions)

    @cached_property
    def prior(self) -> Floats:
        """p(y): the label proportions of the target's rows."""
        return self.target_counts / float(self.sizes @ self.is_target)

    @cached_property
    def null_space(self) -> Floats:
        """Rows that span the mixtures of labels which the stated bags cannot see."""
        stated = self.proportions[self.is_stated]
        values, vectors = np.linalg.eigh(stated.T @ stated)
        return np.asarray(vectors.T[values <= RANK_TOLERANCE**2 * values[-1]])

    @property
    def is_underdetermined(self) -> bool:
        return len(self.null_space) > 0

    @property
    def midpoints(self) -> Floats:
        """The proportions as far as they were stated, with no estimate in them."""
        return _middle(self.lower, self.upper)

    @property
    def needs_ranges(self) -> bool:
        """Whether the exact bags alone cannot tell the labels apart."""
        exact = self.proportions[self.is_exact]
        return not len(exact) or np.linalg.matrix_rank(exact, rtol=RANK_TOLERANCE) < exact.shape[1]

    @cached_property
    def weights(self) -> Floats:
        """The diagonal of W in (7), which adds up to 1.

        By Gauss–Markov, the inverse variance of a bag's mean minimises (11) for any prior. The
        1/√mᵢ that section 4.5 suggests does worse than no weights at all.
        """
        precisions = self.sizes**2 / (self.squared_weights + self.variances)
        weights = self.is_stated * (precisions if self.weighting == "optimal" else 1.0)
        return np.asarray(weights / weights.sum())

    @cached_property
    def information(self) -> Floats:
        """πᵀWπ, as labels × labels."""
        return np.asarray(self.proportions.T * self.weights @ self.proportions)

    @cached_property
    def unmixing(self) -> Floats:
        """(πᵀWπ)⁻¹πᵀW, as labels × bags. By (4) and (7), it takes bag means to class means."""
        information = self.information
        if self.label_order and self.is_underdetermined:  # Remark 1
            order = list(map(self.labels.index, self.label_order))
            differences = np.diff(np.eye(len(order))[order], axis=0)
            weakest = np.linalg.eigvalsh(information)[len(self.null_space)]
            information = information + SMOOTHING * weakest * differences.T @ differences
        return np.linalg.solve(information, self.proportions.T * self.weights)

    @cached_property
    def leverage(self) -> Floats:
        """Each bag's share in the regression's fit of its own mean."""
        return np.asarray(np.einsum("by,yb->b", self.proportions, self.unmixing))


def _counted(aggregates: Sequence[AggregateOutline], names: Collection[str]) -> set[str]:
    """Return the bags whose rows some aggregate counts."""
    for table in aggregates:
        if table.bag is not None and table.bag not in names:
            detail = f"Aggregate {quoted(table.name)} counts the rows of bag {quoted(table.bag)}"
            advice = "Upload that bag for training, or delete the aggregate."
            raise InputError("unknown_bag", f"{detail}, but there is none. {advice}")
    limits = {table.bag for table in aggregates}
    return {name for name in names if None in limits or name in limits}


def _end(value: Proportion, end: int) -> float:
    return value[end] if isinstance(value, list) else value


def _tightened(lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
    """Return each range without the part that the bag's other ranges rule out."""
    least, most = (1 - ends.sum(axis=1, keepdims=True) + ends for ends in (upper, lower))
    return least.clip(lower, upper), most.clip(lower, upper)


def _middle(lower: Floats, upper: Floats) -> Floats:
    """Return the proportions that lie equally far into each range, and add up to 1."""
    room = (upper - lower).sum(axis=1, keepdims=True)
    way = (1 - lower.sum(axis=1, keepdims=True)) / room.clip(1e-12)
    return np.asarray(lower + (upper - lower) * way)
