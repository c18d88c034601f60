"""The one path of every fit, from a dataset and its evidence to a model and its report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from meanmap.core.aggregates.keys import Keys, with_keys_as_categories
from meanmap.core.aggregates.matching import Matched
from meanmap.core.crosstab.groups import Grouping
from meanmap.core.crosstab.tabulate import tabulate
from meanmap.core.data.bins import Bins
from meanmap.core.data.column_stats import Locate
from meanmap.core.data.dataset import Dataset, Partitions
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.assumption import AssumptionTest, check_assumption
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.identifiability import check_identifiable
from meanmap.core.evidence.labelled import LabelledRows, label_index
from meanmap.core.evidence.leaky_tokens import leaky_tokens
from meanmap.core.evidence.subsample import canonical_shuffle, simple_random_sample, subsample
from meanmap.core.features.encoded import Encoded, EncodedLabelled
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.outliers import winsorize
from meanmap.core.fit import quantifiers
from meanmap.core.fit.feedback import with_feedback
from meanmap.core.fit.learned import Learned
from meanmap.core.fit.selection import Progress, refit
from meanmap.core.fit.stagewise.learn import from_aggregates
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.fit.validation import validate
from meanmap.core.model.file.archive import ModelArtifact, Origin
from meanmap.core.model.model import Model
from meanmap.core.options import FitOptions
from meanmap.core.report.summary import FitSummary, InputSummary
from meanmap.core.report.write import write_report

MAX_UNSAMPLED_ROWS = 50_000  # up to this many, the sample is all of them
SAMPLE_ROWS = 20_000


def fit(
    dataset: Dataset,
    evidence: Evidence,
    options: FitOptions,
    progress: Progress,
    feedback: LabelledRows | None = None,
    checks: LabelledRows | None = None,
    aggregates: Sequence[Aggregate] = (),
) -> ModelArtifact:
    dataset, evidence, locate = _weighted(with_keys_as_categories(dataset, aggregates), evidence)
    check_identifiable(evidence.bags, options, aggregates)
    groupings = [Grouping.of(dataset, by) for by in options.crosstabs]

    progress(0.0, "encoding the rows")
    keys = Keys.of(aggregates, dataset)
    encoded = _encode(dataset, evidence, locate, feedback, keys.bins, options.seed)
    encoder, sample, everything, inputs = encoded
    corrections, tests = (_labelled(rows, encoder, evidence) for rows in (feedback, checks))

    progress(0.05, "matching the aggregates" if aggregates else "estimating the class means")
    assumption = check_assumption(sample.rows.clipped_sketch, sample.evidence)
    given = encoder, sample, everything, assumption, options, progress
    if aggregates:
        codes = np.vstack(everything.partitions.map(attrgetter("codes")).compute())
        matched = Matched.of(aggregates, keys, codes, everything.evidence, evidence.weights.sum())
        model, bags, sample, bag_means, search = from_aggregates(matched, *given)
    else:
        model, bags, sample, bag_means, search = _from_bags(*given)
    model = with_feedback(model, sample, corrections) if corrections else model

    progress(0.95, "writing the report")
    facts = bags, bag_means, assumption, inputs, search, corrections, tests
    report = write_report(FitSummary(model, options, *facts))
    names = [aggregate.name for aggregate in aggregates]
    origin = Origin(options=options, bags=list(bags.names), aggregates=names, report=report)
    crosstabs = [tabulate(one, dataset, evidence, model, bags.by_name) for one in groupings]
    return ModelArtifact(model.with_warnings(report["warnings"]), origin, crosstabs)


def _from_bags(
    encoder: Encoder,
    sample: TrainingSet,
    everything: TrainingSet,
    assumption: AssumptionTest,
    options: FitOptions,
    progress: Progress,
) -> Learned:
    validation, sample = validate(sample, options, assumption, progress)
    everything = everything.with_estimates(sample.evidence.bags.by_name)
    fits = refit(validation.plan, validation.trials, everything, options.seed, progress)

    bags, ensemble = everything.evidence.bags, validation.ensemble(fits)
    by_mean_map, bag_means = quantifiers.fit_mean_map_quantifier(sample, options)
    by_likelihood = quantifiers.fit_likelihood_quantifier(validation.held_out)
    quantification = by_mean_map, by_likelihood, quantifiers.fit_shift_test(sample)
    model = Model(bags.labels, bags.prior, encoder, ensemble, options.entropy, *quantification)
    # The finished model may estimate a target's proportions better than (15) did.
    bags = bags.with_estimates(quantifiers.estimate_targets(sample, model.quantify))
    return Learned(model.with_prior(bags.prior), bags, sample, bag_means, validation.summary(fits))


def _weighted(dataset: Dataset, given: Evidence) -> tuple[Dataset, Evidence, Locate]:
    """Return the rows whose count and weight are not 0, their evidence, and where each stood."""
    weights = (given.row_weights * dataset.row_weights(given.locate)).nonempty()
    kept = np.flatnonzero(weights.weights)
    dataset = replace(dataset, partitions=dataset.partitions.take(kept))
    return dataset, given.take(kept, weights.take(kept)), lambda at: given.locate(kept[at])


def _encode(
    dataset: Dataset,
    given: Evidence,
    locate: Locate,
    feedback: LabelledRows | None,
    bins: Sequence[Bins],
    seed: int,
) -> tuple[Encoder, TrainingSet, TrainingSet, InputSummary]:
    """Return an encoder fitted on a sample, that sample in random order, and all the rows."""
    dataset, outliers = winsorize(dataset, {one.column for one in bins})
    evidence = given.normalized()
    size = SAMPLE_ROWS if len(evidence) > MAX_UNSAMPLED_ROWS else len(evidence)
    drawn, of_drawn = (simple_random_sample if bins else subsample)(evidence, size, seed)
    table, is_leaky = (
        dataset.partitions.take(drawn).collect(),
        partial(leaky_tokens, evidence=of_drawn),
    )
    weights, whole = of_drawn.row_weights, (dataset, evidence.row_weights)
    encoder, rows, leaky = Encoder.fit(
        table, dataset.schema, is_leaky, feedback and feedback.table, weights, whole, bins
    )
    distinct, of_sample = of_drawn.merged(signature := encoder.signature(rows))
    order = canonical_shuffle(signature[distinct], of_sample, seed)
    rows, of_sample = rows.take(distinct[order]), of_sample.take(order)
    of_sample = of_sample.with_duplicates(signature[distinct[order]])
    everything = sample = TrainingSet(Partitions.of([rows]), of_sample)
    if of_drawn is not evidence:
        tokenizes = bool(dataset.schema.of_kind("text", "mail"))
        everything = TrainingSet(dataset.partitions.map(encoder, holds_gil=tokenizes), evidence)
    inputs = InputSummary(dataset.schema, given, locate, outliers, leaky, table, rows, of_sample)
    return encoder, sample, everything, inputs


def _labelled(
    given: LabelledRows | None, encoder: Encoder, evidence: Evidence
) -> EncodedLabelled | None:
    if given is None:
        return None
    rows = Encoded.concat(list(encoder.blocks(given.table)))
    labels = label_index(given.labels, evidence.bags.labels)
    return EncodedLabelled(rows, labels, encoder.row_weights(given.table))
