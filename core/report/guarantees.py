"""What Theorems 5 and 6 promise of this fit, which is often nothing. Then the report says so."""

import math

import numpy as np

from meanmap.core import bounds
from meanmap.core.report.fit import Fit, Report

CONFIDENCE = 0.95


def guarantees(fit: Fit) -> Report:
    reason = _why_neither_applies(fit)
    errors = {
        "theorem_5": None if reason else bounds.theorem_5(fit.sample, CONFIDENCE),
        "theorem_6": None if reason else bounds.theorem_6(fit.sample, CONFIDENCE),
    }
    reason = reason or "it is for two bags and two labels, with a pure bag and the other as target"
    return {
        "confidence": CONFIDENCE,
        **{
            name: {"applies": False, "summary": f"Does not apply: {reason}."}
            if error is None
            else _guarantee(fit, error)
            for name, error in errors.items()
        },
    }


def _why_neither_applies(fit: Fit) -> str | None:
    if fit.kernel.name == "linear":
        return "it needs a kernel between 0 and 1, and the linear kernel has no bound"
    if fit.options.penalty == "l1":
        return "it is for the kernel's own norm, and the l1 penalty uses another"
    if fit.sample.differences is not None:
        return "the proportions do not tell all labels apart"
    if not fit.sample.known.all():
        return "the target's proportions are an estimate"
    return None


def _guarantee(fit: Fit, error: float) -> Report:
    """A bound is vacuous if a guess that needs no data meets it too."""
    size = int(fit.sample.target_rows.sum())
    limits = {
        "mean_operator": (error, float(np.linalg.norm(fit.sample.prior))),  # guessing μ = 0
        "coefficients": (  # guessing θ = 0
            bounds.lemma_7(error, size, fit.regularization),
            float(np.linalg.norm(fit.solution.coefficients[..., 1:])),
        ),
        "log_posterior": (  # guessing at random
            bounds.corollary_9(error, size, fit.regularization),
            size * math.log(fit.sample.label_count),
        ),
    }
    entries = {
        name: {"bound": bound, "vacuous": bound >= guess} for name, (bound, guess) in limits.items()
    }
    operator, coefficients, posterior = (
        f"{entry['bound']:.3g}{' (vacuous)' * bool(entry['vacuous'])}" for entry in entries.values()
    )
    summary = (
        f"With {CONFIDENCE:.0%} confidence, the mean operator is within {operator} of the one that "
        f"true labels would give. For a fixed intercept, that keeps the coefficients within "
        f"{coefficients} of theirs, and the log-posterior within {posterior}."
    )
    if entries["mean_operator"]["vacuous"]:
        growth = (error / limits["mean_operator"][1]) ** 2
        summary += (
            f" The first bound would say something with {math.ceil(growth):,} times the rows."
        )
    if any(entry["vacuous"] for entry in entries.values()):
        summary += " A vacuous bound is a worst case, and no sign of a poor model."
    return {"applies": True, **entries, "summary": summary}
