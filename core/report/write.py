"""Puts the report together."""

from meanmap.core.report import mixing
from meanmap.core.report.fit import Fit, Report
from meanmap.core.report.guarantees import guarantees
from meanmap.core.report.warnings import warnings


def write_report(fit: Fit) -> Report:
    return {
        "warnings": list(warnings(fit)),
        "estimated_accuracy": None,
        "columns": fit.kinds,
        "prior": dict(zip(fit.bags.labels, fit.sample.prior.tolist(), strict=True)),
        "kernel": fit.kernel.name,
        "regularization": fit.regularization,
        "converged": fit.solution.converged,
        "bags": mixing.bag_entries(fit.bags, fit.sample),
        "conditioning": mixing.conditioning(fit.bags, fit.sample),
        "sensitivity": mixing.sensitivity(fit.sample, fit.basis.features[:, 1:]),
        "bounds": guarantees(fit),
    }
