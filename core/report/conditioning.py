"""How much the bags' proportions can tell, and what it costs if they are wrong."""

import math

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.errors import quoted
from meanmap.core.evidence import bounds
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.model.links import project_on_simplex
from meanmap.core.report.summary import FitSummary, Report

MAX_BAGS = 5000  # that are listed
SHIFTS = (0.01, 0.05)


def bag_entries(fit: FitSummary) -> list[Report]:
    """Return an entry for each of the largest bags that were sampled or held out."""
    bags, sampled = fit.bags, set(fit.inputs.sample_evidence.bags.names)
    if fit.search.held_out:
        sampled.update(fit.search.held_out.evidence.bags.names)
    weights = noise = [None] * len(bags.names)
    if not fit.search.aggregates:
        shares = bounds.variance_by_bag(bags) * bounds.effective_sample_size(bags)
        weights, noise = bags.weights.tolist(), shares.tolist()
    largest = [bag for bag in np.argsort(-bags.sizes, kind="stable") if bags.names[bag] in sampled]
    predicted = _predicted_proportions(fit, fit.search.held_out) if fit.search.held_out else {}
    return [
        {
            "name": bags.names[bag],
            "row_count": round(fit.inputs.row_counts[bag]),
            "proportions": fit.by_label(bags.proportions[bag]),
            "counts": None if np.isnan(bags.counts[bag, 0]) else fit.by_label(bags.counts[bag]),
            "proportions_estimated": not bags.is_exact[bag],
            "predicted_proportions": predicted.get(bags.names[bag]),
            "weight": weights[bag],
            "share_of_noise": noise[bag],
        }
        for bag in sorted(largest[:MAX_BAGS])
    ]


def _predicted_proportions(fit: FitSummary, held_out: HeldOut) -> dict[str, Report]:
    """Return each bag's mean held-out probabilities, corrected for how the model confuses labels.

    That takes spare bags and a model with some skill, or it would only return what was stated.
    For real groupings the confusion is unknown, and the plain mean is what was fitted.
    """
    means = held_out.evidence.bag_means(held_out.probabilities)
    if fit.assumption.holds is not None and fit.assumption.classes_agree and held_out.beats_prior:
        confusion = held_out.class_weights @ held_out.probabilities
        means = project_on_simplex((means @ np.linalg.pinv(confusion)).T).T
    return dict(zip(held_out.evidence.bags.names, map(fit.by_label, means), strict=True))


def estimated_proportions(fit: FitSummary, is_sound: bool) -> Report:
    """Return an entry for each bag that is not exact. An interval is at worst its range."""
    bags, held_out, sample = fit.bags, fit.search.held_out, fit.inputs.sample_evidence
    intervals, is_listed = {}, ~bags.is_exact
    if fit.search.aggregates:  # which count their bags, so that little is left to estimate
        is_listed &= bags.is_stated | ~fit.search.aggregates.matched.bags
    if is_sound and held_out and fit.search.ranges and held_out.beats_prior:
        ranged = held_out.evidence.bags
        half_a_row = np.array([-0.5, 0.5]) / ranged.sizes[:, None, None]  # a continuity correction
        intervals = dict(zip(ranged.names, fit.search.ranges.intervals + half_a_row, strict=True))
    for bag in np.flatnonzero(
        is_sound & np.isin(sample.bags.names, bags.names[is_listed & ~bags.is_stated])
    ):
        rows = sample.bag_index == bag
        block = fit.inputs.sample_rows.take(rows), sample.row_weights.take(rows)
        found = fit.model.estimate([block]).intervals
        intervals[sample.bags.names[bag]] = np.array([*found.values()])

    def entry(bag: int) -> Report:
        shares, whole = bags.proportions[bag], np.column_stack([bags.lower[bag], bags.upper[bag]])
        low, high = intervals.get(bags.names[bag], whole).T.clip(*whole.T)
        ends = np.column_stack([np.minimum(low, shares), np.maximum(high, shares)])
        return {"proportions": fit.by_label(shares), "intervals": fit.by_label(ends)}

    return {bags.names[bag]: entry(bag) for bag in np.flatnonzero(is_listed).tolist()}


def conditioning(bags: Bags, row_counts: Floats) -> Report:
    label_count = len(bags.labels)
    if (rank := label_count - len(bags.null_space)) < label_count:
        summary = (
            f"The bags show only {rank} independent mixtures of {label_count} labels. The rest is "
            "filled in from `label_order`, which biases the model. Add bags with other proportions."
        )
        return {"rank": rank, "condition_number": None, "labelled_rows": None, "summary": summary}

    largest, *_, smallest = bounds.singular_values(bags)
    noise = bounds.variance_by_bag(bags)
    row_count = row_counts @ bags.is_stated
    labelled_rows = round(bounds.effective_sample_size(bags))
    return {
        "rank": rank,
        "condition_number": float(largest / smallest),
        "labelled_rows": labelled_rows,
        "summary": f"The bags' {row_count:,.0f} rows say about as much of each label's average row "
        f"as {labelled_rows:,} labelled rows would. {noise.max() / noise.sum():.0%} of the "
        f"uncertainty comes from bag {quoted(bags.names[noise.argmax()])}, so more rows there "
        "would help, as would bags whose proportions differ more.",
    }


def sensitivity(bags: Bags, bag_means: Floats) -> Report:
    """Return section 5.7's bounds, relative to the signal in the centred `bag_means`."""
    if bags.is_underdetermined:
        summary = "The bound does not apply: the proportions do not tell all labels apart."
        return {"safe_shift": None, "changes": [], "summary": summary}

    signal = float(np.linalg.norm(bags.prior[:, None] * bags.unmixing @ bag_means)) or math.inf
    changes = {shift: bounds.sensitivity_bound(bags, bag_means, shift) / signal for shift in SHIFTS}
    safe = bounds.safe_shift(bags)
    return {
        "safe_shift": safe,
        "changes": [
            {"shift": shift, "relative_change": change if math.isfinite(change) else None}
            for shift, change in changes.items()
        ],
        "summary": " ".join(
            [
                *(_change_in_words(shift, change) for shift, change in changes.items()),
                f"Errors under {100 * safe:.2g} points cannot make the labels indistinguishable.",
                "Check the proportions with care." if not changes[SHIFTS[0]] < 0.5 else "",
            ]
        ).strip(),
    }


def _change_in_words(shift: float, change: float) -> str:
    effect = (
        f"the mean operator moves by at most {change:.0%} of its size"
        if change < 1
        else "the bound is vacuous: the mean operator could move by more than its size"
    )
    return f"If each bag is off by {shift:.0%} of its rows, {effect}."
