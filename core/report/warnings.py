"""What may be wrong with a fit. The codes are stable."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from meanmap.core.bags.bounds import labelled_rows
from meanmap.core.errors import Notice, listed, quoted
from meanmap.core.features import booleans, cells
from meanmap.core.features.columns import Finding, as_spelled_in, mixed_columns
from meanmap.core.learning import HeldOut
from meanmap.core.report.fit import Fit

FEWEST_LABELLED_ROWS_PER_LABEL = 10
PRIOR_SHIFT = 0.05
SIGNIFICANT = 2.0  # standard errors
FEWEST_DISTINCT = 50
MAX_COLUMNS_WARNED_OF = 10  # under one code
# A spelling that is rarer than either, among those of its category, is taken for a slip.
MIN_SPELLING_ROWS, MIN_SPELLING_SHARE = 5, 0.05
_IDENTIFIER = re.compile(r"(^|[\W_])(id|key|index|row|unnamed)($|[\W_])", re.IGNORECASE)


def warnings(fit: Fit) -> list[Notice]:
    """The gravest first."""
    return [*_of_the_bags(fit), *_of_the_model(fit), *_of_the_prior(fit), *_of_the_input(fit)]


def _of_the_bags(fit: Fit) -> Iterator[Notice]:
    if wrong := [fit.bags.names[bag] for bag in fit.sampled_bags[fit.verdict.contradicting]]:
        yield Notice(
            code="bag_contradicts_others",
            message=f"The rows of bag {listed(wrong)} do not fit its stated proportions, while the "
            "other bags agree with each other. Correct it and fit again. Until then, the estimates "
            "of accuracy are withheld.",
        )
    elif fit.verdict.holds is False:
        yield Notice(
            code="bags_differ_beyond_labels",
            message="Rows of the same label differ from bag to bag, as they do in real groupings, "
            "or several stated proportions are wrong. The model may have learned some of that in "
            "place of the labels. Its accuracy cannot be estimated without labels, so check it on "
            "a few labelled rows.",
        )
    if fit.sample.differences is not None:
        yield Notice(
            code="underdetermined",
            message="There are too few bags for the labels, so `label_order` filled the gap by "
            "taking neighbouring labels to be alike. The model is biased where they are not.",
        )
        return
    worth, rows = labelled_rows(fit.everything), fit.bags.sizes[fit.bags.known].sum()
    if worth < min(FEWEST_LABELLED_ROWS_PER_LABEL * len(fit.bags.labels), 0.05 * rows):
        yield Notice(
            code="proportions_too_alike",
            message=f"The bags' proportions differ so little that their {rows:,} rows say about "
            f"as much as {worth:.0f} labelled ones. Add a bag with very different proportions.",
        )


def _of_the_model(fit: Fit) -> Iterator[Notice]:
    if fit.learned.held_out is None:
        yield Notice(
            code="too_few_rows",
            message="The bags are too small to hold any rows out, so nothing about this model has "
            "been validated. Add rows.",
        )
    elif _evidence(fit.learned.held_out) < SIGNIFICANT:
        yield Notice(
            code="no_better_than_prior",
            message="On held-out rows the model does not clearly beat guessing from the prior. The "
            "columns may say nothing of the labels, or the bags are too small or too alike.",
        )
    if not fit.learned.converged:
        yield Notice(
            code="not_converged",
            message="The solver stopped short of a minimum, so the probabilities may be extreme. "
            "Raise `regularization`, or leave it to validation.",
        )


def _evidence(held_out: HeldOut) -> float:
    """How clearly held-out probabilities rise with their bag's proportions, in standard errors."""
    sample = held_out.sample
    known = sample.known[sample.bag_of_row]
    shares, probabilities = (
        sample.proportions[sample.bag_of_row][known],
        held_out.probabilities[known],
    )
    products = np.sum((shares - shares.mean(axis=0)) * (probabilities - probabilities.mean(0)), 1)
    return float(products.sum() / (np.linalg.norm(products) + 1e-9))


def _of_the_prior(fit: Fit) -> Iterator[Notice]:
    if estimated := fit.bags.names_where(~fit.bags.known):
        yield Notice(
            code="prior_estimated",
            message=f"The proportions of {listed(estimated)} were estimated from the rows, and set "
            "the prior. Check them under `bags`, and state them if you know better.",
        )
    pure = fit.bags.proportions.max(axis=1) == 1
    large = pure & (fit.bags.sizes > PRIOR_SHIFT * fit.bags.sizes.sum())
    if not fit.options.targets and large.any() and not pure.all():
        of_mixed = np.average(fit.bags.proportions, axis=0, weights=fit.bags.sizes * ~pure)
        label = (fit.model.prior - of_mixed).argmax()
        if fit.model.prior[label] - of_mixed[label] > PRIOR_SHIFT:
            yield Notice(
                code="pure_bag_in_prior",
                message=f"Pooling the pure bag {listed(fit.bags.names_where(large))} raises the "
                f"prior of {quoted(fit.bags.labels[label])} from {of_mixed[label]:.0%} to "
                f"{fit.model.prior[label]:.0%}. Set `target` to the bag that resembles the rows "
                "that you will predict.",
            )


def _of_the_input(fit: Fit) -> Iterator[Notice]:
    stated = as_spelled_in(fit.survey, fit.options.columns)
    if fit.giveaways:
        yield Notice(
            code="giveaway_tokens",
            message=f"{listed(fit.giveaways)} mark some bags far more cleanly than their labels "
            "could, so they were left out. Look for something that is added to one bag's rows, "
            "such as a footer. If they are true signs of a label, a proportion is far too high.",
        )
    inferred = [name for name in fit.model.encoder.tabular.columns if name not in stated]
    if identifiers := [name for name in inferred if _identifies(fit, name)]:
        yield Notice(
            code="identifier_column",
            message=f"Column {listed(identifiers)} seems to identify rows or bags, which teaches "
            "the model bags in place of labels. Set it to `ignore` in `columns`, or give its kind.",
        )
    yield from mixed_columns(fit.survey, stated)
    yield from islice(_of_outliers(fit), MAX_COLUMNS_WARNED_OF)
    yield from islice(_of_letter_case(fit), MAX_COLUMNS_WARNED_OF)
    spellings = Counter(label.casefold() for label in fit.bags.labels)
    if twins := [label for label in fit.bags.labels if spellings[label.casefold()] > 1]:
        yield Notice(
            code="labels_differ_in_case",
            message=f"{listed(twins)} were learned as different labels. If they are one, spell it "
            "the same way in every bag.",
        )


def _of_outliers(fit: Fit) -> Iterator[Notice]:
    bag_of_row = fit.everything.bag_of_row
    for found in fit.outliers:
        bag = bag_of_row[found.position]
        row = int(np.count_nonzero(bag_of_row[: found.position] == bag)) + 1
        cell = Finding(row, found.text, fit.bags.names[bag])
        which = "a cell" if found.count == 1 else f"{found.count:,} cells"
        effect = (
            "The fit took the column's nearest other value instead, which predictions do not."
            if found.winsorized
            else "So many were kept as they are, and may drown out the rest of the column."
        )
        yield Notice(
            code="outlying_cells",
            message=f"Column {quoted(found.column)} has {which} far beyond all the others: {cell}. "
            f"{effect} If that is a slip, or stands for a missing value, leave such cells empty.",
        )


def _of_letter_case(fit: Fit) -> Iterator[Notice]:
    for name in fit.model.encoder.tabular.levels:
        if twins := _case_variants(fit.table.columns[name]):
            yield Notice(
                code="categories_differ_in_case",
                message=f"In column {quoted(name)}, {listed(twins)} were learned as one category, "
                "as case is ignored. If they mean different things, give them names that differ "
                "in more than case. If not, spell them the same way.",
            )


def _case_variants(column: cells.Column) -> list[str]:
    """Return the common spellings of the first category that has several, differing in case."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for cell, rows in Counter(cells.as_list(column)).items():
        if isinstance(cell, str) and len(cell) <= cells.MAX_NORMALIZED_LENGTH:
            spelling = cells.spelled_plainly(cell)
            spellings[spelling.casefold()][spelling] += rows
    for folded, counts in sorted(spellings.items()):
        enough = max(MIN_SPELLING_ROWS, MIN_SPELLING_SHARE * counts.total())
        common = sorted(spelling for spelling, rows in counts.items() if rows >= enough)
        if len(common) > 1 and cells.category(folded) not in ("", *booleans.WORDS):
            return common
    return []


def _identifies(fit: Fit, name: str) -> bool:
    encoder, column = fit.model.encoder.tabular, fit.table.columns[name]
    features = fit.rows.values[:, encoder.column_of_feature == encoder.columns.index(name)]
    in_mixed_bags = (fit.sample.proportions.max(axis=1) < 1)[fit.sample.bag_of_row]
    if in_mixed_bags.sum() >= FEWEST_DISTINCT and np.ptp(features, axis=0).any():
        deviations = features - fit.sample.bag_means(features)[fit.sample.bag_of_row]
        if np.abs(deviations).max() < 1e-9:
            return True

    if fit.kinds[name] == "date":
        return False
    if fit.kinds[name] == "category":
        values = [value for value in cells.categories(column) if value]
        return len(set(values)) > max(FEWEST_DISTINCT, 0.9 * len(values))
    numbers = cells.numbers(column)
    if (
        not (numbers == numbers.round()).all()
        or (distinct := len(np.unique(numbers))) <= FEWEST_DISTINCT
    ):
        return False
    if _IDENTIFIER.search(name) and distinct > 0.9 * len(numbers):
        return True
    # Rows may be numbered afresh in each bag, so the largest bag sets how many must differ.
    enough = max(fit.sample.sizes.max(), len(numbers) / 4)
    return bool(distinct >= enough and np.ptp(numbers) < 1.5 * distinct)
