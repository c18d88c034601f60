"""A cross-tabulation as a version stores it: how each group of rows divides among the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.data.names import respellings
from meanmap.core.errors import InputError, Notice, listed

CONFIDENCE = 0.95
FIGURES = ("count", "proportion", "low", "high", "lower_bound", "upper_bound")


@dataclass(frozen=True)
class Estimates:
    """A line for each group, or for each group in each bag that holds some of it."""

    groups: Ints  # each line's position among the groups
    counts: Floats  # lines × labels
    intervals: Floats  # of the proportions, as lines × labels × (low, high)
    bounds: Floats  # in the same shape: what the totals alone allow

    @property
    def figures(self) -> Floats:
        """The `FIGURES` of each cell, with the cells line by line."""
        shares = (self.counts / self.counts.sum(axis=1, keepdims=True))[..., None]
        # Rounding must not leave a proportion outside of its interval.
        shares = shares.clip(self.intervals[..., :1], self.intervals[..., 1:])
        parts = [self.counts[..., None], shares, self.intervals, self.bounds]
        return np.concatenate(parts, axis=2).reshape(-1, len(FIGURES))


@dataclass(frozen=True)
class Crosstab:
    by: list[str]
    groups: list[list[str | None]]  # each group's values of those columns; None if missing
    labels: list[str]
    overall: Estimates
    per_bag: Estimates
    bags: list[str]  # of each line of `per_bag`
    warnings: list[Notice]

    def table(self, per_bag: bool = False) -> dict[str, Any]:
        """Return `cells`, `confidence` and `warnings`, as the HTTP API does."""
        estimates = self.per_bag if per_bag else self.overall
        groups = [dict(zip(self.by, values, strict=True)) for values in self.groups]
        lines: list[dict[str, Any]] = [{"group": groups[at]} for at in estimates.groups.tolist()]
        if per_bag:
            lines = [{"bag": bag, **line} for bag, line in zip(self.bags, lines, strict=True)]
        keys = ({**line, "label": label} for line in lines for label in self.labels)
        cells = [
            key | {"count": count, "proportion": share, "interval": ends[:2], "bounds": ends[2:]}
            for key, (count, share, *ends) in zip(keys, estimates.figures.tolist(), strict=True)
        ]
        return {"cells": cells, "confidence": CONFIDENCE, "warnings": list(self.warnings)}

    def columns(self, per_bag: bool = False) -> dict[str, list[Any]]:
        """Return the cells as a flat table. A group's column gives way if its name is taken."""
        estimates, width = self.per_bag if per_bag else self.overall, len(self.labels)
        values = np.array(self.groups, dtype=object)[estimates.groups].repeat(width, axis=0)
        before = {"bag": [bag for bag in self.bags for _ in range(width)]} if per_bag else {}
        after = {"label": self.labels * len(estimates.groups)}
        after |= dict(zip(FIGURES, estimates.figures.T.tolist(), strict=True))
        for name, column in zip(self.by, values.T.tolist(), strict=True):
            while name in before or name in after:
                name = f"group_{name}"
            before[name] = column
        return before | after


def find_crosstab(crosstabs: Sequence[Crosstab], by: Sequence[str]) -> Crosstab:
    """Return the table by these columns, in any order or case. With none, return the only one."""
    if not by and len(crosstabs) == 1:
        return crosstabs[0]
    for crosstab in crosstabs:
        spellings = respellings(by, crosstab.by)
        if {spellings.get(name, name) for name in by} == set(crosstab.by):
            return crosstab
    offered = "; ".join(listed(crosstab.by) for crosstab in crosstabs)
    detail = f"There is no cross-tabulation{f' by {listed(by)}' if by else ''}."
    if crosstabs:
        detail = f"{detail if by else 'Choose a table with `by`.'} This version has: {offered}."
    raise InputError("unknown_crosstab", f"{detail} To get another, fit with `crosstabs`.")
