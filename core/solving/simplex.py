"""The nearest point whose entries are not negative and add up to 1."""

import numpy as np
from scipy.optimize import nnls

from meanmap.core.arrays import Floats


def project(points: Floats, axis: int = -1) -> Floats:
    """Each vector along `axis`, moved the shortest way onto the simplex."""
    points = np.moveaxis(points, axis, -1)
    points = points - points.max(axis=-1, keepdims=True)  # keeps huge scores from swamping the 1
    descending = -np.sort(-points, axis=-1)
    levels = (descending.cumsum(axis=-1) - 1) / np.arange(1, points.shape[-1] + 1)
    projected: Floats = np.maximum(points - levels.max(axis=-1, keepdims=True), 0)
    return np.moveaxis(projected, -1, axis)


def nearest_mixture(corners: Floats, point: Floats) -> Floats:
    """The α on the simplex that minimises ‖point − Σ αᵧ·corners[y]‖.

    On the simplex that distance is ‖Σ αᵧ(corners[y] − point)‖, which is homogeneous in α. So the
    constraint Σα = 1 can be one more residual of a non-negative least squares problem, and
    rescaling its solution is exact.
    """
    offsets = (corners - point).T
    offsets = offsets / (np.abs(offsets).max(initial=0) or 1)
    system = np.vstack([offsets, np.ones(len(corners))])
    weights, _ = nnls(system, np.eye(len(system))[-1])
    return np.asarray(weights / weights.sum())
