"""What a fit tells its user."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from meanmap.core.bags import Bags
from meanmap.core.errors import Notice
from meanmap.core.features.basis import Basis
from meanmap.core.features.kernels import KernelChoice
from meanmap.core.options import ColumnKind, FitOptions
from meanmap.core.sample import Sample
from meanmap.core.selection import Trial
from meanmap.core.solver import Solution

Report = dict[str, Any]


@dataclass(frozen=True)
class Fit:
    """All that went into a model, and came out."""

    bags: Bags
    sample: Sample
    options: FitOptions
    kinds: dict[str, ColumnKind]
    trials: list[Trial]
    kernel: KernelChoice
    regularization: float
    basis: Basis
    solution: Solution


def write_report(fit: Fit, notices: list[Notice]) -> Report:
    return {
        "warnings": [*notices, *_warnings(fit)],
        "estimated_accuracy": None,
        "columns": fit.kinds,
        "prior": dict(zip(fit.bags.labels, fit.sample.prior.tolist(), strict=True)),
        "kernel": fit.kernel.name,
        "regularization": fit.regularization,
        "converged": fit.solution.converged,
    }


def _warnings(fit: Fit) -> Iterator[Notice]:
    if not fit.trials and fit.options.regularization is None:
        yield Notice(
            code="too_few_rows",
            message="The bags are too small to hold any rows out, so the kernel and the "
            "regularisation are defaults that nothing has checked. Add rows.",
        )
    if not fit.solution.converged:
        yield Notice(
            code="not_converged",
            message="The solver stopped short of a minimum, so the probabilities may be extreme. "
            "Raise `regularization`, or leave it to validation.",
        )
