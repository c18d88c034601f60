"""The one path of every fit, from a stream of rows in their bags to a model and its report."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from meanmap.core.aggregates.matching import Matched
from meanmap.core.crosstab.groups import Grouping
from meanmap.core.crosstab.tabulate import tabulate
from meanmap.core.data.dataset import Dataset, Partitions
from meanmap.core.evidence.aggregates import Aggregate
from meanmap.core.evidence.assumption import AssumptionTest, check_assumption
from meanmap.core.evidence.bags import Bags
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.identifiability import check_identifiable
from meanmap.core.evidence.labelled import LabelledRows, label_index
from meanmap.core.evidence.stream import Stream
from meanmap.core.evidence.stream_sample import draw
from meanmap.core.features.encoded import Encoded, EncodedLabelled
from meanmap.core.features.encoder import Encoder
from meanmap.core.fit import quantifiers
from meanmap.core.fit.feedback import with_feedback
from meanmap.core.fit.learned import Learned
from meanmap.core.fit.learners.linear import LinearLearner
from meanmap.core.fit.preparation import Prepared, is_large, prepare
from meanmap.core.fit.selection import Progress, refit
from meanmap.core.fit.shift_tests import fit_shift_tests
from meanmap.core.fit.stagewise.learn import from_aggregates
from meanmap.core.fit.streaming.learn import from_stream
from meanmap.core.fit.streaming.mean_map import StreamedMeanMap
from meanmap.core.fit.training_set import TrainingSet
from meanmap.core.fit.validation import Validation, validate
from meanmap.core.model.file.archive import ModelArtifact, Origin
from meanmap.core.model.model import Model
from meanmap.core.model.predictors import Ensemble
from meanmap.core.options import FitOptions
from meanmap.core.parallel import thread_pool
from meanmap.core.report.summary import FitSummary, SearchSummary
from meanmap.core.report.write import write_report

MAX_KERNEL_ROWS = 100_000  # of the mean map, whose similarities to the landmarks are held


def fit(
    stream: Stream,
    options: FitOptions,
    progress: Progress,
    feedback: LabelledRows | None = None,
    checks: LabelledRows | None = None,
    aggregates: Sequence[Aggregate] = (),
) -> ModelArtifact:
    stream, census = (stream if is_large(stream) else stream.in_memory()).weighed()
    check_identifiable(stream.bags, options, aggregates)

    progress(0.0, "encoding the rows")
    prepared = prepare(stream, census, options, feedback, aggregates)
    stream, encoder, sample, inputs, keys = prepared
    corrections, tests = (_labelled(rows, encoder, stream.bags) for rows in (feedback, checks))
    whole = stream.collect() if aggregates or options.crosstabs else None
    groupings = [Grouping.of(whole[0], by) for by in options.crosstabs] if whole else []

    progress(0.05, "matching the aggregates" if aggregates else "estimating the class means")
    assumption = check_assumption(sample.rows.clipped_sketch, sample.evidence)
    if whole and aggregates:
        everything = _encoded(*whole, encoder) if is_large(stream) else sample
        codes = np.vstack(everything.partitions.map(attrgetter("codes")).compute())
        matched = Matched.of(aggregates, keys, codes, everything.evidence, census.weights.sum())
        learned = from_aggregates(
            matched, encoder, sample, everything, assumption, options, progress
        )
    else:
        learned = _from_bags(prepared, assumption, options, progress)
    model, bags, sample, bag_means, search = learned
    model = with_feedback(model, sample, corrections) if corrections else model

    progress(0.95, "writing the report")
    facts = bags, bag_means, assumption, inputs, search, corrections, tests
    report = write_report(FitSummary(model, options, *facts))
    names = [aggregate.name for aggregate in aggregates]
    origin = Origin(options=options, bags=list(bags.names), aggregates=names, report=report)
    crosstabs = [
        tabulate(one, whole[0], census.as_given(whole[1]), model, bags.by_name)
        for one in groupings
        if whole
    ]
    return ModelArtifact(model.with_warnings(report["warnings"]), origin, crosstabs)


def _from_bags(
    prepared: Prepared, assumption: AssumptionTest, options: FitOptions, progress: Progress
) -> Learned:
    stream, encoder, sample, *_ = prepared
    on_sample = _squeezed(progress) if is_large(stream) else progress
    validation, sample = validate(
        sample, options, assumption, stream.executor, on_sample, is_large(stream)
    )
    bags = stream.bags.with_estimates(sample.evidence.bags.by_name)
    prepared = prepared._replace(stream=replace(stream, bags=bags), sample=sample)
    ensemble, search = _refitted(validation, prepared, options, progress)

    by_mean_map, bag_means = quantifiers.fit_mean_map_quantifier(sample, options)
    if by_likelihood := quantifiers.fit_likelihood_quantifier(search.held_out):
        by_likelihood = quantifiers.centered(by_likelihood, ensemble, bags.prior, sample)
        by_likelihood = quantifiers.widened(by_likelihood, search)
    by_mean_map = quantifiers.widened(by_mean_map, search)
    quantification = by_mean_map, by_likelihood, *fit_shift_tests(encoder, sample)
    model = Model(bags.labels, bags.prior, encoder, ensemble, options.entropy, *quantification)
    # The finished model may estimate a target's proportions better than (15) did.
    bags = bags.with_estimates(quantifiers.estimate_targets(sample, model.quantify))
    return Learned(model.with_prior(bags.prior), bags, sample, bag_means, search)


def _refitted(
    found: Validation, prepared: Prepared, options: FitOptions, progress: Progress
) -> tuple[Ensemble, SearchSummary]:
    """Return the chosen candidates, fitted on all the rows."""
    stream, encoder, data, inputs, _ = prepared
    best = max(found.trials, key=attrgetter("weight"))
    if is_large(stream):
        if found.plan.method == "auto":
            if result := from_stream(found, prepared, options, progress):
                return result
        elif isinstance(best.learner, LinearLearner) and best.learner.kernel.name == "linear":
            progress(0.3, f"fitting {best.name}")
            with thread_pool():
                fits = [(1.0, best.refit(StreamedMeanMap(stream, encoder, options.entropy)))]
            return found.ensemble(fits), found.summary(fits)
        drawn = draw(stream, inputs.census, MAX_KERNEL_ROWS, options.seed)
        dataset = Dataset(stream.schema, Partitions.of([drawn.table]))
        data = _encoded(
            dataset, Evidence.disjoint(stream.bags, drawn.bag_index, drawn.weights), encoder
        )
    fits = refit(found.plan, found.trials, data, stream.bags.prior, progress)
    return found.ensemble(fits), found.summary(fits)


def _encoded(dataset: Dataset, evidence: Evidence, encoder: Encoder) -> TrainingSet:
    tokenizes = bool(dataset.schema.of_kind("text", "mail"))
    return TrainingSet(dataset.partitions.map(encoder, holds_gil=tokenizes), evidence)


def _squeezed(progress: Progress) -> Progress:
    """Return what reports the sample's search, which is the lesser part of a large fit."""
    return lambda done, stage: progress(0.05 + done / 5, stage)


def _labelled(given: LabelledRows | None, encoder: Encoder, bags: Bags) -> EncodedLabelled | None:
    if given is None:
        return None
    rows = Encoded.concat(list(encoder.blocks(given.table)))
    labels = label_index(given.labels, bags.labels)
    return EncodedLabelled(rows, labels, encoder.row_weights(given.table))
