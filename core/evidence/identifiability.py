"""Checks, before any row is read, that the bags' proportions can tell the labels apart."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from meanmap.core.errors import InputError, listed, quoted
from meanmap.core.evidence.bags import Bags
from meanmap.core.options import FitOptions


def check_identifiable(bags: Bags, options: FitOptions) -> None:
    for problem in identifiability_problems(bags, options):
        raise problem


def identifiability_problems(bags: Bags, options: FitOptions) -> Iterator[InputError]:
    """Yield every reason why these bags cannot be fitted with these options."""
    if not bags.labels:
        yield InputError("no_proportions", "No bag has proportions. Give at least two bags some.")
        return
    names = bags.names[bags.is_exact]
    the_bags = f"{'bag' if len(names) == 1 else 'bags'} {listed(names)}"
    present = bags.proportions.sum(axis=0) > 0
    if present.sum() < 2:
        detail = f"{quoted(bags.labels[present.argmax()])} is the only label in {the_bags}."
        yield InputError("one_label", f"{detail} Add a bag that holds another label.")
        return

    if options.label_order is not None:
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
