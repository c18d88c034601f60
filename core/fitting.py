"""From a table and its bags to a model and its report."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from meanmap.core.arrays import Floats, Ints
from meanmap.core.bags import Bags, obstacles
from meanmap.core.features.basis import Basis
from meanmap.core.features.columns import column_kinds, survey
from meanmap.core.features.encoder import TableEncoder
from meanmap.core.features.table import Table
from meanmap.core.folds import Folds, thin
from meanmap.core.mean_map import MeanMap
from meanmap.core.model import Model
from meanmap.core.options import FitOptions
from meanmap.core.quantifier import Quantifier, as_prior
from meanmap.core.report.fit import Fit, Report
from meanmap.core.report.write import write_report
from meanmap.core.sample import Sample
from meanmap.core.selection import Trial, kernel_choices, try_kernel
from meanmap.core.shuffle import shuffled

Progress = Callable[[float, str], None]  # the fraction done, and the stage that begins

MOST_ROWS_TO_CHOOSE_ON = 10_000
UNVALIDATED_REGULARIZATION = 1.0
TOLERANCE = 1e-7


def fit(
    table: Table, bags: Bags, bag_of_row: Ints, options: FitOptions, progress: Progress
) -> tuple[Model, Report]:
    for obstacle in obstacles(bags, options):
        raise obstacle

    progress(0.0, "encoding the rows")
    tallies = survey(table)
    kinds = column_kinds(tallies, options.columns)
    encoder = TableEncoder.fit(table, kinds)
    rows = encoder(table)
    order = shuffled(rows, bag_of_row, bags.proportions, options.seed)
    rows, bag_of_row = rows[order], bag_of_row[order]

    progress(0.05, "estimating the class means")
    sample = Sample.of(bags, bag_of_row, options)
    quantifier, sample = _fit_quantifier(rows, sample, options)

    trials = _try_kernels(rows, sample, options, progress)
    best = min(trials, key=lambda trial: trial.brier, default=None)
    kernel = best.kernel if best else kernel_choices(options, sample)[0]
    target_size = int(sample.target_rows.sum())
    regularization = options.regularization or (
        best.regularization(target_size) if best else UNVALIDATED_REGULARIZATION
    )

    progress(0.8, "fitting on all rows")
    basis = Basis.of(kernel.on(rows), rows, rotate=options.penalty == "l2")
    problem = MeanMap.of(basis, sample, np.ones((1, len(sample)), dtype=bool), options)
    solution = problem.solve(regularization / target_size, TOLERANCE)

    scorer = basis.scorer(solution.coefficients[0])
    model = Model(list(bags.labels), sample.prior, encoder, scorer, options.entropy, quantifier)
    facts = Fit(
        bags, sample, options, tallies, kinds, trials, kernel, regularization, basis, solution
    )
    return model, write_report(facts)


def _fit_quantifier(rows: Floats, sample: Sample, options: FitOptions) -> tuple[Quantifier, Sample]:
    """Also fills in the proportions of target bags that have none (section 6.2)."""
    choices = kernel_choices(options, sample)
    kernel = next((choice for choice in choices if choice.name != "linear"), choices[0])
    quantifier = Quantifier.fit(Basis.of(kernel.on(rows), rows), sample, Folds.deal(sample))
    proportions = sample.proportions.copy()
    for bag in np.flatnonzero(~sample.known):
        reading = quantifier.scorer(rows[sample.bag_of_row == bag]).mean(axis=1)
        proportions[bag] = as_prior(quantifier.proportions(reading), sample.sizes[bag])
    return quantifier, replace(sample, proportions=proportions)


def _try_kernels(
    rows: Floats, sample: Sample, options: FitOptions, progress: Progress
) -> list[Trial]:
    kernels = kernel_choices(options, sample)
    kept = thin(sample, MOST_ROWS_TO_CHOOSE_ON)
    folds = Folds.deal(sample.take(kept))
    if folds is None or (len(kernels) == 1 and options.regularization):
        return []
    trials = []
    for index, kernel in enumerate(kernels):
        progress(0.15 + 0.65 * index / len(kernels), f"validating the {kernel.name} kernel")
        trials.append(try_kernel(kernel, rows[kept], folds, options))
    return trials
