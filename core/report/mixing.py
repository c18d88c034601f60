"""How much the bags' proportions can tell, and what it costs if they are wrong."""

import math

import numpy as np

from meanmap.core.arrays import Floats
from meanmap.core.bags import bounds
from meanmap.core.bags.known import Bags, null_space
from meanmap.core.bags.sample import Sample
from meanmap.core.errors import quoted
from meanmap.core.learning import HeldOut
from meanmap.core.report.fit import Fit, Report
from meanmap.core.solving.simplex import project

MOST_BAGS = 5000  # that are listed
SHIFTS = (0.01, 0.05)


def bag_entries(fit: Fit) -> list[Report]:
    sample, held_out = fit.everything, fit.learned.held_out
    noise = bounds.noise_by_bag(sample)
    shares = noise / noise.sum()
    largest = fit.sampled_bags[np.argsort(-sample.sizes[fit.sampled_bags], kind="stable")]
    predicted = _predicted_proportions(fit, held_out) if held_out else {}
    return [
        {
            "name": fit.bags.names[bag],
            "row_count": int(sample.sizes[bag]),
            "proportions": fit.by_label(sample.proportions[bag]),
            "proportions_estimated": not sample.known[bag],
            "predicted_proportions": predicted.get(bag),
            "weight": float(sample.bag_weights[bag]),
            "share_of_noise": float(shares[bag]),
        }
        for bag in np.sort(largest[:MOST_BAGS]).tolist()
    ]


def _predicted_proportions(fit: Fit, held_out: HeldOut) -> dict[int, Report]:
    """The mean of a bag's held-out probabilities, corrected for how the model confuses labels.

    For real groupings that confusion is unknown, and the plain mean is what was fitted.
    """
    means = held_out.sample.bag_means(held_out.probabilities)
    if fit.verdict.classes_agree and fit.sample.differences is None:
        means = project(means @ np.linalg.pinv(held_out.class_weights @ held_out.probabilities))
    seen = np.flatnonzero(held_out.sample.sizes)
    return dict(zip(fit.sampled_bags[seen].tolist(), map(fit.by_label, means[seen]), strict=True))


def conditioning(bags: Bags, sample: Sample) -> Report:
    label_count = sample.label_count
    rank = label_count - len(null_space(bags.proportions))
    if rank < label_count:
        summary = (
            f"The bags show only {rank} independent mixtures of {label_count} labels. The rest is "
            "filled in from `label_order`, which biases the model. Add bags with other proportions."
        )
        return {"rank": rank, "condition_number": None, "labelled_rows": None, "summary": summary}

    largest, *_, smallest = bounds.singular_values(sample)
    noise = bounds.noise_by_bag(sample)
    labelled_rows = round(bounds.labelled_rows(sample))
    return {
        "rank": rank,
        "condition_number": float(largest / smallest),
        "labelled_rows": labelled_rows,
        "summary": f"The bags tell all {label_count} labels apart. Their "
        f"{sample.sizes[sample.known].sum():,} rows fix the class means about as well as "
        f"{labelled_rows:,} labelled rows would. Bag {quoted(bags.names[noise.argmax()])} adds the "
        f"most noise ({noise.max() / noise.sum():.0%}), so more rows there would help, as would "
        "bags whose proportions differ more.",
    }


def sensitivity(sample: Sample, bag_means: Floats) -> Report:
    """Section 5.7. `bag_means` are centred, so that changes are measured against the signal."""
    if sample.differences is not None:
        summary = "The bound does not apply: the proportions do not tell all labels apart."
        return {"safe_shift": None, "changes": [], "summary": summary}

    signal = float(np.linalg.norm(sample.prior[:, None] * sample.unmixing @ bag_means)) or math.inf
    changes = {shift: bounds.lemma_13(sample, bag_means, shift) / signal for shift in SHIFTS}
    safe = bounds.safe_shift(sample)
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
