"""From a table and its bags to a model and its report."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.auto.search import AutoFit, fit_auto
from meanmap.core.bags.assumption import Mixtures, check_bags
from meanmap.core.bags.giveaways import giveaways
from meanmap.core.bags.known import Bags, obstacles
from meanmap.core.bags.sample import Sample
from meanmap.core.bags.shuffle import shuffled
from meanmap.core.bags.whole import MOST_ROWS_AS_ONE, SAMPLE_SIZE, Whole, drawn
from meanmap.core.features.basis import Basis
from meanmap.core.features.columns import column_kinds, survey, with_texts
from meanmap.core.features.encoded import Encoded
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.outliers import winsorize
from meanmap.core.features.table import Table
from meanmap.core.fitted.model import Model
from meanmap.core.fitted.quantifier import LikelihoodQuantifier, MeanMapQuantifier, as_prior
from meanmap.core.learning import Progress
from meanmap.core.mean_map import MeanMapFit, fit_mean_map, kernel_choices
from meanmap.core.options import FitOptions
from meanmap.core.report.fit import Fit, Report
from meanmap.core.report.write import write_report


def fit(
    all_rows: Table, bags: Bags, bag_of_row: Ints, options: FitOptions, progress: Progress
) -> tuple[Model, Report]:
    for obstacle in obstacles(bags, options):
        raise obstacle

    progress(0.0, "encoding the rows")
    table, chosen = all_rows, np.arange(len(all_rows))
    everything = Sample.of(bags, bag_of_row, options)
    if is_sampled := len(table) > MOST_ROWS_AS_ONE:
        table = table.take(chosen := drawn(everything, SAMPLE_SIZE, options.seed))
    sample, sampled_bags = everything.compact(chosen)
    tallies = survey(table, lambda position: (int(chosen[position]) + 1, None))
    kinds = with_texts(table, column_kinds(tallies, options.columns, table.kind), options.columns)
    all_rows, outliers = winsorize(all_rows, kinds)
    if outliers:
        table = all_rows.take(chosen) if is_sampled else all_rows
    encoder, rows, struck = Encoder.fit(table, kinds, partial(giveaways, sample=sample))
    order = shuffled(rows.summary, sample.bag_of_row, sample.proportions, options.seed)
    rows, sample = rows[order], sample.take(order)

    progress(0.05, "estimating the class means")
    verdict = check_bags(rows.summary, sample)
    by_mean_map, bag_means = _class_means(rows, sample, options)
    sample = _completed(
        sample, rows, lambda rows: by_mean_map.proportions(by_mean_map.scorer(rows))
    )

    def learning(fraction: float, stage: str) -> None:
        progress(0.1 + 0.85 * fraction, stage)

    everything = everything.with_proportions(sampled_bags, sample.proportions)
    whole = Whole(all_rows, everything, encoder, options.seed) if is_sampled else None
    learned: AutoFit | MeanMapFit | None = None
    if not options.call_for_mean_map and sample.differences is None:
        learned = fit_auto(rows, sample, whole, options, verdict.classes_agree, learning)
    learned = learned or fit_mean_map(rows, sample, whole, options, learning)
    model = Model(
        labels=list(bags.labels),
        prior=learned.prior,
        encoder=encoder,
        scorer=learned.scorer,
        entropy=options.entropy,
        by_mean_map=by_mean_map,
        by_likelihood=None,
        mixtures=Mixtures.of(rows.summary, sample),
    )
    if isinstance(learned, AutoFit):
        quantifier = LikelihoodQuantifier.fit(learned.held_out)
        sample = _completed(sample, rows, lambda rows: quantifier.proportions(model.ratios(rows)))
        everything = everything.with_proportions(sampled_bags, sample.proportions)
        model = replace(model, by_likelihood=quantifier)
    model = _aimed_at(everything.prior, model)

    progress(0.95, "writing the report")
    facts = Fit(
        bags=bags,
        everything=everything,
        options=options,
        table=table,
        survey=tallies,
        kinds=kinds,
        giveaways=struck,
        outliers=outliers,
        rows=rows,
        sample=sample,
        sampled_bags=sampled_bags,
        verdict=verdict,
        bag_means=bag_means,
        learned=learned,
        model=model,
    )
    return model, write_report(facts)


def _class_means(
    rows: Encoded, sample: Sample, options: FitOptions
) -> tuple[MeanMapQuantifier, Floats]:
    """Equation (15), and the bags' means in the same feature space."""
    choices = kernel_choices(options, rows, sample)
    kernel = next((choice for choice in choices if choice.name != "linear"), choices[0])
    basis = Basis.of(kernel.on(rows.values), rows)
    centred = basis.features[:, 1:] if rows.tokens is None else rows.summary - rows.summary.mean(0)
    return MeanMapQuantifier.fit(basis, sample), sample.bag_means(centred)


def _completed(sample: Sample, rows: Encoded, estimate: Callable[[Encoded], Floats]) -> Sample:
    """With estimated proportions for the target bags that have none (section 6.2)."""
    unknown = np.flatnonzero(~sample.known)
    priors = [
        as_prior(estimate(rows[sample.bag_of_row == bag]), sample.sizes[bag]) for bag in unknown
    ]
    return sample.with_proportions(unknown, np.array(priors))


def _aimed_at(prior: Floats, model: Model) -> Model:
    """`auto` learns from all bags pooled. A change of prior then only shifts the intercepts."""
    intercepts = model.scorer.intercepts + np.log(prior / model.prior)
    return replace(model, prior=prior, scorer=replace(model.scorer, intercepts=intercepts))
