"""Checks, before any row is read, that the bags' proportions can tell the labels apart."""

from collections.abc import Iterator, Sequence
from itertools import combinations, compress

import numpy as np

from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.evidence.aggregates import AggregateOutline
from meanmap.core.evidence.bags import Bags
from meanmap.core.options import FitOptions


def check_identifiable(
    bags: Bags, options: FitOptions, aggregates: Sequence[AggregateOutline] = ()
) -> None:
    for problem in identifiability_problems(bags, options, aggregates):
        raise problem


def identifiability_problems(
    bags: Bags, options: FitOptions, aggregates: Sequence[AggregateOutline] = ()
) -> Iterator[InputError]:
    """Yield every reason why these bags and aggregates cannot be fitted with these options."""
    if aggregates:
        yield from _problems_with_aggregates(bags, options)
        return
    if not bags.labels:
        yield InputError("no_proportions", "No bag has proportions. Give at least two bags some.")
        return
    names = bags.names[bags.is_stated]
    the_bags = f"{'bag' if len(names) == 1 else 'bags'} {listed(names)}"
    present = bags.proportions.sum(axis=0) > 0
    if present.sum() < 2:
        label = bags.labels[present.argmax()]
        yield InputError(
            "one_label",
            f"{quoted(label)} is the only label in {the_bags}. Add a bag that holds another label. "
            f"If you do not know a mixed bag's share, state the range `{label}:0..1`, and name the "
            "other label with `rest`.",
        )
        return

    if present.all() and bags.is_ranged.any() and (problem := _problem_of_ranges(bags, the_bags)):
        yield InputError("proportions_unidentifiable", problem)
    elif options.label_order is not None:
        if sorted(options.label_order) != sorted(bags.labels):
            detail = f"`label_order` must name each of {listed(bags.labels)} once."
            yield InputError("invalid_options", detail)
        elif len(bags.null_space) == len(bags.labels) - 1:
            detail = f"The proportions are the same in {the_bags}. Add a bag with different ones."
            yield InputError("labels_indistinguishable", detail)
    elif not present.all():
        yield InputError(
            "labels_indistinguishable",
            f"The proportion of {listed(compress(bags.labels, ~present))} is 0 in {the_bags}. "
            "Add a bag that holds some, or leave the label out.",
        )
    elif bags.is_underdetermined:
        confused = compress(bags.labels, np.abs(bags.null_space).max(axis=0) > 1e-4)
        yield InputError(
            "labels_indistinguishable",
            f"The labels {listed(confused)} cannot be told apart from {the_bags}: "
            f"{len(bags.labels)} labels need as many bags whose proportions are no blend of the "
            f"others'. Add {len(bags.null_space)} more with those labels in other ratios, merge "
            "labels or, if the labels lie on a scale, set `label_order`.",
        )

    absent = list(compress(bags.labels, bags.is_target @ bags.upper == 0))
    if absent and (options.targets or options.label_order):
        yield InputError(
            "target_lacks_label",
            f"The target, {listed(bags.names[bags.is_target])}, holds no {listed(absent)}, "
            "so the model could never predict that. Choose a `target` that holds every label.",
        )


def _problems_with_aggregates(bags: Bags, options: FitOptions) -> Iterator[InputError]:
    if not len(bags.names):
        yield InputError("no_rows", "The aggregates have no rows to count. Upload a bag of them.")
    if (options.penalty, options.entropy) != ("l2", "shannon"):
        detail = "Aggregates take only the default `penalty` and `entropy`."
        yield InputError("invalid_options", detail)
    if len(bags.labels) < 2:
        detail = f"The aggregates name only the label {listed(bags.labels)}."
        yield InputError("one_label", f"{detail} Name the other with `rest`.")


def _problem_of_ranges(bags: Bags, the_bags: str) -> str | None:
    """Return why the ranges leave open which rows have which label, if they do."""
    lower, upper = bags.lower[bags.is_stated].T, bags.upper[bags.is_stated].T
    for y, z in combinations(range(len(bags.labels)), 2):
        # The least and the most of y that a bag may hold, among its rows of these two labels.
        holds = upper[y] + upper[z] > 0
        least = np.where(upper[z] > 0, lower[y] / (lower[y] + upper[z]).clip(1e-12), 1)[holds]
        most = (upper[y] / (upper[y] + lower[z]).clip(1e-12))[holds]
        rich, poor = np.lexsort((most, least))[-1], np.lexsort((least, most))[0]
        if least[rich] < most[poor] - 1e-9 or most[rich] <= least[poor]:
            return (
                f"The ranges of {the_bags} do not say which holds more {quoted(bags.labels[y])} "
                f"and which more {quoted(bags.labels[z])}, so the two labels could be swapped. Add "
                "a pure bag, or narrow the ranges until two of them no longer overlap."
            )
    if bags.is_underdetermined:
        return (
            f"{len(bags.labels)} labels need as many bags whose proportions surely differ, and "
            f"{the_bags} may be {len(bags.null_space)} too few. Add bags, or narrow the ranges."
        )
    return None
