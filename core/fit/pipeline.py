"""The one path of every fit, from a dataset and its evidence to a model and its report."""

from functools import partial

from meanmap.core.data.dataset import Dataset, Partitions
from meanmap.core.evidence.assumption import check_assumption
from meanmap.core.evidence.evidence import Evidence
from meanmap.core.evidence.identifiability import check_identifiable
from meanmap.core.evidence.labelled import LabelledRows, label_index
from meanmap.core.evidence.leaky_tokens import leaky_tokens
from meanmap.core.evidence.subsample import canonical_shuffle, subsample
from meanmap.core.features.encoded import Encoded, EncodedLabelled
from meanmap.core.features.encoder import Encoder
from meanmap.core.features.outliers import winsorize
from meanmap.core.fit import quantifiers
from meanmap.core.fit.feedback import with_feedback
from meanmap.core.fit.selection import Progress, refit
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
) -> ModelArtifact:
    check_identifiable(evidence.bags, options)

    progress(0.0, "encoding the rows")
    encoder, sample, everything, inputs = _encode(dataset, evidence, feedback, options.seed)
    corrections, tests = (_labelled(rows, encoder, evidence) for rows in (feedback, checks))

    progress(0.05, "estimating the class means")
    assumption = check_assumption(sample.rows.clipped_sketch, sample.evidence)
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
    model = model.with_prior(bags.prior)
    model = with_feedback(model, sample.rows, corrections) if corrections else model

    progress(0.95, "writing the report")
    facts = bags, bag_means, assumption, inputs, validation.summary(fits), corrections, tests
    report = write_report(FitSummary(model, options, *facts))
    origin = Origin(options=options, bags=list(bags.names), report=report)
    return ModelArtifact(model.with_warnings(report["warnings"]), origin)


def _encode(
    dataset: Dataset, evidence: Evidence, feedback: LabelledRows | None, seed: int
) -> tuple[Encoder, TrainingSet, TrainingSet, InputSummary]:
    """Return an encoder fitted on a sample, that sample in random order, and all the rows."""
    dataset, outliers = winsorize(dataset)
    size = SAMPLE_ROWS if len(evidence) > MAX_UNSAMPLED_ROWS else len(evidence)
    drawn = subsample(evidence, size, seed)
    table, of_sample = dataset.partitions.take(drawn).collect(), evidence.take(drawn)
    is_leaky = partial(leaky_tokens, evidence=of_sample)
    encoder, rows, leaky = Encoder.fit(table, dataset.schema, is_leaky, feedback and feedback.table)
    order = canonical_shuffle(rows.sketch, of_sample, seed)
    rows, of_sample = rows.take(order), of_sample.take(order)
    of_sample = of_sample.with_duplicates(rows.sketch)
    everything = sample = TrainingSet(Partitions.of([rows]), of_sample)
    if len(drawn) < len(evidence):
        tokenizes = bool(dataset.schema.of_kind("text", "mail"))
        everything = TrainingSet(dataset.partitions.map(encoder, holds_gil=tokenizes), evidence)
    inputs = InputSummary(dataset.schema, evidence, outliers, leaky, table, rows, of_sample)
    return encoder, sample, everything, inputs


def _labelled(
    given: LabelledRows | None, encoder: Encoder, evidence: Evidence
) -> EncodedLabelled | None:
    if given is None:
        return None
    rows = Encoded.concat(list(encoder.blocks(given.table)))
    return EncodedLabelled(rows, label_index(given.labels, evidence.bags.labels))
