"""How much the bags' proportions can tell, and what it costs if they are wrong."""

import math

import numpy as np

from meanmap.core import bounds
from meanmap.core.arrays import Floats
from meanmap.core.bags import Bags, null_space
from meanmap.core.errors import quoted
from meanmap.core.report.fit import Report
from meanmap.core.sample import Sample

SHIFTS = (0.01, 0.05)


def bag_entries(bags: Bags, sample: Sample) -> list[Report]:
    noise = bounds.noise_by_bag(sample)
    shares = noise / noise.sum()
    return [
        {
            "name": name,
            "row_count": int(sample.sizes[bag]),
            "proportions": dict(zip(bags.labels, sample.proportions[bag].tolist(), strict=True)),
            "proportions_estimated": not sample.known[bag],
            "weight": float(sample.bag_weights[bag]),
            "share_of_noise": float(shares[bag]),
        }
        for bag, name in enumerate(bags.names)
    ]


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
    labelled_rows = round(1 / float(noise.sum()))  # n labelled rows give (11) the value 1/n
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


def sensitivity(sample: Sample, features: Floats) -> Report:
    """Section 5.7. `features` are centred, so that changes are measured against the signal."""
    if sample.differences is not None:
        summary = "The bound does not apply: the proportions do not tell all labels apart."
        return {"safe_shift": None, "changes": [], "summary": summary}

    bag_means = sample.bag_means(features)
    signal = float(np.linalg.norm(sample.mean_operator(features))) or math.inf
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
