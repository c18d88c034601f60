"""What Theorems 5 and 6 promise of this fit, which is often nothing. Then the report says so."""

import math

import numpy as np

from meanmap.core.evidence import bounds
from meanmap.core.report.summary import FitSummary, Report

CONFIDENCE = 0.95


def guarantees(fit: FitSummary) -> Report:
    reason = _why_neither_applies(fit)
    errors = {
        "theorem_5": None if reason else bounds.mean_operator_bound(fit.bags, CONFIDENCE),
        "theorem_6": None if reason else bounds.pure_bag_bound(fit.bags, CONFIDENCE),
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


def _why_neither_applies(fit: FitSummary) -> str | None:
    if fit.search.aggregates:
        return "it is for disjoint bags, and aggregates overlap"
    # The mean operator of an ensemble is taken in the feature space of (15).
    penalized, of_quantifier = fit.search.penalized, fit.model.mean_map_quantifier.predictor.kernel
    if (penalized.kernel if penalized else of_quantifier.name) == "linear":
        return "it needs a kernel between 0 and 1, and the linear kernel has no bound"
    if fit.options.penalty == "l1":
        return "it is for the kernel's own norm, and the l1 penalty uses another"
    if fit.bags.is_underdetermined:
        return "the proportions do not tell all labels apart"
    if not fit.bags.is_exact.all():
        return "some proportions are estimates"
    return None


def _guarantee(fit: FitSummary, error: float) -> Report:
    trivial = float(np.linalg.norm(fit.bags.prior))  # the error of guessing μ = 0
    entries = {"mean_operator": _entry(error, trivial)}
    sentences = [
        f"With {CONFIDENCE:.0%} confidence, the mean operator is within "
        f"{_in_words(entries['mean_operator'])} of the one that true labels would give."
    ]
    if error >= trivial:
        growth = math.ceil((error / trivial) ** 2)
        sentences.append(f"The bound would say something with {growth:,} times the rows.")

    if solution := fit.search.penalized:
        size, norm = float(fit.bags.target_counts.sum()), solution.coefficient_norm
        given = error, size, solution.regularization
        at_random = size * math.log(len(fit.bags.labels))
        entries["coefficients"] = _entry(bounds.coefficient_bound(*given), norm)
        entries["log_posterior"] = _entry(bounds.objective_bound(*given), at_random)
        sentences.append(
            "For a fixed intercept, that keeps the coefficients within "
            f"{_in_words(entries['coefficients'])} of theirs, and the log-posterior within "
            f"{_in_words(entries['log_posterior'])}."
        )
    else:
        sentences.append("What follows for θ and the log-posterior applies only to `mean_map`.")
    if any(entry["vacuous"] for entry in entries.values()):
        sentences.append("A vacuous bound is a worst case, and no sign of a poor model.")
    return {"applies": True, **entries, "summary": " ".join(sentences)}


def _entry(bound: float, without_data: float) -> Report:
    """Return a bound, which is vacuous if a guess that needs no data meets it too."""
    return {"bound": bound, "vacuous": bound >= without_data}


def _in_words(entry: Report) -> str:
    return f"{entry['bound']:.3g}{' (vacuous)' if entry['vacuous'] else ''}"
