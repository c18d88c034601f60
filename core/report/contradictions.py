"""Where the rows speak against the stated proportions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.evidence.folds import HeldOut
from meanmap.core.evidence.ranges import RangeEstimate
from meanmap.core.evidence.rates import Rates
from meanmap.core.report.summary import FitSummary

MAX_COUNT_RATIO = 1.5  # between a bag's counts and its rows
SUREST_PARTS = (0.3, 0.6, 0.9)  # of a label's rows
MIN_Z_SCORE = 2.7
MIN_NEGATIVE_RATE = 0.005  # less than this is a proportion's rounding
UNDERSTATEMENT_MARGIN = 2.0  # times the reach of the 95% interval


def contradictions(fit: FitSummary) -> Iterator[Notice]:
    yield from _of_the_counts(fit)
    yield from misstated_bags(fit)
    if (
        fit.assumption.holds is not False
        and fit.search.held_out
        and not fit.bags.is_underdetermined
    ):
        held_out = fit.search.held_out
        if found := _overstated(held_out) or _understated(held_out):
            yield _doubt(held_out, *found)


def misstated_bags(fit: FitSummary) -> Iterator[Notice]:
    if wrong := fit.assumption.misstated_bags:
        yield Notice(
            code="bag_contradicts_others",
            message=f"The rows of bag {listed(wrong)} do not fit its stated proportions, while the "
            "other bags agree with each other. Correct it and fit again. Until then, the estimates "
            "of accuracy are withheld.",
        )
    # Beside aggregates, such bags are used in a way that needs no assumption.
    elif fit.assumption.holds is False and not fit.search.aggregates:
        worst = f" Bag {listed(fit.worst_bags)} fit worst." if fit.worst_bags else ""
        yield Notice(
            code="bags_differ_beyond_labels",
            message="Rows of the same label differ from bag to bag, as they do in real groupings, "
            "or several stated proportions are wrong. The model may have learned some of that in "
            "place of the labels. Its accuracy cannot be estimated without labels, so check it on "
            f"a few labelled rows.{worst}",
        )


def _of_the_counts(fit: FitSummary) -> Iterator[Notice]:
    if fit.inputs.census.is_survey:  # which says that the rows are a sample
        return
    bags, totals = fit.bags, fit.bags.counts.sum(axis=1)
    differs = np.abs(np.log(totals / bags.sizes)) > np.log(MAX_COUNT_RATIO)
    if bags.sizes @ differs > bags.sizes.sum() / 2:
        bag = differs.argmax()
        yield Notice(
            code="counts_differ_from_rows",
            message=f"Most bags' counts do not match their rows: bag {quoted(bags.names[bag])} "
            f"has {bags.sizes[bag]:,.0f} rows, and counts that add up to {totals[bag]:,.0f}. The "
            "model is sound only if the rows are a random sample of what was counted. If they are, "
            "state fractions. If a column counts people, give it the kind `count`, and let `rest` "
            "take any who did not vote. Until then, the estimates of accuracy are withheld.",
        )


def _overstated(held_out: HeldOut) -> tuple[int, int] | None:
    """Return a bag and a label of which it has too few clear examples for its proportion.

    The sign is another label whose estimated rate among those examples is below 0.
    """
    bags, found = held_out.evidence.bags, []
    for label, probabilities in enumerate(held_out.probabilities.T):
        levels, weights = 1 - bags.prior[label] * np.array(SUREST_PARTS), held_out.evidence.weights
        for threshold in np.quantile(probabilities, levels, method="inverted_cdf", weights=weights):
            rates = Rates(held_out, (probabilities >= threshold).astype(int), 2)
            other = rates.unbiased[:, 1].argmin()
            if other != label and (rate := rates.unbiased[other, 1]) < -MIN_NEGATIVE_RATE:
                error = rates.standard_error(np.outer(np.eye(len(bags.labels))[other], [0, 1]))
                blame = bags.unmixing[other] * bags.proportions[:, label]
                found.append((-rate / error, int(blame.argmax()), label))
    z_score, bag, label = max(found, default=(0, 0, 0))
    # Each label adds its own chances of a false alarm.
    is_clear = z_score**2 > MIN_Z_SCORE**2 + 2 * np.log(len(bags.labels) / 2)
    return (bag, label) if is_clear else None


def _understated(held_out: HeldOut) -> tuple[int, int] | None:
    """Return a bag and a label of which it has too many clear examples for its proportion.

    Other bags would show that, so this is for two labels in no more than two mixed bags.
    """
    bags = held_out.evidence.bags
    mixed = np.flatnonzero(bags.is_stated & (bags.proportions.max(axis=1) < 1))
    if len(mixed) > 2 or len(bags.labels) > 2:
        return None
    if not held_out.is_calibrated or not held_out.beats_prior or bags.is_ranged.sum() > 1:
        return None
    for bag in mixed.tolist():
        # Stating too little of this label would make the bag seem further from the others.
        label = int(bags.unmixing[:, bag].argmin())
        most = bags.upper[bag, label]
        # One draw is cheap, and is nearly always enough to see that nothing is wrong.
        if most < 1 and _freed(held_out, bag, 1).proportions[bag, label] > 1.25 * most:
            estimate = _freed(held_out, bag)
            share, low = estimate.proportions[bag, label], estimate.intervals[bag, label, 0]
            if share - most > UNDERSTATEMENT_MARGIN * (share - low):
                return bag, label
    return None


def _freed(held_out: HeldOut, bag: int, draws: int = 40) -> RangeEstimate:
    """Return the estimate with nothing stated of one bag."""
    bags = held_out.evidence.bags
    is_free = (np.arange(len(bags.names)) == bag)[:, None]
    bags = replace(bags, lower=bags.lower * ~is_free, upper=np.maximum(bags.upper, is_free))
    return RangeEstimate.of(
        replace(held_out, evidence=replace(held_out.evidence, bags=bags)), draws
    )


def _doubt(held_out: HeldOut, bag: int, label: int) -> Notice:
    bags, estimate = held_out.evidence.bags, _freed(held_out, bag)
    share, (low, high) = estimate.proportions[bag, label], estimate.intervals[bag, label]
    return Notice(
        code="proportions_doubtful",
        message=f"Bag {quoted(bags.names[bag])} is taken to be {bags.proportions[bag, label]:.1%} "
        f"{quoted(bags.labels[label])}, but its rows suggest {share:.1%} "
        f"({low:.1%} to {high:.1%}). Either that or another bag's proportion is wrong, or the "
        "label's rows differ between the bags. Correct it, or give a range that the fit can "
        "search. Until then, the estimates of accuracy are withheld.",
    )
