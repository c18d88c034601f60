"""Tames long tails, which would otherwise own every distance and every penalty."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.features.encoded import Encoded


@dataclass(frozen=True)
class Squash:
    """asinh about each feature's median: straight within its quartiles, a logarithm far outside."""

    order: Ints  # of the features, by their content
    medians: Floats
    spreads: Floats
    scales: Floats

    @classmethod
    def fit(cls, rows: Floats) -> Self:
        """`rows` are in random order."""
        # Trees break ties by position, and rounding follows it. Neither may follow the columns'.
        fingerprints = np.sum(np.sin(np.arange(len(rows)) ** 2) * rows.T.copy(), axis=1)
        order = np.argsort(fingerprints, kind="stable")
        rows = rows[:, order]
        low, medians, high = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
        spreads = _positive(np.where(high > low, high - low, np.abs(rows - medians).mean(axis=0)))
        squashed = np.arcsinh((rows - medians) / spreads)

        # Standardising a rare flag would make it the loudest feature. A standardised number adds
        # 2 to the mean squared distance, so a flag that differs adds as much: on its own if it came
        # as a number, and with the other level's flag if it is one-hot.
        lowest = rows.min(axis=0)
        is_flag = ((rows == lowest) | (rows == rows.max(axis=0))).all(axis=0)
        steps = np.ptp(squashed, axis=0) / np.where(lowest == 0, 1, np.sqrt(2))
        scales = 1 / _positive(np.where(is_flag, steps, squashed.std(axis=0)))
        return cls(order, medians, spreads, scales)

    def __call__(self, rows: Encoded) -> Encoded:
        if not len(self.order):
            return rows
        values = rows.values[:, self.order]  # a copy, and the only one
        values -= self.medians
        values /= self.spreads
        np.arcsinh(values, out=values)
        values *= self.scales
        return replace(rows, values=values)


def _positive(values: Floats) -> Floats:
    return np.where(values > 1e-12, values, 1.0)
