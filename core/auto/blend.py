"""What `auto` stores and serves: a sum of scores. It needs nothing but numpy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.features.basis import KernelScorer
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.squash import Squash


@dataclass(frozen=True)
class Forest:
    """The nodes of all its trees, side by side. A leaf is its own child."""

    roots: Ints
    features: Ints
    thresholds: Floats
    children: Ints  # nodes × (below the threshold, not below)
    values: Floats  # labels × nodes
    depth: int

    def __call__(self, rows: Encoded) -> Floats:
        """Labels × rows."""
        cells = rows.values.astype(np.float32, order="C").ravel()  # as the thresholds were found
        starts, nodes = rows.values.shape[1] * np.arange(len(rows))[:, None], self.roots[None]
        for _ in range(self.depth):
            tested = cells.take(starts + self.features.take(nodes))
            nodes = self.children.take(2 * nodes + (tested >= self.thresholds.take(nodes)))
        return np.array([values.take(nodes).sum(axis=1) for values in self.values])

    def scaled(self, factor: float) -> Self:
        return replace(self, values=factor * self.values)


Member = KernelScorer | Forest


@dataclass(frozen=True)
class Blend:
    squash: Squash
    members: list[Member]
    positions: Ints  # of each label, among the members' scores
    intercepts: Floats

    @classmethod
    def of(cls, squash: Squash, members: list[Member], positions: Ints, intercepts: Floats) -> Self:
        """Members with one kernel become one member, so that serving computes the kernel once."""
        by_kernel: dict[str, KernelScorer] = {}
        for member in members:
            if isinstance(member, KernelScorer):
                twin = by_kernel.get(member.kernel.name)
                by_kernel[member.kernel.name] = member + twin if twin else member
        forests = [member for member in members if isinstance(member, Forest)]
        return cls(squash, [*by_kernel.values(), *forests], positions, intercepts)

    @property
    def token_weights(self) -> Floats | None:
        scorers = (member for member in self.members if isinstance(member, KernelScorer))
        weights = (scorer.token_weights for scorer in scorers)
        return next((own[self.positions] for own in weights if own is not None), None)

    def __call__(self, rows: Encoded) -> Floats:
        """Labels × rows."""
        rows = self.squash(rows)
        return sum(
            (member(rows)[self.positions] for member in self.members), self.intercepts[:, None]
        )
