"""The facts that a report is written from."""

from dataclasses import dataclass
from typing import Any

from meanmap.core.bags import Bags
from meanmap.core.features.basis import Basis
from meanmap.core.features.columns import Survey
from meanmap.core.features.kernels import KernelChoice
from meanmap.core.options import ColumnKind, FitOptions
from meanmap.core.sample import Sample
from meanmap.core.selection import Trial
from meanmap.core.solver import Solution

Report = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    bags: Bags
    sample: Sample
    options: FitOptions
    survey: Survey
    kinds: dict[str, ColumnKind]
    trials: list[Trial]
    kernel: KernelChoice
    regularization: float
    basis: Basis
    solution: Solution
