"""What is known of the bags before any row is read, and whether that is enough to learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints, Mask
from meanmap.core.bags.proportions import Proportions
from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.options import FitOptions

# Proportions that differ by less than this, relative to the largest singular value, are the same.
RANK_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Bags:
    """The bags of one fit. Bags and labels are sorted, so the order they came in is lost."""

    names: tuple[str, ...]
    labels: tuple[str, ...]
    proportions: Floats  # π: bags × labels; zeros for a bag that has none
    sizes: Ints  # mᵢ
    is_target: Mask

    @classmethod
    def gather(
        cls,
        proportions: Mapping[str, Proportions | None],
        sizes: Mapping[str, int],
        targets: Sequence[str] = (),
    ) -> Self:
        """The bags that have proportions or are a target; the others are of no use to a fit."""
        if unknown := sorted(set(targets) - set(sizes)):
            raise InputError(
                "unknown_target",
                f"There is no bag {listed(unknown)}. Choose `target` from {listed(sorted(sizes))}.",
            )
        chosen = set(targets or sizes)
        stated = {name: proportions.get(name) or {} for name in sorted(sizes)}
        used = {name: given for name, given in stated.items() if given or name in targets}
        labels = tuple(sorted({label for given in used.values() for label in given}))
        matrix = [[given.get(label, 0.0) for label in labels] for given in used.values()]
        return cls(
            names=tuple(used),
            labels=labels,
            proportions=np.array(matrix, dtype=float).reshape(len(used), len(labels)),
            sizes=np.array([sizes[name] for name in used], dtype=np.int64),
            is_target=np.array([name in chosen for name in used], dtype=bool),
        )

    @property
    def known(self) -> Mask:
        """Which bags have stated proportions."""
        return np.asarray(self.proportions.any(axis=1))

    @property
    def present(self) -> Mask:
        """Which labels have a share in some bag."""
        return np.asarray(self.proportions.any(axis=0))

    def labels_where(self, chosen: Mask) -> list[str]:
        return [self.labels[index] for index in np.flatnonzero(chosen)]

    def names_where(self, chosen: Mask) -> list[str]:
        return [self.names[index] for index in np.flatnonzero(chosen)]


def null_space(matrix: Floats) -> Floats:
    """Rows that span the mixtures of labels which `matrix` cannot see."""
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    return np.asarray(vectors.T[values <= RANK_TOLERANCE**2 * values[-1]])


def obstacles(bags: Bags, options: FitOptions) -> Iterator[InputError]:
    """Every reason why these bags cannot be fitted with these options."""
    if empty := bags.names_where(bags.sizes == 0):
        yield InputError("empty_bag", f"Bag {listed(empty)} has no rows. Add some, or drop it.")
    if not bags.labels:
        yield InputError("no_proportions", "No bag has proportions. Give at least two bags some.")
        return
    if len(present := bags.labels_where(bags.present)) < 2:
        yield InputError(
            "one_label",
            f"{quoted(present[0])} is the only label in {_the_bags(bags)}. "
            "Add a bag that holds another label.",
        )
        return
    if options.label_order is not None:
        yield from _ordering_obstacles(bags, options.label_order)
    else:
        yield from _rank_obstacles(bags)

    absent = bags.labels_where(bags.is_target @ bags.proportions == 0)
    if absent and bags.known[bags.is_target].all() and (options.targets or options.label_order):
        yield InputError(
            "target_lacks_label",
            f"The target, {listed(bags.names_where(bags.is_target))}, holds no {listed(absent)}, "
            "so the model could never predict that. Choose a `target` that holds every label.",
        )


def _rank_obstacles(bags: Bags) -> Iterator[InputError]:
    if unused := bags.labels_where(~bags.present):
        yield InputError(
            "labels_indistinguishable",
            f"The proportion of {listed(unused)} is 0 in {_the_bags(bags)}. "
            "Add a bag that holds some, or leave the label out.",
        )
    elif len(blind := null_space(bags.proportions)):
        yield InputError(
            "labels_indistinguishable",
            f"The labels {listed(bags.labels_where(np.abs(blind).max(axis=0) > 1e-4))} cannot be "
            f"told apart from {_the_bags(bags)}: {len(bags.labels)} labels need as many bags whose "
            f"proportions are no blend of the others'. Add {len(blind)} more with those labels in "
            "other ratios, merge labels or, if the labels lie on a scale, set `label_order`.",
        )


def _ordering_obstacles(bags: Bags, order: Sequence[str]) -> Iterator[InputError]:
    if sorted(order) != list(bags.labels):
        yield InputError(
            "invalid_options", f"`label_order` must name each of {listed(bags.labels)} once."
        )
    elif len(null_space(bags.proportions)) == len(bags.labels) - 1:
        yield InputError(
            "labels_indistinguishable",
            f"The proportions are the same in {_the_bags(bags)}. Add a bag with different ones.",
        )


def _the_bags(bags: Bags) -> str:
    names = bags.names_where(bags.known)
    return f"{'bag' if len(names) == 1 else 'bags'} {listed(names)}"
